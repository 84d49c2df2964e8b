"""Small runs of the real command, each trained once and shared by the tests that read it."""

import gc
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import settings

import aeddqn_tf
from aeddqn_tf.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # Tracing makes millions of objects, and few of them are garbage.

QUICK = """
[encoder]
latents = 16
channels = [16]
least_steps = 60
epochs = 1
[agent]
updates = 150
width = 48
batch = 512
environments = 256
collect = 200
max_purchases = 8
[evaluation]
baselines = {baselines}
"""
COSTS = """feature,cost,group,group_cost
age,0,,
smoker,1,,
Blood type,2.5,,
marker,10.68,blood draw,2.10
enzyme,4.31,blood draw,2.10
noise,1,,
"""
RULES = """feature,cost,group,group_cost,delayed,always,requires
age,0,,,,,
smoker,1,,,,yes,
Blood type,2.5,,,yes,,smoker=no
marker,10.68,blood draw,2.10,yes,,
enzyme,4.31,,,yes,,marker
noise,0,blood draw,2.10,yes,,
"""


def pytest_configure(config):
    """Test processes that share the cores take one thread each."""
    if config.getoption("numprocesses"):
        os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"), "1"))


@dataclass
class Run:
    root: Path
    arguments: list[str]

    @property
    def folder(self):
        return self.root / "run"

    @property
    def export(self):
        return self.root / "model"

    @property
    def metrics(self):
        return json.loads((self.folder / "metrics.json").read_text())


def patients(rows, seed):
    """A table with a free column, text, yes/no, blanks and a shared cost."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "patient": [f"p{seed}-{row}" for row in range(rows)],
            "age": random.integers(20, 90, rows),
            "smoker": random.choice(["yes", "no"], rows),
            "Blood type": random.choice(["A", "B", "AB", "O"], rows),
            "marker": random.normal(size=rows).round(3),
            "enzyme": random.normal(size=rows).round(3),
            "noise": random.normal(size=rows).round(3),
        }
    )
    risk = table.marker + 0.7 * (table.smoker == "yes") + 0.7 * (table["Blood type"] == "O") + table.age / 100
    table["diagnosis"] = np.where(risk < 1.2, "well", np.where(table.enzyme > 0, "acute", "chronic"))
    for column in ("smoker", "enzyme", "age"):
        table[column] = table[column].mask(random.random(rows) < 0.1)
    return table


def quick_run(root, *arguments, baselines=False):
    root.mkdir(exist_ok=True)
    (root / "quick.toml").write_text(QUICK.format(baselines=str(baselines).lower()))
    places = {"--config": "quick.toml", "--out": "run", "--export-dir": "model"}
    return Run(root, ["train", *map(str, arguments), *(f"{flag}={root / name}" for flag, name in places.items())])


def train(root, *arguments, baselines=False):
    run = quick_run(root, *arguments, baselines=baselines)
    assert main(run.arguments) == 0
    return run


@pytest.fixture(scope="session")
def train_quickly():
    return train


def train_on_patients(root, costs, *options, rows=(1200, 400), baselines=False):
    """The run's root also holds train.csv, test.csv and costs.csv."""
    patients(rows[0], 0).to_csv(root / "train.csv", index=False)
    patients(rows[1], 1).to_csv(root / "test.csv", index=False)
    (root / "costs.csv").write_text(costs)
    files = ["--dataset", root / "train.csv", "--test", root / "test.csv", "--costs", root / "costs.csv"]
    return train(root, *files, "--label", "diagnosis", "--id", "patient", *options, baselines=baselines)


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """Train a named run in the first test process that asks for it. The others wait, and use the same folder."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent

    def shared(name, make, *arguments, **options):
        with FileLock(base / f"{name}.lock"):
            if not (record := base / f"{name}.json").exists():
                (base / name).mkdir(exist_ok=True)
                record.write_text(json.dumps(make(base / name, *arguments, **options).arguments))
        return Run(base / name, json.loads(record.read_text()))

    return shared


@pytest.fixture(scope="session")
def table_run(once):
    return once("table", train_on_patients, COSTS, baselines=True)


@pytest.fixture(scope="session")
def rules_run(once):
    return once("rules", train_on_patients, RULES, "--round-cost=1.5", "--max-rounds=2")


@pytest.fixture(scope="session")
def guaranteed_run(once):
    return once("guaranteed", train_on_patients, COSTS, "--min-recall=acute=0.9", "--max-error=0.1", rows=(2600, 2000))


@pytest.fixture(scope="session")
def latent_run(once):
    return once("latents", train, "--dataset", "digits")


@pytest.fixture(scope="session")
def patch_run(once):
    return once("patches", train, "--dataset", "digits", "--features", "patches:3")


@pytest.fixture(scope="session")
def table_model(table_run):
    return aeddqn_tf.load(table_run.export)
