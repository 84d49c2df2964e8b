"""The agent against the tutorial wiring, on MNIST's latents."""

import sys
import time
from collections.abc import Mapping
from functools import partial

import numpy as np

from aeddqn_tf.data.dataset import Dataset
from aeddqn_tf.learning.monitor import Monitor
from aeddqn_tf.pipeline import fit
from aeddqn_tf.settings import load_settings
from aeddqn_tf.task import make_task
from benchmarks.problems import LATENT_SETTINGS, saved_latents
from benchmarks.runs import Bench
from benchmarks.speed import tutorial
from benchmarks.speed.timing import Table, once

# The baseline's learning rate, discount and exploration. Each gets a short trial, and the best gets ten minutes.
TRIALS = [(1e-3, 0.99, 0.1), (1e-3, 0.9, 0.1), (1e-3, 0.7, 0.1), (3e-4, 0.9, 0.1), (3e-3, 0.9, 0.1), (1e-3, 0.9, 0.3)]
TRIAL_SECONDS, SECONDS = 30, 600
UPDATES, SEEDS = (200, 300, 400, 600, 800, 1200, 1600, 3200), 3


class Stopwatch(Monitor):
    """The baseline's clock: collection and updates alone. The first round traces, so it is timed as the others are."""

    def __init__(self) -> None:
        super().__init__()
        self._marks: list[tuple[int, float]] = []

    def scalars(self, group: str, step: int, values: Mapping[str, float]) -> None:
        self._marks.append((step, time.perf_counter()))

    def training(self) -> float:
        (first, start), *_, (last, end) = self._marks
        return (end - start) * last / (last - first)


def _ours(bench: Bench, data: Dataset, updates: int, seed: int) -> tuple[float, float, float]:
    """The seconds of training, those of all of `fit`, and the validation reward."""
    task = make_task(
        data, None, load_settings([*LATENT_SETTINGS, *bench.last_configs, {"agent": {"updates": updates}}]), seed
    )
    whole, trained = once(partial(fit, task, "speed", watch := Stopwatch()))
    curve = trained.model.curve
    return watch.training(), whole, (2 * curve.accuracy - 1 - tutorial.PRICE * curve.mean_cost).max()


def measure(bench: Bench) -> Table:
    bench.train("mnist-0", *bench.dataset("mnist"))
    data = saved_latents(bench.out / "mnist-0")

    def baseline(seconds: float, checks: int, settings: tuple[float, float, float]) -> tuple[float, float]:
        history = list(tutorial.learn(data.train, data.validation, bench.seconds(seconds), checks, *settings))
        print(settings, np.round(history, 4).tolist(), file=sys.stderr)
        return max(history, key=lambda check: check[1])

    tuned = TRIALS[0] if bench.tiny else max(TRIALS, key=lambda settings: baseline(TRIAL_SECONDS, 3, settings)[1])
    theirs, goal = baseline(SECONDS, 1 if bench.tiny else 20, tuned)
    rows: Table = [
        ["Agent", "Seconds of training", "Of all of `fit`", "Validation reward", "Sooner"],
        [f"Tutorial {tuned}", f"{theirs:.0f}", "", f"{goal:.4f}", ""],
    ]
    for updates in UPDATES[:1] if bench.tiny else UPDATES:
        training, whole, reward = np.median([_ours(bench, data, updates, seed) for seed in bench.seeds(SEEDS)], axis=0)
        sooner = f"{theirs / training:.0f}x, {theirs / whole:.0f}x" if reward >= goal else ""
        rows.append([f"Ours, {updates} updates", f"{training:.1f}", f"{whole:.1f}", f"{reward:.4f}", sooner])
        if sooner:
            break
    return rows
