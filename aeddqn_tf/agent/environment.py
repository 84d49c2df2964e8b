"""The paper's episodes, for many samples at once."""

import numpy as np
from tf_agents.environments import py_environment
from tf_agents.specs import ArraySpec, BoundedArraySpec
from tf_agents.trajectories import StepType, TimeStep

from aeddqn_tf.market import Market
from aeddqn_tf.problem import Problem
from aeddqn_tf.settings import AgentSettings


class AcquisitionEnvironment(py_environment.PyEnvironment):
    """One sample is one episode. Action `j` buys feature `j`; action `features + k` names class `k`.

    A purchase earns minus its cost times the episode's price. An answer ends the episode, and earns
    1 if right and -1 if wrong. A finished row starts a new episode on its next step, whatever the action.
    """

    def __init__(self, problem: Problem, settings: AgentSettings, seed: int) -> None:
        super().__init__(handle_auto_reset=False)
        self._problem, self._settings = problem, settings
        self._market = Market.normalised(problem.costs)
        self._random = np.random.default_rng(seed)
        self._draws = np.cumsum(problem.class_weights[problem.labels], dtype=np.float64)
        self._features = problem.values.shape[1]
        self.max_purchases = min(settings.max_purchases, self._features)
        self._free = np.flatnonzero(self._market.free)
        self._sample = np.zeros(self.batch_size, int)
        self._known = np.zeros((self.batch_size, self._features), bool)
        self._state = {
            name: np.zeros((self.batch_size, *spec.shape), spec.dtype) for name, spec in self.observation_spec().items()
        }

    @property
    def batched(self) -> bool:
        return True

    @property
    def batch_size(self) -> int:
        return self._settings.environments

    def action_spec(self) -> BoundedArraySpec:
        return BoundedArraySpec((), np.int32, 0, self._features + len(self._problem.class_weights) - 1)

    def observation_spec(self) -> dict[str, ArraySpec]:
        slots = len(self._free) + self.max_purchases
        return {
            "features": ArraySpec((slots,), np.int32),  # The free ones, the purchases in order, then -1.
            "values": ArraySpec((slots, self._problem.values.shape[2]), np.float32),  # Theirs, then 0.
            "step": ArraySpec((), np.int32),
            "spent": ArraySpec((), np.float32),
            "limit": ArraySpec((), np.float32),
            "price": ArraySpec((), np.float32),
            "label": ArraySpec((), np.int32),  # -1 until the episode has ended.
        }

    def close(self) -> None:
        """TensorFlow keeps every environment that it has traced for good, so let go of the data."""
        del self._problem, self._draws, self._known, self._state, self._current_time_step

    def _reset(self) -> TimeStep:
        self._begin(np.arange(self.batch_size))
        return self._time_step(np.full(self.batch_size, StepType.FIRST), np.zeros(self.batch_size))

    def _step(self, action: np.ndarray) -> TimeStep:
        state, action, reward = self._state, np.asarray(action), np.zeros(self.batch_size)
        finished = state["label"] >= 0
        answering = ~finished & (action >= self._features)
        buying = np.flatnonzero(~finished & ~answering)
        reward[buying] = -state["price"][buying] * self._buy(buying, action[buying])
        state["label"][answering] = self._problem.labels[self._sample[answering]]
        reward[answering] = np.where(action - self._features == state["label"], 1, -1)[answering]
        self._begin(np.flatnonzero(finished))
        return self._time_step(np.select([finished, answering], [StepType.FIRST, StepType.LAST], StepType.MID), reward)

    def _buy(self, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
        state, known = self._state, self._known[rows]
        chosen = np.arange(len(rows)), features
        if known[chosen].any() or (state["step"][rows] == self.max_purchases).any():
            raise ValueError("A feature cannot be bought twice, or past the cap on purchases.")
        cost = np.broadcast_to(self._market.due(known), known.shape)[chosen]
        slots = rows, len(self._free) + state["step"][rows]
        state["features"][slots], state["values"][slots] = features, self._problem.values[self._sample[rows], features]
        state["step"][rows] += 1
        state["spent"][rows] += cost
        self._known[rows, features] = True
        return cost

    def _begin(self, rows: np.ndarray) -> None:
        """Draw a sample and a price, and for some episodes a hard limit."""
        state, settings, random, count = self._state, self._settings, self._random, len(rows)
        self._sample[rows] = np.searchsorted(self._draws, random.random(count) * self._draws[-1], "right")
        self._known[rows], state["features"][rows], state["values"][rows] = self._market.free, -1, 0
        state["features"][rows, : len(self._free)] = self._free
        state["values"][rows, : len(self._free)] = self._problem.values[self._sample[rows, None], self._free]
        low, high = settings.prices
        state["price"][rows] = low * (high / low) ** random.random(count)
        limit = random.uniform(0, 1, count) ** 1.5 * self.max_purchases
        state["limit"][rows] = np.where(random.random(count) < settings.limited_share, limit, np.inf)
        state["step"][rows], state["spent"][rows], state["label"][rows] = 0, 0, -1

    def _time_step(self, step_type: np.ndarray, reward: np.ndarray) -> TimeStep:
        discount = (step_type != StepType.LAST).astype(np.float32)
        observation = {name: array.copy() for name, array in self._state.items()}
        return TimeStep(step_type.astype(np.int32), reward.astype(np.float32), discount, observation)
