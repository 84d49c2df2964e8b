"""Train the DCAE."""

import math
import time

import keras
import numpy as np
import tensorflow as tf

from aeddqn_tf.data.dataset import Samples
from aeddqn_tf.features.augment import augment
from aeddqn_tf.features.dcae import build_dcae, build_decoder, build_encoder
from aeddqn_tf.monitor import Monitor
from aeddqn_tf.optimizer import make_optimizer, training_dtype
from aeddqn_tf.settings import EncoderSettings

ROUNDS = 100  # Steps of the progress bar, and points in the logs.
VALIDATE_EVERY = 10


def train_dcae(
    train: Samples, validation: Samples, classes: int, settings: EncoderSettings, seed: int, monitor: Monitor
) -> tuple[keras.Model, keras.Model]:
    """Return the trained encoder and decoder, in float32. Both splits hold prepared uint8 images."""
    shape, seeds = train.x.shape[1:], np.random.default_rng(seed)

    def build(dtype: str) -> tuple[keras.Model, keras.Model]:
        encoder = build_encoder(shape, settings.channels, settings.latents, seeds, dtype)
        return encoder, build_decoder(shape, settings.latents, seeds, dtype)

    parts = build(training_dtype())
    dcae = build_dcae(*parts, classes, settings.head_noise, seed)
    batch = min(settings.batch, len(train))
    steps = max(settings.least_steps, math.ceil(settings.epochs * len(train) / batch))
    rounds = np.array_split(np.arange(steps), min(ROUNDS, steps))
    optimizer = make_optimizer(settings.learning_rate, steps, settings.weight_decay)
    optimizer.build(dcae.trainable_variables)

    def losses(images: tf.Tensor, labels: tf.Tensor, training: bool) -> dict[str, tf.Tensor]:
        rebuilt, logits = dcae(images, training=training)
        figures = {"reconstruction_loss": tf.reduce_mean(tf.square(rebuilt - images / 255))}
        figures["loss"] = settings.reconstruction_weight * figures["reconstruction_loss"]
        if settings.class_weight:
            targets = (1 - settings.label_smoothing) * tf.one_hot(labels, classes)
            targets += settings.label_smoothing / classes
            figures["class_loss"] = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, logits))
            figures["accuracy"] = tf.reduce_mean(tf.cast(tf.argmax(logits, 1) == labels, tf.float32))
            figures["loss"] += settings.class_weight * figures["class_loss"]
        return figures

    @tf.function(autograph=False)
    def step(images: tf.Tensor, labels: tf.Tensor, draw: tf.Tensor) -> dict[str, tf.Tensor]:
        images = augment(tf.cast(images, tf.float32), settings, draw)
        with tf.GradientTape() as tape:
            figures = losses(images, labels, training=True)
        weights = [variable.value for variable in dcae.trainable_variables]
        optimizer.apply(tape.gradient(figures["loss"], weights, unconnected_gradients="zero"))
        return figures

    validate = tf.function(lambda x, y: losses(tf.cast(x, tf.float32), y, False), autograph=False)
    checked = validation.take(slice(2000))
    per_epoch = len(train) // batch
    epoch, order = -1, np.arange(0)
    variables = [variable.value for variable in dcae.variables + optimizer.variables]
    for index in monitor.rounds("encoder", len(rounds), variables):
        start, history = time.perf_counter(), []
        for number in rounds[index]:
            if number // per_epoch != epoch:
                epoch = number // per_epoch
                order = np.random.default_rng([seed, epoch]).permutation(len(train))
            rows = order[number % per_epoch * batch :][:batch]
            history.append(step(train.x[rows], train.y[rows].astype(np.int64), np.array([seed, number])))
        figures = {name: float(np.mean([entry[name] for entry in history])) for name in history[0]}
        figures["images_per_second"] = batch * len(history) / (time.perf_counter() - start)
        if monitor.folder and (len(rounds) - 1 - index) % VALIDATE_EVERY == 0:
            scores = validate(checked.x, checked.y.astype(np.int64))
            figures |= {f"validation_{name}": float(value) for name, value in scores.items()}
            monitor.image("encoder/reconstructions", number + 1, _side_by_side(checked.x[:12], dcae))
        monitor.scalars("encoder", number + 1, figures)

    encoder, decoder = build("float32")
    for frozen, trained in zip((encoder, decoder), parts, strict=True):
        frozen.set_weights(trained.get_weights())
    return encoder, decoder


def _side_by_side(images: np.ndarray, dcae: keras.Model) -> np.ndarray:
    """A row of images above a row of their reconstructions."""
    rebuilt = np.clip(dcae(images.astype(np.float32))[0], 0, 1)
    framed = np.pad([images / 255, rebuilt], [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)], constant_values=1)
    return np.vstack([np.hstack(list(row)) for row in framed]).repeat(4, axis=0).repeat(4, axis=1)
