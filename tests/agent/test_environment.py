from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import tensorflow as tf

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.market import NO_LIMIT, Market
from aeddqn_tf.agent.environment import NOT_YET, AcquisitionEnvironment
from aeddqn_tf.agent.networks import InformationNetwork
from aeddqn_tf.agent.policy import RecurrentNetwork
from aeddqn_tf.agent.problem import Problem
from aeddqn_tf.features.encoding import equal_bins
from aeddqn_tf.settings import AgentSettings
from tests.ledger import FEATURES, Ledger, random_costs, random_rows

UNIT = (1 + 2 + 8 + 9) / 4  # The mean cost of the priced features, each as a first purchase.

pytestmark = pytest.mark.usefixtures("nothing_missing")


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
    assert steps[-1].observation["spent"] / Market(problem.costs).scale == pytest.approx(paid * UNIT)


def test_an_answer_earns_one_or_minus_one_and_only_then_shows_the_label(problem):
    env = environment(problem, 64)
    env.reset()
    bought = env.step(np.full(64, 1))
    assert not bought.observation["label"].any()
    answered = env.step(np.full(64, 6))
    positive = bought.observation["values"][:, 1, 0] > 0
    assert (answered.reward == np.where(positive, 1, -1)).all()
    assert (answered.observation["label"][:, 1] == positive).all()
    assert answered.is_last().all() and not answered.discount.any()


def test_only_free_and_bought_values_are_seen(problem):
    env = environment(problem)
    assert env.reset().observation["features"].tolist() == [[0, -1, -1, -1, -1]] * 2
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
    share = problem.labels[:, 1].mean()
    assert env.step(np.full(4000, 5)).observation["label"][:, 1].mean() == pytest.approx(
        9 * share / (1 + 8 * share), abs=0.02
    )


def test_row_weights_set_how_often_a_row_is_drawn(problem):
    weights = np.where(np.arange(200) == 7, 199, 1)
    first = environment(replace(problem, row_weights=weights), 4000).reset().observation["values"][:, 0, 0]
    assert np.mean(first == problem.values[7, 0, 0]) == pytest.approx(0.5, abs=0.03)


def random_play(costs, seed, **settings):
    """Take any action that the agent's mask allows. Yield each finished episode's sample and observations."""
    values, given = random_rows(40, seed, missing=0)
    values = values[..., None]
    problem = Problem(values, np.eye(40), np.ones(40), costs, equal_bins(values), given)  # The label names the row.
    settings = AgentSettings(environments=24, width=4, limited_share=0.7, **settings)
    env, random = AcquisitionEnvironment(problem, settings, seed), np.random.default_rng(seed)
    specs = {name: tf.TensorSpec(spec.shape, spec.dtype) for name, spec in env.observation_spec().items()}
    network = RecurrentNetwork(InformationNetwork(problem, settings, 0, "float32"), specs)
    step, histories = env.reset(), [[] for _ in range(24)]
    for _ in range(24):
        for row, history in enumerate(histories):
            history.append({name: x[row] for name, x in step.observation.items()})
            assert history[-1]["step"] < env.longest
            if step.is_last()[row]:
                sample = history[-1]["label"].argmax()
                yield values[sample, :, 0], given[sample], history
                histories[row] = []
        mask = network.offer(step.observation).mask.numpy()
        may_answer = ~mask[:, FEATURES:].any(axis=1)
        step = env.step(np.argmax(np.column_stack([mask, 0.7 * may_answer]) * random.random((24, 1 + len(mask.T))), 1))


def audit(costs, row, given, history):
    ledger, end, scale = Ledger(costs, row, given), history[-1], Market(costs).scale
    slots = [(f, seen_at) for f, seen_at in zip(end["features"], end["seen_at"], strict=True) if f >= 0]
    assert {f for f, _ in slots[: len(ledger.known)]} == ledger.known
    for _, together in groupby(slots[len(ledger.known) :], lambda x: x[1] if costs.delayed[x[0]] else -1 - x[0]):
        ledger.order([f for f, _ in together])
    ledger.close(np.inf if end["limit"] == NO_LIMIT else end["limit"] / scale)
    assert (end["spent"] / scale, end["rounds"]) == (float(ledger.spent), ledger.rounds)
    for now in history:
        seen, filled = now["seen_at"] < NOT_YET, now["features"] >= 0
        assert now["values"][:, 0].tolist() == np.where(seen, row[now["features"]], 0).tolist()
        bought_late = filled & costs.delayed[now["features"]] & ~given[now["features"]]
        assert (now["seen_at"] > now["ordered_at"]).tolist() == bought_late.tolist()


@pytest.mark.parametrize("seed", range(16))
def test_random_play_keeps_every_rule_pays_every_bill_and_sees_nothing_early(seed):
    costs = random_costs(seed, rounds=seed % 4 > 0)
    episodes = list(random_play(costs, seed, **{"episode_length": 3} if seed % 3 == 0 else {}))
    assert len(episodes) > 24
    for episode in episodes:
        audit(costs, *episode)


def test_an_episode_has_room_for_every_round_that_the_rules_demand():
    chain = {"delayed": [True] * 9, "always": np.arange(9) < 5, "requires": np.arange(9) - 1}
    costs = Costs.of(np.ones(9), **chain)
    for episode in random_play(costs, 0, max_purchases=1):
        audit(costs, *episode)


def test_a_free_value_can_be_missing_and_a_bought_one_cannot(problem, monkeypatch):
    monkeypatch.setattr("aeddqn_tf.agent.environment.MISSING_RATES", [1.0])
    env = environment(problem)
    env.reset()
    assert np.isnan(env.step(np.array([2, 4])).observation["values"][:, :2, 0]).tolist() == [[True, False]] * 2


def test_episodes_cover_the_range_of_prices_and_a_share_of_them_have_a_limit(problem):
    equal = replace(problem, costs=Costs.equal(5))
    terms = environment(equal, 4000, prices=(0.01, 1), limited_share=0.3).reset().observation
    assert np.quantile(np.log10(terms["price"]), [0, 0.5, 1]) == pytest.approx([-2, -1, 0], abs=0.05)
    limits = terms["limit"][terms["limit"] < NO_LIMIT] / Market(equal.costs).scale
    assert len(limits) / 4000 == pytest.approx(0.3, abs=0.02)
    assert np.quantile(limits, [0, 0.5, 1]) == pytest.approx([1, 6**0.5, 6], abs=0.15)


def test_prices_are_scaled_to_cheap_and_expensive_features_alike(problem):
    costs = Costs.of([1, 1, 1, 1, 96])
    prices = environment(replace(problem, costs=costs), 4000, prices=(0.5, 0.6)).reset().observation["price"]
    assert np.mean(prices > 10) == pytest.approx(0.8, abs=0.03) and prices.min() < 0.11
