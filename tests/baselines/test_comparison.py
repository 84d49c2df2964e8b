from dataclasses import replace

import numpy as np
import pytest

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.baselines.billing import bill
from aeddqn_tf.baselines.comparison import compare
from aeddqn_tf.baselines.design_matrix import DesignMatrix
from aeddqn_tf.baselines.static import static_subsets
from aeddqn_tf.baselines.tree import trees
from aeddqn_tf.evaluation.record import SPLITS, load_record


@pytest.fixture(scope="module")
def record(make_record):
    """The label is 0 where feature 0 is negative, and otherwise feature 2's sign decides. They share a cost."""
    x = np.random.default_rng(0).choice([-1.0, 1.0], (2400, 4))
    costs = Costs.of([1, 1, 10, 1], group=[0, -1, 0, -1], group_costs=[2])
    return make_record(x, (x[:, 0] > 0) * (1 + (x[:, 2] > 0)), costs)


@pytest.fixture(scope="module")
def comparison(record):
    return compare(record, 0, 0)


def test_the_tree_pays_for_each_rows_path_and_the_subset_for_all_of_it(record, comparison):
    tree, static = (comparison.best(comparison.curves[name]) for name in ("tree", "static"))
    assert tree.test.cost.tolist() == np.where(record.values["test"][:, 0, 0] > 0, 13, 3).tolist()
    assert set(static.test.cost) == {13}
    assert static.columns == ["f0", "f2"]
    for baseline in (tree, static, *comparison.whole.values()):
        assert (baseline.test.prediction == record.labels["test"]).all()


def test_probabilities_say_what_one_feature_leaves_open(record, comparison):
    open_question = record.values["test"][:, 0, 0] > 0
    for first, *_ in comparison.curves.values():
        assert first.test.probabilities[open_question].mean(axis=0) == pytest.approx([0, 0.5, 0.5], abs=0.06)


def test_test_labels_choose_nothing(record, comparison):
    other = compare(replace(record, labels=record.labels | {"test": record.labels["test"][::-1]}), 0, 0)
    for name, curve in comparison.curves.items():
        for ours, theirs in zip(curve, other.curves[name], strict=True):
            assert ours.loss == theirs.loss
            assert np.array_equal(ours.test.probabilities, theirs.test.probabilities)


def test_all_features_are_never_weaker_than_a_subset(make_record):
    random = np.random.default_rng(0)
    x = random.normal(size=(150, 10))
    found = compare(make_record(x, x[:, 0] + 0.5 * random.normal(size=150) > 0), 0, 0)
    assert found.whole["all_features"].loss <= min(b.loss for curve in found.curves.values() for b in curve)


@pytest.mark.parametrize(("mistake", "columns"), [(10, ["f0"]), (1000, ["f0", "f2"])])
def test_with_priced_mistakes_the_least_total_cost_is_best(record, mistake, columns):
    """The second feature costs 10, and mends one answer in four."""
    found = compare(replace(record, goal=replace(record.goal, mistake_costs=mistake * (1 - np.eye(3)))), 0, 0)
    assert found.best(found.curves["static"]).columns == columns


def test_a_tree_waits_a_round_for_each_delayed_feature(record):
    slow = replace(record, costs=replace(record.costs, delayed=np.ones(4, bool), round_cost=100.0))
    matrix, second = DesignMatrix(slow, 0, 0), record.values["test"][:, 0, 0] > 0
    asked = trees(matrix, slow.costs)[-1].asked["test"]
    cost, _, rounds = bill(slow, "test", asked, in_turn=True)
    assert rounds.tolist() == (1 + second).tolist()
    assert (cost - Market(slow.costs).total(asked)).tolist() == (100 * second).tolist()
    assert set(bill(slow, "test", asked, in_turn=False)[2]) == {1}
    assert [cut.asked["test"].sum(axis=1).max() for cut in trees(matrix, replace(slow.costs, max_rounds=1))] == [1]


