"""The kinds of feature. Each turns samples into `[rows, features, numbers]`, and makes the agent's problem."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from aeddqn_tf.data.dataset import Samples
from aeddqn_tf.features.basis import binned_basis, linear_basis
from aeddqn_tf.features.encoder_training import train_dcae
from aeddqn_tf.features.store import extract_all
from aeddqn_tf.features.synthetic import training_rows
from aeddqn_tf.learning.monitor import Monitor
from aeddqn_tf.problem import Basis
from aeddqn_tf.task import Task


@dataclass(frozen=True)
class Features:
    extract: Callable[[tf.Tensor], tf.Tensor]  # Table rows, or prepared images -> values, NaN for a blank.
    basis: Basis
    values: np.ndarray  # What the agent trains on, with no blanks.
    labels: np.ndarray
    variables: Sequence[tf.Variable] = field(default_factory=list)
    decode: Callable[[np.ndarray], tf.Tensor] | None = None  # Latents `[rows, features]` -> images in 0..1.


def latents(task: Task, train: Samples, validation: Samples, monitor: Monitor) -> Features:
    settings = task.settings.encoder
    encoder, decoder = train_dcae(train, validation, len(task.dataset.classes), settings, task.seed, monitor)

    def extract(images: tf.Tensor) -> tf.Tensor:
        images = tf.cast(images, tf.float32)
        code = (encoder(images) + encoder(images[:, :, ::-1])) / 2 if settings.mirror else encoder(images)
        return code[..., None]

    with monitor.bar("latents", 1) as bar:
        values = extract_all(extract, train.x)
        bar.update()
    basis = binned_basis(values, train.y, [0] * settings.latents, task.settings.features.bins, 0)
    return Features(extract, basis, values, train.y, [weight.value for weight in encoder.weights], decoder)


def patches(task: Task, train: Samples, validation: Samples, monitor: Monitor) -> Features:
    """Squares of pixels in 0..255, row by row. Those that overhang the image are filled with zeros."""
    side, (height, width, depth) = task.patch, task.dataset.image_shape
    rows, columns = math.ceil(height / side), math.ceil(width / side)

    def cut(images: tf.Tensor) -> tf.Tensor:
        padded = tf.pad(images, [[0, 0], [0, -height % side], [0, -width % side], [0, 0]])
        blocks = tf.transpose(tf.reshape(padded, [-1, rows, side, columns, side * depth]), [0, 1, 3, 2, 4])
        return tf.reshape(blocks, [-1, rows * columns, side * side * depth])

    values = extract_all(cut, train.x)
    basis = linear_basis(values, task.settings.features.bins)
    return Features(lambda images: tf.cast(cut(images), tf.float32), basis, values, train.y)


def columns(task: Task, train: Samples, validation: Samples, monitor: Monitor) -> Features:
    settings, categories = task.settings.features, [len(column.categories) for column in task.dataset.columns]
    x, labels = training_rows(train.x, train.y, settings.blend, task.seed)
    basis = binned_basis(x[..., None], labels, categories, settings.bins, settings.thresholds)
    return Features(lambda rows: rows[..., None], basis, x[..., None], labels)


KINDS = {"latents": latents, "pixels": patches, "patches": patches, "columns": columns}
