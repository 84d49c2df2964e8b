"""The export's results on test data, beside the baselines'."""

from typing import Any

import numpy as np

from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.baselines.billing import bill
from aeddqn_tf.baselines.comparison import Baseline, Comparison
from aeddqn_tf.evaluation.metrics import AgentPoint, BaselinePoint, Metrics
from aeddqn_tf.evaluation.scores import Outcome, deciding_metric, merit, standard_error
from aeddqn_tf.run.folds import AgentOnFolds
from aeddqn_tf.run.scoring import AgentOnTest

POINTS = 24
HARD_LIMITS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30)  # In mean costs of a feature.


type Tested = AgentOnTest | AgentOnFolds


def agent_metrics(agent: Tested) -> Metrics:
    """Every point was fixed on validation data."""
    description, record, market = agent.model.description, agent.record, Market(agent.record.costs)

    def on_curve(index: int) -> AgentPoint:
        stored = description.curve[index]
        point = record.score(agent.outcome(budget=stored["mean_cost"]))
        return {"budget": stored["mean_cost"], "price": stored["price"], "max_cost": stored["max_cost"], **point}

    def within(limit: float) -> AgentPoint:
        return {"max_cost": limit, **record.score(agent.outcome(max_cost=limit))}

    shown = {*np.linspace(0, len(description.curve) - 1, POINTS).round().astype(int).tolist(), description.default}
    everything = np.ones(len(record.features), bool)
    limits = np.unique(np.multiply(HARD_LIMITS, market.unit).clip(max=market.total(everything)).clip(market.least_cost))
    default = description.curve[description.default]
    metrics: Metrics = {
        "metric": deciding_metric(record.goal),
        "notes": description.notes + description.recall_rules(description.default),
        "full_cost": float(bill(record, "test", everything, in_turn=False)[0].mean()),
        "test": {
            **record.score(agent.outcome()),
            "rows": len(record.labels["test"]),
            "price": default["price"],
            "blanks_met": int(agent.default["blanks"].sum()),
        },
        "validation": default,
        "curves": {"agent": list(map(on_curve, sorted(shown))), "agent_hard": list(map(within, limits.tolist()))},
    }
    if required := record.goal.min_recall:
        metrics["min_recall"] = {str(record.classes[label]): recall for label, recall in required.items()}
    if isinstance(agent, AgentOnFolds):
        metrics["cross_validation"] = agent.summary()
    return metrics


def add_baselines(metrics: Metrics, agent: Tested, comparison: Comparison) -> Metrics:
    """Each baseline point also says how the agent does at that point's cost, on the same rows."""
    record, y, goal = agent.record, agent.record.labels["test"], agent.record.goal

    def beside(baseline: Baseline) -> BaselinePoint:
        def lead_se(metric: str, ours: Outcome) -> float:
            return standard_error(merit(metric, ours, y, goal) - merit(metric, baseline.test, y, goal))

        ours = agent.outcome(budget=float(baseline.test.cost.mean()))
        point: BaselinePoint = {
            **record.score(baseline.test),
            "family": baseline.family,
            "validation_loss": comparison.loss(baseline),
            "agent": record.score(ours),
            "agent_lead_se": lead_se(deciding_metric(goal), ours),
            "default_lead_se": lead_se(deciding_metric(goal), agent.outcome()),
        }
        if goal.mistake_costs is not None:
            point["total_cost_lead_se"] = lead_se("total_cost", agent.outcome())
        if baseline.columns is not None:
            point["columns"] = baseline.columns
        return point

    curves: Any = {name: list(map(beside, curve)) for name, curve in comparison.curves.items()}
    tuned = {name: comparison.best(curve) for name, curve in comparison.curves.items()} | comparison.whole
    points = {name: beside(baseline) for name, baseline in tuned.items()}
    return metrics | {
        "curves": metrics["curves"] | curves,
        "baselines": {name: point["accuracy"] for name, point in points.items()},
        "baseline_points": points,
        "baseline_rows": comparison.rows,
        "all_features_classifier": comparison.whole["all_features"].family,
    }
