"""What a run depends on, and whether an earlier run shares it."""

import importlib.metadata
import logging
import platform
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from aeddqn_tf import __version__
from aeddqn_tf.data.dataset import Samples
from aeddqn_tf.errors import InputError
from aeddqn_tf.run import format_1
from aeddqn_tf.run.folder import ENCODER, FORMAT, Manifest, read_manifest
from aeddqn_tf.settings import load_settings
from aeddqn_tf.task import Task, fingerprint

log = logging.getLogger(__name__)

LIBRARIES = ("tensorflow", "keras", "tf-agents", "scikit-learn", "lightgbm", "numpy")


def describe_run(task: Task, options: dict[str, Any]) -> Manifest:
    """The package's version is part of the `id`."""
    data_id = fingerprint(*_parts(task.dataset, without=("name", "left_out")))
    task_id = fingerprint(*_parts(task, without=("dataset", "settings", "seed")))
    settings = task.settings.model_dump(mode="json")
    libraries = {name: importlib.metadata.version(name) for name in LIBRARIES}
    return {
        "format": FORMAT,
        "id": fingerprint(FORMAT, __version__, data_id, task_id, settings, task.seed),
        "data_id": data_id,
        "task_id": task_id,
        "backbone": task.backbone.digest if task.backbone else None,
        "seed": task.seed,
        "options": options,
        "settings": settings,
        "versions": {"python": platform.python_version(), "aeddqn-tf": __version__, **libraries},
    }


def check_repeat(source: Path, task: Task, manifest: Manifest) -> None:
    """Refuse unless the run in `source` had this data, these costs and this goal. Its release may be another."""
    earlier = read_manifest(source)
    if earlier["format"] == 1:
        same_data, same_task = format_1.compare(source, earlier, task)
    else:
        same_data, same_task = (earlier.get(key) == manifest.get(key) for key in ("data_id", "task_id"))
    same_data = same_data and earlier["seed"] == task.seed
    if not (same_data and same_task):
        changed = (
            "costs, goal, folds, features or backbone" if same_data else "data as it is read, its split or the seed"
        )
        raise InputError(
            f"{source} cannot be repeated: something differs in the {changed}. "
            "Give the same as then, or leave out --repeat to train a new run."
        )
    for name, version in earlier["versions"].items():
        if (now := manifest["versions"].get(name)) != version:
            log.warning("%s was %s and is %s, so the figures may differ.", name, version, now)


def check_encoder(source: Path, task: Task, manifest: Manifest) -> None:
    """An encoder has seen its training labels, so it serves only the very split that it was trained on."""
    if task.kind != "latents":
        raise InputError("Only latents have an encoder. Leave out --encoder.")
    earlier = read_manifest(source)
    if earlier["format"] == 1:
        same_data = format_1.encoder_fits(earlier, task.dataset)
    else:
        same_data = earlier["data_id"] == manifest["data_id"]
    settings = load_settings([{"encoder": earlier["settings"].get("encoder", {})}]).encoder
    same_training = (earlier["seed"], settings) == (task.seed, task.settings.encoder)
    same_training &= earlier.get("backbone") == manifest["backbone"]
    if not (same_data and same_training and (source / ENCODER).exists()):
        raise InputError(
            f"{source} has no encoder for this data, seed, backbone and [encoder] settings. Leave out --encoder."
        )


def _parts(value: Any, without: tuple[str, ...] = ()) -> Iterator[object]:
    """Flatten nested records for `fingerprint`.

    A field at its default is skipped, so that a release which adds an option still recognises earlier runs.
    """
    if is_dataclass(value):
        for field in fields(value):
            item = getattr(value, field.name)
            at_default = type(item) is type(field.default) and item == field.default
            if field.compare and field.name not in without and not at_default:
                yield field.name
                # Text in `Samples.x` is paths, and `fingerprint` reads those files.
                yield from [item] if isinstance(value, Samples) and field.name == "x" else _parts(item)
    elif isinstance(value, Mapping):
        yield from _parts(sorted(value.items()))
    elif isinstance(value, list | tuple):
        yield [len(value)]
        for item in value:
            yield from _parts(item)
    else:
        yield value.tolist() if isinstance(value, np.ndarray) and value.dtype.kind in "OUT" else value