def test_a_bill_has_what_the_rules_require_and_not_what_is_known(record, tmp_path):
    costs = Costs.of([1, 2, 4, 8], always=[False, False, False, True], requires=[-1, 0, 1, -1])
    known = np.zeros((800, 4), bool)
    known[0, 2] = True
    replace(record, costs=costs, known=dict.fromkeys(SPLITS, known)).save(tmp_path)
    cost, count, _ = bill(load_record(tmp_path), "test", np.arange(4) == 2, in_turn=False)
    assert (cost[:2].tolist(), count[:2].tolist()) == ([11, 15], [3, 4])


@pytest.mark.parametrize("own", [[1, 1, 1], [0, 0, 0]])
def test_a_dozen_rows_with_a_lone_class_and_an_empty_column(make_record, own):
    x = np.random.default_rng(0).normal(size=(12, 3))
    x[:, 1] = np.nan
    found = compare(make_record(x, np.array([0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 2, 2]), Costs.of(own), max_error=0.1), 0, 0)
    for baseline in (*found.whole.values(), *found.curves["static"], *found.curves["tree"]):
        assert baseline.test.probabilities.sum(axis=1) == pytest.approx(1)
        assert baseline.test.refer.all()


@pytest.mark.parametrize("own", [[1, 1, 10, 1], [0, 0, 0, 0]])
def test_subsets_and_trees_keep_to_as_many_features_as_the_agent_has(record, own):
    """The agent has the lesser of the two features that matter. A subset is free to choose the other."""
    found = compare(replace(record, costs=Costs.of(own)), 0, 0, offered=np.arange(4) == 2)
    assert {len(baseline.columns) for baseline in found.curves["static"]} == {1}
    assert found.best(found.curves["static"]).columns == ["f0"]
    assert all((tree.test.prediction == record.labels["test"]).mean() < 0.6 for tree in found.curves["tree"])
    assert (found.whole["all_features"].test.prediction == record.labels["test"]).all()


def test_a_missing_value_is_not_billed(make_record):
    record = make_record(np.tile([[1, 1], [1, np.nan]], (3, 1)), np.arange(6) % 2, Costs.of([1, 2]))
    cost, count, _ = bill(record, "test", np.ones(2, bool), in_turn=False)
    assert (cost.tolist(), count.tolist()) == ([3, 1], [2, 1])


def test_a_cheap_subset_is_found_beside_the_one_of_most_gain(make_record):
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    record = make_record(y[:, None] * [4, 2] + random.normal(size=(300, 2)), y, Costs.of([100, 1]))
    assert set(static_subsets(DesignMatrix(record, 0, 0), record.costs, record.costs.offered)) == {(0,), (1,), (0, 1)}


@pytest.mark.parametrize(("metric", "asks"), [("accuracy", False), ("auroc", True)])
def test_a_tree_asks_what_cannot_change_its_answer_only_where_probabilities_count(make_record, metric, asks):
    random = np.random.default_rng(0)
    x = random.integers(2, size=(900, 1))
    record = make_record(x, random.random(900) < 0.05 + 0.25 * x[:, 0], metric=metric)
    assert set(trees(DesignMatrix(record, 0, 0), record.costs)[-1].asked["test"][:, 0]) == {asks}


def test_the_compared_baselines_wait_their_rounds_and_refer_only_what_is_in_doubt(make_record, monkeypatch):
    monkeypatch.setattr("aeddqn_tf.baselines.design_matrix.FEW_ROWS", 0)
    monkeypatch.setattr("aeddqn_tf.baselines.comparison.STRONG", ())
    monkeypatch.setattr("aeddqn_tf.baselines.comparison.PROCESSES", 1)
    x = np.random.default_rng(0).choice([-1.0, 1.0], (600, 2))
    record = make_record(x, (x > 0).all(axis=1), Costs.of([1, 1], delayed=[1, 1]), max_error=0.05)
    found = compare(record, 0, 0)
    tree, static = (found.best(found.curves[name]).test for name in ("tree", "static"))
    assert (set(tree.rounds), set(static.rounds)) == ({1, 2}, {1})
    assert not tree.refer.any()
    assert found.curves["tree"][0].test.refer.tolist() == (tree.rounds == 2).tolist()
