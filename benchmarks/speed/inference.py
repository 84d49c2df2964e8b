"""A loaded export: whole batches, and each signature."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.svm import SVC

import aeddqn_tf
from aeddqn_tf.agent.environment import AcquisitionEnvironment
from aeddqn_tf.agent.networks import Q_NETWORKS
from aeddqn_tf.agent.policy import BuyingPolicy, RecurrentNetwork
from aeddqn_tf.agent.problem import Problem
from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.features.encoding import quantile_bins
from aeddqn_tf.run.folder import read_manifest
from aeddqn_tf.settings import Settings
from benchmarks.paper_table import default_run
from benchmarks.runs import Bench
from benchmarks.speed.timing import Table, medians

# isort: split
import tensorflow as tf
from tf_agents.environments import TFPyEnvironment
from tf_agents.policies import PolicySaver

BATCH = 256


def batches(bench: Bench) -> Table:
    """Classifying MNIST's latents, beside the paper's baseline."""
    run = default_run(bench, "mnist")
    model, record = aeddqn_tf.load(bench.metrics(run)["export"]), aeddqn_tf.load_record(bench.out / run)
    svms = [SVC(C=5).fit(record.values["train"][:n, :, 0], record.labels["train"][:n]) for n in (None, 10_000)]
    rows: Table = [["Milliseconds", "Ours", "SVM, all training rows", "SVM, 10,000 of them"]]
    for values in (record.values["test"][:100], record.values["test"]):
        jobs = partial(model.run_values, values), *(partial(svm.predict, values[..., 0]) for svm in svms)
        ours, *others = medians(*jobs, seconds=bench.seconds(6))
        shown = [f"{1000 * t:.1f} ({t / ours:.1f}x ours)" for t in others]
        rows.append([f"{len(values):,} rows", f"{1000 * ours:.1f}", *shown])
    return rows


def signatures(bench: Bench) -> Table:
    rows: Table = [["Export", "Signature", "1 row, ms", f"{BATCH} rows, ms"]]
    for name in ("thyroid", "mnist"):
        run = default_run(bench, name)
        export, record = bench.metrics(run)["export"], aeddqn_tf.load_record(bench.out / run)
        loaded, values = tf.saved_model.load(export), record.values["test"][:BATCH]
        if record.kind == "columns":
            given = {"values": tf.as_string(values[..., 0])}
        else:
            images = load_dataset(name, data_dir=bench.data / name).test.x
            given = {"values": tf.constant(values), "image": tf.io.encode_png(images[np.arange(BATCH) % len(images)])}
        for title, signature in sorted(loaded.signatures.items()):
            if title != "describe":
                times = medians(*(_call(signature, count, **given) for count in (1, BATCH)), seconds=bench.seconds(2))
                rows.append([name, f"`{title}`", *(f"{1000 * t:.1f}" for t in times)])
    return rows


def saved_action(run: Path) -> Callable[[], Any]:
    """One action of a greedy policy as `PolicySaver` saves it. The network has the run's shape, and any weights."""
    record, settings = aeddqn_tf.load_record(run), Settings.model_validate(read_manifest(run)["settings"])
    values, labels, classes = np.nan_to_num(record.values["train"]), record.labels["train"], len(record.classes)
    encoding = quantile_bins(values[..., 0], labels, record.categories, settings.features.bins, {})
    problem = Problem(values, np.eye(classes, dtype=np.float32)[labels], np.ones(classes), record.costs, encoding)
    environment = TFPyEnvironment(AcquisitionEnvironment(problem, settings.agent, 0))
    q_network = Q_NETWORKS[settings.agent.objective](problem, settings.agent, 0, "float32")
    network = RecurrentNetwork(q_network, environment.observation_spec())
    network.frozen = q_network.freeze()  # As in our export, so that it does no work that only training needs.
    with tempfile.TemporaryDirectory() as folder:
        PolicySaver(BuyingPolicy(environment.time_step_spec(), environment.action_spec(), network)).save(folder)
        saved = tf.saved_model.load(folder)
    call = _call(saved.signatures["action"], 1)
    return lambda: (saved, call())  # The signature's variables live only as long as `saved`.


def _call(signature: Any, rows: int, **given: tf.Tensor) -> Callable[[], Any]:
    """A request with nothing known and no limits, apart from what is `given`."""
    specs = signature.structured_input_signature[1]
    inputs = {name: tf.zeros([rows, *spec.shape[1:]], spec.dtype) for name, spec in specs.items()}
    inputs |= {name: x - 1 for name, x in inputs.items() if name in ("budget", "max_cost")}
    return partial(signature, **inputs | {name: x[:rows] for name, x in given.items() if name in specs})
