"""Start `aeddqn train`, and read what it leaves."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

import aeddqn_tf
from aeddqn_tf.baselines.comparison import compare
from aeddqn_tf.run.folder import METRICS, read_manifest
from aeddqn_tf.run.metrics import add_baselines
from aeddqn_tf.run.scoring import AgentOnTest

TRAIN = Path(__file__).parents[1] / "scripts" / "train.py"
TINY = """
encoder = { latents = 8, channels = [8], epochs = 1, least_steps = 5 }
agent = { updates = 5, width = 16, batch = 64, environments = 32, collect = 32, episode_length = 8, max_purchases = 8 }
"""
REPEATS = 3  # Of each timing.
Metrics = dict[str, Any]


class Bench:
    def __init__(
        self, description: str | None, parts: Sequence[str] = (), arguments: Sequence[str] | None = None
    ) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the folder of data sets that docs/results.md describes")
        parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
        parser.add_argument("--tiny", action="store_true", help="one seed and a few updates, to see that it runs")
        if parts:
            parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="the parts to run")
        options = parser.parse_args(arguments)
        self.parts = getattr(options, "only", [])
        self.data, self.tiny = options.data, options.tiny
        self.out = options.out / "tiny" if self.tiny else options.out
        self.repeats = 1 if self.tiny else REPEATS
        self.last_configs = [self.file("tiny.toml", TINY)] if self.tiny else []

    def seeds(self, count: int) -> range:
        return range(1 if self.tiny else count)

    def seconds(self, full: float) -> float:
        """How long to give a job that runs against the clock."""
        return min(full, 0.1) if self.tiny else full

    def dataset(self, name: str) -> list[Any]:
        """The options that load a data set."""
        folder, tables = self.data / name, self.data / "tables"
        split = ["--dataset", folder / "train.csv", "--test", folder / "test.csv"]
        options: dict[str, list[Any]] = {
            "digits": [],
            "mnist": ["--dataset", name, "--data-dir", folder],
            "fashion_mnist": ["--dataset", name, "--data-dir", folder],
            "cifar10": ["--dataset", folder],
            "flowers": ["--dataset", folder / "photos"],
            "spam": [*split, "--label", "Outcome"],
            "thyroid": [*split, "--label", "diagnosis", "--costs", folder / "costs.csv"],
            "german_credit": ["--dataset", tables / f"{name}.csv", "--label", "risk"],
            "horse_colic": [
                "--dataset",
                tables / f"{name}.csv",
                "--label",
                "outcome",
                "--id",
                "hospital_number",
            ],
            "mammography": ["--dataset", tables / f"{name}.csv", "--label", "calcification"],
        }
        return options[name]

    def train(self, name: str, *options: Any) -> Metrics:
        run = self.out / name
        if not (run / METRICS).exists():
            configs = [f"--config={path}" for path in self.last_configs]
            command = [
                sys.executable,
                TRAIN,
                *options,
                *configs,
                "--out",
                run,
                "--export-dir",
                self.out / "models" / name,
            ]
            subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
        return self.metrics(name)

    def metrics(self, name: str) -> Metrics:
        return json.loads((self.out / name / METRICS).read_text())

    def with_all_rows(self, name: str) -> Metrics:
        """A finished run's metrics, with its baselines fitted on every training row."""

        def refit() -> Metrics:
            metrics, record = self.metrics(name), aeddqn_tf.load_record(self.out / name)
            if metrics.get("baseline_rows") == len(record.labels["train"]):
                return metrics
            comparison = compare(record, 0, read_manifest(self.out / name)["seed"])
            agent = AgentOnTest(aeddqn_tf.load(metrics["export"]), record)
            return dict(add_baselines(cast(Any, metrics), agent, comparison))

        return self.kept(f"{name}.baselines", refit)

    def kept(self, name: str, compute: Callable[[], Any]) -> Any:
        path = self.out / f"{name}.json"
        return json.loads((path if path.exists() else self.file(path.name, json.dumps(compute()))).read_text())

    def file(self, name: str, text: str) -> Path:
        self.out.mkdir(parents=True, exist_ok=True)
        (self.out / name).write_text(text)
        return self.out / name


def cell(points: Sequence[Metrics], cost: bool = True) -> str:
    """The mean over seeds, with the standard error of one run."""
    accuracy, error, paid = np.mean([[p["accuracy"], p["accuracy_se"], p["mean_cost"]] for p in points], axis=0)
    return f"{100 * accuracy:.2f} ± {100 * error:.2f}" + (f" at {paid:.2f}" if cost else "")


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
