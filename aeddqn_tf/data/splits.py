"""Seeded, stratified splits that keep related rows on one side."""

import numpy as np
import pandas as pd

HELD_OUT_SHARE = 0.2


def hold_out(y: np.ndarray, groups: np.ndarray, seed: int, limit: int | None = None) -> np.ndarray:
    """Mark a fifth of the rows, at most `limit`, in whole groups, leaving some of every class unmarked."""
    groups = pd.factorize(groups)[0]
    sizes = np.bincount(groups)
    target = min(HELD_OUT_SHARE * len(y), limit or len(y))

    # A group counts for the rarest class in it, so that rare classes reach both sides.
    rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))
    strata = np.full(len(sizes), rarity.max())
    np.minimum.at(strata, groups, rarity[y])
    totals = np.bincount(strata, sizes)
    quotas = np.diff(np.round(np.cumsum(totals) * target / len(y)), prepend=0)

    # Each stratum's groups queue in random order. Huge ones, which would swamp the held-out rows, go last.
    chance = np.random.default_rng(seed).permutation(len(sizes))
    queue = np.lexsort((chance, np.where(sizes > target / 4, sizes, 0), strata))
    ahead = np.cumsum(sizes[queue]) - sizes[queue] - (np.cumsum(totals) - totals)[strata[queue]]
    held = np.zeros(len(sizes), bool)
    held[queue] = ahead + sizes[queue] / 2 <= quotas[strata[queue]]

    for lost in np.setdiff1d(y, y[~held[groups]]):
        held[groups[np.argmax(y == lost)]] = False
    if limit:
        shuffled = np.argsort(chance)
        held[shuffled] &= np.cumsum((sizes * held)[shuffled]) <= limit
    return held[groups]


def link(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the groups that form when rows that share a value in either array are joined."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    a, b, rows = pd.factorize(first)[0], pd.factorize(second)[0], len(first)
    edges = coo_array((np.ones(rows), (a, rows + b)), shape=(2 * rows, 2 * rows))
    return connected_components(edges, directed=False)[1][a]
