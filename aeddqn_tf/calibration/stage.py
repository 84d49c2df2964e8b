"""The whole stage: the curve, the default point, hard limits and guarantees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.acquisition.terms import NEVER, LimitPoint
from aeddqn_tf.calibration import guarantees, prices
from aeddqn_tf.calibration.caution import Caution
from aeddqn_tf.calibration.choice import default_point, up_to_best
from aeddqn_tf.calibration.hard_limits import Plan, limits_to_try, plan_limits
from aeddqn_tf.calibration.trials import HeldOut, Trial, Trials, weighted_rows
from aeddqn_tf.data.dataset import Samples
from aeddqn_tf.evaluation.scores import CurvePoint, Outcome, score
from aeddqn_tf.inference.decision import decide
from aeddqn_tf.inference.runtime import Arrays, Runtime
from aeddqn_tf.inference.sweep import Sweep
from aeddqn_tf.settings import Settings

HALVINGS, ROUGH_HALVINGS = 6, 2  # A model that learned one price gets a rough curve.
BINDING = 3  # A limit that binds divides the best point's price by this, so that the limit is what stops a row.
BELOW_TRAINING = 30  # A table's curve goes on to prices this many times lower than the agent trained at, and to 0.


@dataclass(frozen=True)
class Calibration:
    curve: list[CurvePoint]  # By rising cost.
    default: int
    limits: list[LimitPoint]
    rows: np.ndarray  # The held-out rows behind those figures,
    results: list[Arrays]  # and what each point did on them.
    notes: list[str]


def calibrate(
    runtime: Runtime,
    held_out: HeldOut,
    reserved: Samples | None,
    goal: Goal,
    classes: Sequence[str],
    settings: Settings,
) -> Calibration:
    """`reserved` rows had no part in training or selection. They set the thresholds of the goal's guarantees."""
    trials = Trials(runtime, held_out, goal)
    curve, default = _curve(trials, settings)
    validation = held_out.samples.take(slice(held_out.validation_rows))
    thresholds, cautious = _Thresholds(trials, validation, reserved), Caution(trials, enabled=held_out.may_miss)

    def stored(trial: Trial) -> Any:
        terms = {"price": trial.price, "max_cost": _finite(trial.max_cost), "caution": trial.caution}
        return terms | {"mean_cost": trial.mean_cost} | thresholds(trial)

    def answers_some(trial: Trial) -> bool:
        """To buy something and then refer every case would be a waste."""
        return thresholds(trial).get("refer_below") != NEVER

    chosen, candidates, curve = cautious(curve[default]), map(cautious, curve[1:]), curve[:1]
    for trial in candidates:
        if trial.mean_cost > curve[-1].mean_cost and answers_some(trial):
            curve.append(trial)
    default = next((i for i, trial in enumerate(curve) if trial.mean_cost >= chosen.mean_cost), len(curve) - 1)
    points, results, rows = list[Any](), [], weighted_rows(validation)
    for trial in curve:
        result = {name: x[rows] for name, x in trial.result.items()}
        results.append(result | decide(result["probabilities"], goal, **thresholds(trial)))
        figures = score(Outcome.of(results[-1]), validation.y[rows], goal, classes)
        points.append({**figures, **stored(trial), "validation_cost": figures["mean_cost"]})

    limits = list[Any]()
    for start, price, max_cost in _plans(trials, curve, settings):
        terms = {"price": price, "max_cost": _finite(max_cost)}
        if goal.guaranteed:  # A guarantee holds only at the very limit for which it was calibrated.
            trial = cautious(trials(price, min(start, max_cost)))
            terms = stored(trial if answers_some(trial) else curve[0])
        limits.append({"from_limit": start} | terms)
    notes = guarantees.describe_guarantees(goal, reserved.y, classes) if reserved is not None else []
    return Calibration(points, default, limits, rows, results, notes)


def _curve(trials: Trials, settings: Settings) -> tuple[list[Trial], int]:
    low, high = settings.agent.prices
    if low == high:
        curve = prices.refine(trials, prices.coarse_sweep(trials, low), ROUGH_HALVINGS)
        return curve, len(curve) - 1
    if trials.held_out.teacher_probabilities is None:
        coarse = prices.coarse_sweep(trials, low)
    else:
        coarse = [*prices.coarse_sweep(trials, low / BELOW_TRAINING), trials(0.0)]
    curve = prices.refine(trials, coarse[: len(up_to_best(trials, coarse)) + 1], HALVINGS)
    curve = up_to_best(trials, prices.with_limits(trials, curve))
    return curve, default_point(trials, curve, settings.evaluation.margin)


def _plans(trials: Trials, curve: list[Trial], settings: Settings) -> list[Plan]:
    market, best = trials.runtime.market, curve[-1]
    limits = limits_to_try(market.paid, market.least_cost, best.result["cost"].max())
    if trials.goal.guaranteed:  # Only these limits will be offered, so they include the bills that cases really get.
        limits = np.union1d(limits, np.quantile(best.result["cost"], np.linspace(0, 1, 9), method="lower")).tolist()
        limits = [limit for limit in limits if limit >= market.least_cost]
    binding = best.price / BINDING if len(curve) > 1 and np.ptp(settings.agent.prices) else best.price

    def price_for(budget: float) -> float:
        within = next((trial for trial in reversed(curve) if trial.mean_cost <= budget), curve[0])
        return binding if budget == np.inf else within.price

    if np.ptp(market.paid) == 0:  # With equal costs, no feature crowds out two others.
        plans = [Plan(limit, binding, np.inf) for limit in limits]
    else:
        plans = plan_limits(lambda *terms: -trials(*terms).merit(trials.goal.judged_by), price_for, limits)
    plans[-1] = plans[-1]._replace(price=best.price)
    return [plan._replace(max_cost=min(plan.max_cost, best.max_cost)) for plan in plans]


class _Thresholds:
    """Where the reserved rows are too few for a guarantee, the validation rows join them for an estimate."""

    def __init__(self, trials: Trials, validation: Samples, reserved: Samples | None) -> None:
        self._goal, self._found = trials.goal, dict[Trial, guarantees.Thresholds]()
        if reserved is not None:
            self._rows = reserved if guarantees.is_enough(trials.goal, reserved.y) else reserved.followed_by(validation)
            self._sweep = Sweep(trials.runtime, self._rows.x, self._rows.known)

    def __call__(self, trial: Trial) -> guarantees.Thresholds:
        if self._goal.guaranteed and trial not in self._found:
            probabilities = self._sweep.run(trial.price, trial.max_cost, trial.caution)["probabilities"]
            others = trial.result["probabilities"]
            self._found[trial] = guarantees.fit_thresholds(probabilities, self._rows.y, self._goal, others)
        return self._found.get(trial, {})


def _finite(max_cost: float) -> float | None:
    return float(max_cost) if max_cost < np.inf else None
