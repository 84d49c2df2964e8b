"""The buying loop. Validation, `predict`, `ask`, the estimator and TF Serving all run this graph."""

import math

import numpy as np
import tensorflow as tf

from aeddqn_tf.agent.networks import Offer, Valuer
from aeddqn_tf.market import Market
from aeddqn_tf.task import Task

Tensors = dict[str, tf.Tensor]


class Buyer:
    """Costs and limits are in the price list's unit, and a blank is NaN."""

    def __init__(self, valuer: Valuer, task: Task, numbers: int) -> None:
        self._valuer, self._market = valuer, Market(task.costs)
        self._tilt, self._mistakes = np.log(task.class_weights), task.mistakes
        self._table = tf.Variable(valuer.embedding.weights_by_feature())
        self.temperature = tf.Variable(1.0, dtype=tf.float64)
        self.variables = [self._table, self.temperature] + [w.value for head in valuer.heads for w in head.weights]
        self.max_purchases = min(valuer.settings.max_purchases, valuer.features)

        values = tf.TensorSpec([None, valuer.features, numbers])
        flags, amount = tf.TensorSpec(values.shape[:2], tf.bool), tf.TensorSpec([None], tf.float64)
        self.run = tf.function(self._run, [values, amount, amount], autograph=False)
        self.step = tf.function(self._step, [values, flags, amount, amount, amount], autograph=False)
        self.answer = tf.function(self._answer, [tf.TensorSpec([None, valuer.classes])], autograph=False)

    def _answer(self, logits: tf.Tensor) -> Tensors:
        """Calibrated probabilities, with the class weights of training taken out, and the cheapest answer."""
        probabilities = tf.nn.softmax(tf.cast(logits, tf.float64) / self.temperature - self._tilt)
        prediction = tf.argmin(probabilities @ self._mistakes, axis=1, output_type=tf.int32)
        confidence = tf.gather(probabilities, prediction, batch_dims=1)
        return {"prediction": prediction, "confidence": confidence, "probabilities": probabilities}

    def _decide(
        self,
        state: tf.Tensor,
        known: tf.Tensor,
        blank: tf.Tensor,
        spent: tf.Tensor,
        price: tf.Tensor,
        limit: tf.Tensor,
    ) -> Tensors:
        """The best feature that is not blank, or -1 to stop. The network is never told what is blank."""
        market, features = self._market, self._valuer.features
        due = market.due(tf.cast(known, tf.float64))
        bought = tf.reduce_sum(tf.cast(known & ~market.free, tf.int32), axis=1)
        cap = tf.where(bought < self.max_purchases, limit, tf.constant(-1, tf.float64))
        terms = [tf.cast(x, tf.float32) for x in (due / market.unit, price, (limit - spent) / market.unit)]
        valuation = self._valuer.value(state, Offer(terms[0], ~known & market.affordable(due, spent, cap), *terms[1:]))
        buy, stop = valuation.q[:, :features], tf.reduce_max(valuation.q[:, features:], axis=1)
        possible = tf.where(blank, -np.inf, buy)
        choice, best = tf.argmax(possible, axis=1, output_type=tf.int32), tf.reduce_max(possible, axis=1)
        cost = tf.gather(tf.broadcast_to(due, tf.shape(known)), choice, batch_dims=1)
        return {
            "feature": tf.where(best > stop, choice, -1),
            "cost": tf.where(best > stop, cost, tf.zeros_like(cost)),
            "logits": valuation.logits,
            "met": buy > tf.maximum(best, stop)[:, None],  # The blanks that it would have asked for first.
        }

    def _step(
        self, values: tf.Tensor, unavailable: tf.Tensor, spent: tf.Tensor, price: tf.Tensor, limit: tf.Tensor
    ) -> Tensors:
        """One decision from what is known so far. Free features are asked for before any other."""
        known = ~_blanks(values)
        state = self._valuer.embedding.state(self._table, values, known)
        decision = self._decide(state, known, unavailable, spent, price, limit)
        free = self._market.free & ~known & ~unavailable
        first_free = tf.reduce_any(free, axis=1)
        return self._answer(decision["logits"]) | {
            "feature": tf.where(first_free, tf.argmax(free, axis=1, output_type=tf.int32), decision["feature"]),
            "cost": self._rounded(decision["cost"] * tf.cast(~first_free, tf.float64)),
        }

    def _run(self, values: tf.Tensor, price: tf.Tensor, limit: tf.Tensor) -> Tensors:
        """Whole episodes. A row that has answered leaves the batch, and costs no more work."""
        embedding, count, blank = self._valuer.embedding, tf.shape(values)[0], _blanks(values)

        def advance(turn: tf.Tensor, rows: tf.Tensor, state: tf.Tensor, known: tf.Tensor, out: Tensors) -> tuple:
            terms = [tf.gather(x, rows) for x in (blank, out["cost"], price, limit)]
            decision, at = self._decide(state, known, *terms), rows[:, None]
            buying = tf.where(decision["feature"] >= 0)[:, 0]
            rows, feature, state, known = (tf.gather(x, buying) for x in (rows, decision["feature"], state, known))
            met = tf.where(decision["met"])
            out = {
                "logits": tf.tensor_scatter_nd_update(out["logits"], at, decision["logits"]),
                "cost": tf.tensor_scatter_nd_add(out["cost"], at, decision["cost"]),
                "order": tf.tensor_scatter_nd_update(out["order"], tf.stack([rows, 0 * rows + turn], 1), feature),
                "met": tf.concat([out["met"], tf.gather(keys, tf.gather(at[:, 0], met[:, 0])) + met[:, 1]], 0),
            }
            value = tf.gather_nd(values, tf.stack([rows, feature], axis=1))
            state += embedding.sum(self._table, tf.range(tf.size(rows)), feature, value, tf.size(rows))
            return turn + 1, rows, state, known | tf.one_hot(feature, known.shape[1], True, False), out

        known = self._market.free & ~blank
        keys = tf.range(tf.cast(count, tf.int64)) * self._valuer.features
        out = {
            "logits": tf.zeros([count, self._valuer.classes]),
            "cost": tf.zeros([count], tf.float64),
            "order": tf.fill([count, self.max_purchases], -1),
            "met": tf.where(tf.reshape(self._market.free & blank, [-1]))[:, 0],
        }
        start = (0, tf.range(count), embedding.state(self._table, values, known), known, out)
        out = tf.while_loop(lambda turn, rows, *_: tf.size(rows) > 0, advance, start)[-1]
        met = tf.cast(tf.unique(out.pop("met")).y // self._valuer.features, tf.int32)
        blanks = tf.math.unsorted_segment_sum(tf.ones_like(met), met, count)
        return out | self._answer(out["logits"]) | {"cost": self._rounded(out["cost"]), "blanks": blanks}

    def _rounded(self, cost: tf.Tensor) -> tf.Tensor:
        """So that 20.68 + 2.10 reads 22.78."""
        scale = 10.0 ** (9 - math.floor(math.log10(self._market.unit)))
        # The graph optimiser turns `/ scale` into an inexact product, and leaves this division alone.
        return tf.math.divide_no_nan(tf.round(cost * scale), np.float64(scale))


def _blanks(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any(tf.math.is_nan(values), axis=2)
