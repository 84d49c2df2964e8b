"""`aeddqn train`."""

import logging
import resource
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from aeddqn_tf import STARTED, run_folder
from aeddqn_tf.commands.summary import show_next_steps, show_results, tensorboard
from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.errors import InputError
from aeddqn_tf.serving.description import Interface, check_compatible, find_export
from aeddqn_tf.settings import load_settings
from aeddqn_tf.task import Task, make_task, parse_features, standard_configs

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    task, name = _task(options)
    manifest = run_folder.describe_run(task, vars(options))
    folder = options.out or Path("runs", f"{name}-{manifest['id'][:8]}")
    export_dir = options.export_dir or Path("saved_models", name)
    if options.encoder:
        run_folder.check_encoder(options.encoder, manifest)
    check_compatible(export_dir, Interface.of(task))
    export_dir.mkdir(parents=True, exist_ok=True)

    with run_folder.claim(folder, manifest):
        if not (folder / run_folder.METRICS).exists():
            _train(task, name, manifest, folder, export_dir, options.encoder)
        else:
            log.info("This run is finished already.")
        if not (version := find_export(export_dir, manifest["id"])):
            from aeddqn_tf.experiment import export_again

            version = export_again(task, manifest["id"], folder, export_dir)
    metrics = run_folder.read_json(folder / run_folder.METRICS, ("test",))
    show_results(metrics)
    show_next_steps(version, folder, metrics["test"]["mean_cost"], options)


def _train(
    task: Task, name: str, manifest: dict[str, Any], folder: Path, export_dir: Path, encoder: Path | None
) -> None:
    data = task.dataset
    rows = f"{len(data.train):,} training, {len(data.validation):,} validation and {len(data.test):,} test rows"
    log.info("%s: %s; %d classes; %d %s.", name, rows, len(data.classes), len(task.features), task.kind)
    log.info("Watch it with: %s", tensorboard(folder))
    if encoder:
        run_folder.copy_encoder(encoder, folder)
    from aeddqn_tf.experiment import run_experiment

    loading = time.perf_counter() - STARTED
    metrics = run_experiment(task, manifest, folder, export_dir)
    metrics["seconds"] = {"start": loading, **metrics["seconds"], "total": time.perf_counter() - STARTED}
    metrics["peak_memory_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    run_folder.write_json(folder / run_folder.METRICS, metrics)


def _task(options: Namespace) -> tuple[Task, str]:
    """The task, and the name of its export."""
    if not 0 <= options.seed < 2**31:
        raise InputError(f"The seed is {options.seed}. Give a whole number from 0 to {2**31 - 1}.")
    load_settings(options.config)  # A mistake in the settings should not wait for the data.
    dataset = load_dataset(
        options.dataset,
        data_dir=options.data_dir,
        validation=options.validation,
        test=options.test,
        label=options.label,
        id_column=options.id,
        ignore=options.ignore,
        seed=options.seed,
    )
    kind, patch = parse_features(options.features, dataset)
    standard = standard_configs(kind, dataset)
    settings = load_settings([*standard, *options.config])
    if configs := dict.fromkeys([*standard, *options.config]):
        log.info("Settings: %s", ", ".join(configs))
    stakes = options.costs, options.class_weights, options.mistake_costs
    task = make_task(dataset, options.features, settings, options.seed, *stakes)
    suffix = {"pixels": ["pixels"], "patches": [f"patches{patch}"]}.get(kind, [])
    return task, "-".join([dataset.name, *suffix, *(Path(c).stem for c in options.config if c not in standard)])
