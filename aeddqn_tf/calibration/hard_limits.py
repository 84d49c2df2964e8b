"""How to spend a hard limit that comes with no budget.

At the best point's low price the agent takes the most informative feature that fits. If that one is expensive, it can
crowd out cheaper ones that say more together, so that a looser limit would do worse.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aeddqn_tf.evaluation.scores import standard_error

SHARES = (1, 0.75, 0.5)  # A limit is tried at the prices of these shares of it, as mean budgets.
EQUAL_COST_LIMITS, EVEN_LIMITS, FIRST_FITS = 16, 13, 6  # How many limits of each kind are tried, at most.


class Plan(NamedTuple):
    """Hard limits from `from_limit` up to the next plan's run at `price`, and spend at most `max_cost`."""

    from_limit: float
    price: float
    max_cost: float


def limits_to_try(paid: np.ndarray, least: float, most: float) -> list[float]:
    """Even steps up to what the most expensive row pays, and the limits at which a feature first fits."""
    fits = least + np.quantile(paid, np.linspace(0, 1, FIRST_FITS), method="lower")
    if np.ptp(paid) == 0:  # Whole numbers of features, closer together where they are few.
        counts = np.geomspace(1, max(1, (most - least) / paid[0]), EQUAL_COST_LIMITS).round()
        return np.unique([least, *least + paid[0] * counts]).tolist()
    return np.unique([*np.linspace(least, max(least, most), EVEN_LIMITS), *fits[fits < most]]).tolist()


def plan_limits(
    losses: Callable[[float, float], np.ndarray], price_for: Callable[[float], float], limits: list[float]
) -> list[Plan]:
    """Between each two limits, use the best point's price, unless another price and limit beat it at either end.

    To beat it takes a lead beyond noise.
    `losses(price, limit)` is each row's loss, and `price_for(budget)` is the price that serves a mean budget.
    """
    usual = price_for(np.inf)
    tried = {(usual, limit): losses(usual, limit) for limit in limits}
    plans = []
    for start, end in pairwise(limits):
        tried |= {(price, start): losses(price, start) for price in {price_for(s * start) for s in SHARES} - {usual}}
        best = min((terms for terms in tried if terms[1] <= start), key=lambda terms: tried[terms].mean())
        gaps = [tried[usual, limit] - tried[best] for limit in (start, end)]
        beaten = any(gap.mean() > 2 * np.hypot(standard_error(gap), 1 / len(gap)) for gap in gaps)
        plans.append(Plan(start, *(best if beaten else (usual, np.inf))))
    return [*plans, Plan(limits[-1], usual, np.inf)]
