from types import SimpleNamespace

import numpy as np
import pytest

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.baselines.comparison import Baseline, Comparison
from aeddqn_tf.evaluation.record import SPLITS, Record
from aeddqn_tf.evaluation.scores import Outcome
from aeddqn_tf.run.metrics import AgentOnTest, add_baselines, agent_metrics

Y = np.array([0, 0, 1, 1])


class TwoPoints:
    """Given a budget of 1 it buys the one feature and answers rightly. With less it answers 0."""

    def __init__(self):
        curve = [{"mean_cost": cost, "price": 1 - cost, "max_cost": None} for cost in (0, 1)]
        self.description, self.runs = SimpleNamespace(curve=curve, default=1, notes=[], recall_rules=lambda _: []), []

    def terms(self, budget=1, max_cost=1):
        return min(budget, max_cost) >= 1

    def sweep(self, values, known):
        return self.run

    def run(self, **terms):
        self.runs.append(buys := self.terms(**terms))
        answers = {"prediction": Y * buys, "probabilities": np.eye(2)[Y * buys], "blanks": np.zeros(4)}
        return answers | {"order": np.full((4, 1), buys - 1), "cost": np.full(4, 1.0 * buys)}


def test_the_agent_runs_once_for_each_point_and_is_paired_in_the_goals_metric():
    splits = [dict.fromkeys(SPLITS, part) for part in (np.zeros((4, 1, 1)), Y, Y)]
    goal, known = Goal(np.ones(2), np.array([[0.0, 2], [10, 0]])), dict.fromkeys(SPLITS, np.arange(4)[:, None] == 0)
    record = Record(*splits, "columns", np.array(["f"]), np.array(["a", "b"]), np.zeros(1), Costs.equal(1), goal, known)
    agent, wrong_once = AgentOnTest(TwoPoints(), record), np.array([0, 0, 0, 1])
    subset = Baseline("boosting", Outcome(wrong_once, np.eye(2)[wrong_once], np.ones(4), np.ones(4)), (2, 0), 1, ["f"])
    comparison = Comparison({"static": [subset]}, {"all_features": subset}, priced=True, rows=4)
    metrics = add_baselines(agent_metrics(agent), agent, comparison)

    assert agent.model.runs == [True, False]
    assert (metrics["metric"], metrics["full_cost"]) == ("total_cost", 0.75)
    static = metrics["baseline_points"]["static"]
    assert (static["total_cost"], static["agent"]["total_cost"], static["columns"]) == (3.5, 1, ["f"])
    assert static["default_lead_se"] == static["total_cost_lead_se"]
    assert static["total_cost_lead_se"] == pytest.approx(2.5)  # Of the differences 0, 0, 10 and 0.
