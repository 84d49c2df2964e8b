"""A run's folder: one writer at a time, and never two different runs."""

import contextlib
import json
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from filelock import FileLock, Timeout

from aeddqn_tf.data.output import whole
from aeddqn_tf.errors import InputError

FORMAT = 2
MANIFEST, METRICS, ENCODER = "run.json", "metrics.json", "encoder.npz"


class Manifest(TypedDict):
    """The contents of `run.json`. Format 1 has no `task_id` and no `backbone`."""

    format: int
    id: str  # A digest of all that the result depends on,
    data_id: str  # of the data as it was read and split,
    task_id: NotRequired[str]  # and of the features, costs and goal.
    backbone: NotRequired[str | None]
    name: NotRequired[str]
    seed: int
    options: dict[str, Any]  # Those of `train`.
    settings: dict[str, Any]
    versions: dict[str, str]


@contextlib.contextmanager
def claim(folder: Path, manifest: Manifest) -> Iterator[None]:
    """Hold `folder` for this run. It must be new, or this very run's."""
    if not (folder / MANIFEST).exists() and any(not path.name.startswith(".") for path in folder.glob("*")):
        raise InputError(f"{folder} holds other files. Give a new or empty folder as --out.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or give another --out.") from None
    with lock:
        if not (folder / MANIFEST).exists():
            write_json(folder / MANIFEST, manifest)
        else:
            _check_same_run(folder, manifest)
        yield


def _check_same_run(folder: Path, manifest: Manifest) -> None:
    earlier = read_manifest(folder)
    release = earlier["versions"].get("aeddqn-tf")
    if (earlier["format"], release) != (FORMAT, manifest["versions"]["aeddqn-tf"]):
        finished, path = (folder / METRICS).exists(), shlex.quote(str(folder))
        state = f"a finished run, with its results in {METRICS}," if finished else "an unfinished run"
        encoder = f" --encoder {path}" if (folder / ENCODER).exists() else ""
        raise InputError(
            f"{folder} holds {state} from aeddqn-tf {release}. Another release does not write to it. "
            f"Give another --out, or train that run again beside it:\n  aeddqn train --repeat {path}{encoder}"
        )
    if earlier["id"] != manifest["id"]:
        raise InputError(f"{folder} holds a run with other data, costs, settings or seed. Give another --out.")


def copy_encoder(source: Path, folder: Path) -> None:
    if not (folder / ENCODER).exists():
        with whole(folder / ENCODER) as partial:
            shutil.copy(source / ENCODER, partial)


def read_manifest(folder: Path) -> Manifest:
    manifest = read_json(folder / MANIFEST, needs=("format",))
    if manifest["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"{folder} has format {manifest['format']}, and this release reads up to {FORMAT}. Upgrade aeddqn-tf."
        )
    return read_json(folder / MANIFEST, needs=("id", "data_id", "seed", "options", "settings", "versions"))


def settings_of(manifest: Manifest) -> dict[str, Any]:
    """A run's settings under today's names. In format 1, `updates` was an upper bound."""
    if manifest["format"] > 1:
        return manifest["settings"]
    agent = dict(manifest["settings"]["agent"])
    return manifest["settings"] | {"agent": {"most_updates": agent.pop("updates")} | agent}


def read_json(path: Path, needs: tuple[str, ...]) -> Any:
    try:
        content = json.loads(path.read_bytes())
        return content | {key: content[key] for key in needs}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Give a run's folder, or a new one.") from None


def write_json(path: Path, content: Mapping[str, object]) -> None:
    with whole(path) as partial:
        partial.write_text(json.dumps(content, indent=1, default=str))
