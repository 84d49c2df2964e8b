"""Should I use this? The metrics, judged in a few sentences."""

import math
from dataclasses import dataclass

from aeddqn_tf.evaluation.metrics import BaselinePoint, Metrics, baseline_curves
from aeddqn_tf.evaluation.scores import Point
from aeddqn_tf.report.formats import BASELINES, amount, percent
from aeddqn_tf.report.intervals import proportion
from aeddqn_tf.report.measures import MEASURES, Measure, deciding_measure

WIDEST = 0.1  # An interval of accuracy that is wider than this settles nothing.
ROUNDING = 1 + 1e-6  # Equal costs may differ by this factor in single precision.
NEARLY = 1.02  # A baseline that costs this many times as much as the agent can still tie with it.
COLUMNS_NAMED = 40
TOTAL_COST = MEASURES["total_cost"]


@dataclass(frozen=True)
class Rival:
    """A baseline's point, and the agent's point that it is measured against."""

    name: str
    point: BaselinePoint
    agent: Point
    measure: Measure
    lead_se: float
    gives_up: str | None = None  # What it does in place of telling cases apart, if a guarantee drives it to that.

    @property
    def lead(self) -> float:
        return self.measure.lead(self.agent, self.point)

    @property
    def winner(self) -> str | None:
        """`agent`, `baseline`, or None within two standard errors of the difference."""
        if abs(self.lead) <= 2 * self.lead_se:
            return None
        return "agent" if self.lead > 0 else "baseline"

    def costs_at_most(self, budget: float) -> bool:
        return self.point["mean_cost"] <= budget * ROUNDING


@dataclass(frozen=True)
class Verdict:
    tone: str  # good, mixed or bad.
    headline: str
    sentences: list[str]


def rivals(metrics: Metrics) -> list[Rival]:
    """Against the default point: each baseline at its best on held-out rows, and at its best within that cost."""
    found, budget, measure = [], metrics["test"]["mean_cost"], deciding_measure(metrics)
    for key, tuned in metrics.get("baseline_points", {}).items():
        found.append(_rival(BASELINES[key], tuned, measure, metrics))
        name, curve = f"{BASELINES[key]} within the agent's cost", baseline_curves(metrics).get(key, [])
        affordable = [r for point in curve if (r := _rival(name, point, measure, metrics)).costs_at_most(budget)]
        if affordable and not found[-1].costs_at_most(budget):
            # The first of those that tie is the cheapest. Without held-out losses, the most expensive stands.
            found.append(min(affordable, key=lambda r: r.point.get("validation_loss", -r.point["mean_cost"])))
    return found


def judge(metrics: Metrics) -> Verdict:
    """The headline speaks of the agent's default point."""
    test, others, measure = metrics["test"], rivals(metrics), deciding_measure(metrics)
    accuracy = proportion(round(test["accuracy"] * test["rows"]), test["rows"])
    assert accuracy is not None
    # The total cost already counts what is bought, so by it every baseline competes with the default point.
    priced = measure is TOTAL_COST
    unchosen = [] if priced else _unchosen_contenders(metrics, others)
    budget = math.inf if priced else test["mean_cost"]
    ahead = [rival for rival in others if rival.winner == "baseline"]
    ties = [rival for rival in others if rival.winner is None and rival.costs_at_most(NEARLY * budget)]
    sentences = [*_saving(metrics), *_in_mistake_costs(metrics)]
    if not priced:
        sentences += [_standing(rival, metrics) for rival in _distinct([*ahead, *ties, *unchosen])]
        sentences += _leads_on_smaller_budgets(metrics)
    sentences += [f"{r.name} meets the guarantee only by {r.gives_up}." for r in others if r.gives_up]
    sentences += _best_subset(metrics)

    evidence = "table" if "cross_validation" in metrics else "test set"
    better = "better" if measure.sign > 0 else "lower"
    if accuracy.high - accuracy.low > WIDEST:
        sentences.insert(0, f"The true accuracy may be anywhere from {accuracy.low:.0%} to {accuracy.high:.0%}.")
        if not ahead:  # A loss beyond noise is told, however few the rows.
            return Verdict("mixed", f"The {evidence} is too small to tell.", sentences)
    if any(rival.costs_at_most(budget) for rival in ahead):
        why = "lower" if priced else f"{better} at no more cost"
        return Verdict("bad", f"A baseline wins: its {measure.name} is {why}.", sentences)
    if not test["mean_features"]:
        return Verdict("bad", "The agent found no feature worth buying.", sentences)
    if not others:
        return Verdict("mixed", "No baselines were run, so a simpler model may do as well.", sentences)
    if ties or any(rival.costs_at_most(budget) for rival in unchosen):
        others_lead = f" of like cost, and a more expensive one has a {better} {measure.name}" * bool(ahead)
        return Verdict("mixed", f"This {evidence} cannot tell the agent from a baseline{others_lead}.", sentences)
    if ahead or unchosen:
        headline = f"The agent is cheaper, but a more expensive baseline has a {better} {measure.name}."
        return Verdict("mixed", headline, sentences)
    if priced:
        return Verdict("good", "Use the agent: its purchases and mistakes cost less than any baseline's.", sentences)
    headline = "Use the agent at its default point: no baseline matches that at its cost or beats it at more."
    return Verdict("good", headline, sentences)


