import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss, roc_auc_score

from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.evaluation.scores import Outcome, merit, score

Y, ANSWERS = np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1])


@pytest.mark.parametrize("weights", [[1, 1], [7, 3]])
def test_scores_worked_by_hand_and_a_total_cost_that_no_class_weight_inflates(weights):
    outcome = Outcome(ANSWERS, np.eye(2)[ANSWERS], np.array([1.0, 2, 3, 6]), np.array([1, 1, 2, 2]))
    point = score(outcome, Y, Goal(np.array(weights), np.array([[0, 8], [5, 0]])), "ab")
    expected = {"accuracy": 0.75, "accuracy_se": 0.25, "balanced_accuracy": 5 / 6, "mean_cost": 3, "total_cost": 5}
    assert {key: point[key] for key in expected} == pytest.approx(expected)


def test_a_referred_case_is_recalled_and_is_no_error():
    answers, refer = np.array([1, 0, 1, 0]), np.array([False, False, False, True])
    point = score(Outcome(answers, np.eye(2)[answers], Y, Y, refer), Y, Goal(np.ones(2), max_error=0.1), "ab")
    assert (point["recall"], point["referred"], point["error"]) == ({"a": 1 / 3, "b": 1}, 0.25, 2 / 3)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_area_and_the_log_loss_are_scikit_learns(classes):
    random = np.random.default_rng(0)
    y, p = random.integers(classes, size=300), random.dirichlet(np.ones(classes), 20)[random.integers(20, size=300)]
    point = score(Outcome(p.argmax(axis=1), p, y, y), y, Goal(np.ones(classes)), "abcd")
    assert point["auroc"] == pytest.approx(roc_auc_score(y, p[:, 1] if classes == 2 else p, multi_class="ovr"))
    assert point["log_loss"] == pytest.approx(log_loss(y, p))


def test_a_perfect_score_is_still_uncertain():
    assert score(Outcome(Y, np.eye(2)[Y], Y, Y), Y, Goal(np.ones(2)), "ab")["accuracy_se"] == 1 / 5


@pytest.mark.parametrize("metric", ["balanced_accuracy", "auroc"])
def test_a_standard_error_is_the_spread_over_fresh_samples_with_a_rare_class(metric):
    random, y = np.random.default_rng(0), np.repeat([0, 1], [270, 30])
    samples = softmax(np.eye(2)[y] + random.normal(size=(100, 300, 2)), axis=2)
    points = [score(Outcome(p.argmax(axis=1), p, y, y), y, Goal(np.ones(2)), "ab") for p in samples]
    values, errors = ([point[key] for point in points] for key in (metric, f"{metric}_se"))
    assert np.mean(errors) == pytest.approx(np.std(values), rel=0.2)


def test_a_mistake_weighs_as_its_true_class_does():
    point = score(Outcome(ANSWERS, np.eye(2)[ANSWERS], Y, Y), Y, Goal(np.array([7, 3])), "ab")
    assert point["mistakes"] == 7 / 4


def test_under_a_max_error_fewer_referrals_are_better():
    goal = Goal(np.ones(2), max_error=0.1)
    outcome = Outcome(ANSWERS, np.eye(2)[ANSWERS], Y, Y, refer=np.array([True, False, False, True]))
    assert merit(goal.judged_by, outcome, Y, goal).tolist() == [-1, 0, 0, -1]
