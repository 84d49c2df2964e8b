"""Clocks, and inputs that nothing was tuned on."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.runs import TRAIN, Bench

Table = list[list[Any]]  # A header, then rows.
# A process inherits its parent's peak memory, so a small one stands between the benchmark and the command.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def once(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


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


def command(name: str, *options: Any, typed: str = "", status: int = 0, **popen: Any) -> tuple[float, float]:
    """The seconds that a command takes, and the peak gigabytes of its largest process."""
    line = [sys.executable, "-c", MEASURE, sys.executable, str(TRAIN.with_stem(name)), *map(str, options)]
    done = subprocess.run(line, input=typed, stdout=subprocess.PIPE, text=True, check=True, **popen)
    ended, seconds, kilobytes = map(float, done.stdout.split())
    if ended != status:
        raise RuntimeError(f"{' '.join(line[3:])} did not end with status {status}.")
    return seconds, kilobytes * 1024 / 1e9


def synthetic(bench: Bench, rows: int, features: int = 20, classes: int = 3) -> Path:
    """A CSV file from scikit-learn's `make_classification`, with the label `y`."""
    path = bench.out / f"synthetic-{rows}x{features}x{classes}.csv"
    if not path.exists():
        x, y = make_classification(rows, features, n_informative=10, n_classes=classes, class_sep=2, random_state=0)
        bench.file(path.name, pd.DataFrame(x.round(5)).add_prefix("x").assign(y=y).to_csv(index=False))
    return path
