"""Seeded, stratified splits that keep related rows on one side."""

import logging
import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from aeddqn_tf.data.cells import fold, is_blank
from aeddqn_tf.data.dataset import Samples, chunks
from aeddqn_tf.data.limits import MAX_VALIDATION_ROWS

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.2
LARGE_GROUP = 0.25  # A group is large beyond this share of the rows to hold out,
HUGE_GROUP = 5  # and huge if it is also this many times the median group.
NATURAL_REPEATS = 20  # With this many copies of the average row, identical rows are separate cases.
_HASHED_ROWS = 2**16  # So many at a time stay in the processor's cache.


def hold_out(
    y: np.ndarray, groups: np.ndarray, seed: int, limit: int | None = None, share: float = HELD_OUT_SHARE
) -> np.ndarray:
    """Mark a `share` of the rows, at most `limit`, in whole groups, leaving some of every class unmarked.

    If every group is larger than that share, one is marked all the same. Nothing is marked only if every group
    holds all the rows of some class.
    """
    groups = pd.factorize(groups)[0]
    sizes, target = np.bincount(groups), min(share * len(y), limit or len(y))
    random_rank = np.random.default_rng(seed).permutation(len(sizes))  # Each group's place in a random order.
    shuffled = np.empty_like(random_rank)
    shuffled[random_rank] = np.arange(len(random_rank))
    held = _stratified_groups(y, groups, target, shuffled)
    for lost in np.setdiff1d(y, y[~held[groups]]):  # A class with no training rows gets a group back.
        held[groups[np.argmax(y == lost)]] = False
    if limit:
        held[shuffled] &= np.cumsum((sizes * held)[shuffled]) <= limit
    if not held.any() and len(spare := _spare_groups(y, groups)):
        nearest_to_target = np.lexsort((random_rank[spare], abs(sizes[spare] - target)))[0]
        held[spare[nearest_to_target]] = True
    return held[groups]


def _stratified_groups(y: np.ndarray, groups: np.ndarray, target: float, shuffled: np.ndarray) -> np.ndarray:
    """Mark groups of about `target` rows in all, with each class in its share.

    A group's stratum is the rarest class in it, so that rare classes reach both sides. The groups of a stratum
    queue in the order of `shuffled`, the large ones last, and are taken until its quota of rows is met.
    """
    sizes = np.bincount(groups)
    rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))  # By class: 0 for the rarest.
    strata = np.full(len(sizes), rarity.max())
    np.minimum.at(strata, groups, rarity[y])

    # A huge group would swamp the held-out rows. It stays in training, and other groups fill its classes' quotas.
    large = sizes > LARGE_GROUP * target
    huge = large & (sizes > HUGE_GROUP * np.quantile(sizes, 0.5, method="lower"))
    queued_rows = np.where(huge, 0, sizes)
    available = np.bincount(strata, queued_rows, len(rarity))
    totals = available + np.bincount(rarity[y], huge[groups], len(rarity))
    # Rounding the running total keeps the quotas' sum. Training keeps at least half of what is available.
    quotas = np.diff(np.round(np.cumsum(totals) * target / len(y)), prepend=0).clip(max=available / 2)

    queue = shuffled
    for key in (sizes * large, strata):  # By stratum, large groups last. As small integers, they sort in linear time.
        queue = queue[np.argsort(key.astype(np.min_scalar_type(key.max()))[queue], kind="stable")]
    rows_ahead = _sums_before(queued_rows[queue]) - _sums_before(available)[strata[queue]]  # Within its stratum.
    held = np.zeros(len(sizes), bool)
    held[queue] = ~huge[queue] & (rows_ahead + sizes[queue] / 2 <= quotas[strata[queue]])  # If half of it fits.
    return held


def _sums_before(x: np.ndarray) -> np.ndarray:
    return np.cumsum(x) - x


def _spare_groups(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The groups without which every class still has rows."""
    by_class = pd.Series(groups).groupby(y)
    return np.setdiff1d(groups, by_class.first()[by_class.nunique() == 1])


def link(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the groups that form when rows that share a value in either array are joined."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    a, b, rows = pd.factorize(first)[0], pd.factorize(second)[0], len(first)
    edges = coo_array((np.ones(rows), (a, rows + b)), shape=(2 * rows, 2 * rows))
    return connected_components(edges, directed=False)[1][a]


def complete_splits(
    splits: dict[str, Samples], groups: np.ndarray, seed: int, needed: Sequence[str]
) -> dict[str, Samples]:
    """Take each needed split that is missing from the training rows, whose groups are `groups`."""
    splits, train, rest = dict(splits), splits["train"], np.arange(len(groups))
    for split in needed:
        if split not in splits:
            held = hold_out(train.y[rest], groups[rest], seed, MAX_VALIDATION_ROWS if split == "validation" else None)
            splits[split], rest = train.take(rest[held]), rest[~held]
    return splits | {"train": train if len(rest) == len(train) else train.take(rest)}


def related_rows(samples: Samples) -> np.ndarray:
    """A group for each row. Rows of one identifier share one, as do repeats in a table, so no split parts them."""
    groups = repeat_groups(samples.x, row_keys(samples.x)) if samples.x.ndim == 2 else np.arange(len(samples))
    return groups if samples.groups is None else link(groups, samples.groups)


def fold_numbers(samples: Samples, folds: int, seed: int) -> np.ndarray:
    """Deal whole groups of related rows to the folds in turn, class by class."""
    _, first, groups = np.unique(related_rows(samples), return_index=True, return_inverse=True)
    queue = np.lexsort((np.random.default_rng(seed).permutation(len(first)), samples.y[first]))
    return (np.argsort(queue) % folds)[groups]


def row_keys(x: np.ndarray) -> np.ndarray:
    """A number for each row of a table, equal for identical rows."""
    # Adding zero turns -0.0 into 0.0, and `fmin` NaN into infinity, which no cell holds.
    parts = (pd.DataFrame(np.fmin(part + 0, np.inf), copy=False) for part in chunks(x, _HASHED_ROWS))
    return np.concatenate([pd.util.hash_pandas_object(part, index=False) for part in parts])


def repeat_groups(x: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Group identical rows, unless the table has so few combinations of values that repeats arise by chance."""
    # The first rows of a large table nearly always show too many combinations, which spares a search of the rest.
    possible = (math.prod(len(pd.unique(column)) for column in rows.T) for rows in (x[:1000], x))
    groups, distinct = pd.factorize(keys)
    few_possible = x.ndim == 2 and all(count <= len(keys) for count in possible)
    natural = few_possible or NATURAL_REPEATS * len(distinct) <= len(keys)
    return np.arange(len(keys)) if natural else groups


def id_groups(ids: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each split's identifiers as integers, numbered together. A row without one is related to no other."""
    places, spellings = pd.factorize(np.concatenate(list(ids.values())))
    groups = pd.factorize(np.array([None if is_blank(id_) else fold(id_) for id_ in spellings], object))[0][places]
    groups[groups < 0] = len(spellings) + np.arange(np.sum(groups < 0))
    return dict(zip(ids, np.split(groups, np.cumsum([len(part) for part in ids.values()])[:-1]), strict=True))


def report_overlap(keys: dict[str, np.ndarray], shared: str) -> None:
    for first, second in combinations(keys, 2):
        if count := pd.Series(keys[second]).isin(keys[first]).sum():
            log.warning(
                "The %s data has %d %s in the %s data, which may flatter the results.",
                second,
                count,
                shared,
                first,
            )
