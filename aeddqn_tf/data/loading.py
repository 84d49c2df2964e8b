"""A name or a path -> a split data set."""

from collections.abc import Sequence
from pathlib import Path

from aeddqn_tf.data.dataset import Dataset, Samples
from aeddqn_tf.data.folders import read_folder, split_folders
from aeddqn_tf.data.images import common_shape, survey
from aeddqn_tf.data.labels import class_indices, find_classes
from aeddqn_tf.data.limits import MAX_VALIDATION_ROWS
from aeddqn_tf.data.named import read_named
from aeddqn_tf.data.splits import hold_out


def load_dataset(
    dataset: str,
    *,
    data_dir: Path | None = None,
    validation: Path | None = None,
    test: Path | None = None,
    label: str | None = None,
    id_column: str | None = None,
    ignore: Sequence[str] = (),
    seed: int = 0,
) -> Dataset:
    """Read, check and split labelled data."""
    path = Path(dataset)
    if dataset not in ("digits", "mnist", "fashion_mnist") and path.is_dir():
        sources = {split: read_folder(p, labelled=True) for split, p in split_folders(path).items()}
    else:
        sources = read_named(dataset, data_dir)
    classes = find_classes(sources["train"].labels, dataset)
    parts = {k: Samples(s.x, class_indices(s.labels, classes, s.where), s.ids) for k, s in sources.items()}
    surveys = {split: survey(source.x) for split, source in sources.items()}
    groups, shapes = surveys["train"]
    for split, limit in (("test", None), ("validation", MAX_VALIDATION_ROWS)):
        if split not in parts:
            held = hold_out(parts["train"].y, groups, seed, limit)
            parts[split], parts["train"] = parts["train"].take(held), parts["train"].take(~held)
            groups = groups[~held]
    return Dataset(path.name, classes, **parts, image_shape=common_shape(shapes))
