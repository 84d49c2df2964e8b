"""Should I use this? The metrics, judged in a few sentences."""

import math
from dataclasses import dataclass
from typing import Any

from aeddqn_tf.evaluation.scores import Point
from aeddqn_tf.report.formats import amount, baseline_name, percent
from aeddqn_tf.report.intervals import proportion

WIDEST = 0.1  # An interval of accuracy that is wider than this settles nothing.


@dataclass(frozen=True)
class Rival:
    """A baseline's point, which carries the agent's result on the same budget."""

    name: str
    point: Point

    @property
    def lead(self) -> float:
        return self.point["agent"]["accuracy"] - self.point["accuracy"]

    @property
    def winner(self) -> str | None:
        """`agent`, `baseline`, or None within two standard errors of the paired difference."""
        if abs(self.lead) <= 2 * self.point["agent_lead_se"]:
            return None
        return "agent" if self.lead > 0 else "baseline"

    def costs_at_most(self, budget: float) -> bool:
        return self.point["mean_cost"] <= budget * 1.02  # Costs this close count as equal.

    def falls_short_of(self, other: Point) -> bool:
        """Unpaired, and so cautious: the metrics pair a baseline only with the agent on its own budget."""
        noise = 2 * math.hypot(self.point["accuracy_se"], other["accuracy_se"])
        return other["accuracy"] - self.point["accuracy"] > noise


@dataclass(frozen=True)
class Verdict:
    tone: str  # good, mixed or bad.
    headline: str
    sentences: list[str]


def rivals(metrics: dict[str, Any]) -> list[Rival]:
    """Each baseline at its best on validation data, and at its dearest within the default cost."""
    found, budget = [], metrics["test"]["mean_cost"]
    for key, tuned in metrics.get("baseline_points", {}).items():
        best = Rival(baseline_name(key, metrics), tuned)
        curve = [Rival(f"{best.name} within the default cost", p) for p in metrics["curves"].get(key, [])]
        affordable = [rival for rival in curve if rival.costs_at_most(budget)]
        found += [best] if best.costs_at_most(budget) else [best, *affordable[-1:]]
    return found


def judge(metrics: dict[str, Any], full_cost: float) -> Verdict:
    test, others = metrics["test"], rivals(metrics)
    accuracy = proportion(round(test["accuracy"] * test["rows"]), test["rows"])
    assert accuracy is not None
    sentences = [_saving(metrics, full_cost)]
    sentences += [_defeat(rival) for rival in others if rival.winner == "baseline"]
    sentences += _other_defeats(metrics, others)
    as_cheap = [rival for rival in others if rival.costs_at_most(test["mean_cost"])]
    ties = [
        f"{rival.name}: {_result(rival.point)}, within noise of the agent."
        for rival in as_cheap
        if rival.winner is None and not rival.falls_short_of(test)
    ]

    if accuracy.high - accuracy.low > WIDEST:
        doubt = f"The true accuracy may be anywhere from {accuracy.low:.0%} to {accuracy.high:.0%}."
        return Verdict("mixed", "The test set is too small to tell.", [*sentences, doubt])
    if not test["mean_features"]:
        return Verdict("bad", "The agent found no feature worth buying.", sentences)
    if not others:
        return Verdict("mixed", "No baselines were run, so a simpler model may do as well.", sentences)
    if any(rival.winner == "baseline" for rival in as_cheap):
        return Verdict("bad", "A baseline wins: it is more accurate at no more cost.", sentences)
    if ties:
        return Verdict("mixed", "This test set cannot tell the agent from a baseline.", sentences + ties)
    if any(rival.winner == "baseline" for rival in others):
        return Verdict("mixed", "The agent is cheaper, but a dearer baseline is more accurate.", sentences)
    return Verdict("good", "Use the agent: no baseline matches it at its cost or beats it at more.", sentences)


def _result(point: Point) -> str:
    return f"{percent(point['accuracy'])} at a mean cost of {amount(point['mean_cost'])}"


def _saving(metrics: dict[str, Any], full_cost: float) -> str:
    test, unaided = metrics["test"], metrics["curves"]["agent"][0]
    if not test["mean_cost"]:
        return f"At its default point the agent buys nothing, and scores {percent(test['accuracy'])}."
    saved = max(0.0, 1 - test["mean_cost"] / full_cost)
    return (
        f"At its default point the agent scores {_result(test)}, "
        f"which is {percent(saved)} less than the {amount(full_cost)} that all features cost. "
        f"Buying nothing scores {percent(unaided['accuracy'])}."
    )


def _defeat(rival: Rival) -> str:
    return (
        f"{rival.name} is ahead beyond noise: {_result(rival.point)}, "
        f"against the agent's {percent(rival.point['agent']['accuracy'])} on that budget."
    )


def _other_defeats(metrics: dict[str, Any], named: list[Rival]) -> list[str]:
    """Where on its curve a baseline wins, if it does not at the points that are named already."""
    sentences = []
    for key in metrics.get("baseline_points", {}):
        curve = [Rival(baseline_name(key, metrics), point) for point in metrics["curves"].get(key, [])]
        wins = [rival.point for rival in curve if rival.winner == "baseline"]
        if wins and not any(rival.point in wins for rival in named):
            sentences.append(
                f"{curve[0].name} is ahead beyond noise at {len(wins)} of its {len(curve)} costs, "
                f"first with {_result(wins[0])}."
            )
    return sentences
