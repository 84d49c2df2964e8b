"""The options of `train` -> a checked task. A run's folder records them, and `--repeat` reads them back."""

import logging
from argparse import Namespace
from pathlib import Path
from typing import Any

from aeddqn_tf.acquisition.rules import features_by_rule
from aeddqn_tf.data.dataset import Dataset
from aeddqn_tf.data.files import set_name
from aeddqn_tf.data.folds import check_folds
from aeddqn_tf.data.images.preset import EXAMPLE, HUB
from aeddqn_tf.data.limits import MAX_SIDE
from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.data.messages import listing
from aeddqn_tf.data.tables.options import OPTIONS, TableOptions
from aeddqn_tf.errors import InputError
from aeddqn_tf.run import folder as run_folder
from aeddqn_tf.run.folder import Manifest
from aeddqn_tf.run.identity import check_repeat, describe_run
from aeddqn_tf.settings import load_settings
from aeddqn_tf.task import GOAL_OPTIONS, Task, make_task, parse_features, standard_configs

log = logging.getLogger(__name__)

FEW_PHOTOGRAPHS = 20_000
DEFAULTS: dict[str, Any] = {"dataset": "digits", "seed": 0}
FILES = ("data_dir", "validation", "test", "costs", "mistake_costs")
RECORDED = (
    *DEFAULTS,
    *FILES,
    "label",
    "id",
    "ignore",
    "class_weights",
    "features",
    "backbone",
    "config",
    "known_column",
    "folds",
    *GOAL_OPTIONS,
    *OPTIONS,
)


def read_task(options: Namespace) -> tuple[Task, Manifest]:
    """The task and its manifest. Options that were left out are filled in, from the run to repeat if there is one."""
    earlier = run_folder.read_manifest(options.repeat) if options.repeat else None
    if earlier and options.config:
        raise InputError("--repeat takes its settings from the run. Leave out --config.")
    for name, value in (earlier["options"] if earlier else DEFAULTS).items():
        if getattr(options, name) in (None, []):
            setattr(options, name, Path(value) if value and name in FILES else value)
    if not 0 <= options.seed < 2**31:
        raise InputError(f"The seed is {options.seed}. Give a whole number from 0 to {2**31 - 1}.")
    if options.folds is not None:
        check_folds(options.folds)
    configs = [run_folder.settings_of(earlier)] if earlier else options.config
    load_settings(configs)  # A mistake in the settings should not wait for the data.

    dataset = load_dataset(
        options.dataset,
        data_dir=options.data_dir,
        validation=options.validation,
        test=options.test,
        label=options.label,
        id_column=options.id,
        ignore=options.ignore,
        known_column=options.known_column,
        options=TableOptions.of(vars(options)),
        seed=options.seed,
        for_folds=bool(options.folds),
    )
    kind, patch = parse_features(options.features, dataset)
    standard = standard_configs(kind, dataset)
    if shown := [f"those of {options.repeat}"] if earlier else dict.fromkeys([*standard, *configs]):
        log.info("Settings beyond the defaults: %s", ", ".join(shown))
    if kind == "latents" and not options.backbone and _is_few_photographs(dataset):
        log.info("With so few photographs, a pretrained model usually does far better: add --backbone %s.", EXAMPLE)
    names = "costs", "class_weights", "mistake_costs", "folds", "backbone", *GOAL_OPTIONS
    wishes = {name: getattr(options, name) for name in names}
    task = make_task(dataset, options.features, load_settings([*standard, *configs]), options.seed, **wishes)
    for rule, features in features_by_rule(task.costs, task.features).items():
        log.info("%s: %s", rule, listing(features))

    suffix = {"pixels": ["pixels"], "patches": [f"patches{patch}"]}.get(kind, [])
    suffix += [Path(options.backbone).name] if options.backbone else []
    name = "-".join([dataset.name, *suffix, *(Path(c).stem for c in options.config if c not in standard)])
    manifest: Manifest = {**describe_run(task, _recorded(options)), "name": name}
    if earlier:
        check_repeat(options.repeat, task, manifest)
    return task, manifest


def _is_few_photographs(dataset: Dataset) -> bool:
    """Files of colour images, large enough to have been scaled down."""
    (*size, channels), train = dataset.image_shape, dataset.train
    return train.x.ndim == 1 and channels == 3 and max(size) == MAX_SIDE and len(train) < FEW_PHOTOGRAPHS


def _recorded(options: Namespace) -> dict[str, Any]:
    """With paths that hold from any folder."""
    values = {name: getattr(options, name) for name in RECORDED}
    paths = [*FILES] if set_name(options.dataset) else [*FILES, "dataset"]
    paths += [] if str(options.backbone).startswith(HUB) else ["backbone"]
    return values | {name: str(Path(values[name]).expanduser().absolute()) for name in paths if values[name]}
