"""Run every baseline on a run's record."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from aeddqn_tf.baselines.classifiers import best_of, svm
from aeddqn_tf.baselines.design import Design
from aeddqn_tf.baselines.static import static_subsets
from aeddqn_tf.baselines.tree import trees
from aeddqn_tf.evaluation.record import Record
from aeddqn_tf.evaluation.scores import Outcome

STRONG = ("logistic regression", "gradient boosting", "extra trees", "neural network")


@dataclass(frozen=True)
class Comparison:
    """Test outcomes. `curves` rise in cost, and `tuned` is each curve's best point on validation data."""

    curves: dict[str, list[Outcome]]
    tuned: dict[str, int]
    whole: dict[str, Outcome]  # The classifiers that buy everything.
    family: str  # Which classifier `whole["all_features"]` is.
    rows: int


def compare(record: Record, rows: int, seed: int, tick: Callable[[], object] = lambda: None) -> Comparison:
    """`rows` limits the training rows, unless it is 0. `tick` is called after each of the four baselines."""
    design = Design(record, rows, seed)
    everything = np.ones(len(record.categories), bool)
    curves, tuned = {}, {}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for name, baseline in (("tree", trees), ("static", static_subsets)):
            curves[name], tuned[name] = _curve(design, baseline(design))
            tick()
        family, answers = best_of(design, STRONG, np.arange(len(design.owner)))
        tick()
        whole = {"svm": svm(design), "all_features": answers["test"]}
        tick()
    outcomes = {name: design.outcome("test", answer, everything) for name, answer in whole.items()}
    return Comparison(curves, tuned, outcomes, family, len(design.y["train"]))


def _curve(design: Design, points: Iterable[dict[str, Outcome]]) -> tuple[list[Outcome], int]:
    by_cost = {point["validation"].cost.mean(): point for point in points}
    ranked = [by_cost[cost] for cost in sorted(by_cost)]
    losses = [design.loss(point["validation"].prediction, design.y["validation"]) for point in ranked]
    return [point["test"] for point in ranked], int(np.argmin(losses))