def cheapest_point(metrics: Metrics) -> tuple[str, Point]:
    """The start of the agent's curve, and its name. Features that are always bought keep its cost above 0."""
    point = metrics["curves"]["agent"][0]
    return "Buying the least" if point["mean_cost"] else "Buying nothing", point


def _rival(name: str, point: BaselinePoint, measure: Measure, metrics: Metrics) -> Rival:
    """Against the default point. Where an older run has no paired error for that, the unpaired one is cautious."""
    test = metrics["test"]
    lead_se = math.hypot(measure.error(test), measure.error(point))
    if measure is TOTAL_COST:
        lead_se = point.get("total_cost_lead_se", lead_se)
    elif point["agent"]["mean_cost"] == test["mean_cost"]:
        lead_se = point.get("default_lead_se", point["agent_lead_se"])
    else:
        lead_se = point.get("default_lead_se", lead_se)
    return Rival(name, point, test, measure, lead_se, _gives_up(point, metrics))


def _distinct(found: list[Rival]) -> list[Rival]:
    """Each model once. The best on all features may be another baseline's very point."""
    first: dict[tuple[str | None, float, float], Rival] = {}
    for rival in found:
        first.setdefault((rival.point.get("family"), rival.measure.of(rival.point), rival.point["mean_cost"]), rival)
    return list(first.values())


def _gives_up(point: BaselinePoint, metrics: Metrics) -> str | None:
    if point.get("referred") == 1:
        return "referring every case"
    for name in metrics.get("min_recall", {}):
        if {label: recall for label, recall in point["recall"].items() if recall} == {name: 1}:
            return f"answering {name!r} for every case"
    return None


def _leads_on_its_budget(point: BaselinePoint, measure: Measure) -> bool:
    return Rival("", point, point["agent"], measure, point["agent_lead_se"]).winner == "baseline"


def _result(measure: Measure, point: Point) -> str:
    return f"{measure.text(point)} at a mean cost of {amount(point['mean_cost'])}"


def _saving(metrics: Metrics) -> list[str]:
    test, measure, (least, unaided) = metrics["test"], deciding_measure(metrics), cheapest_point(metrics)
    measure = MEASURES["accuracy"] if measure is TOTAL_COST else measure
    if not test["mean_cost"]:
        return [f"At its default point the agent buys nothing, and its {measure.name} is {measure.text(test)}."]
    saving = ""
    if full_cost := metrics.get("full_cost"):
        saved = 1 - test["mean_cost"] / full_cost
        side = "more" if saved < 0 else "less"
        saving = f", {percent(abs(saved))} {side} than the {amount(full_cost)} of all features"
    return [
        f"At its default point the agent's {measure.name} is {_result(measure, test)}{saving}.",
        f"{least} gives {measure.text(unaided)}{' while meeting the required recall' * ('min_recall' in metrics)}.",
    ]


