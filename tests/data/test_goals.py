"""What the options of the goal come to, before any training."""

import json

import numpy as np
import pytest

from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.data.loading import dataset_from_arrays
from aeddqn_tf.settings import Settings
from aeddqn_tf.task import make_task


def task_of(counts=(180, 20), **options):
    y = np.repeat(range(len(counts)), counts)
    data = dataset_from_arrays(np.random.default_rng(0).normal(size=(len(y), 3)), y, seed=0)
    return make_task(data, None, Settings(), 0, **options)


@pytest.mark.parametrize(
    ("counts", "options", "metric"),
    [
        ((85, 15), {}, "auroc"),
        ((80, 20), {}, "accuracy"),
        ((80, 10, 10), {}, "accuracy"),
        ((85, 15), {"class_weights": "1=5"}, "accuracy"),
        ((85, 15), {"metric": "accuracy"}, "accuracy"),
    ],
)
def test_auroc_is_the_default_for_a_rare_class_of_two_where_no_goal_is_given(counts, options, metric):
    assert task_of(counts, **options).goal.metric == metric


def test_balanced_accuracy_implies_balanced_class_weights():
    assert task_of(metric="balanced_accuracy").goal.class_weights == pytest.approx([5 / 9, 5])


def test_a_share_may_be_a_percentage():
    goal = task_of(min_recall=["0=80%", "1=0.95"], max_error="0.5%").goal
    assert (goal.min_recall, goal.max_error) == ({0: 0.8, 1: 0.95}, 0.005)


def test_a_class_weight_multiplies_the_mistakes_on_that_class():
    assert task_of(class_weights="1=10", mistake_costs=[[0, 2], [3, 0]]).goal.cost_matrix.tolist() == [[0, 2], [30, 0]]


def test_a_class_whose_recall_is_required_fills_half_of_the_episodes():
    task = task_of(min_recall="1=0.9")
    common, rare = task.class_weights * np.bincount(task.dataset.train.y)
    assert rare == pytest.approx(common)


def test_a_stored_goal_reads_back_as_it_was():
    goal = task_of(class_weights="1=10", mistake_costs=[[0, 2], [3, 0]], min_recall="1=0.9", max_error=0.1).goal
    np.testing.assert_equal(vars(Goal.from_json(json.loads(json.dumps(goal.to_json())))), vars(goal))
