"""The paper's episodes, for many samples at once."""

import numpy as np
from tf_agents.environments import py_environment
from tf_agents.specs import ArraySpec, BoundedArraySpec
from tf_agents.trajectories import StepType, TimeStep

from aeddqn_tf.acquisition.market import NO_LIMIT, Holdings, Market
from aeddqn_tf.agent.problem import Problem
from aeddqn_tf.settings import AgentSettings

NOT_YET = 2**30  # The step of what has not happened.
MISSING_RATES = [0.0] * 20 + [0.2, 0.2, 0.6, 1.0]  # Each episode draws one, for what is free or always bought.
LONGEST_LIMIT = 32  # The hard limits of training allow for up to this many purchases.


class AcquisitionEnvironment(py_environment.PyEnvironment):
    """One sample is one episode. Action `j` orders feature `j`, and the last actions name the classes. Where there are
    rounds, the action between them closes the round, and shows what was ordered in it.

    An order earns minus its cost times the episode's price. An answer ends the episode, and earns
    1 if right and -1 if wrong. A finished row starts a new episode on its next step, whatever the action.
    """

    def __init__(self, problem: Problem, settings: AgentSettings, seed: int) -> None:
        super().__init__(handle_auto_reset=False)
        self._problem, self._settings, self._market = problem, settings, Market(problem.costs)
        self._random = np.random.default_rng(seed)
        weights = problem.labels @ problem.class_weights * (1 if problem.row_weights is None else problem.row_weights)
        self._draws = np.cumsum(weights, dtype=np.float64)
        self._features = problem.values.shape[1]
        self._first_answer = self._features + self._market.has_rounds
        # In steps. After the last purchase a round may still close, and those that the rules demand; then the answer.
        demanded = int(problem.costs.rounds_needed[problem.costs.always].max(initial=0))
        self.longest = min(settings.horizon + demanded, 2 * self._features) + 2
        undecided = np.sum((problem.costs.own == 0) | problem.costs.always)
        given = 0 if problem.given is None else self._features
        self._slots = int(min(self._features, settings.horizon + undecided + given))
        self._least_cost, self._unchosen = self._market.least_cost, self._market.free | problem.costs.always
        self._missing_rate = np.zeros(self.batch_size)

        self._sample, self._filled = np.zeros((2, self.batch_size), int)
        self._known, self._pending = np.zeros((2, self.batch_size, self._features), bool)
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
        return BoundedArraySpec((), np.int32, 0, self._first_answer + len(self._problem.class_weights) - 1)

    def observation_spec(self) -> dict[str, ArraySpec]:
        """Each feature that an episode has ordered, or was given, fills its next slot."""
        return {
            "features": ArraySpec((self._slots,), np.int32),  # -1 in an empty slot.
            "values": ArraySpec((self._slots, self._problem.values.shape[2]), np.float32),  # 0 until seen.
            "ordered_at": ArraySpec((self._slots,), np.int32),  # The first step at which it was on order,
            "seen_at": ArraySpec((self._slots,), np.int32),  # and at which its value showed.
            "step": ArraySpec((), np.int32),
            "rounds": ArraySpec((), np.int32),
            "spent": ArraySpec((), np.int64),  # In the market's ticks, pending orders included.
            "limit": ArraySpec((), np.int64),
            "price": ArraySpec((), np.float32),
            "label": ArraySpec((len(self._problem.class_weights),), np.float32),  # 0 until the episode has ended.
        }

    def close(self) -> None:
        """TensorFlow keeps every environment that it has traced for good, so let go of the data."""
        del self._problem, self._draws, self._known, self._pending, self._state, self._current_time_step

    def _reset(self) -> TimeStep:
        self._begin(np.arange(self.batch_size))
        return self._time_step(np.full(self.batch_size, StepType.FIRST), np.zeros(self.batch_size))

    def _step(self, action: np.ndarray) -> TimeStep:
        state, action, market = self._state, np.asarray(action), self._market
        finished = state["label"].any(axis=1)
        answering = ~finished & (action >= self._first_answer)
        going_on, spent = np.flatnonzero(~finished & ~answering), state["spent"].copy()
        state["step"][going_on] += 1
        ordering = going_on[action[going_on] < self._features]
        if (self._known | self._pending)[ordering, action[ordering]].any():
            raise ValueError("A feature cannot be bought twice.")
        self._order(ordering, action[ordering])
        if market.has_rounds:
            self._close_round(going_on[action[going_on] == self._features])
        self._order_compulsory(going_on)
        reward = -state["price"] * (state["spent"] - spent) / (market.scale * market.unit)

        label = self._problem.labels[self._sample[answering]] * self._problem.class_weights
        state["label"][answering] = label / label.sum(axis=1, keepdims=True)
        reward[answering] = 2 * state["label"][answering, action[answering] - self._first_answer] - 1
        self._begin(np.flatnonzero(finished))
        return self._time_step(np.select([finished, answering], [StepType.FIRST, StepType.LAST], StepType.MID), reward)

    def _holdings(self, rows: np.ndarray) -> Holdings:
        known, pending = self._known[rows], self._pending[rows]
        numbers = self._problem.values[self._sample[rows], :, 0] if self._market.conditional else None
        return Holdings(known, pending, known | pending, numbers, self._state["rounds"][rows])

    def _order(self, rows: np.ndarray, features: np.ndarray) -> None:
        """One feature for each of `rows`."""
        due = np.broadcast_to(self._market.due(self._holdings(rows)), (len(rows), self._features))
        self._state["spent"][rows] += due[np.arange(len(rows)), features]
        self._fill(rows, self._filled[rows], features, self._market.costs.delayed[features])

    def _order_compulsory(self, rows: np.ndarray) -> None:
        while self._market.has_compulsory and len(rows):
            compulsory = self._market.compulsory(self._holdings(rows))
            some = compulsory.any(axis=1)
            rows = rows[some]
            self._order(rows, compulsory[some].argmax(axis=1))

    def _fill(self, rows: np.ndarray, slots: np.ndarray, features: np.ndarray, delayed: np.ndarray) -> None:
        state = self._state
        state["features"][rows, slots], state["ordered_at"][rows, slots] = features, state["step"][rows]
        np.add.at(self._filled, rows, 1)
        self._pending[rows, features] = delayed
        self._show(rows[~delayed], slots[~delayed])

    def _show(self, rows: np.ndarray, slots: np.ndarray) -> None:
        state, features = self._state, self._state["features"][rows, slots]
        state["values"][rows, slots] = self._problem.values[self._sample[rows], features]
        if self._unchosen.any():  # In use these can be missing too, and no choice of the agent's would leave them out.
            missing = self._unchosen[features] & (self._random.random(len(rows)) < self._missing_rate[rows])
            state["values"][rows[missing], slots[missing]] = np.nan
        state["seen_at"][rows, slots], self._known[rows, features] = state["step"][rows], True

    def _close_round(self, rows: np.ndarray) -> None:
        state = self._state
        places, slots = np.nonzero((state["features"][rows] >= 0) & (state["seen_at"][rows] == NOT_YET))
        self._show(rows[places], slots)
        self._pending[rows] = False
        state["rounds"][rows] += 1

    def _begin(self, rows: np.ndarray) -> None:
        """Draw a sample and its terms, and show what it has from the start."""
        state, given = self._state, self._problem.given
        self._sample[rows] = np.searchsorted(self._draws, self._random.random(len(rows)) * self._draws[-1], "right")
        for name, array in state.items():
            array[rows] = {"features": -1, "ordered_at": NOT_YET, "seen_at": NOT_YET}.get(name, 0)
        self._known[rows], self._pending[rows], self._filled[rows] = False, False, 0
        state["price"][rows], state["limit"][rows] = self._draw_terms(len(rows))
        if self._unchosen.any():
            self._missing_rate[rows] = self._random.choice(MISSING_RATES, len(rows))
        if given is not None or self._market.free.any():
            start = np.tile(self._market.free, (len(rows), 1))
            start |= False if given is None else given[self._sample[rows]] & self._market.costs.offered
            places, features = np.nonzero(start)
            self._fill(rows[places], start.cumsum(axis=1)[start] - 1, features, np.zeros(len(places), bool))
        self._order_compulsory(rows)

    def _draw_terms(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """A price, and for some a hard limit. Both are scaled to the cost of a feature drawn at random, so that
        training meets the decisions about cheap and expensive features alike, however far their costs lie apart."""
        settings, market, random = self._settings, self._market, self._random
        (low, high), cost = settings.prices, random.choice(market.paid, count)
        price = low * (high / low) ** random.random(count) * (market.unit / cost if low < high else 1)
        # Log-uniform: a tight limit gives few steps to learn from, so it must be drawn often.
        purchases = (1 + min(self._features, settings.horizon, LONGEST_LIMIT)) ** random.random(count)
        limit = market.ticks(self._least_cost + purchases * cost)
        return price, np.where(random.random(count) < settings.limited_share, limit, NO_LIMIT)

    def _time_step(self, step_type: np.ndarray, reward: np.ndarray) -> TimeStep:
        discount = (step_type != StepType.LAST).astype(np.float32)
        observation = {name: array.copy() for name, array in self._state.items()}
        return TimeStep(step_type.astype(np.int32), reward.astype(np.float32), discount, observation)
