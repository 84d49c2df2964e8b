"""Samples as they were read, before anything is learned from them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Source:
    """The contents of one file, folder or array."""

    where: str  # How messages refer to it.
    x: pd.DataFrame | np.ndarray  # A table's cells, indexed by their row in the file; pixels; or image paths.
    ids: np.ndarray
    labels: np.ndarray | None = None  # Text.

    @property
    def is_table(self) -> bool:
        return isinstance(self.x, pd.DataFrame)

    def take(self, rows: np.ndarray) -> "Source":
        labels = None if self.labels is None else self.labels[rows]
        return replace(self, x=self.x[rows], ids=self.ids[rows], labels=labels)


def row_numbers(rows: int) -> np.ndarray:
    return np.arange(1, rows + 1).astype(str)
