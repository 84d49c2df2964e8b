"""The commands and the estimator as users call them, and how they grow."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from aeddqn_tf import AEDDQNClassifier
from benchmarks.runs import Bench
from benchmarks.speed.timing import Table, command, median_of, medians, once, synthetic

SMALL, LARGE, TINY = (1_000, 20, 3), (300_000, 20, 3), (200, 20, 3)  # Rows, features and classes.
SHAPES = [SMALL, (30_000, 20, 3), LARGE, (5_000, 200, 3), (5_000, 2_000, 3), (10_000, 20, 100)]
MEMORY, IMAGES, IMAGE = 3_000_000_000, 270_000, (64, 64, 3)  # The images' pixels take more bytes than that memory.
LIGHT = "[encoder]\nchannels = [8, 16]\nlatents = 32\nepochs = 1\n[agent]\nupdates = 500"


class Training(NamedTuple):
    seconds: float
    peak_gb: float
    comparing: float  # The seconds of the baselines and the report.
    accuracy: float


def _train(bench: Bench, data: Path, *options: Any, **popen: Any) -> Training:
    for folder in (run := bench.out / f"{data.stem}-run", _export(bench, data)):
        shutil.rmtree(folder, ignore_errors=True)
    places = ["--out", run, "--export-dir", _export(bench, data), *(f"--config={path}" for path in bench.last_configs)]
    seconds, peak_gb = command("train", "--dataset", data, *options, *places, **popen)
    metrics = json.loads((run / "metrics.json").read_text())
    comparing = metrics["seconds"]["baselines"] + metrics["seconds"]["report"]
    return Training(seconds, peak_gb, comparing, metrics["test"]["accuracy"])


def _export(bench: Bench, data: Path) -> Path:
    return bench.out / "models" / data.stem


def _training(bench: Bench, data: Path) -> Training:
    def measure() -> list[float]:
        return median_of(lambda: _train(bench, data, "--label", "y"), bench.repeats)

    return Training(*bench.kept(f"speed-train-{data.stem}", measure))


def interfaces(bench: Bench) -> Table:
    shapes = [TINY] if bench.tiny else [SMALL, LARGE]
    columns = [_seconds(bench, synthetic(bench, *shape)) for shape in shapes]
    rows = ([name, *(f"{column[name]:.3g}" for column in columns)] for name in columns[0])
    return [["Seconds", *(f"{count:,} rows" for count, _, _ in shapes)], *rows]


def _seconds(bench: Bench, data: Path) -> dict[str, float]:
    def timed(*arguments: Any, **others: Any) -> float:
        return median_of(lambda: command(*arguments, **others), bench.repeats)[0]

    model, x = _export(bench, data), pd.read_csv(data)
    y, classifier = x.pop("y"), AEDDQNClassifier(config=next(iter(bench.last_configs), None))
    return {
        "`train`": _training(bench, data).seconds,
        "`predict`": timed("predict", model, data),
        "`evaluate`": timed("evaluate", model, "--dataset", data),
        "`ask`, one whole case": timed("ask", model, typed="0.5\n" * x.shape[1]),
        "The estimator's `fit`": median_of(lambda: once(lambda: classifier.fit(x, y))[0], bench.repeats),
        "The estimator's `predict`": medians(lambda: classifier.predict(x), seconds=bench.seconds(3))[0],
        "`--help`": timed("train", "--help"),
        "An error about a file": timed("train", "--dataset", data, "--label", "none", status=2),
    }


def growth(bench: Bench) -> Table:
    rows: Table = [["Rows", "Features", "Classes", "Seconds", "Of which baselines and report", "Peak GB"]]
    for shape in [TINY] if bench.tiny else SHAPES:
        run = _training(bench, synthetic(bench, *shape))
        rows.append([*(f"{n:,}" for n in shape), f"{run.seconds:.0f}", f"{run.comparing:.0f}", f"{run.peak_gb:.1f}"])
    return rows


def memory_cap(bench: Bench) -> Table:
    """Noise, with a bright square whose place is the class. The limit is the one that `ulimit -d` sets, on Unix."""
    import resource

    folder, random, count = bench.out / "large_folder", np.random.default_rng(0), 100 if bench.tiny else IMAGES
    for index in range(count):
        image, label = random.integers(0, 200, IMAGE, np.uint8), index % 4
        image[label // 2 * 32 :, label % 2 * 32 :][:16, :16] += 50
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / str(label) / f"{index}.bmp")

    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    whole = [sys.executable, "-c", f"bytearray({count * image.size})"]
    fits = subprocess.run(whole, preexec_fn=limit_memory, capture_output=True, check=False).returncode == 0
    run = _train(bench, folder, "--config", bench.file("light.toml", LIGHT), preexec_fn=limit_memory)
    shutil.rmtree(folder)
    return [
        ["Images", "Their pixels, GB", "Limit, GB", "They fit under it", "Test accuracy"],
        [f"{count:,}", f"{count * image.size / 1e9:.1f}", MEMORY / 1e9, fits, f"{run.accuracy:.2%}"],
    ]
