"""Collect episodes, replay them, and return the Q-network that the agent learned."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tf_agents.drivers.dynamic_step_driver import DynamicStepDriver
from tf_agents.environments.tf_py_environment import TFPyEnvironment

from aeddqn_tf.agent.ddqn import RetraceDdqnAgent
from aeddqn_tf.agent.early_stopping import EarlyStopping
from aeddqn_tf.agent.environment import AcquisitionEnvironment
from aeddqn_tf.agent.networks import Q_NETWORKS, QNetwork
from aeddqn_tf.agent.policy import DIVERGED, RecurrentNetwork
from aeddqn_tf.agent.problem import Problem
from aeddqn_tf.agent.replay import EpisodeReplay
from aeddqn_tf.errors import InputError
from aeddqn_tf.learning.checkpoint import named_variables
from aeddqn_tf.learning.cluster import Cluster, cluster
from aeddqn_tf.learning.monitor import Monitor, repeat
from aeddqn_tf.learning.optimizer import training_dtype
from aeddqn_tf.settings import AgentSettings

ROUND = 25  # A round of training, which is no round of orders: the updates between two points in the logs.
WIDE = 192  # A narrower network gains less from bfloat16, on a CPU, than the conversions cost.
PLAYS = 30  # How often in a run the greedy policy is played for the logs.


class Trained(NamedTuple):
    q_network: QNetwork  # The target network, in float32: it is an average of recent online networks, and steadier.
    updates: int


def train_agent(
    problem: Problem, validation: Problem, settings: AgentSettings, updates: int, seed: int, monitor: Monitor
) -> Trained:
    """Train for `updates`, or fewer where the settings let the log loss on `validation` decide."""

    def build(dtype: str) -> QNetwork:
        return Q_NETWORKS[settings.objective](problem, settings, seed, dtype)

    workers = cluster()
    problem, settings = _share(problem, settings, workers)
    episodes = AcquisitionEnvironment(problem, settings, seed + workers.index)
    environment = TFPyEnvironment(episodes)
    spec = environment.observation_spec()
    acting, sampling = tf.random.Generator.from_seed(seed).split(2 * workers.count)[workers.index :: workers.count]
    with workers.strategy.scope():
        online, target = (RecurrentNetwork(build(training_dtype(settings.width < WIDE)), spec) for _ in range(2))
        specs = environment.time_step_spec(), environment.action_spec()
        agent = RetraceDdqnAgent(*specs, online, target, acting, updates)
    replay = EpisodeReplay(spec, settings.environments, episodes.longest, settings.replay)
    driver = DynamicStepDriver(
        environment, agent.collect_policy, transition_observers=[replay.add], num_steps=settings.collect
    )
    act = tf.function(agent.policy.action, autograph=False)
    running = tf.Variable(tf.zeros([settings.environments, settings.width]), trainable=False)

    @tf.function(autograph=False)
    def collect() -> None:
        running.assign(driver.run(policy_state=running.value())[1])

    @tf.function(autograph=False)
    def update() -> dict[str, tf.Tensor]:
        """The batch is drawn first, so that one core can collect while another works out its gradient."""
        batch = workers.each(lambda: replay.sample(settings.batch, sampling))
        collect()
        return workers.mean(lambda episodes: agent.train(episodes).extra, batch)

    rounds = np.array_split(np.arange(updates), math.ceil(updates / ROUND))
    stopping = EarlyStopping(
        target.q_network, validation, len(rounds), enabled=settings.early_stopping and not settings.updates
    )
    variables = named_variables(agent.optimizer, online=online.q_network.weights, target=target.q_network.weights)
    for index in monitor.rounds("agent", len(rounds), {**variables, "held_out_losses": stopping.losses}):
        if stopping.skips(index, max(settings.least_updates // ROUND, len(rounds) // 2)):
            continue
        agent.optimizer.iterations.assign(rounds[index][0])  # The learning rate skips with the rounds.
        early = max(0.0, 1 - index / len(rounds) / settings.exploration_fade)
        agent.epsilon.assign(settings.epsilon + early * (1 - settings.epsilon))
        try:
            while replay.count < settings.environments:
                collect()
            figures, pace = repeat(update, len(rounds[index]))
        except tf.errors.InvalidArgumentError as error:
            raise InputError(DIVERGED) if DIVERGED in error.message else error from None
        figures |= {"updates_per_second": pace, "validation_log_loss": stopping.measure(index)}
        if monitor.folder and (len(rounds) - 1 - index) % math.ceil(len(rounds) / PLAYS) == 0:
            figures |= _play(act, validation, settings)
        monitor.scalars("agent", rounds[index][-1] + 1, figures)

    environment.close()
    learned = build("float32")
    for frozen, trained in zip(learned.weights, target.q_network.weights, strict=True):
        frozen.assign(trained)
    return Trained(learned, sum(len(rounds[index]) for index in stopping.rounds_done()))


def _share(problem: Problem, settings: AgentSettings, workers: Cluster) -> tuple[Problem, AgentSettings]:
    """Workers divide the rows and the collection, and replicas the batch, so an update means the same on any number."""
    parts = {"batch": workers.replicas} | dict.fromkeys(("environments", "collect", "replay"), workers.count)
    shares = {name: math.ceil(getattr(settings, name) / count) for name, count in parts.items()}
    return problem.take(slice(workers.index, None, workers.count)), settings.model_copy(update=shares)


def _play(act: Callable, problem: Problem, settings: AgentSettings) -> dict[str, float]:
    """The paper's Figure 1(b): one episode in each row, always on the same samples, at the middle price."""
    price = math.sqrt(math.prod(settings.prices))
    plain = settings.model_copy(update={"prices": (price, price), "limited_share": 0})
    environment = AcquisitionEnvironment(problem, plain, seed=0)
    time_step, state, rewards = environment.reset(), tf.zeros([settings.environments, settings.width]), []
    ends: list[np.ndarray] = []
    while not np.any(ends, axis=0).all():
        action, state, _ = act(time_step, state)
        time_step = environment.step(action.numpy())
        rewards.append(time_step.reward)
        ends.append(time_step.is_last())
    last = np.argmax(ends, axis=0), np.arange(environment.batch_size)
    return {
        "average_reward": float(np.cumsum(rewards, axis=0)[last].mean()),
        "accuracy": float(np.mean(np.array(rewards)[last] > 0)),
        "features_bought": float(last[0].mean()),
    }
