"""Choose the ramps through which each feature's numbers reach the network."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from aeddqn_tf.data.dataset import some_rows
from aeddqn_tf.problem import Basis

ROWS = 20_000  # Enough to place quantiles and thresholds.
NUMBERS = 20_000_000


def linear_basis(values: np.ndarray, bins: int = 1) -> Basis:
    """Ramps of equal length, over the range that all the numbers share."""
    values = values[some_rows(len(values), min(ROWS, NUMBERS // values[0].size))]
    low, length = float(values.min()), max(float(np.ptp(values)), 1e-6) / bins
    starts = low + length * np.arange(bins)
    mean = np.stack([np.clip((values - np.float32(s)) / length, 0, 1).mean(axis=0) for s in starts], axis=2)
    return Basis(starts + 0 * mean, np.full(mean.shape, 1 / length), np.full(mean.shape, np.inf), mean)


def binned_basis(values: np.ndarray, labels: np.ndarray, categories: list[int], bins: int, thresholds: int) -> Basis:
    """For features of one number: a ramp between each two quantiles, and a step wherever a small tree splits.

    A feature with `categories` gets one indicator for each instead.
    """
    rows = some_rows(len(values), ROWS)
    x, labels = values[rows, :, 0].astype(np.float64), labels[rows]
    cuts = _cuts(x, labels, thresholds)
    weights = 1 / np.bincount(labels)[labels]  # A rare class gets its share of the bins.
    ramps = np.zeros((4, x.shape[1], 1, max(bins + thresholds, *categories)))
    for feature, (column, count) in enumerate(zip(x.T, categories, strict=True)):
        if count:
            codes = np.arange(count)
            ramps[:3, feature, 0, :count] = codes - 1, np.ones(count), codes + 0.5
            continue
        # A value that most rows share, such as 0, would otherwise swallow all the bins.
        inner = (column > column.min()) | (np.ptp(column) == 0)
        levels = np.linspace(0, 0.995, bins + 1)[1:]
        knots = np.unique([column.min(), *np.quantile(column, levels, weights=inner * weights, method="inverted_cdf")])
        start = np.concatenate([knots[:-1], cuts[feature]])
        slope = 1 / np.concatenate([np.diff(knots), np.full(len(cuts[feature]), 1e-6 * np.ptp(column))])
        mean = np.clip((column[:, None] - start) * slope, 0, 1).mean(axis=0)
        ramps[:, feature, 0, : len(start)] = start, slope, np.full(len(start), np.inf), mean
    return Basis(*ramps)


def _cuts(x: np.ndarray, labels: np.ndarray, most: int) -> list[np.ndarray]:
    """Each feature's thresholds in a small tree, in the order of their splits."""
    if not most:
        return [np.zeros(0)] * x.shape[1]
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=32, min_samples_leaf=3, random_state=0)
    nodes = tree.fit(x, labels).tree_
    return [nodes.threshold[nodes.feature == feature][:most] for feature in range(x.shape[1])]
