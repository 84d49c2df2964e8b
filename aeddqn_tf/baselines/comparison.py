"""Run every baseline on a run's record."""

import warnings
from collections import ChainMap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed, parallel_config
from sklearn.exceptions import ConvergenceWarning

from aeddqn_tf.baselines.classifiers import svm, trial
from aeddqn_tf.baselines.design import Design
from aeddqn_tf.baselines.static import searches, static_subsets
from aeddqn_tf.baselines.tree import trees
from aeddqn_tf.evaluation.record import Record
from aeddqn_tf.evaluation.scores import Outcome

STRONG = ("logistic regression", "gradient boosting", "extra trees", "neural network")
PROCESSES = 8


@dataclass(frozen=True)
class Comparison:
    """Test outcomes. `curves` rise in cost, and `tuned` is each curve's best point on validation data."""

    curves: dict[str, list[Outcome]]
    tuned: dict[str, int]
    whole: dict[str, Outcome]  # The classifiers that buy everything.
    family: str  # Which classifier `whole["all_features"]` is.
    rows: int


def compare(record: Record, rows: int, seed: int, tick: Callable[[], object] = lambda: None) -> Comparison:
    """`rows` limits the training rows, unless it is 0. `tick` is called half way, and at the end."""
    design = Design(record, rows, seed)
    features, columns = np.arange(len(record.categories)), np.arange(len(design.owner))
    selections = [partial(static_subsets, design, per_cost) for per_cost in searches(design)]
    strong = [partial(trial, design, [family], columns) for family in STRONG]
    tree, machine, *found = _together([partial(trees, design), partial(svm, design), *selections, *strong])
    subsets = dict(ChainMap(*found[: len(selections)]))
    strongest = min(found[len(selections) :], key=attrgetter("loss"))
    tick()

    trials = _together([partial(trial, design, families, design.columns(s)) for s, families in subsets.items()])
    static = [
        {split: design.outcome(split, answer, np.isin(features, subset)) for split, answer in best.answers.items()}
        for subset, best in zip(subsets, trials, strict=True)
    ]
    tick()

    curves, tuned = {}, {}
    for name, points in (("tree", tree), ("static", static)):
        curves[name], tuned[name] = _curve(design, points)
    whole = {"svm": machine, "all_features": strongest.answers["test"]}
    outcomes = {name: design.outcome("test", answer, features >= 0) for name, answer in whole.items()}
    return Comparison(curves, tuned, outcomes, strongest.family, len(design.y["train"]))


def _together(jobs: list[Callable[[], Any]]) -> list[Any]:
    """One process for each core: these fits are too small to gain from threads."""
    with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=10):
        return Parallel(n_jobs=min(cpu_count(), PROCESSES), batch_size=1)(map(delayed(_quietly), jobs))


def _quietly(job: Callable[[], Any]) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return job()


def _curve(design: Design, points: Iterable[dict[str, Outcome]]) -> tuple[list[Outcome], int]:
    by_cost = {point["validation"].cost.mean(): point for point in points}
    ranked = [by_cost[cost] for cost in sorted(by_cost)]
    losses = [design.loss(point["validation"].prediction, design.y["validation"]) for point in ranked]
    return [point["test"] for point in ranked], int(np.argmin(losses))
