"""Clocks, and inputs that nothing was tuned on."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_classification

from benchmarks.runs import TRAIN, Bench

Table = list[list[Any]]  # A header, then rows.
POLL_SECONDS = 0.01


def once(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def median_of(measure: Callable[[], Any], repeats: int) -> Any:
    """Of a number, or of each of several."""
    return np.median([measure() for _ in range(repeats)], axis=0).tolist()


def medians(*jobs: Callable[[], Any], seconds: float = 3) -> list[float]:
    """Each job's median time. They take turns, so that a slow spell of the machine falls on all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(3):
        for job, taken in zip(jobs, times, strict=True):
            job()
            end = time.perf_counter() + seconds / 3 / len(jobs)
            while not taken or time.perf_counter() < end:
                taken.append(once(job)[0])
    return [float(np.median(taken)) for taken in times]


def run_program(line: list[str], typed: str = "", status: int = 0, **popen: Any) -> tuple[float, int]:
    """The seconds that a program takes, and the most resident bytes that it was seen to hold."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, **popen) as process:
        process.stdin.write(typed)
        process.stdin.close()
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(POLL_SECONDS)
    if process.returncode != status:
        raise RuntimeError(f"{' '.join(line)} did not end with status {status}.")
    return time.perf_counter() - start, peak


def command(name: str, *options: Any, **others: Any) -> tuple[float, float]:
    """The seconds that a command takes, and its peak gigabytes."""
    seconds, peak = run_program([sys.executable, str(TRAIN.with_stem(name)), *map(str, options)], **others)
    return seconds, peak / 1e9


def made_up(rows: int, features: int = 20, classes: int = 3) -> pd.DataFrame:
    """From scikit-learn's `make_classification`, with the label `y`."""
    x, y = make_classification(rows, features, n_informative=10, n_classes=classes, class_sep=2, random_state=0)
    return pd.DataFrame(x.round(5)).add_prefix("x").assign(y=y)


def synthetic(bench: Bench, rows: int, features: int = 20, classes: int = 3) -> Path:
    """Such a table as a CSV file."""
    path = bench.out / f"synthetic-{rows}x{features}x{classes}.csv"
    return path if path.exists() else bench.file(path.name, made_up(rows, features, classes).to_csv(index=False))
