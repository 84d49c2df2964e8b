"""The encoder against a plain Keras autoencoder, and bfloat16 against float32, on the general defaults."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from unittest import mock

import keras
import numpy as np
from keras import layers
from sklearn.linear_model import LogisticRegression

from aeddqn_tf.agent import training
from aeddqn_tf.data.dataset import Dataset
from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.features import encoder_training
from aeddqn_tf.features.store import extract_all
from aeddqn_tf.learning import optimizer
from aeddqn_tf.learning.monitor import Monitor
from aeddqn_tf.pipeline import fit
from aeddqn_tf.settings import EncoderSettings, load_settings
from aeddqn_tf.task import make_task
from benchmarks.runs import Bench
from benchmarks.speed.timing import Table, once

PATIENCE = 3  # The baseline trains until this many epochs bring nothing.


def measure(bench: Bench) -> Table:
    data = load_dataset("fashion_mnist", data_dir=bench.data / "fashion_mnist")
    theirs, goal = _plain(data)
    rows: Table = [
        ["Encoder", "Seconds", "Validation accuracy", "Sooner"],
        ["Plain Keras", f"{theirs:.0f}", f"{goal:.2%}", ""],
    ]
    for epochs in (1, 2, 3, 4, 6, 8):
        settings = EncoderSettings(epochs=epochs, least_steps=1)
        ours, (encoder, _) = once(
            partial(encoder_training.train_dcae, data.train, data.validation, 10, settings, 0, Monitor())
        )
        train, validation = (
            extract_all(encoder, s.x[:10_000].astype(np.float32)) for s in (data.train, data.validation)
        )
        accuracy = (
            LogisticRegression(C=0.1, max_iter=500)
            .fit(train, data.train.y[:10_000])
            .score(validation, data.validation.y)
        )
        rows.append(
            [
                f"Ours, epochs = {epochs}",
                f"{ours:.0f}",
                f"{accuracy:.2%}",
                f"{theirs / ours:.1f}x" * bool(accuracy >= goal),
            ]
        )
        if accuracy >= goal:
            break
    return rows


def _plain(data: Dataset) -> tuple[float, float]:
    """The time to its best epoch, less validation, and that epoch's accuracy."""
    keras.utils.set_random_seed(0)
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


class _Pace(Monitor):
    def __init__(self) -> None:
        super().__init__()
        self.paces: dict[str, list[float]] = defaultdict(list)

    def scalars(self, group: str, step: int, values: dict[str, float]) -> None:  # type: ignore[override]
        self.paces[group] += [x for name, x in values.items() if name.endswith("per_second")]


def number_formats(bench: Bench) -> Table:
    data, paces = load_dataset("mnist", data_dir=bench.data / "mnist"), {}
    data = replace(data, train=data.train.take(slice(5000)), validation=data.validation.take(slice(200)))
    short = {"encoder": {"epochs": 3, "least_steps": 1}, "agent": {"updates": 125}}
    formats = {name: mock.Mock(return_value=name) for name in ("float32", "mixed_bfloat16")}
    for dtype, chosen in (formats | {"Our choice": optimizer.training_dtype}).items():
        with (
            mock.patch.object(optimizer, "training_dtype", chosen),
            mock.patch.object(training, "training_dtype", chosen),
            mock.patch.object(encoder_training, "training_dtype", chosen),
        ):
            fit(make_task(data, "latents", load_settings([short]), 0), "speed", narrow := _Pace())
            fit(make_task(data, "pixels", load_settings(["pixels", short]), 0), "speed", wide := _Pace())
        paces[dtype] = [np.median(x) for x in (narrow.paces["encoder"], narrow.paces["agent"], wide.paces["agent"])]
    header = ["Per second", "Encoder, images", "Agent of width 128, updates", "Agent of width 256, updates"]
    return [header, *([dtype, *(f"{x:,.0f}" for x in row)] for dtype, row in paces.items())]
