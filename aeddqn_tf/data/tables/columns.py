"""A table's cells -> the numbers that the model sees."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from aeddqn_tf.data.cells import BLANKS, PLACEHOLDERS, distinct, to_text
from aeddqn_tf.data.dataset import Column, each_column
from aeddqn_tf.data.messages import encoding_note, listing
from aeddqn_tf.data.tables import decimals, format_1
from aeddqn_tf.data.tables.categories import as_written, category_codes, is_yes_no, spelling
from aeddqn_tf.data.tables.frames import text_chunks
from aeddqn_tf.data.tables.names import find_columns
from aeddqn_tf.data.tables.numbers import LARGEST, AmbiguousNumberError, plain_numbers, split_number, to_number
from aeddqn_tf.errors import InputError

log = logging.getLogger(__name__)


def missing_texts(column: Column) -> tuple[str, ...]:
    """The texts, in lower case, that stand for a missing value."""
    if column.format_1 or column.exact:
        return (*(format_1.BLANKS if column.format_1 else [""]), *column.missing)
    return (*BLANKS, *(PLACEHOLDERS if is_yes_no(column) or not column.categories else ()), *column.missing)


def missing_codes(column: Column) -> np.ndarray:
    """The numbers that stand for a missing value."""
    numbers = filter(None, map(split_number, () if column.categories else column.missing))
    return np.array([number.either for number in numbers if abs(number.either) <= LARGEST], np.float32)


def parse_value(column: Column, value: object, mark: str | None = None) -> float:
    """One value's number: NaN if it is missing, and -1 for a category that training never saw.

    Without a decimal `mark`, the value comes from a program, and a point in it is a decimal point.
    """
    if mark is None:
        text = to_text(value)
        mark = "." if column.format_1 or (text.count(".") == 1 and "," not in text) else column.decimal
    try:
        number = np.float32(_cell_reader(column, mark)(value))
    except ValueError as error:
        advice = " Write it without a thousands mark." * isinstance(error, AmbiguousNumberError)
        raise InputError(f"{column.name}: {error}{advice}") from None
    return math.nan if column.missing and number in missing_codes(column) else float(number)


class Encoder:
    """Reads one table, whole or a part at a time, as `columns` describe it."""

    def __init__(self, columns: Sequence[Column], where: str, decimal: str | None = None) -> None:
        self.columns, self._where, self._decimal = list(columns), where, decimal
        self._numeric = [place for place, column in enumerate(columns) if not column.categories]
        self._proven: list[set[str]] = [set() for _ in self._numeric]
        self._marks: dict[int, str] = {}
        self._rows, self._separator, self._encoding_note = 0, "", ""
        self._unseen: list[Counter[str]] = [Counter() for _ in columns]
        self.limits: list[Counter[str]] = [Counter() for _ in columns]  # Cells such as "<0.01".
        self.spellings: list[dict[str, float]] = [{} for _ in columns]  # The category that each text was read as.

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        """float32 `[rows, columns]`."""
        names = find_columns(table, [column.name for column in self.columns], self._where)
        self._encoding_note = encoding_note(table)
        self._settle_marks(table[[names[place] for place in self._numeric]])
        x = np.empty((len(table), len(names)), np.float32, order="F")

        def fill(place: int) -> None:
            x[:, place] = self._encode_column(cells[place], place)
            if len(codes := missing_codes(self.columns[place])):
                x[np.isin(x[:, place], codes), place] = np.nan

        cells = [table[name] for name in names]
        each_column(fill, len(names), len(table))
        self._rows += len(table)
        return x

    def as_written(self) -> list[Column]:
        """The columns, with the decimal marks that this table turned out to have."""
        return [
            replace(column, decimal=self._marks.get(place, ""), separator=self._separator)
            for place, column in enumerate(self.columns)
        ]

    def report(self) -> None:
        for column, unseen, limits in zip(self.columns, self._unseen, self.limits, strict=True):
            for counts, remark, note in (
                (
                    unseen,
                    f"are none of the model's categories ({listing(as_written(column, column.categories))})",
                    self._encoding_note,
                ),
                (limits, "are limits, and are read as the number at that limit", ""),
            ):
                if counts:
                    found = listing(text for text, _ in counts.most_common())
                    log.warning(
                        "%s: %d of %d values %s: %s.%s", column.name, counts.total(), self._rows, remark, found, note
                    )

    def _settle_marks(self, table: pd.DataFrame) -> None:
        columns = [self.columns[place] for place in self._numeric]
        self._separator = table.attrs.get("separator", "")
        if any(column.format_1 for column in columns):
            self._marks = self._marks or dict.fromkeys(self._numeric, self._decimal or format_1.decimal_mark(table))
            return
        for proven, (_, cells) in zip(self._proven, table.items(), strict=True):
            proven |= decimals.proven_marks(cells)
        marks = decimals.decimal_marks(table, columns, self._proven, self._decimal)
        self._marks = dict(zip(self._numeric, marks, strict=True))

    def _encode_column(self, cells: pd.Series, place: int) -> np.ndarray:
        column = self.columns[place]
        if not column.categories and cells.dtype.kind in "biuf":
            numbers = cells.to_numpy(np.float64, na_value=np.nan)
            if not (abs(numbers) > LARGEST).any():
                return numbers
        if column.categories or (chunks := text_chunks(cells)) is None:
            return self._cell_by_cell(cells, place)
        values, done, missing = np.empty(len(cells), np.float32), 0, missing_texts(column)
        for chunk in chunks:
            rows = slice(done, done := done + len(chunk))
            plain = plain_numbers(chunk, self._marks[place], missing)
            values[rows] = self._cell_by_cell(cells.iloc[rows], place) if plain is None else plain
        return values

    def _cell_by_cell(self, cells: pd.Series, place: int) -> np.ndarray:
        column, (values, places) = self.columns[place], distinct(cells)
        read, numbers = _cell_reader(column, self._marks.get(place, "")), []
        for value, count in zip(values, np.bincount(places).tolist(), strict=True):
            try:
                numbers.append(read(value))
            except ValueError as error:
                row = cells.index[np.argmax(places == len(numbers))]
                advice = decimals.ADVICE if isinstance(error, AmbiguousNumberError) else _advice(value)
                raise InputError(f"{self._where}, row {row}, column {cells.name!r}: {error} {advice}".strip()) from None
            if column.categories and numbers[-1] < 0:
                self._unseen[place][to_text(value)] += count
            elif column.categories and numbers[-1] >= 0:
                self.spellings[place][to_text(value)] = numbers[-1]
            elif not column.categories and to_text(value).startswith(tuple("<>≤≥")) and not math.isnan(numbers[-1]):
                self.limits[place][to_text(value)] += count
        return np.array(numbers, np.float32)[places]


def _advice(value: object) -> str:
    if split_number(value):
        return ""
    return "If it stands for a missing value, name it in --missing. To train on the column as text, give --categories."


def _cell_reader(column: Column, mark: str) -> Callable[[object], float]:
    codes, missing = category_codes(column), set(missing_texts(column))

    def read(value: object) -> float:
        text = to_text(value)
        if text.lower() in missing:
            return math.nan
        if codes:
            return codes.get(spelling(column, text), -1)
        if column.format_1 and isinstance(value, str):
            return format_1.to_number(text, mark)
        return to_number(value, mark, column.unit)

    return read
