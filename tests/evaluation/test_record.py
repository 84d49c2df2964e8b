import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import aeddqn_tf
from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.evaluation.record import SPLITS, Record


def test_the_agent_as_an_outside_policy_gets_the_runs_own_score(table_run, table_model):
    names = np.array(table_model.features)

    def policy(values, open_features):
        cases = [
            {
                c.name: c.categories[int(v)] if c.categories else v
                for c, v in zip(table_model.description.columns, row, strict=True)
                if v == v
            }
            for row in values[..., 0]
        ]
        steps = table_model.next_step(cases, [names[~row] for row in open_features])
        return [
            table_model.features.index(s.feature) if s.feature else len(names) + table_model.classes.index(s.prediction)
            for s in steps
        ]

    point = aeddqn_tf.score_policy(table_run.folder, policy)
    for key in point.keys() - {"auroc", "auroc_se", "log_loss"}:  # An outside policy gives no probabilities.
        assert point[key] == pytest.approx(table_run.metrics["test"][key])


@pytest.mark.parametrize(
    ("action", "options", "message"),
    [
        (1, {}, "chose 1 for row 0: a feature that was asked for already"),
        (1, {"max_cost": 0}, "the limit bar"),
        (99, {}, "neither a feature nor a class"),
        (-1, {}, "neither a feature nor a class"),
        (1.0, {}, "integers, not float64"),
        ([1, 2], {}, "of shape"),
        (1, {"split": "val"}, "train, validation, test"),
        (1, {"max_cost": -1}, "0 or more"),
    ],
)
def test_a_policy_is_told_what_it_did_wrong(table_run, action, options, message):
    with pytest.raises(aeddqn_tf.InputError, match=message):
        aeddqn_tf.score_policy(table_run.folder, lambda values, _: [action] * len(values), **options)


def test_the_random_example_loses_to_the_agent(table_run, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(table_run.folder)])
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "random_policy.py"))
    point = aeddqn_tf.score_policy(table_run.folder, example["policy"])
    assert point["mean_features"] > 1.9 and point["accuracy"] < table_run.metrics["test"]["accuracy"]


@pytest.fixture
def run(tmp_path):
    """Three delayed features. The second row lacks the first of them, and the third row brings it."""
    values, labels = np.float32([[1, 2, 3], [np.nan, 5, 6], [7, 8, 9]])[..., None], np.array([0, 1, 0])
    by_split = (dict.fromkeys(SPLITS, x) for x in (values, labels, labels))
    costs, known = Costs.of([1, 2, 4], delayed=[1, 1, 1], round_cost=10), dict.fromkeys(SPLITS, values[..., 0] == 7)
    names = np.array(["a", "b", "c"]), np.array(["no", "yes"])
    Record(*by_split, "columns", *names, np.zeros(3, int), costs, Goal(np.ones(2)), known).save(tmp_path)
    return tmp_path


def buy_from_the_left(values, allowed):
    return np.where(allowed.any(axis=1), allowed.argmax(axis=1), 3)


def test_a_policy_sees_only_what_a_row_brought_or_it_has_bought(run):
    seen = []

    def policy(values, allowed):
        seen.append(np.nan_to_num(values[..., 0]).tolist())
        return buy_from_the_left(values, allowed)

    aeddqn_tf.score_policy(run, policy)
    assert seen[:2] == [[[0, 0, 0], [0, 0, 0], [7, 0, 0]], [[1, 0, 0], [0, 0, 0], [7, 8, 0]]]


@pytest.mark.parametrize(("limit", "bills", "rounds"), [(None, [37, 26, 26], [3, 2, 2]), (25, [23, 12, 12], [2, 1, 1])])
def test_a_policy_pays_a_round_for_each_purchase_until_the_limit_is_reached(run, limit, bills, rounds):
    point = aeddqn_tf.score_policy(run, buy_from_the_left, max_cost=limit)
    assert (point["mean_cost"], point["mean_rounds"]) == pytest.approx((np.mean(bills), np.mean(rounds)))
