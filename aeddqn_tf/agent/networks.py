"""The two ways to value an action: by the information that it brings, or by the paper's rewards."""

import abc
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from aeddqn_tf.agent.embedding import FeatureEmbedding
from aeddqn_tf.agent.layers import Output, UnitLength
from aeddqn_tf.problem import Basis
from aeddqn_tf.settings import AgentSettings

CLOSED = -1e9  # The value of an action that cannot be taken.
TINY = 1e-6


class Offer(NamedTuple):
    """The terms on which each state can buy, in units of the mean cost."""

    due: tf.Tensor  # [states or 1, features]
    open: tf.Tensor  # [states, features]: not known yet, and within the limit.
    price: tf.Tensor
    room: tf.Tensor  # What the hard limit still allows.


class Valuation(NamedTuple):
    q: tf.Tensor  # [states, features + classes]
    logits: tf.Tensor  # [states, classes]
    gain: tf.Tensor  # [states, features]: what a purchase is worth before its cost.
    log_gain: tf.Tensor


class Steps(NamedTuple):
    """The steps of some episodes, laid end to end."""

    offer: Offer
    action: tf.Tensor
    probability: tf.Tensor
    reward: tf.Tensor
    label: tf.Tensor


class Valuer(abc.ABC):
    """An embedding of what is known, and heads that value every action from it."""

    def __init__(self, basis: Basis, classes: int, settings: AgentSettings, seed: int, dtype: str) -> None:
        self.features, self.classes, self.settings = len(basis.start), classes, settings
        self._seeds, self._dtype = np.random.default_rng(seed), dtype
        self._nearness = basis.nearness
        self.embedding = FeatureEmbedding(basis, settings.width, self._seed())
        self.heads = self._build(keras.Input((settings.width,), dtype="float32"))
        self.weights = self.embedding.weights + [w for head in self.heads for w in head.weights]

    @abc.abstractmethod
    def _build(self, state: keras.KerasTensor) -> list[keras.Model]: ...

    @abc.abstractmethod
    def value(self, state: tf.Tensor, offer: Offer) -> Valuation: ...

    @abc.abstractmethod
    def exploring(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        """The probabilities of the actions that exploration draws."""

    @abc.abstractmethod
    def rewards(self, steps: Steps, target: Valuation) -> tf.Tensor:
        """What Retrace adds up."""

    @abc.abstractmethod
    def losses(self, steps: Steps, online: Valuation, returns: tf.Tensor) -> dict[str, tf.Tensor]: ...

    def _seed(self) -> int:
        return int(self._seeds.integers(2**31))

    def _dense(self, x: keras.KerasTensor) -> keras.KerasTensor:
        start = keras.initializers.GlorotUniform(self._seed())
        return layers.Dense(self.settings.width, "relu", kernel_initializer=start, dtype=self._dtype)(x)


class InformationValuer(Valuer):
    """A class head gives the posterior. A purchase is worth the information that it leads to, less its
    exact cost at the price; naming the likeliest class is worth 0."""

    def _build(self, state: keras.KerasTensor) -> list[keras.Model]:
        x = layers.ReLU(dtype=self._dtype)(state)
        for _ in range(2):
            x = layers.Add(dtype=self._dtype)([x, self._dense(x)])
        x = UnitLength(dtype=self._dtype)(x)
        classifier = keras.Model(state, [x, Output(self.classes, None, self._dtype, scale=4)(x)])

        hidden = keras.Input((self.settings.width,), dtype=x.dtype)
        context = keras.Input((self.classes + 5,), dtype="float32")
        x = self._dense(layers.Concatenate(dtype=self._dtype)([hidden, context]))
        x = Output(self.features, self._nearness, self._dtype, scale=2)(UnitLength(dtype=self._dtype)(x))
        return [classifier, keras.Model([hidden, context], x)]

    def value(self, state: tf.Tensor, offer: Offer) -> Valuation:
        classifier, buyer = self.heads
        hidden, logits = classifier(state)
        posterior = tf.stop_gradient(tf.nn.softmax(logits))
        log_entropy = tf.math.log(_entropy(logits))[:, None]
        tightness = tf.exp(-offer.room[:, None] / tf.constant([0.5, 2.0, 8.0]))
        price = tf.clip_by_value(offer.price, *self.settings.prices)
        context = [posterior, log_entropy / 3, tf.math.log(price)[:, None] / 3 + 1, tightness]
        log_gain = buyer([hidden, tf.concat(context, axis=1)]) + (log_entropy - 2)
        gain = tf.exp(tf.minimum(log_gain, 3.0))
        buy = tf.where(offer.open, gain - offer.price[:, None] * offer.due, CLOSED)
        answer = tf.one_hot(tf.argmax(logits, axis=1), self.classes, 0.0, -TINY)
        return Valuation(tf.concat([buy, answer], axis=1), logits, gain, log_gain)

    def exploring(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        """Purchases, in proportion to their squared gain per cost; the answer only when none is open."""
        merit = tf.where(offer.open, tf.square(valuation.gain / (offer.due + 0.01)) + 1e-20, 0.0)
        total = tf.reduce_sum(merit, axis=1, keepdims=True)
        answer = tf.cast((valuation.q[:, self.features :] == 0) & (total == 0), tf.float32)
        return tf.concat([merit * tf.math.reciprocal_no_nan(total), answer], axis=1)

    def rewards(self, steps: Steps, target: Valuation) -> tf.Tensor:
        before = tf.nn.log_softmax(target.logits)
        after = tf.roll(before, -1, axis=0)
        information = tf.reduce_sum(tf.exp(after) * (after - before), axis=1)
        return tf.where(steps.action < self.features, information + steps.reward, 0.0)

    def losses(self, steps: Steps, online: Valuation, returns: tf.Tensor) -> dict[str, tf.Tensor]:
        """Gains span orders of magnitude, so they are learned as logarithms, by the Poisson loss."""
        log_gain = _taken(online.log_gain, tf.minimum(steps.action, self.features - 1))
        gain = tf.maximum(returns - steps.reward, 0.0)
        deviance = tf.nn.log_poisson_loss(gain, log_gain) + tf.math.xlogy(gain, gain) - gain
        weight = tf.cast(steps.action < self.features, tf.float32) * tf.math.rsqrt(_entropy(online.logits) + 0.01)
        surprise = tf.nn.sparse_softmax_cross_entropy_with_logits(steps.label, online.logits)
        return {"q_loss": 2 * tf.reduce_mean(weight * deviance), "class_loss": tf.reduce_mean(surprise)}


class RewardValuer(Valuer):
    """The paper's: one Q-network over purchases and answers, on the environment's own rewards."""

    def _build(self, state: keras.KerasTensor) -> list[keras.Model]:
        x = self._dense(self._dense(layers.ReLU(dtype=self._dtype)(state)))
        x = Output(self.features + self.classes, None, self._dtype, scale=0.3)(UnitLength(dtype=self._dtype)(x))
        return [keras.Model(state, x)]

    def value(self, state: tf.Tensor, offer: Offer) -> Valuation:
        buy, answer = tf.split(self.heads[0](state), [self.features, self.classes], axis=1)
        buy -= (offer.price[:, None] - self.settings.prices[0]) * offer.due  # 0 at the price that it learned.
        return Valuation(tf.concat([tf.where(offer.open, buy, CLOSED), answer], axis=1), answer, buy, buy)

    def exploring(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        allowed = tf.cast(valuation.q > CLOSED, tf.float32)
        return allowed / tf.reduce_sum(allowed, axis=1, keepdims=True)

    def rewards(self, steps: Steps, target: Valuation) -> tf.Tensor:
        return steps.reward

    def losses(self, steps: Steps, online: Valuation, returns: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"q_loss": tf.reduce_mean(tf.square(_taken(online.q, steps.action) - returns))}


def _taken(values: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
    """Each row's entry for its action. `tf.gather` would do, but its gradient is ten times slower."""
    return tf.gather_nd(values, tf.stack([tf.range(tf.size(action)), action], axis=1))


def _entropy(logits: tf.Tensor) -> tf.Tensor:
    return tf.stop_gradient(tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(logits), logits)) + TINY


VALUERS: dict[str, type[Valuer]] = {"information": InformationValuer, "reward": RewardValuer}
