"""Compare a task with a run of format 1, whose digests depend on the internals of release 0.1.0."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np

from aeddqn_tf.data.dataset import Dataset
from aeddqn_tf.data.images.depth import FULL_DEPTH, to_8_bits
from aeddqn_tf.evaluation.record import FILE, SPLITS, Record, load_record
from aeddqn_tf.run.folder import Manifest
from aeddqn_tf.task import Task, fingerprint

log = logging.getLogger(__name__)


def compare(folder: Path, manifest: Manifest, task: Task) -> tuple[bool, bool]:
    """Whether the run had the task's data, and whether it had its features, costs and cost matrix."""
    data = task.dataset
    same_pixels = not data.image_shape or _images_id(data) == manifest["data_id"]
    if not (folder / FILE).exists():
        log.warning("%s did not finish, so its costs and any table cannot be checked against today's.", folder)
        return same_pixels, True
    record = load_record(folder)
    if not _same_rows(record, data):
        return False, False
    if all(np.array_equal(record.ids[split], getattr(data, split).ids) for split in SPLITS):
        return same_pixels, _same_task(record, task)
    if manifest["seed"] == task.seed:
        log.warning("The rows of %s are now split or named otherwise, so the figures will differ.", folder)
    return True, _same_task(record, task)


def _images_id(data: Dataset) -> str:
    """Format 1's digest of split images. A record holds their features alone, which cannot vouch for the pixels."""
    arrays = []
    for split in (data.train, data.validation, data.test):
        arrays += [to_8_bits(split.x, FULL_DEPTH) if split.x.dtype == np.uint16 else split.x, split.y]
    return fingerprint(data.classes, (), data.image_shape, *arrays)


def encoder_fits(manifest: Manifest, data: Dataset) -> bool:
    """Whether the run's encoder saw these pixels. Format 1 scaled every 16-bit image as if it used all 16."""
    return _images_id(data) == manifest["data_id"] and data.image_bits == FULL_DEPTH


def _same_rows(record: Record, data: Dataset) -> bool:
    """Whether both hold the same labelled rows, in whichever split. An image is known here by its identifier."""

    def rows(values: np.ndarray, ids: np.ndarray, labels: np.ndarray) -> Counter:
        keys = ids.tolist() if data.image_shape else [row.tobytes() for row in np.nan_to_num(values, nan=np.inf)]
        return Counter(zip(keys, labels.tolist(), strict=True))

    earlier, now = Counter[tuple](), Counter[tuple]()
    for split in SPLITS:
        samples = getattr(data, split)
        earlier += rows(record.values[split], record.ids[split], record.classes[record.labels[split]])
        now += rows(samples.x, samples.ids, np.array(data.classes)[samples.y])
    return earlier == now


def _same_task(record: Record, task: Task) -> bool:
    return (
        (record.kind, tuple(record.features)) == (task.kind, task.features)
        and record.costs.to_json() == task.costs.to_json()
        and np.allclose(record.goal.cost_matrix, task.goal.cost_matrix, rtol=1e-9, atol=0)
    )
