"""The curve and its default point, on scripted results."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.calibration import prices
from aeddqn_tf.calibration.choice import default_point, up_to_best
from aeddqn_tf.calibration.trials import HeldOut, Trials, weighted_rows
from aeddqn_tf.data.dataset import Samples


def scripted(y, play, goal=None):
    """`play(price, limit)` gives each row's answer and cost."""

    def run(price, limit, caution):
        answers, cost = play(price, limit)
        return {"probabilities": np.eye(2)[answers], "cost": np.resize(cost, len(y)).astype(float)}

    held_out = HeldOut(Samples(np.zeros((len(y), 3, 1)), y, y), len(y))
    trials = Trials(SimpleNamespace(market=Market(Costs.equal(3))), held_out, goal or Goal(np.ones(2)))
    trials.sweep = SimpleNamespace(run=run)
    return trials


def missing(rows, wrong, goal=None):
    """A curve on labels 0, 1, 0, 1, ... whose point `i` costs `i`, and has its first `wrong[i]` answers wrong."""
    y = np.arange(rows) % 2
    trials = scripted(y, lambda point, _: (y ^ (np.arange(rows) < wrong[point]), point), goal)
    return trials, [trials(point) for point in range(len(wrong))]


def test_the_default_is_the_cheapest_point_shown_to_be_near_the_best():
    assert default_point(*missing(10_000, [900, 560, 510, 500]), margin=0.003) == 2


def test_the_margin_stays_small_on_a_hard_problem():
    assert default_point(*missing(10_000, [6300, 6050, 6000]), margin=0.003) == 1


def test_thin_evidence_keeps_the_default_at_the_best_point():
    assert default_point(*missing(60, [3, 3, 3]), margin=0.003) == 2


@pytest.mark.parametrize(("cheaper_cost", "point"), [(3, 1), (7, 2)])
def test_with_a_teacher_a_point_at_half_the_cost_gets_the_benefit_of_the_doubt(cheaper_cost, point):
    y, wrong = np.arange(1000) % 2, {0: 500, cheaper_cost: 2, 10: 0}
    trials = scripted(y, lambda cost, _: (y ^ (np.arange(1000) < wrong[cost]), cost))
    trials.held_out = replace(trials.held_out, teacher_probabilities=np.eye(2)[y], independent_judged_rows=1000)
    assert default_point(trials, [trials(cost) for cost in wrong], margin=0.003) == point


def test_a_rare_class_is_not_given_up_for_a_small_loss_of_accuracy():
    y = (np.arange(10_000) < 10).astype(int)
    trials = scripted(y, lambda point, _: (point * y, point))
    assert default_point(trials, [trials(0), trials(1)], 0.003) == 1


@pytest.mark.parametrize(("stake", "point"), [(2, 0), (5, 1), (20, 2)])
def test_priced_mistakes_choose_the_least_total_cost_whatever_the_class_weights(stake, point):
    goal = Goal(np.array([30.0, 10]), stake * (1 - np.eye(2)))
    assert default_point(*missing(1000, [500, 200, 100], goal), margin=0.003) == point


@pytest.mark.parametrize(("wrong", "points"), [([50, 10, 12], 3), ([50, 10, 30], 2)])
def test_the_curve_ends_where_buying_more_does_harm_beyond_noise(wrong, points):
    assert len(up_to_best(*missing(1000, wrong))) == points


def test_the_sweep_leaves_no_wide_gap_in_cost():
    y = np.arange(2)
    trials = scripted(y, lambda price, _: (y, max(0, -3 * np.log(price))))
    costs = np.array([trial.mean_cost for trial in prices.refine(trials, prices.coarse_sweep(trials, 0.002), 6)])
    assert costs[0] == 0 and (np.diff(costs) > 0).all() and costs[-1] > 18
    assert (costs[:-1] / costs[1:])[costs[:-1] > 1].min() > 0.9


@pytest.mark.parametrize(("helps", "costs"), [(True, [0, 1, 2, 2.5]), (False, [0, 2.5])])
def test_a_jump_in_cost_is_filled_by_hard_limits_that_help(helps, costs):
    y = np.arange(1000) % 2

    def play(price, limit):
        cost = np.minimum([2.0, 3.0], limit) * (price < 1)
        return y ^ (np.arange(1000) < 400 - 100 * helps * cost.mean()), cost

    trials = scripted(y, play)
    assert [trial.mean_cost for trial in prices.with_limits(trials, [trials(2), trials(0.5)])] == costs


def test_rows_are_repeated_by_their_weight():
    y = np.zeros(6, int)
    assert weighted_rows(Samples(y, y, y, weights=np.array([6, 0, 2, 4, 0, 0]))).tolist() == [0, 0, 0, 2, 3, 3]


def test_labels_are_drawn_in_the_teachers_proportions():
    y, labels = np.zeros(2, int), np.array([[0.25, 0, 0.75], [0, 0.9, 0.1]])
    trials = Trials(None, HeldOut(Samples(np.zeros((2, 3, 1)), y, y), 2, labels), Goal(np.ones(3)))
    np.testing.assert_allclose(np.eye(3)[trials.y].mean(axis=1), labels)


def test_with_a_teacher_the_curve_ends_where_spending_no_longer_helps():
    trials, curve = missing(10_000, [900, 505, 500, 500])
    trials.held_out = replace(trials.held_out, teacher_probabilities=np.eye(2)[trials.y[:, 0]])
    assert len(up_to_best(trials, curve)) == 2