def _in_mistake_costs(metrics: Metrics) -> list[str]:
    test, (least, unaided) = metrics["test"], cheapest_point(metrics)
    if "total_cost" not in test:
        return []
    sentences = [
        f"Purchases and mistakes together cost {TOTAL_COST.text(test)} a case with the agent, "
        f"and {TOTAL_COST.text(unaided)} when {least.lower()}."
    ]
    if others := [_rival(rival.name, rival.point, TOTAL_COST, metrics) for rival in rivals(metrics)]:
        best = min(others, key=lambda rival: rival.lead)
        standing = {"agent": "more than", "baseline": "less than", None: "within noise of"}[best.winner]
        sentences.append(
            f"{best.name} is the best baseline in those costs: {TOTAL_COST.text(best.point)}, {standing} the agent's."
        )
    return sentences


def _standing(rival: Rival, metrics: Metrics) -> str:
    """Of one that is not behind the default point."""
    result, measure, there = _result(rival.measure, rival.point), rival.measure, rival.point["agent"]
    if rival.winner is None:
        return f"{rival.name} is within noise of the default point: {result}."
    sentence = f"{rival.name} is ahead of the default point beyond noise: {result}."
    if there["mean_cost"] > rival.agent["mean_cost"]:
        sentence += f" On that budget the agent has {measure.text(there)}."
    for name in metrics.get("min_recall", {}):  # A threshold that finds more than it must also raises more alarms.
        theirs, ours = (percent(point["recall"][name]) for point in (rival.point, rival.agent))
        finds = "finds or refers" if "referred" in rival.agent else "finds"
        sentence += f" It {finds} {theirs} of {name!r}, and the default point {ours}."
    return sentence


def _unchosen_contenders(metrics: Metrics, chosen: list[Rival]) -> list[Rival]:
    """Each curve's first point that puts the default point in doubt, unless a chosen point does as much.

    Only the test rows single it out, so it cannot win. But the headline must not deny it.
    """
    found, measure, budget = [], deciding_measure(metrics), metrics["test"]["mean_cost"]

    def contends(rival: Rival) -> bool:
        level = rival.winner is None and rival.costs_at_most(budget) and _leads_on_its_budget(rival.point, measure)
        return level or rival.winner == "baseline"

    for key, curve in baseline_curves(metrics).items():
        name = f"{BASELINES[key]}, at a cost that held-out rows did not choose,"
        first = next(filter(contends, (_rival(name, point, measure, metrics) for point in curve)), None)
        named = [rival for rival in chosen if rival.point in curve and contends(rival)]
        if first and not any(rival.costs_at_most(budget) or not first.costs_at_most(budget) for rival in named):
            found.append(first)
    return found


def _leads_on_smaller_budgets(metrics: Metrics) -> list[str]:
    """Where a baseline falls short of the default point, yet beats the agent on its own smaller budget."""
    sentences, measure = [], deciding_measure(metrics)
    for key, curve in baseline_curves(metrics).items():
        behind = [point for point in curve if _rival(key, point, measure, metrics).winner == "agent"]
        cheaper = [point for point in behind if point["mean_cost"] < metrics["test"]["mean_cost"]]
        if leads := [point for point in cheaper if _leads_on_its_budget(point, measure)]:
            last, budgets = leads[-1], ", ".join(amount(point["mean_cost"]) for point in leads)
            sentences.append(
                f"On a smaller budget ({budgets}) the {BASELINES[key].lower()} is ahead of the agent beyond noise. "
                f"It has {_result(measure, last)}, where the agent has {measure.text(last['agent'])}. "
                "The agent's default point costs more, and is better than both."
            )
    return sentences


def _best_subset(metrics: Metrics) -> list[str]:
    sentences = []
    for rival in rivals(metrics):
        if columns := rival.point.get("columns"):
            more = f" and {len(columns) - COLUMNS_NAMED:,} more" * (len(columns) > COLUMNS_NAMED)
            reads = "reads, in most folds" if "cross_validation" in metrics else "reads"
            sentences.append(f"The best {rival.name.lower()} {reads}: {', '.join(columns[:COLUMNS_NAMED])}{more}.")
    return sentences
