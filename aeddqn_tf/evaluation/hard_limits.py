"""On validation data: how to spend a hard limit that comes with no budget.

At the best point's low price the agent takes the most informative feature that fits. If that one is dear, it can crowd
out cheaper ones that say more together, so that a looser limit would do worse.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from aeddqn_tf.evaluation.scores import standard_error
from aeddqn_tf.terms import Stretch

SHARES = (1, 0.75, 0.5)  # A limit is tried at the prices of these shares of it, as mean budgets.


def limits_to_try(alone: np.ndarray, dearest: float) -> list[float]:
    """Even steps up to what the dearest row pays, and the limits at which a feature first fits."""
    fits = np.quantile(alone[alone > 0], np.linspace(0, 1, 6), method="lower")
    return np.unique([*np.linspace(0, dearest, 13), *fits[fits < dearest]]).tolist()


def plan_limits(
    losses: Callable[[float, float], np.ndarray], price_for: Callable[[float], float], limits: list[float]
) -> list[Stretch]:
    """Keep the best point's price, but for stretches at either end of which some terms that fit beat it beyond noise.

    `losses(price, limit)` is each row's loss, and `price_for(budget)` is the price that serves a mean budget.
    """
    usual = price_for(np.inf)
    tried = {(usual, limit): losses(usual, limit) for limit in limits}
    plan = []
    for start, end in pairwise(limits):
        tried |= {(price, start): losses(price, start) for price in {price_for(s * start) for s in SHARES} - {usual}}
        best = min((terms for terms in tried if terms[1] <= start), key=lambda terms: tried[terms].mean())
        gaps = [tried[usual, limit] - tried[best] for limit in (start, end)]
        beaten = any(gap.mean() > 2 * np.hypot(standard_error(gap), 1 / len(gap)) for gap in gaps)
        plan.append(Stretch(start, *(best if beaten else (usual, np.inf))))
    return [*plan, Stretch(limits[-1], usual, np.inf)]
