"""CSV, TSV, Excel and Parquet files -> named columns of cells."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow.parquet import ParquetFile

from aeddqn_tf.data.cells import fold, to_text
from aeddqn_tf.data.messages import listing, reading
from aeddqn_tf.errors import InputError

log = logging.getLogger(__name__)

UNNAMED = "Unnamed: "  # With its position, the name of a column that has none, as in pandas.
_TOP = 50  # The rows that show the separator and the header.
_PART_CELLS, _PART_ROWS = 1_000_000, 1_000  # A part holds at least this many of each.


def read_table(path: Path, needed: Sequence[str] = ()) -> pd.DataFrame:
    """The rows under the header that are not empty, indexed by their row number in the file.

    A table that lacks a `needed` column is refused before the rest of it is read.
    """
    parts = table_parts(path)
    find_columns(top := next(parts), needed, str(path))
    return pd.concat([top, *parts])


def table_parts(path: Path) -> Iterator[pd.DataFrame]:
    """The same, a part at a time."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _parquet_parts(path)
    rows = _excel_rows(path) if suffix in (".xlsx", ".xlsm", ".xls", ".ods") else _text_rows(path)
    return _under_header(((n, row) for n, row in enumerate(rows, 1) if any(map(str.strip, row))), str(path))


def as_table(x: pd.DataFrame | np.ndarray, where: str) -> pd.DataFrame:
    """A frame or 2-D array with distinct text names (x0, x1, ... for an array) and rows counted from 1."""
    if isinstance(x, np.ndarray):
        x = pd.DataFrame(x, columns=[f"x{place}" for place in range(x.shape[1])])
    if x.empty:
        raise InputError(f"{where} holds no data. A table needs named columns and at least one row.")
    names = [to_text(name) or f"{UNNAMED}{place}" for place, name in enumerate(x.columns)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{where} has several columns named {listing(repeated)}. "
            "It needs a header row that gives each column its own name."
        )
    return x.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(x) + 1))


def match_names(wanted: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """Find each wanted name as it is, or else as the only one that differs in case or spacing alone."""
    wanted, names = list(wanted), set(names)
    similar: dict[str, list[str]] = {}
    for name in names.difference(wanted):
        similar.setdefault(_loosely(name), []).append(name)
    claims = Counter(_loosely(name) for name in set(wanted) - names)
    found = {name: [name] if name in names else similar.get(_loosely(name), []) for name in wanted}
    return {w: f[0] for w, f in found.items() if w in names or len(f) == claims[_loosely(w)] == 1}


def find_columns(table: pd.DataFrame, wanted: Sequence[str], where: str) -> list[str]:
    """The table's own spelling of each wanted column. Missing ones are refused."""
    found = match_names(wanted, table.columns)
    if missing := [name for name in wanted if name not in found]:
        raise InputError(
            f"{where} has no column {listing(missing)}. Its columns are {listing(table.columns, 30)}. "
            "Correct the name, or add the column."
        )
    return [found[name] for name in wanted]


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", fold(name))


def _part_rows(width: int) -> int:
    return max(_PART_ROWS, _PART_CELLS // max(1, width))


def _parquet_parts(path: Path) -> Iterator[pd.DataFrame]:
    with reading(path, "a Parquet file", "Save it again."), ParquetFile(path) as file:
        index, done = pd.read_parquet(path, columns=[]).index, 0  # It may be stored as no more than a range.
        for batch in file.iter_batches(_part_rows(len(file.schema_arrow))) if len(index) else [file.read()]:
            table = batch.to_pandas().set_axis(index[done : done + len(batch)])
            table = as_table(table.reset_index(drop=not any(index.names)), str(path))
            yield table.set_axis(table.index + done)
            done += len(batch)


def _excel_rows(path: Path) -> list[list[str]]:
    with reading(path, "an Excel file", "Save it as .xlsx or as CSV."), pd.ExcelFile(path) as book:
        for name in book.sheet_names:
            sheet = book.parse(name, header=None, dtype=object, keep_default_na=False)
            if not sheet.empty:
                break
        if len(book.sheet_names) > 1:
            log.warning("%s has several sheets. Only %r is read.", path, name)
    return [[to_text(cell) for cell in row] for row in sheet.to_numpy()]


def _text_rows(path: Path) -> Iterator[list[str]]:
    fix = "Save it as CSV in UTF-8, or as .xlsx or .parquet."
    with reading(path, "a UTF-8 text table", fix), path.open(encoding="utf-8-sig", newline="") as file:
        top = list(islice(filter(str.strip, file), _TOP))
        separator = max("\t;|,", key=lambda separator: _regularity(top, separator))
        file.seek(0)
        done = 0
        try:
            for row in csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True):
                yield row
                done += 1
        except csv.Error as error:
            raise InputError(f"{path}, row {done + 1}: {error}. A quote must open and close a whole cell.") from error


def _regularity(lines: list[str], separator: str) -> int:
    """The lines that the separator splits, counting twice those with the usual number of cells."""
    widths = [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    counts = Counter(width for width in widths if width > 1)
    return counts.total() + max(counts.values(), default=0)


def _under_header(rows: Iterator[tuple[int, list[str]]], where: str) -> Iterator[pd.DataFrame]:
    # The header is the first row about as full as the data: titles are shorter, and a corner may be empty.
    top, fullness = dict(islice(rows, _TOP)), {}
    for number, row in top.items():
        filled = [bool(cell.strip()) for cell in row]
        fullness[number] = sum(filled) + (filled[:2] == [False, True] and sum(filled) > 1)
    full = np.quantile(list(fullness.values()) or [0], 0.9, method="higher")
    start = next((number for number, cells in fullness.items() if cells > 0.7 * full), 0)
    if start > min(top, default=0):
        log.info("%s: the header is taken to be row %d.", where, start)
    header = top.get(start, [])
    width = max((place + 1 for place, name in enumerate(header) if name.strip()), default=0)

    below = chain(((number, row) for number, row in top.items() if number > start), rows)
    yield _frame(dict(islice(below, _part_rows(width))), header[:width], start, where)
    while body := dict(islice(below, _part_rows(width))):
        yield _frame(body, header[:width], start, where)


def _frame(body: dict[int, list[str]], header: list[str], start: int, where: str) -> pd.DataFrame:
    width = len(header)
    for number, row in body.items():
        if len(row) > width and any(map(str.strip, row[width:])):
            raise InputError(
                f"{where}, row {number} has more cells than the {width} that the header in row {start} "
                "names. Name every column, and put quotes around cells that hold the separator."
            )
    if short := [number for number, row in body.items() if len(row) < width]:
        log.warning("%s: rows that end early are filled with blanks: %s", where, listing(short, 5))
    cells = [row if len(row) == width else (row + [""] * width)[:width] for row in body.values()]
    return as_table(pd.DataFrame(cells, columns=header, dtype="str"), where).set_axis(list(body))
