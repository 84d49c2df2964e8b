"""`aeddqn train`."""

import logging
import os
import sys
import time
from argparse import Namespace
from pathlib import Path

from aeddqn_tf import STARTED
from aeddqn_tf.backend import run_side_by_side, use_fast_convolutions
from aeddqn_tf.commands.options import read_task
from aeddqn_tf.commands.summary import show_next_steps, show_results, tensorboard
from aeddqn_tf.errors import InputError
from aeddqn_tf.run import folder as run_folder
from aeddqn_tf.run.folder import Manifest
from aeddqn_tf.run.identity import check_encoder
from aeddqn_tf.serving.description import Interface
from aeddqn_tf.serving.versions import check_compatible, find_export
from aeddqn_tf.task import Task

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    task, manifest = read_task(options)
    if task.kind == "latents":
        use_fast_convolutions()
    else:
        run_side_by_side()
    if not os.environ.get("TF_CONFIG"):
        return _lead(task, manifest, options)
    if task.folds:
        raise InputError("--folds runs on one machine. Unset TF_CONFIG, or leave out --folds.")
    from aeddqn_tf.run import workers

    workers.take_part(task, manifest["id"], lambda: _lead(task, manifest, options))


def _lead(task: Task, manifest: Manifest, options: Namespace) -> None:
    name, repeated = manifest["name"], options.repeat and options.repeat.resolve()
    usual = Path(f"{repeated}-repeat") if repeated else Path("runs", f"{name}-{manifest['id'][:8]}")
    folder = options.out or usual
    export_dir = options.export_dir or Path("saved_models", f"{name}-repeat" if repeated else name)
    _check_folder(folder, "--out")
    _check_folder(export_dir, "--export-dir")
    if options.encoder:
        check_encoder(options.encoder, task, manifest)
    check_compatible(export_dir, Interface.of(task))

    with run_folder.claim(folder, manifest):
        export_dir.mkdir(parents=True, exist_ok=True)
        if not (folder / run_folder.METRICS).exists():
            _train(task, manifest, folder, export_dir, options.encoder)
        else:
            log.info("This run is finished already.")
        metrics = run_folder.read_json(folder / run_folder.METRICS, ("test", "validation", "curves"))
        if not (version := find_export(export_dir, manifest["id"])):
            from aeddqn_tf.run.experiment import export_again

            version = export_again(task, manifest["id"], folder, export_dir)
    show_results(metrics)
    show_next_steps(version, folder, metrics, options)


def _check_folder(folder: Path, option: str) -> None:
    for path in (folder, *folder.parents):
        if path.exists(follow_symlinks=False) and not path.is_dir():
            raise InputError(f"{path} is not a folder. Give a folder as {option}.")


def _train(task: Task, manifest: Manifest, folder: Path, export_dir: Path, encoder: Path | None) -> None:
    data = task.dataset
    rows = f"{len(data.train):,} training, {len(data.validation):,} validation and {len(data.test):,} test rows"
    if task.folds:
        rows = f"{len(data.train):,} training and {len(data.validation):,} validation rows"
    rows += f", and {len(task.reserved):,} for the guarantees" if task.reserved else ""
    rows += f"; {len(task.folds.numbers)} folds" if task.folds else ""
    log.info("%s: %s; %d classes; %d %s.", manifest["name"], rows, len(data.classes), len(task.features), task.kind)
    log.info("Watch it with: %s", tensorboard(folder))
    if encoder:
        run_folder.copy_encoder(encoder, folder)
    from aeddqn_tf.learning.cluster import cluster
    from aeddqn_tf.run.experiment import run_experiment

    log.info("Training on %s.", cluster().describe())
    loading = time.perf_counter() - STARTED
    metrics = run_experiment(task, manifest, folder, export_dir)
    metrics["seconds"] = {"start": loading, **metrics["seconds"], "total": time.perf_counter() - STARTED}
    metrics["peak_memory_gb"] = _peak_memory() / 1e9
    run_folder.write_json(folder / run_folder.METRICS, dict(metrics))


def _peak_memory() -> int:
    """The most bytes that this process has held in memory."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
