"""From a user's budget and hard limit to the price at which the agent runs."""

import numbers
from collections.abc import Sequence
from typing import NamedTuple, NotRequired, ReadOnly, TypedDict

import numpy as np

from aeddqn_tf.acquisition.ops import NUMPY, Array, Ops
from aeddqn_tf.errors import InputError

ROUNDING = 1 + 1e-9  # A budget that was copied from the curve may arrive a hair lower.
PROHIBITIVE = 1e18  # A price at which nothing is bought. An infinite one, times a cost of 0, would be NaN.
NEVER = 2.0  # A threshold that no probability reaches.


class OperatingPoint(TypedDict):
    """One way to run the model, fixed by calibration."""

    price: float
    max_cost: float | None
    caution: NotRequired[float]  # Multiplies the price for a case that has met a missing value.
    mean_cost: ReadOnly[NotRequired[float]]  # The least budget that selects it.
    accept_from: NotRequired[list[float]]  # The thresholds of the guarantees: see `inference.decision`.
    refer_below: NotRequired[float]


class LimitPoint(OperatingPoint):
    """A point that serves a hard limit which comes with no budget."""

    from_limit: float  # The least limit that selects it.


class Terms(NamedTuple):
    """Numbers, or one for each row."""

    price: Array
    max_cost: Array  # Infinite for none.
    point: Array  # The index of the operating point whose thresholds apply.
    caution: Array = 1.0


class OperatingPoints:
    """The points of the curve, by rising cost, and after them those that serve hard limits."""

    def __init__(
        self, curve: Sequence[OperatingPoint], default: int, limits: Sequence[LimitPoint], guaranteed: bool
    ) -> None:
        points = [*curve, *limits]
        self._default, self._guaranteed, self._on_curve = default, guaranteed, len(curve)
        self._prices = np.array([point["price"] for point in points], float)
        self._max_costs = np.array(
            [np.inf if point["max_cost"] is None else point["max_cost"] for point in points], float
        )
        self._cautions = np.array([point.get("caution", 1.0) for point in points], float)
        self._mean_costs = np.array([point.get("mean_cost", 0.0) for point in points], float)
        self._from_limits = np.array([point["from_limit"] for point in limits], float)
        self.accept_from = np.array([point.get("accept_from", [NEVER]) for point in points])
        self.refer_below = np.array([point.get("refer_below", 0.0) for point in points])

    def select(self, budget: Array, max_cost: Array, ops: Ops = NUMPY) -> Terms:
        """For `[rows]` of each. A number that is negative or NaN means none."""
        has_budget, has_limit = budget >= 0, max_cost >= 0
        budget = ops.where(has_budget, budget * ROUNDING, np.float64(np.inf))
        max_cost = ops.where(has_limit, max_cost, np.float64(np.inf))
        # The first point buys only what it must, and serves any budget below the second's.
        by_budget = ops.searchsorted(self._mean_costs[1 : self._on_curve], budget, side="right")
        point = ops.where(has_budget, by_budget, self._default)
        if self._guaranteed:  # Any other limit than its own would void a point's guarantee.
            fits = (budget[:, None] >= self._mean_costs) & (max_cost[:, None] * ROUNDING >= self._max_costs)
            spending_most = ops.argmax(ops.where(fits, self._mean_costs, np.float64(-1)), axis=1)
            point = ops.where(has_limit, ops.cast(spending_most, point.dtype), point)
        else:
            by_limit = self._on_curve + ops.searchsorted(self._from_limits[1:], max_cost * ROUNDING, side="right")
            point = ops.where(has_limit & ~has_budget, by_limit, point)
        price, own_limit, caution = (ops.gather(x, point) for x in (self._prices, self._max_costs, self._cautions))
        return Terms(price, ops.minimum(own_limit, max_cost), point, caution)

    def terms(self, budget: float | None, price: float | None, max_cost: float | None) -> Terms:
        """For one request. With a guarantee, a price stands for the stored point nearest to it."""
        if price is not None:
            nearest = int(
                np.argmin(abs(np.log((self._prices[: self._on_curve] + 1e-30) / np.clip(price, 1e-30, 1e30))))
            )
            if not self._guaranteed:
                return Terms(price, np.inf if max_cost is None else max_cost, nearest)
            budget = self._mean_costs[nearest]
        selected = self.select(*(np.array([-1.0 if x is None else x], float) for x in (budget, max_cost)))
        return Terms(*(x.item() for x in selected))


def check_terms(budget: float | None, price: float | None, max_cost: float | None) -> None:
    if budget is not None and price is not None:
        raise InputError("A budget chooses the price. Give one of the two.")
    for name, amount in (("budget", budget), ("price", price), ("max cost", max_cost)):
        if amount is not None and not (isinstance(amount, numbers.Real) and float(amount) >= 0):
            raise InputError(f"The {name} is {amount!r}. Give a number that is 0 or more.")
