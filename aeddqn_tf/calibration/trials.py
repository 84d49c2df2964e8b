"""Run the model on held-out rows at some terms, and judge the result by the goal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.calibration.guarantees import fit_thresholds
from aeddqn_tf.data.dataset import Samples
from aeddqn_tf.evaluation.scores import Outcome, merit
from aeddqn_tf.inference.decision import decide
from aeddqn_tf.inference.runtime import Arrays, Runtime
from aeddqn_tf.inference.sweep import Sweep

DRAWS = 24_000  # Labels drawn from the teacher's probabilities, over all rows,
MOST_DRAWS = 40  # and for one row.
COST_NOISE = 0.025  # A mean cost that is less certain than this share of itself is taken on the high side.


@dataclass(frozen=True)
class HeldOut:
    """The rows that choose operating points. `samples.x` is `[rows, features, numbers]`."""

    samples: Samples  # The validation rows. Where those are few, synthetic rows follow, to steady the mean costs.
    validation_rows: int
    teacher_probabilities: np.ndarray | None = None  # For the first rows, which are then judged against these.
    may_miss: bool = False  # Whether new rows can have missing values.
    source_rows: int = 0  # How many real rows `samples` come from: this sets the noise of a mean cost.
    independent_judged_rows: int = 0  # How many the judged rows come from: this sets the noise of a score.
    complete: np.ndarray | None = None  # `samples.x` with its missing values filled, if it has any.


class Trials:
    """A cache of runs on the held-out rows, by price, limit and caution.

    They are judged against a teacher's probabilities if there are any, which are far less noisy than one label a row.
    """

    def __init__(self, runtime: Runtime, held_out: HeldOut, goal: Goal) -> None:
        self.runtime, self.held_out, self.goal = runtime, held_out, goal
        self.sweep = Sweep(runtime, held_out.samples.x, held_out.samples.known)
        if held_out.teacher_probabilities is None:
            drawn = held_out.samples.y[: held_out.validation_rows, None]
        else:
            drawn = _draw(held_out.teacher_probabilities)
        self.rows = weighted_rows(held_out.samples.take(slice(len(drawn))))
        self.y, self._done = drawn[self.rows], dict[tuple[float, float, float], Trial]()

    def __call__(self, price: float, max_cost: float = np.inf, caution: float = 1) -> Trial:
        return self._done.setdefault((price, max_cost, caution), Trial(self, price, max_cost, caution))


@dataclass(frozen=True, eq=False)
class Trial:
    """Each figure is worked out when it is first needed."""

    trials: Trials
    price: float
    max_cost: float
    caution: float = 1

    @cached_property
    def result(self) -> Arrays:
        return self.trials.sweep.run(self.price, self.max_cost, self.caution)

    @cached_property
    def costs(self) -> list[np.ndarray]:
        """Each row's cost; then, if any value is missing, each row's cost with those filled in."""
        runtime, held_out, costs = self.trials.runtime, self.trials.held_out, [self.result["cost"]]
        if held_out.complete is not None:
            cases = runtime.buy(held_out.complete, held_out.samples.known, self.price, self.max_cost)
            costs.append(cases["spent"] / runtime.market.scale)
        return costs

    @cached_property
    def mean_cost(self) -> float:
        """An estimate for new rows, on the high side where it is uncertain."""
        held_out = self.trials.held_out
        cost = max((x[weighted_rows(held_out.samples)] for x in self.costs), key=np.mean)
        noise = cost.std() / np.sqrt(min(len(cost), held_out.source_rows or len(cost)))
        return float(f"{cost.mean() + max(0, noise - COST_NOISE * cost.mean()):.10g}")

    def merit(self, metric: str) -> np.ndarray:
        """For each judged row, the mean over its labels."""
        y = self.trials.y
        return merit(metric, self._outcome, y.ravel(), self.trials.goal).reshape(y.shape).mean(axis=1)

    @property
    def _outcome(self) -> Outcome:
        y, goal = self.trials.y, self.trials.goal
        rows = np.repeat(self.trials.rows, y.shape[1])
        probabilities, cost = self.result["probabilities"], self.result["cost"][rows]
        thresholds = fit_thresholds(probabilities[rows], y.ravel(), goal, probabilities)
        answers = {name: x[rows] for name, x in decide(probabilities, goal, **thresholds).items()}
        return Outcome(answers["prediction"], answers["probabilities"], cost, cost, answers["refer"])


def weighted_rows(samples: Samples) -> np.ndarray:
    """Row indices, resampled in proportion to their weights."""
    if samples.weights is None:
        return np.arange(len(samples))
    bounds = np.cumsum(samples.weights, dtype=float)
    return np.searchsorted(bounds, (np.arange(len(samples)) + 0.5) * bounds[-1] / len(samples))


def _draw(probabilities: np.ndarray) -> np.ndarray:
    """`[rows, draws]` labels, evenly spread over each row's probabilities."""
    draws = int(np.clip(DRAWS // len(probabilities), 1, MOST_DRAWS))
    levels = (np.arange(draws) + np.random.default_rng(0).random((len(probabilities), 1))) / draws
    return np.sum(levels[..., None] > probabilities.cumsum(axis=1)[:, None, :-1], axis=2)
