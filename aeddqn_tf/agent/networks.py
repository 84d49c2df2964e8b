"""The two ways to value an action: by the information that it brings, or by the paper's rewards."""

import abc
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from aeddqn_tf.agent.embedding import FeatureEmbedding
from aeddqn_tf.agent.layers import Hidden, Output, UnitLength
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
    buy: tf.Tensor  # [states, features]: the value of each purchase.
    answer: tf.Tensor  # [states, classes]: the value of each answer,
    stop: tf.Tensor  # and of the best one.
    logits: tf.Tensor  # [states, classes]
    hidden: tf.Tensor  # What the output layer read.

    @property
    def q(self) -> tf.Tensor:
        return tf.concat([self.buy, self.answer], axis=1)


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
        self.embedding = FeatureEmbedding(basis, settings.width, self._seed())
        self.heads = self._build(keras.Input((settings.width,), dtype="float32"))
        self.weights = self.embedding.weights + [w for head in self.heads for w in head.weights]

    @abc.abstractmethod
    def _build(self, state: keras.KerasTensor) -> list[keras.Model]: ...

    @abc.abstractmethod
    def value(self, state: tf.Tensor, offer: Offer) -> Valuation: ...

    @abc.abstractmethod
    def exploring(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        """1 for each action that exploration may draw, and 0 for the rest."""

    @abc.abstractmethod
    def rewards(self, steps: Steps, target: Valuation) -> tf.Tensor:
        """What Retrace adds up."""

    @abc.abstractmethod
    def losses(self, steps: Steps, online: Valuation, returns: tf.Tensor) -> dict[str, tf.Tensor]: ...

    def freeze(self) -> list[tf.Variable]:
        """End training, and return the variables that are read from now on."""
        variables = [self.embedding.table.value]
        for layer in (layer for head in self.heads for layer in head.layers):
            variables += (
                [layer.freeze(), layer.bias.value] if isinstance(layer, Output) else [w.value for w in layer.weights]
            )
        return variables

    def _seed(self) -> int:
        return int(self._seeds.integers(2**31))

    def _dense(self, x: keras.KerasTensor) -> keras.KerasTensor:
        start = keras.initializers.GlorotUniform(self._seed())
        return Hidden(self.settings.width, kernel_initializer=start, dtype=self._dtype)(x)


class InformationValuer(Valuer):
    """A class head gives the posterior. A purchase is worth the information that it leads to, less its
    exact cost at the price; naming the likeliest class is worth 0."""

    def _build(self, state: keras.KerasTensor) -> list[keras.Model]:
        x = layers.ReLU(dtype=self._dtype)(state)
        for _ in range(2):
            x = layers.Add(dtype=self._dtype)([x, self._dense(x)])
        x = UnitLength(dtype=self._dtype)(x)
        classifier = keras.Model(state, [x, Output(self.classes, self._dtype, scale=4)(x)])

        hidden = keras.Input((self.settings.width,), dtype=x.dtype)
        context = keras.Input((self.classes + 5,), dtype="float32")
        x = self._dense(layers.Concatenate(dtype=self._dtype)([hidden, context]))
        x = UnitLength(dtype=self._dtype)(x)
        self._output = Output(self.features, self._dtype, scale=2)
        return [classifier, keras.Model([hidden, context], [x, self._output(x)])]

    def value(self, state: tf.Tensor, offer: Offer) -> Valuation:
        classifier, buyer = self.heads
        hidden, logits = classifier(state)
        posterior, entropy = _belief(logits)
        log_entropy = tf.math.log(entropy)[:, None]
        tightness = tf.exp(-offer.room[:, None] / tf.constant([2.0, 8.0]))
        price = tf.clip_by_value(offer.price, *self.settings.prices)
        context = [posterior, log_entropy / 3, tf.math.log(price)[:, None] / 3 + 1, tightness, _last(offer)]
        hidden, z = buyer([hidden, tf.concat(context, axis=1)])
        gain = tf.exp(z + (log_entropy - 2))
        buy = _if_open(gain - offer.price[:, None] * offer.due, offer)
        answer = tf.one_hot(tf.argmax(logits, axis=1), self.classes, 0.0, -TINY)
        return Valuation(buy, answer, tf.constant(0.0), logits, hidden)

    def exploring(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        """An answer teaches nothing here, so it is drawn only when no purchase is open."""
        answer = (valuation.answer == 0) & ~tf.reduce_any(offer.open, axis=1, keepdims=True)
        return tf.cast(tf.concat([offer.open, answer], axis=1), tf.float32)

    def rewards(self, steps: Steps, target: Valuation) -> tf.Tensor:
        before = tf.nn.log_softmax(target.logits)
        after = tf.roll(before, -1, axis=0)
        information = tf.reduce_sum(tf.exp(after) * (after - before), axis=1)
        return tf.where(steps.action < self.features, information + steps.reward, 0.0)

    def losses(self, steps: Steps, online: Valuation, returns: tf.Tensor) -> dict[str, tf.Tensor]:
        """Gains span orders of magnitude, so they are learned as logarithms, by the Poisson loss."""
        _, entropy = _belief(online.logits)
        z = self._output(online.hidden, tf.minimum(steps.action, self.features - 1))
        log_gain = z + tf.math.log(entropy) - 2
        gain = tf.maximum(returns - steps.reward, 0.0)
        deviance = tf.nn.log_poisson_loss(gain, log_gain) + tf.math.xlogy(gain, gain) - gain
        weight = tf.cast(steps.action < self.features, tf.float32) * tf.math.rsqrt(entropy + 0.01)
        surprise = tf.nn.sparse_softmax_cross_entropy_with_logits(steps.label, online.logits)
        return {"q_loss": 2 * tf.reduce_mean(weight * deviance), "class_loss": tf.reduce_mean(surprise)}


class RewardValuer(Valuer):
    """The paper's: one Q-network over purchases and answers, on the environment's own rewards."""

    def _build(self, state: keras.KerasTensor) -> list[keras.Model]:
        x = UnitLength(dtype=self._dtype)(self._dense(self._dense(layers.ReLU(dtype=self._dtype)(state))))
        self._output = Output(self.features + self.classes, self._dtype, scale=0.3)
        return [keras.Model(state, [x, self._output(x)])]

    def value(self, state: tf.Tensor, offer: Offer) -> Valuation:
        hidden, q = self.heads[0](state)
        buy, answer = tf.split(q, [self.features, self.classes], axis=1)
        buy -= (offer.price[:, None] - self.settings.prices[0]) * offer.due  # 0 at the price that it learned.
        return Valuation(_if_open(buy, offer), answer, tf.reduce_max(answer, axis=1), answer, hidden)

    def exploring(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        return tf.cast(valuation.q > CLOSED, tf.float32)

    def rewards(self, steps: Steps, target: Valuation) -> tf.Tensor:
        return steps.reward

    def losses(self, steps: Steps, online: Valuation, returns: tf.Tensor) -> dict[str, tf.Tensor]:
        # `value` corrects the output for the price, by an amount that has no gradient.
        q, output = tf.gather(online.q, steps.action, batch_dims=1), self._output(online.hidden, steps.action)
        return {"q_loss": tf.reduce_mean(tf.square(output + tf.stop_gradient(q - output) - returns))}


def _last(offer: Offer) -> tf.Tensor:
    """1 where the limit has no room for two more purchases, so that there is nothing to look ahead to."""
    priced = tf.where(offer.due > 0, offer.due, np.inf)
    cheapest = -tf.math.top_k(-priced, min(2, priced.shape[1])).values
    return tf.cast(1.0001 * offer.room[:, None] < tf.reduce_sum(cheapest, axis=1, keepdims=True), tf.float32)


def _if_open(buy: tf.Tensor, offer: Offer) -> tf.Tensor:
    return tf.raw_ops.Select(condition=offer.open, x=buy, y=tf.fill(tf.shape(buy), CLOSED))  # `where` is slower.


def _belief(logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The posterior and its entropy, with no gradient."""
    log_posterior = tf.nn.log_softmax(tf.stop_gradient(logits))
    posterior = tf.exp(log_posterior)
    return posterior, TINY - tf.reduce_sum(posterior * log_posterior, axis=1)


VALUERS: dict[str, type[Valuer]] = {"information": InformationValuer, "reward": RewardValuer}
