"""The Q-network, in two forms: it values an action by the information that it brings, or by the paper's rewards."""

import abc
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.agent.embedding import FeatureEmbedding
from aeddqn_tf.agent.layers import Hidden, Output, UnitLength
from aeddqn_tf.agent.offer import Offer
from aeddqn_tf.agent.problem import Problem
from aeddqn_tf.settings import AgentSettings

MASKED = -1e9  # The value of an action that cannot be taken.
TINY = 1e-6
INITIAL_LOG_GAIN = -2.0  # Before training, a purchase's gain is exp(this) times the posterior's entropy.
TIGHT_ROOM = (2.0, 8.0)  # What a hard limit leaves enters as exp(-left / this), counted in median costs.
CHANCE_PER_PRICE = 4.0  # A price of 0.001 goes on buying down to a chance of 0.4% that the answer changes.
CLEAR_LEAD = 0.15  # Buying must beat answering by this share of the least gain that could change the answer.
CLASS_SCALE, GAIN_SCALE, REWARD_SCALE = 4, 2, 0.3  # Of the output layers: logits range widest, and rewards over ±1.
LOG_SCALE = 3.0  # Logarithms are divided by this, to be of the size of the network's other inputs.


class Valuation(NamedTuple):
    buy: tf.Tensor  # [states, purchases]: the value of each purchase.
    answer: tf.Tensor  # [states, classes]: the value of each answer.
    logits: tf.Tensor  # [states, classes]
    hidden: tf.Tensor  # What the output layer read.

    @property
    def q(self) -> tf.Tensor:
        return tf.concat([self.buy, self.answer], axis=1)


class Steps(NamedTuple):
    """The steps of some episodes, laid end to end."""

    offer: Offer
    action: tf.Tensor
    probability: tf.Tensor  # Of the action, under the policy that collected it.
    reward: tf.Tensor
    label: tf.Tensor  # [steps, classes]


