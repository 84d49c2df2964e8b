"""Two problems that a greedy buyer cannot solve, and saved latents as a table."""

from pathlib import Path

import numpy as np

import aeddqn_tf
from aeddqn_tf.data.dataset import Column, Dataset, Samples
from aeddqn_tf.evaluation.record import SPLITS
from aeddqn_tf.settings import Config

# A table of latents, read as latents are.
LATENT_SETTINGS: list[Config] = ["latents", {"features": {"bins": 3, "thresholds": 0}}]


def pointer(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """A feature of cost 1 tells which of four features of cost 10 holds the label. The optimum is 100% at 11."""
    random = np.random.default_rng(seed)
    which, bits = random.integers(4, size=rows), random.integers(2, size=(rows, 4))
    return np.column_stack([which, bits]), bits[np.arange(rows), which], [1, 10, 10, 10, 10]


def xor(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """The label is the XOR of two bits among ten. The optimum is 100% at 2."""
    bits = np.random.default_rng(seed).integers(2, size=(rows, 10))
    return bits, bits[:, 3] ^ bits[:, 7], [1] * 10


def saved_latents(run: Path) -> Dataset:
    """A finished run's latents, as a table."""
    record = aeddqn_tf.load_record(run)
    train, validation, test = (Samples(record.values[s][..., 0], record.labels[s], record.ids[s]) for s in SPLITS)
    return Dataset("latents", tuple(record.classes), train, validation, test, tuple(map(Column, record.features)))
