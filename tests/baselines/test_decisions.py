import numpy as np
import pytest

from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.baselines.decisions import Decisions
from aeddqn_tf.evaluation.scores import score


def scored(**goal):
    """True probabilities with a rare second class: thresholds from 3,000 rows, judged on 50,000 more."""
    random, goal = np.random.default_rng(0), Goal(np.ones(2), **goal)
    p = random.dirichlet([2, 0.5], 53_000)
    y = 1 * (random.random(len(p)) < p[:, 1])
    outcome = Decisions(goal, p.mean(axis=0), y[:3000]).outcome(p[3000:], p[:3000])
    return score(outcome, y[3000:], goal, ["well", "ill"])


def test_a_baseline_is_held_to_the_required_recall():
    assert scored()["recall"]["ill"] < 0.5
    assert 0.95 <= scored(min_recall={1: 0.95})["recall"]["ill"] < 0.98


def test_a_baseline_refers_enough_and_little_more():
    assert 0.035 < scored(max_error=0.05)["error"] <= 0.05
    assert scored(max_error=1e-6)["referred"] == 1


def test_balanced_accuracy_moves_the_threshold():
    point = scored(metric="balanced_accuracy")
    assert point["balanced_accuracy"] > scored()["balanced_accuracy"] + 0.05
    assert point["recall"]["ill"] == pytest.approx(point["recall"]["well"], abs=0.1)


@pytest.mark.parametrize(("rows", "referred"), [(44, True), (45, False)])
def test_an_error_of_5_percent_takes_45_right_answers_to_show_with_90_percent_confidence(rows, referred):
    y = np.arange(rows) % 2
    decisions = Decisions(Goal(np.ones(2), max_error=0.05), np.full(2, 0.5), y)
    assert set(decisions.outcome(np.eye(2), held=np.eye(2)[y]).refer) == {referred}
