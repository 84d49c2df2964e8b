"""The agent against the tutorial wiring, on MNIST's latents."""

import sys
from functools import partial

from aeddqn_tf.learning.monitor import Monitor
from aeddqn_tf.pipeline import fit
from aeddqn_tf.settings import load_settings
from aeddqn_tf.task import make_task
from benchmarks.problems import LATENT_SETTINGS, saved_latents
from benchmarks.runs import Bench
from benchmarks.speed import tutorial
from benchmarks.speed.timing import Table, once

# The baseline's learning rate, discount and exploration. Each gets a short trial, and the best gets ten minutes.
TRIALS = [(1e-3, 0.99, 0.1), (1e-3, 0.9, 0.1), (3e-4, 0.99, 0.1), (3e-3, 0.99, 0.1), (1e-3, 0.99, 0.3)]
TRIAL_SECONDS, SECONDS = 30, 600


def measure(bench: Bench) -> Table:
    bench.train("mnist-0", *bench.dataset("mnist"))
    data = saved_latents(bench.out / "mnist-0")

    def baseline(seconds: float, settings: tuple[float, float, float]) -> tuple[float, float]:
        best = max(tutorial.learn(data.train, data.validation, seconds, *settings), key=lambda check: check[1])
        print(settings, best, file=sys.stderr)
        return best

    tuned = max(TRIALS, key=lambda settings: baseline(TRIAL_SECONDS, settings)[1])
    theirs, goal = baseline(SECONDS, tuned)
    rows: Table = [
        ["Agent", "Seconds", "Validation reward", "Sooner"],
        [f"Tutorial {tuned}", f"{theirs:.0f}", f"{goal:.3f}", ""],
    ]
    for updates in (100, 200, 400, 800, 1600, 3200):
        task = make_task(data, None, load_settings([*LATENT_SETTINGS, {"agent": {"updates": updates}}]), 0)
        ours, trained = once(partial(fit, task, "speed", Monitor()))
        reward = (2 * trained.model.curve.accuracy - 1 - tutorial.PRICE * trained.model.curve.mean_cost).max()
        rows.append(
            [f"Ours, {updates} updates", f"{ours:.1f}", f"{reward:.3f}", f"{theirs / ours:.0f}x" * bool(reward >= goal)]
        )
        if reward >= goal:
            break
    return rows
