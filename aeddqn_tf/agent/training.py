"""Collect episodes, replay them, and return the valuer that the agent learned."""

import math
import time
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from tf_agents.drivers.dynamic_step_driver import DynamicStepDriver
from tf_agents.environments.tf_py_environment import TFPyEnvironment

from aeddqn_tf.agent.ddqn import RetraceDdqnAgent
from aeddqn_tf.agent.environment import AcquisitionEnvironment
from aeddqn_tf.agent.networks import VALUERS, Valuer
from aeddqn_tf.agent.policy import DIVERGED, QNetwork
from aeddqn_tf.agent.replay import EpisodeReplay
from aeddqn_tf.errors import InputError
from aeddqn_tf.market import Market
from aeddqn_tf.monitor import Monitor
from aeddqn_tf.optimizer import training_dtype
from aeddqn_tf.problem import Problem
from aeddqn_tf.settings import AgentSettings

ROUND = 25  # Updates between two points in the logs.
WATCHES = 30  # How often in a run the greedy policy is played.


def train_agent(problem: Problem, watched: Problem, settings: AgentSettings, seed: int, monitor: Monitor) -> Valuer:
    """Return the target network, in float32: it is an average of recent online networks, and steadier.

    The logs follow the greedy policy on `watched`, which chooses nothing.
    """

    def build(dtype: str) -> Valuer:
        return VALUERS[settings.objective](problem.basis, len(problem.class_weights), settings, seed, dtype)

    episodes = AcquisitionEnvironment(problem, settings, seed)
    environment = TFPyEnvironment(episodes)
    spec, market = environment.observation_spec(), Market.normalised(problem.costs)
    online, target = (QNetwork(build(training_dtype()), market, spec) for _ in range(2))
    random = tf.random.Generator.from_seed(seed)
    agent = RetraceDdqnAgent(environment.time_step_spec(), environment.action_spec(), online, target, random)
    replay = EpisodeReplay(spec, settings.environments, episodes.max_purchases + 1, settings.replay)
    driver = DynamicStepDriver(
        environment, agent.collect_policy, transition_observers=[replay.add], num_steps=settings.collect
    )
    drive = tf.function(lambda: driver.run()[0].reward, autograph=False)
    update = tf.function(lambda: agent.train(replay.sample(settings.batch, random)).extra, autograph=False)
    act = tf.function(lambda time_step: agent.policy.action(time_step).action, autograph=False)

    def collect() -> None:
        try:
            drive()
        except tf.errors.InvalidArgumentError as error:
            raise InputError(DIVERGED) if DIVERGED in error.message else error from None

    rounds = np.array_split(np.arange(settings.updates), math.ceil(settings.updates / ROUND))
    state = online.valuer.weights + target.valuer.weights + agent.optimizer.variables
    for index in monitor.rounds("agent", len(rounds), [variable.value for variable in state]):
        start, history = time.perf_counter(), []
        early = max(0.0, 1 - index / len(rounds) / settings.exploration_fade)
        agent.epsilon.assign(settings.epsilon + early * (1 - settings.epsilon))
        agent.chance.assign(settings.chance + early * (1 - settings.chance))
        while replay.count < settings.environments:
            collect()
        for _ in rounds[index]:
            collect()
            history.append(update())
        figures = {name: float(np.mean([entry[name] for entry in history])) for name in history[0]}
        figures["updates_per_second"] = len(history) / (time.perf_counter() - start)
        if monitor.folder and (len(rounds) - 1 - index) % math.ceil(len(rounds) / WATCHES) == 0:
            figures |= _play(act, watched, settings)
        monitor.scalars("agent", rounds[index][-1] + 1, figures)

    environment.close()
    learned = build("float32")
    for frozen, trained in zip(learned.weights, target.valuer.weights, strict=True):
        frozen.assign(trained)
    return learned


def _play(act: Callable, problem: Problem, settings: AgentSettings) -> dict[str, float]:
    """The paper's Figure 1(b): one episode in each row, always on the same samples, at the middle price."""
    price = math.sqrt(math.prod(settings.prices))
    plain = settings.model_copy(update={"prices": (price, price), "limited_share": 0})
    environment = AcquisitionEnvironment(problem, plain, seed=0)
    time_step, rewards = environment.reset(), []
    ends: list[np.ndarray] = []
    while not np.any(ends, axis=0).all():
        time_step = environment.step(act(time_step).numpy())
        rewards.append(time_step.reward)
        ends.append(time_step.is_last())
    last = np.argmax(ends, axis=0), np.arange(environment.batch_size)
    return {
        "average_reward": float(np.cumsum(rewards, axis=0)[last].mean()),
        "accuracy": float(np.mean(np.array(rewards)[last] > 0)),
        "features_bought": float(last[0].mean()),
    }
