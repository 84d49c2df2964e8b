"""The rows that the agent trains on: mixtures of real rows, labelled with the teacher's probabilities.

A network would learn a noisy table's labels by heart. It cannot do that with these.
"""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

import numpy as np

from aeddqn_tf.predictor.families import Fold, boosting
from aeddqn_tf.predictor.teacher import Rows, Teacher

ROWS = 50_000  # At most this many, unless the table has more,
CELLS = 4_000_000  # and this many cells,
COPIES = 200  # and this many from each real row.
BLENDED_COPIES = 4  # With fewer copies of each row there is less to learn by heart, and fewer cells are swapped.
JITTER = 1.5  # In ranks, times the root of the number of rows: about three standard errors of a quantile.
SPLIT_FITS = 4  # How far along the path of boosting the trees that give thresholds lie.
UNSEEN_SHARE = 0.005  # Of categories, replaced by one that training never saw, so that the agent knows that case.


class Distilled(NamedTuple):
    x: np.ndarray
    labels: np.ndarray  # [rows, classes]
    source: np.ndarray  # The real row that each began as.


def distil(
    teacher: Teacher, train: Rows, fixed: np.ndarray | None, blend: float, random: np.random.Generator
) -> Distilled:
    """Each row takes some cells from another of its class, `blend` of them on average, but none that are `fixed`."""
    count, features = train.x.shape
    source = np.resize(random.permutation(count), max(count, min(ROWS, CELLS // features, COPIES * count)))
    blend *= min(1, len(source) / count / BLENDED_COPIES)
    by_class, sizes = np.argsort(train.y, kind="stable"), np.bincount(train.y)
    donor = by_class[(np.cumsum(sizes) - sizes)[train.y[source]] + random.integers(sizes[train.y[source]])]
    swapped = random.random((len(source), features), np.float32) < 2 * blend * random.random((len(source), 1))
    x = np.where(swapped if fixed is None else swapped & ~fixed[source], train.complete[donor], train.complete[source])
    x = jittered(x, train.complete, teacher.design.categories > 0, random)
    categorical = teacher.design.categories > 2
    x[categorical & (random.random(x.shape, np.float32) < UNSEEN_SHARE)] = -1
    return Distilled(x, teacher.probabilities(x), source)


def jittered(x: np.ndarray, real: np.ndarray, categorical: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each rare number moves to one of nearby rank among the `real` rows, or else it would give away its row."""
    x, count = x.copy(), len(real)
    spread = JITTER * np.sqrt(count)
    for feature in np.flatnonzero(~categorical):
        ordered = np.sort(real[:, feature])
        first, after = (np.searchsorted(ordered, x[:, feature], side) for side in ("left", "right"))
        rank = (first + after) / 2 + spread * random.standard_normal(len(x))
        rank = (count - abs(count - abs(rank))).astype(int).clip(0, count - 1)  # Reflected at both ends.
        x[:, feature] = np.where(after - first < spread, ordered[rank], x[:, feature])
    return x


def split_points(train: Rows, most: int, seed: int) -> dict[int, list[float]]:
    """For each feature, the thresholds at which a few boosted trees gain most."""
    fold = Fold(train.complete, train.y, train.weights, train.complete[:1], seed)
    fits = list(islice(boosting(fold, leaves=31, learning_rate=0.3), SPLIT_FITS))
    gains: defaultdict[int, defaultdict[float, float]] = defaultdict(lambda: defaultdict(float))
    nodes = [tree["tree_structure"] for fit in fits[-1:] for tree in fit.booster.dump_model()["tree_info"]]
    while nodes:
        if "threshold" in (node := nodes.pop()):
            gains[node["split_feature"]][node["threshold"]] += node["split_gain"]
            nodes += node["left_child"], node["right_child"]
    return {feature: sorted(found, key=found.__getitem__, reverse=True)[:most] for feature, found in gains.items()}
