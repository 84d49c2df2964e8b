"""`aeddqn train`."""

import logging
import resource
import shlex
import sys
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from aeddqn_tf import STARTED, run_folder
from aeddqn_tf.commands.tables import figures, show
from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.errors import InputError
from aeddqn_tf.report.formats import baseline_name, percent
from aeddqn_tf.serving.description import Interface, check_compatible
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
        if (folder / run_folder.METRICS).exists():
            log.info("This run is finished already.")
        else:
            data = task.dataset
            rows = f"{len(data.train):,} training, {len(data.validation):,} validation and {len(data.test):,} test rows"
            log.info("%s: %s; %d classes; %d %s.", name, rows, len(data.classes), len(task.features), task.kind)
            log.info("Watch it with: tensorboard --logdir %s", shlex.quote(str(folder)))
            if options.encoder:
                run_folder.copy_encoder(options.encoder, folder)
            from aeddqn_tf.experiment import run_experiment

            loading = time.perf_counter() - STARTED
            metrics = run_experiment(task, manifest, folder, export_dir)
            metrics["seconds"] = {
                "start": loading,
                **metrics["seconds"],
                "total": time.perf_counter() - STARTED,
            }
            metrics["peak_memory_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
            run_folder.write_json(folder / run_folder.METRICS, metrics)
    _summarise(run_folder.read_json(folder / run_folder.METRICS, ("test", "export")), folder, options)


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


def _summarise(metrics: dict[str, Any], folder: Path, options: Namespace) -> None:
    test = metrics["test"]
    points = {"AE-DDQN": test} | {
        baseline_name(key, metrics): point for key, point in metrics.get("baseline_points", {}).items()
    }
    print(f"\nOn {test['rows']:,} test rows (± one standard error):")
    show({title: figures(point) for title, point in points.items()})
    print("Recall: " + ", ".join(f"{name} {percent(value)}" for name, value in list(test["recall"].items())[:20]))
    if test["blanks_met"]:
        print(f"Requests that met a blank: {test['blanks_met']:,}")

    export, data = _near(Path(metrics["export"])), shlex.quote(str(options.test or options.dataset))
    named = not Path(options.dataset).exists()
    program = (
        "aeddqn {}"
        if Path(sys.argv[0]).suffix != ".py"
        else f"{_near(Path(sys.executable))} {_near(Path(sys.argv[0]).parent)}/{{}}.py"
    )
    source = data if named or options.test else "NEW_DATA"
    source += f" --data-dir {shlex.quote(str(options.data_dir))}" if options.data_dir else ""
    print(f"\nExport:  {export}\nReport:  {_near(folder / 'report.html')}")
    print(f"Metrics: {_near(folder / run_folder.METRICS)}\n\nNext:")
    print(f"  {program.format('evaluate')} {export} --dataset {source} --budget {0.75 * test['mean_cost']:.3g}")
    print(f"  {program.format('predict')} {export} {'IMAGE_OR_FOLDER' if named else data}")
    if options.label:
        print(f"  {program.format('ask')} {export}")
    print(f"  tensorboard --logdir {_near(folder)}")


def _near(path: Path) -> str:
    """A path as it is typed from here."""
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
