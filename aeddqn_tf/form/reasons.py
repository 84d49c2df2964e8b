"""Why a feature is asked for: how the answer could move with its result."""

import math
from dataclasses import dataclass

import numpy as np

from aeddqn_tf.data.dataset import Column
from aeddqn_tf.form.entries import Value, column_of, write_value
from aeddqn_tf.form.history import Values
from aeddqn_tf.serving.model import Model, Step

MOST_CATEGORIES, POINTS = 8, 5
SKEWED = 10  # A positive range that spans this factor is crossed in equal ratios, not equal differences.


@dataclass(frozen=True)
class Reason:
    feature: str
    always: bool  # The rules order it, whatever it shows.
    now: Step  # How the case stands without it.
    outcomes: dict[str, Step]  # For some results, as they are written: how the case would then stand.

    @property
    def decisive(self) -> bool:
        return len({None if step.refer else step.prediction for step in (self.now, *self.outcomes.values())}) > 1


def explain(model: Model, known: Values, now: Step, feature: str, **terms: float | None) -> Reason:
    description, column = model.description, column_of(model.description, feature)
    results = likely_results(column)
    steps = model.next_step([known | {feature: result} for result in results], None, 0, 0, **terms) if results else []
    outcomes = {write_value(column, result): step for result, step in zip(results, steps, strict=True)}
    return Reason(feature, bool(description.market.costs.always[description.index[feature]]), now, outcomes)


def likely_results(column: Column) -> list[Value]:
    """The commonest categories, or round numbers across the usual range."""
    if column.categories or not column.usual:
        return list(column.categories[:MOST_CATEGORIES])
    low, high = map(float, column.usual)
    if low == high:
        return [low]
    points = (np.geomspace if 0 < SKEWED * low <= high else np.linspace)(low, high, POINTS)
    decimals = 1 - math.floor(math.log10(np.diff(points).min()))
    if low.is_integer() and high.is_integer():
        decimals = min(decimals, 0)
    return list(dict.fromkeys([low, *(points[1:-1].round(decimals) + 0.0).tolist(), high]))
