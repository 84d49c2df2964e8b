"""What every reader returns, and all that later stages know about the data."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from aeddqn_tf.data.tables.options import NO_OPTIONS, TableOptions

THREADED_ROWS = 100_000
SMALL_IMAGE = 32 * 32 * 3  # Numbers.


@dataclass(frozen=True)
class Column:
    """A table's column: numbers, or the categories that training rows showed. The rest says how to read its cells."""

    name: str
    categories: tuple[str, ...] = ()  # In lower case, unless `exact` or `cased`.
    written: tuple[str, ...] = ()  # The commonest spellings of categories, where they differ. They are for display.
    exact: bool = False  # Its text is kept as written.
    cased: tuple[str, ...] = ()  # Letters whose case tells categories apart, such as "aa".
    missing: tuple[str, ...] = ()  # What the user has named as missing, in lower case.
    unit: str = ""
    decimal: str = ""  # The mark before decimals in the training file, if that showed one,
    separator: str = ""  # and that file's separator, if it was text.
    usual: tuple[float, float] | None = None  # Where nearly all training numbers lie,
    accepted: tuple[float, float] | None = None  # and the bounds beyond which one cannot be meant.
    format_1: bool = False  # It is read as exports of that format were trained.

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Column:
        values: dict[str, Any] = {name: tuple(x) if isinstance(x, list) else x for name, x in stored.items()}
        return cls(**values)


@dataclass(frozen=True)
class Samples:
    """Rows of one split.

    For a table, `x` is float32 `[rows, columns]`: NaN is missing, a category is its index, and a
    category that training never saw is -1. For images, `x` is uint8 or uint16 `[rows, height, width, channels]`,
    or a vector of file paths.
    """

    x: np.ndarray
    y: np.ndarray  # Index into the classes; -1 where the input has no labels.
    ids: np.ndarray  # Text that finds the row again: its identifier, row number or file name.
    known: np.ndarray | None = None  # bool [rows, features]: what each case brings with it, if the data says so.
    groups: np.ndarray | None = None  # Equal integers for rows of one identifier, across a data set's splits.
    weights: np.ndarray | None = None  # How much each row counts.

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray | slice) -> Samples:
        return Samples(**{name: x[rows] for name, x in vars(self).items() if x is not None})

    def followed_by(self, other: Samples) -> Samples:
        arrays = {name: np.concatenate([x, getattr(other, name)]) for name, x in vars(self).items() if x is not None}
        return Samples(**arrays)


@dataclass(frozen=True)
class Dataset:
    """Labelled samples, split. A table has `columns`; images have an `image_shape`."""

    name: str
    classes: tuple[str, ...]
    train: Samples
    validation: Samples
    test: Samples
    columns: tuple[Column, ...] = ()
    image_shape: tuple[int, ...] = ()  # The height, width and channels that every image is brought to.
    image_bits: int = 16  # How many bits of a 16-bit image the training images use.
    id_column: str | None = None
    label: str | None = None  # The name of a table's label column.
    left_out: tuple[str, ...] = ()  # A table's columns that are neither a feature nor the label.
    known_column: str | None = None  # The column that `Samples.known` comes from.
    options: TableOptions = NO_OPTIONS


def chunks(x: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    """At least one, even of no rows."""
    return (x[start : start + rows] for start in range(0, max(1, len(x)), rows))


def each_column[T](work: Callable[[int], T], columns: int, rows: int) -> list[T]:
    """`work` on each column's place. Long columns go to all cores, since NumPy and pyarrow let other threads run."""
    if rows < THREADED_ROWS:
        return list(map(work, range(columns)))
    with ThreadPoolExecutor(os.process_cpu_count()) as threads:
        return list(threads.map(work, range(columns)))


def images_at_once(shape: tuple[int, ...], most: int) -> int:
    """`most` small images, and fewer large ones, so that a network's activations stay small."""
    return int(np.clip(most * SMALL_IMAGE // np.prod(shape), 1, most))


def some_rows(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` rows, in order, and always the same. The first ones would not do: folders of images,
    and many tables, are sorted by class."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
