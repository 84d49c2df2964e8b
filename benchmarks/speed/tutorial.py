"""The wiring of the tf-agents tutorials, on the paper's rewards: the agent's baseline."""

import time
from collections.abc import Iterator

import numpy as np
import tensorflow as tf
import tf_keras

import aeddqn_tf.agent  # noqa: F401 - It arranges the import of tf-agents.

# isort: split
from tf_agents.agents.dqn.dqn_agent import DdqnAgent
from tf_agents.drivers.dynamic_step_driver import DynamicStepDriver
from tf_agents.environments import BatchedPyEnvironment, PyEnvironment, TFPyEnvironment
from tf_agents.networks import Network
from tf_agents.replay_buffers.tf_uniform_replay_buffer import TFUniformReplayBuffer
from tf_agents.specs import ArraySpec, BoundedArraySpec
from tf_agents.trajectories import TimeStep, restart, termination, transition

from aeddqn_tf.data.dataset import Samples

PRICE = 0.01
ENVIRONMENTS, BATCH = 64, 256


class OneSample(PyEnvironment):
    """The observation is the known values, then which are known."""

    def __init__(self, rows: Samples, seed: int) -> None:
        super().__init__(handle_auto_reset=True)
        self._rows, self._random, self._features = rows, np.random.default_rng(seed), rows.x.shape[1]

    def observation_spec(self) -> ArraySpec:
        return ArraySpec((2 * self._features,), np.float32)

    def action_spec(self) -> BoundedArraySpec:
        return BoundedArraySpec((), np.int32, 0, self._features + self._rows.y.max())

    def _reset(self) -> TimeStep:
        self._row, self._seen = self._random.integers(len(self._rows)), np.zeros(2 * self._features, np.float32)
        return restart(self._seen.copy())

    def _step(self, action: np.ndarray) -> TimeStep:
        if action >= self._features:
            return termination(self._seen.copy(), 1 if action - self._features == self._rows.y[self._row] else -1)
        self._seen[action], self._seen[self._features + action] = self._rows.x[self._row, action], 1
        return transition(self._seen.copy(), -PRICE)


class Perceptron(Network):
    def __init__(self, spec: tf.TensorSpec, actions: int, name: str = "online") -> None:
        super().__init__(spec, name=name)
        self._stack = [tf_keras.layers.Dense(256, "relu") for _ in range(2)] + [tf_keras.layers.Dense(actions)]

    def call(self, x: tf.Tensor, network_state: tuple = (), **_: object) -> tuple[tf.Tensor, tuple]:
        for layer in self._stack:
            x = layer(x)
        return x, network_state


def learn(
    train: Samples, validation: Samples, seconds: float, checks: int, rate: float, discount: float, epsilon: float
) -> Iterator[tuple[float, float]]:
    """The training time so far, and the validation reward, `checks` times. Tracing and scoring are not counted."""
    features, classes = train.x.shape[1], int(train.y.max()) + 1
    copies = [OneSample(train, seed) for seed in range(ENVIRONMENTS)]
    environment = TFPyEnvironment(BatchedPyEnvironment(copies, multithreading=False))

    def split(seen: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | None]:
        if isinstance(seen, tf.TensorSpec):  # The agent first asks what its network will be given.
            return seen, None
        unknown = tf.cast(seen[..., features:] == 0, tf.int32)
        return seen, tf.concat([unknown, tf.ones_like(unknown[..., :classes])], axis=-1)

    tf_keras.utils.set_random_seed(0)
    network, left = Perceptron(environment.observation_spec(), features + classes), tf.Variable(1.0)
    agent = DdqnAgent(
        environment.time_step_spec(),
        environment.action_spec(),
        network,
        tf_keras.optimizers.legacy.Adam(lambda: rate * (0.05 + left)),
        observation_and_action_constraint_splitter=split,
        epsilon_greedy=lambda: tf.maximum(epsilon, 10 * left - 9),
        target_update_tau=0.01,
        gamma=discount,
    )
    agent.initialize()
    replay = TFUniformReplayBuffer(agent.collect_data_spec, ENVIRONMENTS, max_length=2000)
    collect = tf.function(DynamicStepDriver(environment, agent.collect_policy, [replay.add_batch], num_steps=1).run)
    for _ in range(20):
        collect()
    batches = iter(replay.as_dataset(BATCH, num_steps=2).prefetch(3))
    update = tf.function(lambda: agent.train(next(batches)[0]))
    update()

    start = time.perf_counter()
    for check in np.linspace(0, seconds, checks + 1)[1:]:
        while (spent := time.perf_counter() - start) < check:
            left.assign(1 - spent / seconds)
            collect()
            update()
        yield spent, _reward(network, validation)
        start = time.perf_counter() - spent


def _reward(network: Network, rows: Samples) -> float:
    count, features = rows.x.shape
    seen, running, total = np.zeros((count, 2 * features), np.float32), np.arange(count), 0.0
    while len(running):
        q = network(seen[running])[0].numpy()
        q[:, :features][seen[running, features:] > 0] = -np.inf
        action = q.argmax(axis=1)
        buying = action < features
        total += np.where(buying, -PRICE, np.where(action - features == rows.y[running], 1, -1)).sum()
        running, action = running[buying], action[buying]
        seen[running, action], seen[running, features + action] = rows.x[running, action], 1
    return total / count
