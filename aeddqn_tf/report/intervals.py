"""95% intervals that keep their width when rows are few, or when every answer is right."""

from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest, norm
from sklearn.metrics import roc_auc_score


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def proportion(hits: int, trials: int) -> Estimate | None:
    """With Wilson's interval; None without trials."""
    if not trials:
        return None
    return Estimate(hits / trials, *binomtest(int(hits), int(trials)).proportion_ci(method="wilson"))


def auroc(positive: np.ndarray, scores: np.ndarray) -> Estimate | None:
    """With Newcombe's score interval: every area under which the one seen is no surprise."""
    if positive.all() or not positive.any():
        return None
    seen = roc_auc_score(positive, scores)
    area = np.append(np.linspace(0, 1, 10_001), seen)
    spread = 1 + (len(positive) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
    variance = area * (1 - area) * spread / positive.sum() / (~positive).sum()
    plausible = area[(area - seen) ** 2 <= norm.ppf(0.975) ** 2 * variance]
    return Estimate(seen, plausible.min(), plausible.max())
