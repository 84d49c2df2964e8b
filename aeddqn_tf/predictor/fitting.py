"""Fit the predictor to the purchases that the trained policy makes."""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from aeddqn_tf.agent.networks import QNetwork
from aeddqn_tf.calibration.trials import weighted_rows
from aeddqn_tf.data.dataset import Samples, chunks, some_rows
from aeddqn_tf.inference.runtime import Runtime
from aeddqn_tf.inference.status import GIVEN
from aeddqn_tf.predictor.imputation import impute
from aeddqn_tf.predictor.lesson import Lesson
from aeddqn_tf.predictor.masked_network import fit_masked_network
from aeddqn_tf.predictor.predictor import Predictor, States, head_predictor, image_predictor, table_predictor

TRAINING_STATES, HELD_OUT_STATES = 50_000, 8_000  # At most this many,
CELLS = 2_000_000  # and this many states times features
LEAST_STATES = 2_000  # (though a wide table still gets this many),
REPEATS = 6  # and this many from each row.
COMPLETE_SHARE = 0.15  # Of a table's states: those in which everything was bought.
NETWORK_ROWS = 100_000  # The most images that a masked network learns from,
NETWORK_REACH = 2  # and the most features that one of them knows, in lengths of the agent's longest episode.


def fit_predictor(
    q_network: QNetwork, runtime: Runtime, lesson: Lesson, train: Samples, network_epochs: float, seed: int
) -> Predictor:
    random, log_weights = np.random.default_rng(seed), np.log(q_network.class_weights).astype(np.float32)

    @tf.function(input_signature=[tf.TensorSpec([None, q_network.settings.width])], autograph=False)
    def head(state: tf.Tensor) -> tf.Tensor:
        """Without the class weights by which training drew its episodes."""
        return q_network.logits(state) - log_weights

    def states(samples: Samples, most: int) -> States:
        """Each row is played at prices drawn as in training, with its missing cells filled, so that what was not
        bought says nothing of what was missing."""
        if np.isnan(samples.x).any():
            samples = replace(samples, x=impute(samples.x[..., 0], samples.y, random)[..., None])
        count = min(most, REPEATS * len(samples), max(LEAST_STATES, CELLS // q_network.features))
        rows = samples.take(np.resize(random.permutation(weighted_rows(samples)), count))
        (low, high), market = q_network.settings.prices, runtime.market
        price = low * (high / low) ** random.random(count)
        price *= market.unit / random.choice(market.paid, count) if low < high else 1
        price[random.random(count) < COMPLETE_SHARE * bool(lesson.teacher)] = 0
        cases = runtime.buy(rows.x, rows.known, price, np.inf)
        known = cases["status"] >= GIVEN
        values = np.where(known[..., None], rows.x, np.float32(0))
        return States(values, known, cases["state"], rows.y, np.full(count, min(1, len(samples) / count)))

    held_out = states(lesson.held_out.samples.take(slice(lesson.held_out.validation_rows)), HELD_OUT_STATES)
    if lesson.teacher is None and network_epochs:
        rows, horizon = train.take(some_rows(len(train), NETWORK_ROWS)), q_network.settings.horizon
        ranks = _purchase_ranks(runtime, rows, horizon, random)
        longest = min(q_network.features, NETWORK_REACH * horizon)
        network = fit_masked_network(rows, ranks, longest, q_network.classes, network_epochs, seed)
        return image_predictor(head, network, longest, held_out, q_network.classes)
    if lesson.teacher is None:
        return head_predictor(head, held_out, q_network.classes)
    importance = lesson.teacher.importance(lesson.problem.values[..., 0], random)
    return table_predictor(head, lesson.teacher, importance, states(train, TRAINING_STATES), held_out, seed)


def _purchase_ranks(runtime: Runtime, rows: Samples, purchases: int, random: np.random.Generator) -> np.ndarray:
    """The step at which the policy buys each feature, at no price. After some `purchases`, the order is random."""
    limit = runtime.market.least_cost + purchases * runtime.market.unit

    def ranks(x: np.ndarray) -> np.ndarray:
        status = runtime.buy(x, None, 0, limit)["status"]
        order = np.argsort(np.where(status >= GIVEN, status, status.max() + 1 + random.random(status.shape)), axis=1)
        return np.argsort(order, axis=1).astype(np.int16)

    return np.concatenate([ranks(x) for x in chunks(rows.x, 8192)])
