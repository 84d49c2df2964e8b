"""One step of inference, joining the market, the policy and the predictor.

The SavedModel and the LiteRT files are both made from these functions, so they use only what LiteRT has built in:
no sparse tensors, strings or float64. Money is in the market's ticks, and a missing value is NaN.
"""

import contextlib
import inspect
import io
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from aeddqn_tf.acquisition.market import Holdings
from aeddqn_tf.agent.networks import QNetwork
from aeddqn_tf.agent.offer import Offer
from aeddqn_tf.backend import silence
from aeddqn_tf.inference.status import GIVEN, MISSING, PENDING, UNASKED

type Tensors = dict[str, tf.Tensor]
type Traced = Any  # A `tf.function` with an input signature.
type Predict = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]  # Values, known and state -> probabilities.


class Graph:
    """A case is its `status`, the agent's `state`, and what it has `spent`, `bought` and used of `rounds`."""

    def __init__(self, q_network: QNetwork, numbers: int, takes_given: bool) -> None:
        self.q_network, self.market, self._numbers = q_network, q_network.market, numbers
        self._at_start = (self.market.free | takes_given) & self.market.costs.offered
        self.variables = q_network.freeze()

    def buying_functions(self) -> dict[str, Callable]:
        return {"begin": self._traced(self.begin), "turn": self._traced(self.turn), "order": self._traced(self.order)}

    def answering_function(self, predict: Predict) -> Callable:
        def answer(values: tf.Tensor, status: tf.Tensor, state: tf.Tensor) -> Tensors:
            known = status >= GIVEN
            return {"probabilities": predict(_only(known, values), known, state)}

        return self._traced(answer)

    def order(
        self, values: tf.Tensor, unavailable: tf.Tensor, spent: tf.Tensor, bought: tf.Tensor, rounds: tf.Tensor,
        price: tf.Tensor, limit: tf.Tensor, caution: tf.Tensor,
    ) -> Tensors:  # fmt: skip
        """From the values that a case has so far: all that is to be ordered now, and what that costs.

        A caller who does not know how many of them were `bought` gives a large number. Then what was spent bounds it.
        """
        market = self.market
        known = _present(values) & market.costs.offered
        values = _only(known, values)
        state = self._state(values, known, market.costs.offered)
        if self.q_network.settings.max_purchases:
            bought = tf.minimum(bought, self._most_bought(known, spent))
        holdings = Holdings(known, tf.zeros_like(known), known | unavailable, values[..., 0], rounds)
        order = self._whole_order(holdings, state, limit - spent, bought, _raised(price, caution, unavailable & ~known))
        status = tf.where(known, GIVEN, UNASKED)
        return {"order": order, "cost": market.bill(known, order), "status": status, "state": state}

    def begin(self, values: tf.Tensor, given: tf.Tensor) -> Tensors:
        """Complete samples, of which only the free and the `given` features are seen."""
        asked = (given | self.market.free) & self._at_start
        known = asked & _present(values)
        zero = tf.zeros([tf.shape(values)[0]], tf.int32)
        return {
            "status": tf.where(known, GIVEN, tf.where(asked, MISSING, UNASKED)),
            "state": self._state(_only(known, values), known, self._at_start),
            "spent": tf.cast(zero, tf.int64),
            "bought": zero,
            "rounds": zero,
        }

    def turn(
        self, values: tf.Tensor, status: tf.Tensor, state: tf.Tensor, spent: tf.Tensor, bought: tf.Tensor,
        rounds: tf.Tensor, price: tf.Tensor, limit: tf.Tensor, caution: tf.Tensor,
    ) -> Tensors:  # fmt: skip
        """One decision for each sample, and the case after it. What turns out to be missing costs nothing."""
        market, known = self.market, status >= GIVEN
        holdings = Holdings(known, status == PENDING, status != UNASKED, values[..., 0], rounds)
        choice, acts, due = self._choose(
            holdings, state, limit - spent, bought, _raised(price, caution, status == MISSING)
        )
        if market.plain:  # One feature arrives, so nothing here needs to read all of the values.
            value = tf.gather_nd(values, tf.stack([tf.range(tf.shape(choice)[0]), choice], axis=1))
            arrives = acts & _present(value)
            chosen = self._ordered(choice, acts)
            status = tf.where(chosen, tf.where(arrives, GIVEN + 1 + bought, MISSING)[:, None], status)
            state += _only(arrives, self.q_network.embedding.embed(choice, _only(arrives, value)))
            spent += tf.cast(arrives, tf.int64) * due
            bought += tf.cast(arrives, tf.int32)
        else:
            new = self._with_included(holdings, self._ordered(choice, acts))
            order, waits = holdings.pending | new, market.takes_a_round(new)[:, None]
            arrived = order & ~waits & _present(values)
            settled = tf.where(arrived, GIVEN + 1 + bought[:, None], MISSING)
            status = tf.where(order, tf.where(waits, PENDING, settled), status)
            state += self._state(_only(arrived, values), arrived, market.costs.offered)
            spent += market.bill(known, arrived)
            bought += tf.reduce_sum(tf.cast(arrived, tf.int32), axis=1)
            rounds += tf.cast(market.takes_a_round(arrived), tf.int32)
        return {"status": status, "state": state, "spent": spent, "bought": bought, "rounds": rounds, "done": ~acts}

    def _choose(
        self, holdings: Holdings, state: tf.Tensor, room: tf.Tensor, bought: tf.Tensor, price: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The best purchase, whether to make it rather than answer, and its cost."""
        market, most = self.market, self.q_network.settings.max_purchases
        if market.has_rounds:
            room -= market.bill(holdings.known, holdings.pending)
            bought += tf.reduce_sum(tf.cast(holdings.pending, tf.int32), axis=1)
        offer = Offer.of(market, holdings, room, price, bought < most if most else None)
        valuation = self.q_network.value(state, offer)
        choice = tf.argmax(valuation.buy, axis=1, output_type=tf.int32)
        acts = self.q_network.goes_on(valuation, offer)
        if market.has_compulsory:
            compulsory = market.compulsory(holdings)
            first = tf.argmax(tf.cast(compulsory, tf.float32), axis=1, output_type=tf.int32)
            choice = tf.where(tf.reduce_any(compulsory, axis=1), first, choice)
            acts |= tf.reduce_any(compulsory, axis=1)
        due, feature = market.due(holdings), tf.minimum(choice, self.q_network.features - 1)
        return choice, acts, tf.gather(due[0], feature) if due.shape[0] == 1 else tf.gather(due, feature, batch_dims=1)

    def _most_bought(self, known: tf.Tensor, spent: tf.Tensor) -> tf.Tensor:
        """How many of the `known` features can have been purchases. The factor covers rounding."""
        own, market = self.market.costs.own, self.market
        kinds = np.column_stack([own > 0, (own == 0) & ~market.free]).astype(np.float32)
        priced, others = tf.unstack(tf.cast(known, tf.float32) @ kinds, axis=1)
        cheapest = own[own > 0].min(initial=market.paid.max())
        paid_for = tf.cast(spent, tf.float32) * np.float32(1.0001 / market.scale / cheapest)
        return tf.cast(tf.minimum(priced, paid_for) + others, tf.int32)

    def _state(self, values: tf.Tensor, known: tf.Tensor, among: np.ndarray) -> tf.Tensor:
        if not among.any():
            return tf.zeros([tf.shape(values)[0], self.q_network.settings.width])
        return self.q_network.embedding.state(values, known, np.flatnonzero(among))

    def _ordered(self, choice: tf.Tensor, acts: tf.Tensor) -> tf.Tensor:
        """As a mask. To answer, or to close a round, orders nothing."""
        return tf.where(acts, choice, -1)[:, None] == np.arange(self.q_network.features, dtype=np.int32)

    def _with_included(self, holdings: Holdings, new: tf.Tensor) -> tf.Tensor:
        """`new`, and all that comes with it at no further cost."""
        if not self.market.has_compulsory:
            return new
        included = self.market.included(holdings._replace(pending=holdings.pending | new, closed=holdings.closed | new))
        return new | (included & tf.reduce_any(new, axis=1, keepdims=True))

    def _whole_order(
        self, holdings: Holdings, state: tf.Tensor, room: tf.Tensor, bought: tf.Tensor, price: tf.Tensor
    ) -> tf.Tensor:
        """The free features that are not known yet; or else the policy's choices, until it would see a value."""

        def add(order: tf.Tensor, going_on: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            so_far = holdings._replace(pending=order, closed=holdings.closed | order)
            choice, acts, _ = self._choose(so_far, state, room, bought, price)
            new = self._with_included(so_far, self._ordered(choice, acts & going_on))
            return order | new, self.market.takes_a_round(new)

        free = self.market.free & ~holdings.closed
        start = holdings.pending, ~tf.reduce_any(free, axis=1)
        if not self.market.has_rounds:
            return free | add(*start)[0]
        shapes = tf.TensorShape([None, self.q_network.features]), tf.TensorShape([None])
        return free | tf.while_loop(lambda _, going_on: tf.reduce_any(going_on), add, start, shapes)[0]

    def _traced(self, function: Callable[..., Tensors]) -> Callable:
        """A `tf.function`, whose inputs are typed by their names."""
        features = self.q_network.features
        shapes = {
            "values": ([features, self._numbers], tf.float32),
            "given": ([features], tf.bool),
            "unavailable": ([features], tf.bool),
            "status": ([features], tf.int32),
            "state": ([self.q_network.settings.width], tf.float32),
            "spent": ([], tf.int64),
            "limit": ([], tf.int64),
            "bought": ([], tf.int32),
            "rounds": ([], tf.int32),
            "price": ([], tf.float32),
            "caution": ([], tf.float32),
        }
        specs = [
            tf.TensorSpec([None, *shapes[name][0]], shapes[name][1], name)
            for name in inspect.signature(function).parameters
        ]
        return tf.function(function, specs, autograph=False)


def _raised(price: tf.Tensor, caution: tf.Tensor, missing: tf.Tensor) -> tf.Tensor:
    """Once a value has turned out to be missing, the price is higher, or its substitutes could break a mean budget."""
    return tf.where(tf.reduce_any(missing, axis=1), price * caution, price)


def _present(values: tf.Tensor) -> tf.Tensor:
    return ~tf.reduce_any(tf.math.is_nan(values), axis=-1)


def _only(where: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """0 elsewhere, so that nothing else can reach a result."""
    return tf.where(where[..., None], values, 0.0)


def to_litert(function: Traced) -> bytes:
    module, concrete = tf.Module(), function.get_concrete_function()
    module.weights = list(concrete.variables)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], module)
    with silence(), contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()
