"""What training must achieve with its default settings, on made-up tables that are each hard in one way."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from aeddqn_tf import AEDDQNClassifier
from benchmarks import problems

WIDE_COSTS = [0.0001, 0.01, 1, 5, 0.0001, 1, 5, 10_000]
SHORT = {"agent": {"updates": 200}}


def split(problem, train, test=4000):
    x, y = problem(train + test, 0)
    return x[:train], y[:train], x[train:], y[train:]


def at_the_top(classifier):
    return classifier.set_params(budget=classifier.curve_.mean_cost.max())


@pytest.mark.slow
def test_on_noise_it_buys_nothing_and_with_a_max_error_refers_everyone():
    x, y, fresh, _ = split(problems.noise, 600, 200)
    result = AEDDQNClassifier(max_error=0.1, config={"agent": {"updates": 50}}).fit(x, y).purchases(fresh)
    assert result.cost.max() == 0
    assert result.refer.all()


@pytest.mark.slow
def test_a_table_of_categories_alone_trains():
    random = np.random.default_rng(0)
    x = pd.DataFrame({name: random.choice(["red", "green", "blue"], 400) for name in "abc"})
    classifier = AEDDQNClassifier(costs=[0, 1, 1], config={"agent": {"updates": 100}}).fit(x, x.b == "red")
    assert classifier.score(x, x.b == "red") == 1
    assert set(classifier.purchases(x).features) == {"b"}


@pytest.mark.slow
def test_with_even_the_free_features_unknown_the_probabilities_are_the_classes_shares():
    x = np.random.default_rng(0).standard_normal((2000, 4))
    y = np.digitize(x[:, 0] + x[:, 1], [0.75, 1.5])
    classifier = AEDDQNClassifier(costs=[0, 0, 1, 1]).fit(x, y)
    assert classifier.predict_proba(np.full((1, 4), np.nan))[0] == pytest.approx(np.bincount(y) / len(y), abs=0.1)


@pytest.mark.slow
def test_on_noise_the_default_point_buys_nothing():
    x, y, fresh, _ = split(problems.noise, 500)
    assert AEDDQNClassifier().fit(x, y).purchases(fresh).cost.max() == 0


@pytest.mark.slow
@pytest.mark.parametrize(("problem", "rows", "least"), [(problems.sixty, 3000, 0.975), (problems.curved, 800, 0.8)])
def test_the_top_of_the_curve_is_as_good_as_an_ordinary_model(problem, rows, least):
    x, y, fresh, truth = split(problem, rows)
    assert at_the_top(AEDDQNClassifier().fit(x, y)).score(fresh, truth) >= least


@pytest.mark.slow
def test_a_noisy_table_is_not_learned_by_heart_and_a_rare_class_keeps_its_share():
    random = np.random.default_rng(0)
    x = random.standard_normal((8000, 12))
    y = x[:, :3].sum(axis=1) + random.logistic(size=len(x)) > 3.5
    probabilities = AEDDQNClassifier().fit(x[:3000], y[:3000]).predict_proba(x[3000:])[:, 1]
    ordinary = LogisticRegression().fit(x[:3000], y[:3000]).predict_proba(x[3000:])[:, 1]
    assert roc_auc_score(y[3000:], probabilities) > roc_auc_score(y[3000:], ordinary) - 0.015
    assert probabilities.mean() == pytest.approx(y[3000:].mean(), rel=0.15)


@pytest.mark.slow
def test_which_cells_were_missing_is_no_evidence():
    x, y, fresh, _ = split(problems.missing_by_class, 1000, 1000)
    classifier = at_the_top(AEDDQNClassifier().fit(x, y))
    measured, unmeasured = fresh.copy(), fresh.copy()
    measured[:, 2:], unmeasured[:, 2:] = np.random.default_rng(0).standard_normal((1000, 10)), np.nan
    shift = classifier.predict_proba(measured)[:, 1] - classifier.predict_proba(unmeasured)[:, 1]
    assert abs(shift.mean()) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("missing_in_training", [0, 0.2])
def test_budgets_hold_on_fresh_rows_with_or_without_missing_values(missing_in_training):
    x, y, fresh, _ = split(problems.linear, 2500)
    random = np.random.default_rng(0)
    x = np.where(random.random(x.shape) < missing_in_training, np.nan, x)
    classifier = AEDDQNClassifier(costs=WIDE_COSTS).fit(x, y)
    for budget in np.geomspace(0.001, 3000, 14):
        for rows in (fresh, np.where(random.random(fresh.shape) < 0.2, np.nan, fresh)):
            cost = classifier.set_params(budget=budget).purchases(rows).cost
            assert cost.mean() <= max(1.05 * budget, budget + 2 * cost.sem())


@pytest.mark.slow
def test_on_few_rows_the_default_point_is_steady():
    costs = []
    for seed in range(5):
        x, y = problems.linear(1300, seed)
        classifier = AEDDQNClassifier(costs=[1, 3, 10, 30, 1, 3, 10, 30], config=SHORT).fit(x[:300], y[:300])
        costs.append(classifier.purchases(x[300:]).cost.mean())
    costs = np.sort(costs)
    assert min(costs[3] / costs[0], costs[4] / costs[1]) <= 2


@pytest.mark.slow
@pytest.mark.parametrize(("round_cost", "cost", "rounds"), [(2, 15, 2), (100, 141, 1)])
def test_the_agent_learns_when_another_round_is_worth_its_cost(round_cost, cost, rounds):
    x, y, costs = problems.pointer(3000, 0)
    result = AEDDQNClassifier(costs=costs, round_cost=round_cost).fit(x[:2000], y[:2000]).purchases(x[2000:])
    assert (result.prediction == y[2000:]).all()
    assert (result.cost.mean(), result["rounds"].mean()) == (cost, rounds)
