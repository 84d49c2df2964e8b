"""Train the DCAE."""

import math
from collections.abc import Iterator
from functools import partial

import keras
import numpy as np
import tensorflow as tf

from aeddqn_tf.data.dataset import Samples, some_rows
from aeddqn_tf.features.augment import augment
from aeddqn_tf.features.dcae import (
    build_dcae,
    build_decoder,
    build_encoder,
    build_on_backbone,
    build_projection,
    outer_layers,
)
from aeddqn_tf.learning.checkpoint import named_variables
from aeddqn_tf.learning.cluster import Cluster, cluster
from aeddqn_tf.learning.monitor import Monitor, repeat
from aeddqn_tf.learning.optimizer import descend, make_optimizer, training_dtype
from aeddqn_tf.settings import EncoderSettings

ROUNDS = 100  # Steps of the progress bar, and points in the logs.
VALIDATE_EVERY = 10  # Rounds.
VALIDATION_IMAGES, SHOWN_IMAGES = 2000, 12  # For the logs' figures, and for their picture.
TEMPERATURE = 0.25  # Of the contrastive loss.


def train_dcae(
    train: Samples, validation: Samples, classes: int, settings: EncoderSettings, seed: int, monitor: Monitor
) -> tuple[keras.Model, keras.Model]:
    """Return the trained encoder and decoder, in float32.

    Both splits hold prepared uint8 images, or a backbone's standardised vectors.
    """
    shape, seeds, pictures = train.x.shape[1:], np.random.default_rng(seed), train.x.ndim == 4
    views = 2 if settings.contrastive_weight else 1

    def build(dtype: str) -> tuple[keras.Model, keras.Model]:
        if not pictures:
            return build_on_backbone(shape[0], settings.latents, seeds, dtype)
        encoder = build_encoder(shape, settings.channels, settings.latents, seeds, dtype)
        return encoder, build_decoder(shape, settings.latents, seeds, dtype)

    workers, batch = cluster(), min(settings.batch, len(train))
    steps = max(settings.least_steps, math.ceil(settings.epochs * len(train) / batch))
    rounds = np.array_split(np.arange(steps), min(ROUNDS, steps))
    with workers.strategy.scope():
        parts = build(training_dtype())
        dcae = build_dcae(*parts, classes, settings.head_noise, seed + workers.index)
        project = build_projection(settings.latents, seeds) if views > 1 else keras.layers.Identity()
        weights = dcae.trainable_variables + project.trainable_variables
        optimizer = make_optimizer(settings.learning_rate, steps, settings.weight_decay, outer_layers(dcae, parts[1]))
        optimizer.build(weights)

    def losses(images: tf.Tensor, labels: tf.Tensor, training: bool) -> dict[str, tf.Tensor]:
        latents, rebuilt, logits = dcae(images, training=training)
        figures = {"reconstruction_loss": tf.reduce_mean(tf.square(rebuilt - images / (255 if pictures else 1)))}
        figures["loss"] = settings.reconstruction_weight * figures["reconstruction_loss"]
        if training and views > 1:
            figures["contrastive_loss"] = contrastive_loss(project(latents))
            figures["loss"] += settings.contrastive_weight * figures["contrastive_loss"]
        if settings.class_weight:
            targets = (1 - settings.label_smoothing) * tf.one_hot(labels, classes)
            targets += settings.label_smoothing / classes
            figures["class_loss"] = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, logits))
            figures["accuracy"] = tf.reduce_mean(tf.cast(tf.argmax(logits, 1) == labels, tf.float32))
            figures["loss"] += settings.class_weight * figures["class_loss"]
        return figures

    def learn(batch: tuple[tf.Tensor, tf.Tensor, tf.Tensor]) -> dict[str, tf.Tensor]:
        images, labels, draw = batch
        images, labels = (tf.concat([x] * views, axis=0) for x in (tf.cast(images, tf.float32), labels))
        images = augment(images, settings, draw) if pictures else images
        return descend(optimizer, weights, lambda: losses(images, labels, training=True))

    step = tf.function(lambda stream: workers.mean(learn, workers.each(stream.get_next)), autograph=False)
    validate = tf.function(lambda x, y: losses(tf.cast(x, tf.float32), y, False), autograph=False)
    checked, stream = validation.take(some_rows(len(validation), VALIDATION_IMAGES)), None
    variables = named_variables(optimizer, dcae=dcae.variables, projection=project.variables)
    for index in monitor.rounds("encoder", len(rounds), variables):
        stream = stream or iter(_batches(train, batch, range(rounds[index][0], steps), seed, workers))
        figures, pace = repeat(partial(step, stream), len(rounds[index]))
        figures["images_per_second"], done = batch * pace, rounds[index][-1] + 1
        if monitor.folder and (len(rounds) - 1 - index) % VALIDATE_EVERY == 0:
            scores = validate(checked.x, checked.y.astype(np.int64))
            figures |= {f"validation_{name}": float(value) for name, value in scores.items()}
            if pictures:
                shown = checked.x[some_rows(len(checked), SHOWN_IMAGES)]
                monitor.image("encoder/reconstructions", done, _side_by_side(shown, dcae))
        monitor.scalars("encoder", done, figures)

    encoder, decoder = build("float32")
    for frozen, trained in zip((encoder, decoder), parts, strict=True):
        # Each worker has batch statistics of its own, and all must go on with the same encoder.
        frozen.set_weights([workers.from_chief(x) for x in trained.get_weights()])
    return encoder, decoder


def contrastive_loss(projections: tf.Tensor) -> tf.Tensor:
    """Each view must find its partner, half a batch away, among all the others (SimCLR; Chen et al. 2020)."""
    count = projections.shape[0]
    similarities = tf.matmul(projections, projections, transpose_b=True) / TEMPERATURE
    others = tf.linalg.set_diag(similarities, tf.fill([count], -1e9))
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(np.roll(np.arange(count), count // 2), others))


def _batches(train: Samples, batch: int, steps: range, seed: int, workers: Cluster) -> tf.data.Dataset:
    """Each local replica's images, labels and random seed for each step. A step's rows depend on its number alone."""
    per_epoch, size = len(train) // batch, math.ceil(batch / workers.replicas)

    def read() -> Iterator[tuple]:
        for step in steps:
            if step == steps[0] or step % per_epoch == 0:
                order = np.random.default_rng([seed, step // per_epoch]).permutation(len(train))
            rows = np.resize(order[step % per_epoch * batch :][:batch], (workers.replicas, size))
            for replica in workers.local:
                yield train.x[rows[replica]], train.y[rows[replica]], [seed, step * workers.replicas + replica]

    specs = [(size, *train.x.shape[1:]), train.x.dtype], [(size,), tf.int64], [(2,), tf.int64]
    return tf.data.Dataset.from_generator(read, output_signature=tuple(tf.TensorSpec(*s) for s in specs)).prefetch(4)


def _side_by_side(images: np.ndarray, dcae: keras.Model) -> np.ndarray:
    """A row of images above a row of their reconstructions."""
    rebuilt = np.clip(dcae(images.astype(np.float32))[1], 0, 1)
    framed = np.pad([images / 255, rebuilt], [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)], constant_values=1)
    return np.vstack([np.hstack(list(row)) for row in framed]).repeat(4, axis=0).repeat(4, axis=1)
