import numpy as np
import pytest

from aeddqn_tf.evaluation import operating_points
from aeddqn_tf.evaluation.scores import Outcome, score


def missing(rows, wrong):
    """Outcomes on labels 0, 1, 0, 1, ... whose first `wrong[i]` answers are wrong."""
    y = np.arange(rows) % 2
    return [
        Outcome(y ^ (np.arange(rows) < count), np.full(rows, i), np.zeros(rows)) for i, count in enumerate(wrong)
    ], y


def test_the_default_is_the_cheapest_point_shown_to_be_near_the_best():
    assert operating_points.cheapest_near_best(*missing(10_000, [900, 560, 510, 500]), margin=0.003) == 2


def test_the_margin_stays_small_on_a_hard_problem():
    assert operating_points.cheapest_near_best(*missing(10_000, [6300, 6050, 6000]), margin=0.003) == 1


def test_thin_evidence_keeps_the_default_at_the_best_point():
    assert operating_points.cheapest_near_best(*missing(60, [3, 3, 3]), margin=0.003) == 2


def test_a_rare_class_is_not_given_up_for_a_small_loss_of_accuracy():
    y, cost = (np.arange(10_000) < 10).astype(int), np.zeros(10_000)
    assert operating_points.cheapest_near_best([Outcome(0 * y, cost, cost), Outcome(y, cost, cost)], y, 0.003) == 1


@pytest.mark.parametrize(("wrong", "best"), [([50, 10, 12], 2), ([50, 10, 30], 1)])
def test_the_curve_ends_where_buying_more_does_harm_beyond_noise(wrong, best):
    assert operating_points.best_point(*missing(1000, wrong), 1 - np.eye(2)) == best


def test_the_sweep_leaves_no_wide_gap_in_cost():
    results = operating_points.sweep_prices(lambda price: {"cost": np.array([max(0, -3 * np.log(price))])}, 0.002)
    costs = np.array([result["cost"][0] for result in results.values()])
    assert costs[0] == 0 and (np.diff(costs) > 0).all()
    assert (np.diff(costs) / costs[1:])[costs[:-1] > 2].max() < 0.05


@pytest.mark.parametrize(("helps", "costs"), [(True, [0, 1, 2, 2.5]), (False, [0, 2.5])])
def test_a_jump_in_cost_is_filled_by_hard_limits_that_help(helps, costs):
    def run(price, limit=np.inf):
        return {"cost": np.minimum([2.0, 3.0], limit) * (price < 1)}

    def loss(result):
        return -helps * result["cost"].mean()

    filled = operating_points.fill_gaps({2: run(2), 0.5: run(0.5)}, run, loss, least=1)
    assert [result["cost"].mean() for result in filled.values()] == costs


def test_the_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(1, 20_000, 3))
    y = (logits[0] + random.gumbel(size=(20_000, 3))).argmax(axis=1)
    assert operating_points.fit_temperature(3 * logits, y, np.zeros(3)) == pytest.approx(3, rel=0.05)


def test_scores_worked_by_hand():
    outcome = Outcome(np.array([0, 0, 1, 1]), np.array([1.0, 2, 3, 6]), np.array([1, 1, 2, 2]))
    point = score(outcome, np.array([0, 0, 0, 1]), np.array([[0, 8], [5, 0]]))
    expected = {
        "accuracy": 0.75,
        "accuracy_se": 0.25,
        "balanced_accuracy": 5 / 6,
        "mean_cost": 3,
        "total_cost": 5,
    }
    assert {key: point[key] for key in expected} == pytest.approx(expected)
