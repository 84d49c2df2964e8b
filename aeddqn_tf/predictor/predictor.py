"""The predictor: the agent's class head and other models, weighed by how much is known.

For a table those are the teacher, and trees that correct the head. For images it may be a masked network.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from aeddqn_tf.data.dataset import chunks
from aeddqn_tf.predictor.families import Fit, Fold, best_on_path, boosting
from aeddqn_tf.predictor.models import Forest
from aeddqn_tf.predictor.stacking import log_losses, stack
from aeddqn_tf.predictor.teacher import Teacher

# Coverage is the share of the features' importance that is known. Each model has a weight at each of these coverages,
COVERAGES = (0.0, 0.7, 1.0)
# and held-out rows move those weights away from these. The teacher knows complete rows only.
PRIOR_WEIGHTS = {"head": (1.0, 1.0, 0.2), "teacher": (0.0, 0.0, 0.8), "trees": (1.0, 1.0, 0.2)}
IMAGE_PRIOR_WEIGHTS = {"head": (0.5, 0.3, 0.1), "masked network": (0.5, 0.7, 0.9)}
IMAGE_PULL, TABLE_PULL = 4, 30  # How firmly, in rows. A table has few held-out rows for more weights.
LEAST_ROWS_FOR_TREES = 200  # Held out: fewer cannot tell when to stop boosting.


class States(NamedTuple):
    """Rows as the policy left them. One real row may stand several times, with different purchases."""

    values: np.ndarray  # [rows, features, numbers]: 0 where not known.
    known: np.ndarray
    state: np.ndarray  # The agent's embedding of them.
    y: np.ndarray
    weights: np.ndarray  # They add up to the number of real rows.


@dataclass(frozen=True)
class Predictor:
    head: Callable[[tf.Tensor], tf.Tensor]  # The agent's state -> logits.
    weights: np.ndarray
    bias: np.ndarray
    others: Callable[[tf.Tensor, tf.Tensor], list[tf.Tensor]] | None = None  # Values and known -> each one's logits.
    importance: np.ndarray | None = None

    def __call__(self, values: tf.Tensor, known: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        terms = self._terms(values, known, state)
        weights = np.maximum(self.weights, 1e-9)  # LiteRT's converter breaks a product with 0.
        logits = sum(float(weight) * term for weight, term in zip(weights, terms, strict=True))
        return tf.nn.softmax(logits + self.bias.astype(np.float32))

    def _terms(self, values: tf.Tensor, known: tf.Tensor, state: tf.Tensor) -> list[tf.Tensor]:
        """What the weights multiply: each model's logits, times how near the row is to each of the coverages."""
        head = tf.nn.log_softmax(self.head(state))
        if self.others is None:
            return [head]
        models, (low, middle, high) = [head, *self.others(values, known)], COVERAGES
        coverage = tf.minimum(tf.reduce_sum(tf.cast(known, tf.float32) * self.importance, axis=1, keepdims=True), high)
        below, above = (
            tf.nn.relu((middle - coverage) / (middle - low)),
            tf.nn.relu((coverage - middle) / (high - middle)),
        )
        return [nearness * logits for logits in models for nearness in (below, 1 - below - above, above)]

    def calibrated(self, held_out: States, strength: float) -> Predictor:
        """With the weights and the bias of least log loss, held near the present ones by `strength`."""
        parts = zip(*(chunks(x, 4096) for x in held_out[:3]), strict=True)
        terms = np.concatenate([np.array(self._terms(*map(tf.constant, part))) for part in parts], axis=1)
        weights, bias = stack(terms, held_out.y, held_out.weights, self.weights, strength)
        return replace(self, weights=weights, bias=bias)


def head_predictor(head: Callable[[tf.Tensor], tf.Tensor], held_out: States, classes: int) -> Predictor:
    """The class head alone, with a temperature and a bias."""
    return Predictor(head, np.ones(1), np.zeros(classes)).calibrated(held_out, IMAGE_PULL)


def image_predictor(head: Callable, network: Callable, enough: int, held_out: States, classes: int) -> Predictor:
    """The class head and a masked network. Coverage is whole once `enough` features are known."""
    prior, importance = np.ravel(list(IMAGE_PRIOR_WEIGHTS.values())), np.full(1, 1 / enough, np.float32)
    predictor = Predictor(head, prior, np.zeros(classes), lambda *x: [tf.nn.log_softmax(network(*x))], importance)
    return predictor.calibrated(held_out, IMAGE_PULL)


def table_predictor(
    head: Callable[[tf.Tensor], tf.Tensor],
    teacher: Teacher,
    importance: np.ndarray,
    train: States,
    held_out: States,
    seed: int,
) -> Predictor:
    trees = _correcting_trees(head, teacher, train, held_out, seed)
    prior = np.ravel([PRIOR_WEIGHTS[name] for name in ("head", "teacher", "trees")][: 3 if trees else 2])

    def others(values: tf.Tensor, known: tf.Tensor) -> list[tf.Tensor]:
        matrix, seen = teacher.design(values[..., 0]), tf.gather(known, teacher.design.owner, axis=1)
        return [teacher.graph(tf.where(seen, matrix, 0.0)), *([trees(matrix, seen)] if trees else [])]

    predictor = Predictor(head, prior, np.zeros(len(teacher.bias)), others, importance.astype(np.float32))
    return predictor.calibrated(held_out, TABLE_PULL)


def _correcting_trees(head: Callable, teacher: Teacher, train: States, held_out: States, seed: int) -> Forest | None:
    """Boosting that starts from the class head's logits, and reads what was not bought as missing."""
    if held_out.weights.sum() < LEAST_ROWS_FOR_TREES:
        return None
    x, held_x = (teacher.design.of(np.where(s.known, s.values[..., 0], np.nan), np.nan) for s in (train, held_out))
    start, held_start = (head(tf.constant(s.state)).numpy() for s in (train, held_out))

    def loss(logits: np.ndarray) -> float:
        return np.average(log_losses(held_start + logits, held_out.y), weights=held_out.weights)

    def path(fold: Fold) -> Iterator[Fit]:
        return boosting(fold, 31, start, most_trees=300, min_data_in_leaf=40, lambda_l2=10, learning_rate=0.12)

    found = best_on_path(path, [Fold(x, train.y, train.weights / train.weights.mean(), held_x, seed)], loss)
    return found[0].graph() if found and loss(found[1]) < loss(np.zeros(1)) else None
