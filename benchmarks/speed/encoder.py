"""The encoder against a plain Keras autoencoder, on the general defaults."""

from functools import partial

import keras
import numpy as np
from keras import layers
from sklearn.linear_model import LogisticRegression

from aeddqn_tf.data.dataset import Dataset
from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.features.encoder_training import train_dcae
from aeddqn_tf.features.store import extract_all
from aeddqn_tf.learning.monitor import Monitor
from aeddqn_tf.settings import EncoderSettings
from benchmarks.runs import Bench
from benchmarks.speed.timing import Table, once

PATIENCE = 3  # The baseline trains until this many epochs bring nothing.
EPOCHS = (1, 2, 3, 4, 6, 8)  # Ours gets more of them until it has matched the baseline.
PROBE_ROWS = 10_000


def measure(bench: Bench) -> Table:
    """Each figure is the median over seeds."""
    data, seeds = load_dataset("fashion_mnist", data_dir=bench.data / "fashion_mnist"), bench.seeds(bench.repeats)
    theirs, goal = np.median([_plain(data, seed) for seed in seeds], axis=0)
    rows: Table = [
        ["Encoder", "Seconds", "Validation accuracy", "Sooner"],
        ["Plain Keras", f"{theirs:.0f}", f"{goal:.2%}", ""],
    ]
    for epochs in EPOCHS[:1] if bench.tiny else EPOCHS:
        ours, accuracy = np.median([_ours(data, epochs, seed) for seed in seeds], axis=0)
        sooner = f"{theirs / ours:.1f}x" if accuracy >= goal else ""
        rows.append([f"Ours, epochs = {epochs}", f"{ours:.0f}", f"{accuracy:.2%}", sooner])
        if sooner:
            break
    return rows


def _ours(data: Dataset, epochs: int, seed: int) -> tuple[float, float]:
    """The time of training, and the accuracy of a logistic regression on the latents."""
    settings, classes = EncoderSettings(epochs=epochs, least_steps=1), len(data.classes)
    seconds, (encoder, _) = once(partial(train_dcae, data.train, data.validation, classes, settings, seed, Monitor()))
    rows = data.train.take(slice(PROBE_ROWS))
    train, validation = (extract_all(encoder, samples.x.astype(np.float32)) for samples in (rows, data.validation))
    return seconds, LogisticRegression(alpha=10, max_iter=500).fit(train, rows.y).score(validation, data.validation.y)


def _plain(data: Dataset, seed: int) -> tuple[float, float]:
    """The time to its best epoch, less validation, and that epoch's accuracy."""
    keras.utils.set_random_seed(seed)
    x = images = keras.Input(data.image_shape)
    for width in (32, 64, 128):
        x = layers.MaxPool2D(padding="same")(layers.Conv2D(width, 3, padding="same", activation="relu")(x))
    latents = layers.Dense(128)(layers.Flatten()(x))
    x = layers.Reshape((7, 7, 16))(layers.Dense(7 * 7 * 16, "relu")(latents))
    x = layers.Conv2DTranspose(1, 3, 2, "same")(layers.Conv2DTranspose(16, 3, 2, "same", activation="relu")(x))
    model = keras.Model(images, [x, layers.Dense(10)(latents)])
    model.compile("adam", ["mse", keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.1)])
    train, validation = (s.x.astype(np.float32) / 255 for s in (data.train, data.validation))
    spent, history = 0.0, [(0.0, 0.0)]
    while len(history) - np.argmax([accuracy for _, accuracy in history]) <= PATIENCE:
        spent += once(partial(model.fit, train, [train, np.eye(10)[data.train.y]], batch_size=128, verbose=0))[0]
        logits = model.predict(validation, batch_size=500, verbose=0)[1]
        history.append((spent, np.mean(logits.argmax(axis=1) == data.validation.y)))
    return max(history, key=lambda epoch: epoch[1])
