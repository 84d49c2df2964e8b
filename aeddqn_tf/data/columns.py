"""A table's cells -> the numbers that the model sees."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from aeddqn_tf.data.cells import BLANKS, distinct_texts, has_decimal_commas, is_blank, plain_numbers, to_number, to_text
from aeddqn_tf.data.dataset import Column, Samples
from aeddqn_tf.data.limits import MAX_CATEGORIES
from aeddqn_tf.data.tables import find_columns
from aeddqn_tf.errors import InputError

__all__ = ["BLANKS", "NO_YES", "YES_NO", "category_codes", "encode", "learn_categories", "parse_value"]

NO_YES = ("no", "yes")  # A column with exactly these categories takes every spelling in YES_NO.
YES_NO: dict[str, str] = dict.fromkeys(("no", "n", "false", "0"), "no") | dict.fromkeys(
    ("yes", "y", "true", "1"), "yes"
)


def parse_value(column: Column, value: object) -> float:
    """One value's number, as in a file: NaN for a blank, and -1 for a category that training never saw."""
    text = to_text(int(value) if isinstance(value, bool | np.bool_) and not column.categories else value)
    try:
        return float(np.float32(_parse(text, category_codes(column), decimal_comma=False)))
    except ValueError as error:
        raise InputError(f"{column.name}: {error}") from None


def encode(table: pd.DataFrame, columns: Sequence[Column], where: str, top: pd.DataFrame | None = None) -> np.ndarray:
    """The named columns as float32 `[rows, columns]`. A later part of a file takes its decimal mark from the `top`."""
    names = find_columns(table, [column.name for column in columns], where)
    decimal_comma = has_decimal_commas((table if top is None else top)[names])
    x = np.empty((len(table), len(columns)), np.float32, order="F")
    for place, (name, column) in enumerate(zip(names, columns, strict=True)):
        x[:, place] = _encode_column(table[name], column, decimal_comma, where)
    return np.ascontiguousarray(x)


def learn_categories(
    columns: Sequence[Column], splits: dict[str, Samples]
) -> tuple[tuple[Column, ...], dict[str, Samples]]:
    """Keep the categories most frequent in training rows, and renumber every split to match."""
    learned = list(columns)
    splits = {split: replace(samples, x=samples.x.copy()) for split, samples in splits.items()}
    for place, column in enumerate(columns):
        if column.categories in ((), NO_YES):
            continue
        seen = splits["train"].x[:, place]
        counts = np.bincount(seen[seen >= 0].astype(int), minlength=1)
        kept = np.argsort(-counts, kind="stable")[: np.clip(np.count_nonzero(counts), 1, MAX_CATEGORIES)]
        learned[place] = Column(column.name, tuple(column.categories[code] for code in kept))
        renumbered = np.full(len(column.categories), -1)
        renumbered[kept] = np.arange(len(kept))
        for samples in splits.values():
            codes = samples.x[:, place]
            codes[codes >= 0] = renumbered[codes[codes >= 0].astype(int)]
    return tuple(learned), splits


def category_codes(column: Column) -> dict[str, int]:
    """The number of each lower-case spelling that a column knows. Empty for a column of numbers."""
    if column.categories == NO_YES:
        return {spelling: NO_YES.index(answer) for spelling, answer in YES_NO.items()}
    return {category: code for code, category in enumerate(column.categories)}


def _parse(text: str, codes: dict[str, int], decimal_comma: bool) -> float:
    if not codes:
        return to_number(text, decimal_comma)
    return math.nan if is_blank(text) else codes.get(text.lower(), -1)


def _encode_column(cells: pd.Series, column: Column, decimal_comma: bool, where: str) -> np.ndarray:
    plain = not column.categories and not (decimal_comma and cells.dtype.kind == "O")
    if plain and (numbers := plain_numbers(cells)) is not None:
        return numbers
    distinct, places = distinct_texts(cells)
    codes, values = category_codes(column), []
    try:
        for text in distinct:
            values.append(_parse(text, codes, decimal_comma))
    except ValueError as error:
        row = cells.index[np.argmax(places == len(values))]
        raise InputError(f"{where}, row {row}, column {cells.name!r}: {error}") from None
    return np.array(values, np.float32)[places]
