from dataclasses import replace

import numpy as np
import pytest

from aeddqn_tf.agent.environment import AcquisitionEnvironment
from aeddqn_tf.settings import AgentSettings

UNIT = (1 + 2 + 8 + 9) / 4  # The mean cost of the priced features, each as a first purchase.


def environment(problem, rows=2, **settings):
    return AcquisitionEnvironment(problem, AgentSettings(**{"environments": rows} | settings), 0)


def test_passes_the_validation_of_tf_agents(problem):
    from tf_agents.environments.utils import validate_py_environment

    def splitter(observation):
        return observation, (observation["features"][:, :, None] != np.arange(7)).all(axis=1).astype(int)

    assert validate_py_environment(environment(problem, 8), 50, splitter) is None


def test_rewards_sum_to_the_cost_paid_and_a_group_is_paid_once(problem):
    env = environment(problem, prices=(0.5, 0.5))
    env.reset()
    steps = [env.step(np.array(action)) for action in ([3, 1], [4, 4], [1, 2])]
    paid = np.array([3 + 5 + 4 + 1, 1 + 4 + 5 + 2]) / UNIT
    assert sum(step.reward for step in steps) == pytest.approx(-0.5 * paid)
    assert steps[-1].observation["spent"] == pytest.approx(paid)


def test_an_answer_earns_one_or_minus_one_and_only_then_shows_the_label(problem):
    env = environment(problem, 64)
    env.reset()
    bought = env.step(np.full(64, 1))
    assert (bought.observation["label"] == -1).all()
    answered = env.step(np.full(64, 6))
    positive = bought.observation["values"][:, 1, 0] > 0
    assert (answered.reward == np.where(positive, 1, -1)).all()
    assert (answered.observation["label"] == positive).all()
    assert answered.is_last().all() and not answered.discount.any()


def test_only_free_and_bought_values_are_seen(problem):
    env = environment(problem)
    assert env.reset().observation["features"].tolist() == [[0, -1, -1, -1, -1, -1]] * 2
    seen = env.step(np.array([2, 4])).observation
    assert seen["features"][:, :3].tolist() == [[0, 2, -1], [0, 4, -1]] and not seen["values"][:, 2:].any()
    for features, values in zip(seen["features"][:, :2], seen["values"][:, :2], strict=True):
        assert (problem.values[:, features] == values).all(axis=(1, 2)).sum() == 1


def test_rows_restart_one_by_one(problem):
    env = environment(problem)
    env.reset()
    env.step(np.array([5, 1]))
    step = env.step(np.array([2, 2]))
    assert step.step_type.tolist() == [0, 1]
    assert step.observation["step"].tolist() == [0, 2]


def test_no_feature_is_bought_twice(problem):
    env = environment(problem)
    env.reset()
    env.step(np.array([1, 2]))
    with pytest.raises(ValueError, match="twice"):
        env.step(np.array([3, 2]))


def test_class_weights_set_how_often_a_class_is_drawn(problem):
    env = environment(replace(problem, class_weights=np.array([1.0, 9.0])), 4000)
    env.reset()
    share = problem.labels.mean()
    assert env.step(np.full(4000, 5)).observation["label"].mean() == pytest.approx(
        9 * share / (1 + 8 * share), abs=0.02
    )