class QNetwork(abc.ABC):
    """An embedding of what is known, and heads that value every action from it."""

    def __init__(self, problem: Problem, settings: AgentSettings, seed: int, dtype: str) -> None:
        self.market, self.settings = Market(problem.costs, tf), settings
        self.features, self.classes = problem.values.shape[1], len(problem.class_weights)
        self.buy_actions = self.features + self.market.has_rounds  # Closing a round is one more.
        self.class_weights = problem.class_weights
        self._seeds, self._dtype = np.random.default_rng(seed), dtype
        self.embedding = FeatureEmbedding(problem.encoding, settings.width, self._seed())
        self.heads = self._build(keras.Input((settings.width,), dtype="float32"))
        self.weights = self.embedding.weights + [w for head in self.heads for w in head.weights]

    @abc.abstractmethod
    def _build(self, state: keras.KerasTensor) -> list[keras.Model]: ...

    @abc.abstractmethod
    def logits(self, state: tf.Tensor) -> tf.Tensor:
        """The class logits, under the reweighted prior by which episodes draw their classes."""

    @abc.abstractmethod
    def value(self, state: tf.Tensor, offer: Offer) -> Valuation: ...

    @abc.abstractmethod
    def exploring(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        """1 for each action that exploration may draw, and 0 for the rest."""

    @abc.abstractmethod
    def rewards(self, steps: Steps, logits: tf.Tensor) -> tf.Tensor:
        """What Retrace adds up, given the target network's `logits` on all that each step has ordered."""

    @abc.abstractmethod
    def losses(
        self, steps: Steps, online: Valuation, logits: tf.Tensor, returns: tf.Tensor
    ) -> dict[str, tf.Tensor]: ...

    def goes_on(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        """At inference: whether to make the best purchase rather than answer.

        Where errors count, something on offer must also have a chance of changing the answer. That chance is at most
        its expected information over the distance to another answer (Markov's inequality). At low prices a smaller
        chance will do, so that the curve still reaches the best accuracy.
        """
        lead = valuation.buy - tf.reduce_max(valuation.answer, axis=1, keepdims=True)
        if not self.settings.decision_share:
            return tf.reduce_max(lead, axis=1) > 0
        chance = tf.minimum(CHANCE_PER_PRICE * offer.price, self.settings.least_chance)
        enough = chance * distance_to_change(valuation.logits)
        can_matter = tf.reduce_max(lead + offer.price[:, None] * offer.due, axis=1) > enough
        return can_matter & (tf.reduce_max(lead, axis=1) > CLEAR_LEAD * enough)

    def freeze(self) -> list[tf.Variable]:
        """End training, and return the variables that are read from now on."""
        variables = [self.embedding.freeze()]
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

    def _round_inputs(self, offer: Offer) -> list[tf.Tensor]:
        """`features + 2` numbers: what is pending, whether anything is, and whether this round is the last."""
        last = offer.rounds[:, None] + 1 >= (self.market.costs.max_rounds or np.iinfo(np.int32).max)
        flags = [offer.pending, tf.reduce_any(offer.pending, axis=1, keepdims=True), last]
        return [tf.cast(flag, tf.float32) for flag in flags]

    def _masked(self, buy: tf.Tensor, answer: tf.Tensor, offer: Offer) -> tuple[tf.Tensor, tf.Tensor]:
        """No answer can be given while a round is open."""
        if self.market.has_rounds:
            answer = tf.where(offer.mask[:, -1:], MASKED, answer)
        # `tf.where` is slower.
        return tf.raw_ops.Select(condition=offer.mask, x=buy, y=tf.fill(tf.shape(buy), MASKED)), answer


class InformationNetwork(QNetwork):
    """A class head gives the posterior. A purchase is worth the gain that it leads to, less its exact cost at the
    price. Naming the likeliest class is worth 0."""

    def _build(self, state: keras.KerasTensor) -> list[keras.Model]:
        x = layers.ReLU(dtype=self._dtype)(state)
        for _ in range(2):
            x = layers.Add(dtype=self._dtype)([x, self._dense(x)])
        x = UnitLength(dtype=self._dtype)(x)
        class_head = keras.Model(state, [x, Output(self.classes, self._dtype, CLASS_SCALE)(x)])

        hidden = keras.Input((self.settings.width,), dtype=x.dtype)
        terms = 3 + len(TIGHT_ROOM)  # Beside the posterior, `_context` has the entropy, the price and the room.
        context = keras.Input((self.classes + terms + self.market.has_rounds * (self.features + 2),), dtype="float32")
        x = self._dense(layers.Concatenate(dtype=self._dtype)([hidden, context]))
        if self.market.has_rounds:  # What is on order changes what else is worth ordering, and one layer is too few.
            x = layers.Add(dtype=self._dtype)([x, self._dense(x)])
        x = UnitLength(dtype=self._dtype)(x)
        self._output = Output(self.buy_actions, self._dtype, GAIN_SCALE)
        return [class_head, keras.Model([hidden, context], [x, self._output(x)])]

    def logits(self, state: tf.Tensor) -> tf.Tensor:
        return self.heads[0](state)[1]

    def value(self, state: tf.Tensor, offer: Offer) -> Valuation:
        class_head, gain_head = self.heads
        hidden, logits = class_head(state)
        posterior, entropy = _posterior_and_entropy(logits)
        hidden, z = gain_head([hidden, self._context(posterior, entropy, offer)])
        buy = tf.exp(z + (tf.math.log(entropy)[:, None] + INITIAL_LOG_GAIN)) - offer.price[:, None] * offer.due
        # Every answer is worth 0, and a tiny penalty on the others makes the likeliest class win.
        answer = tf.where(logits == tf.reduce_max(logits, axis=1, keepdims=True), 0.0, -TINY)
        return Valuation(*self._masked(buy, answer, offer), logits, hidden)

    def _context(self, posterior: tf.Tensor, entropy: tf.Tensor, offer: Offer) -> tf.Tensor:
        """What the gain head reads beside the state: how sure the class head is, and the terms of the episode."""
        relative = self.market.paid / self.market.unit
        (low, high), median = self.settings.prices, float(np.median(relative))
        trained_price = tf.clip_by_value(offer.price, low / relative.max(), high / relative.min())
        two_cheapest = float(np.sort(self.market.costs.own[self.market.alone > 0])[:2].sum() / self.market.unit)
        inputs = [
            posterior,
            tf.math.log(entropy)[:, None] / LOG_SCALE,
            tf.math.log(trained_price * median)[:, None] / LOG_SCALE + 1,
            tf.exp(-tf.nn.relu(offer.room)[:, None] / (median * np.array(TIGHT_ROOM, np.float32))),
            # With no room for two more purchases, there is nothing to look ahead to. The factor covers rounding.
            tf.cast(1.0001 * offer.room[:, None] < two_cheapest, tf.float32),
        ]
        return tf.concat(inputs + (self._round_inputs(offer) if self.market.has_rounds else []), axis=1)

    def exploring(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        """An answer teaches nothing here, so it is drawn only when no purchase is possible."""
        answer = (valuation.answer == 0) & ~tf.reduce_any(offer.mask, axis=1, keepdims=True)
        return tf.cast(tf.concat([offer.mask, answer], axis=1), tf.float32)

    def rewards(self, steps: Steps, logits: tf.Tensor) -> tf.Tensor:
        gain = purchase_gain(logits, tf.roll(logits, -1, axis=0), self.settings.decision_share or 0)
        return tf.where(steps.action < self.buy_actions, gain + steps.reward, 0.0)

    def losses(self, steps: Steps, online: Valuation, logits: tf.Tensor, returns: tf.Tensor) -> dict[str, tf.Tensor]:
        """Gains span orders of magnitude, so they are learned as logarithms, by the Poisson deviance."""
        _, entropy = _posterior_and_entropy(online.logits)
        z = self._output(online.hidden, tf.minimum(steps.action, self.buy_actions - 1))
        log_gain = z + tf.math.log(entropy) + INITIAL_LOG_GAIN
        gain = tf.maximum(returns - steps.reward, 0.0)
        deviance = tf.nn.log_poisson_loss(gain, log_gain) + tf.math.xlogy(gain, gain) - gain
        # States that are nearly settled have small gains, but decide when to stop: they get more weight, up to tenfold.
        weight = tf.cast(steps.action < self.buy_actions, tf.float32) * 2 * tf.math.rsqrt(entropy + 0.01)
        cross_entropy = -tf.reduce_sum(steps.label * tf.nn.log_softmax(logits), axis=1)
        return {"q_loss": tf.reduce_mean(weight * deviance), "class_loss": tf.reduce_mean(cross_entropy)}


class RewardNetwork(QNetwork):
    """The paper's: one head over purchases and answers, on the environment's own rewards."""

    def _build(self, state: keras.KerasTensor) -> list[keras.Model]:
        x = UnitLength(dtype=self._dtype)(self._dense(self._dense(layers.ReLU(dtype=self._dtype)(state))))
        self._output = Output(self.buy_actions + self.classes, self._dtype, REWARD_SCALE)
        return [keras.Model(state, [x, self._output(x)])]

    def logits(self, state: tf.Tensor) -> tf.Tensor:
        return self.heads[0](state)[1][:, self.buy_actions :]

    def value(self, state: tf.Tensor, offer: Offer) -> Valuation:
        hidden, q = self.heads[0](state)
        buy, answer = tf.split(q, [self.buy_actions, self.classes], axis=1)
        buy -= (offer.price[:, None] - self.settings.prices[0]) * offer.due  # 0 at the price that it learned.
        return Valuation(*self._masked(buy, answer, offer), answer, hidden)

    def exploring(self, valuation: Valuation, offer: Offer) -> tf.Tensor:
        return tf.cast(valuation.q > MASKED, tf.float32)

    def rewards(self, steps: Steps, logits: tf.Tensor) -> tf.Tensor:
        return steps.reward

    def losses(self, steps: Steps, online: Valuation, logits: tf.Tensor, returns: tf.Tensor) -> dict[str, tf.Tensor]:
        # `value` corrects the output for the price, by an amount that has no gradient.
        q, output = tf.gather(online.q, steps.action, batch_dims=1), self._output(online.hidden, steps.action)
        return {"q_loss": tf.reduce_mean(tf.square(output + tf.stop_gradient(q - output) - returns))}


def purchase_gain(logits_tm1: tf.Tensor, logits_t: tf.Tensor, decision_share: float) -> tf.Tensor:
    """What moving the posterior was worth: information, in nats, mixed with the errors that a new answer avoids.

    Errors are doubled to be of the size of entropy: a fair coin has an error rate of 0.5, and an entropy of 0.69.
    """
    before, after = tf.nn.log_softmax(logits_tm1), tf.nn.log_softmax(logits_t)
    information = tf.reduce_sum(tf.exp(after) * (after - before), axis=1)
    if not decision_share:
        return information
    old_answer = tf.gather(after, tf.argmax(before, axis=1), batch_dims=1)
    errors_avoided = tf.exp(tf.reduce_max(after, axis=1)) - tf.exp(old_answer)
    return (1 - decision_share) * information + decision_share * 2 * errors_avoided


def distance_to_change(logits: tf.Tensor) -> tf.Tensor:
    """The least KL divergence, in nats, from the posterior to one at which its two likeliest classes tie."""
    posterior = tf.nn.softmax(logits)
    first = tf.reduce_max(posterior, axis=1, keepdims=True)
    tied = tf.reduce_sum(tf.cast(posterior == first, tf.float32), axis=1) > 1
    second = tf.where(tied, first[:, 0], tf.reduce_max(tf.where(posterior < first, posterior, 0.0), axis=1))
    return -tf.math.log(TINY + 1 - tf.square(tf.sqrt(first[:, 0]) - tf.sqrt(second)))


def _posterior_and_entropy(logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Neither has a gradient."""
    log_posterior = tf.nn.log_softmax(tf.stop_gradient(logits))
    posterior = tf.exp(log_posterior)
    return posterior, TINY - tf.reduce_sum(posterior * log_posterior, axis=1)


Q_NETWORKS: dict[str, type[QNetwork]] = {"information": InformationNetwork, "reward": RewardNetwork}
