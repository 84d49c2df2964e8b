"""Excel and OpenDocument workbooks -> a frame of the sheet that holds the table."""

import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from aeddqn_tf.data.cells import Unreadable, to_text
from aeddqn_tf.data.messages import listing, reading
from aeddqn_tf.data.tables.layout import TOP_ROWS, find_header, header_names, to_frame
from aeddqn_tf.data.tables.names import match_names
from aeddqn_tf.data.tables.options import TableOptions
from aeddqn_tf.errors import InputError

log = logging.getLogger(__name__)

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A cell with a formula: its column, its row, its other attributes, and the value stored after the formula.
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)>\s*<f\b[^>]*(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*)</v>)?')


@dataclass
class _Sheet:
    name: str
    rows: list[list[Any]]
    merged: list[tuple[tuple[int, int], tuple[int, int]]]  # The first and last (row, column) of each, from 0.

    def __post_init__(self) -> None:
        # Only downwards at first: a title that is merged across the table would look like its header.
        for (top, left), (bottom, _) in self.merged:
            self._spread(top, left, bottom, left)
        self.top = dict(islice(((n, row) for n, row in enumerate(self.rows, 1) if any(map(to_text, row))), TOP_ROWS))
        self.header = find_header(self.top)
        for (top, left), (bottom, right) in self.merged:
            is_note = self.rows and right - left + 1 >= len(self.rows[0])
            if top >= self.header and not is_note:
                self._spread(top, left, bottom, right)

    def _spread(self, top: int, left: int, bottom: int, right: int) -> None:
        if top < len(self.rows) and left < (width := len(self.rows[0])):
            for row, column in product(self.rows[top : bottom + 1], range(left, min(right + 1, width))):
                row[column] = self.rows[top][left]

    def matches(self, wanted: Sequence[str]) -> int:
        return len(match_names(wanted, map(to_text, self.top.get(self.header, []))))


def read_workbook(path: Path, options: TableOptions, wanted: Sequence[str]) -> pd.DataFrame:
    """The sheet that `options` name, or else the visible one that has the `wanted` columns."""
    with reading(path, "a workbook", "Save it as .xlsx or as CSV."):
        sheet = _choose(path, options, wanted)
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            _mark_formulas(sheet, path)
    names = header_names(sheet.top, sheet.header, str(path))
    rows = dict(enumerate(sheet.rows[sheet.header :], sheet.header + 1))
    while rows and not any(map(to_text, rows[last := sheet.header + len(rows)])):
        del rows[last]
    return to_frame(rows, names, object, str(path)).apply(_typed)


def _choose(path: Path, options: TableOptions, wanted: Sequence[str]) -> _Sheet:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    def read(name: str) -> _Sheet:
        has_merges = path.suffix.lower() != ".ods"
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        return _Sheet(name, sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges if has_merges else [])

    with CalamineWorkbook.from_path(path) as book:
        worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        named = match_names([options.sheet], book.sheet_names).get(options.sheet) if options.sheet else None
        if named and ((sheet := read(named)).matches(wanted) == len(set(wanted)) or options.sheet_required):
            return sheet
        if options.sheet and options.sheet_required:
            raise InputError(f"{path} has no sheet {options.sheet!r}. Give --sheet one of {listing(book.sheet_names)}.")
        sheets = [read(sheet.name) for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    best = max(sheets, key=lambda sheet: (sheet.matches(wanted), len(sheet.rows)))
    rivals = [sheet.name for sheet in sheets if sheet.matches(wanted) == len(set(wanted)) and len(sheet.top) > 1]
    if wanted and len(rivals) > 1:
        raise InputError(f"{path} has the columns in several sheets: {listing(rivals)}. Name one with --sheet.")
    if len(worksheets) > 1:
        log.info("%s: the sheet %r is read.", path, best.name)
    return best


def _mark_formulas(sheet: _Sheet, path: Path) -> None:
    """A formula that was never calculated would read as an empty cell."""
    for letters, number in _uncalculated(path, sheet.name):
        column = sum(26**power * (ord(letter) - ord("A") + 1) for power, letter in enumerate(reversed(letters))) - 1
        header = sheet.top.get(sheet.header, [])
        if sheet.header < number <= len(sheet.rows) and column < len(header):
            sheet.rows[number - 1][column] = Unreadable(
                f"{path}, cell {letters}{number}, column {to_text(header[column])!r}: the formula has no stored value. "
                "Open the workbook in a spreadsheet program, recalculate it and save it."
            )


def _uncalculated(path: Path, sheet: str) -> Iterator[tuple[str, int]]:
    with zipfile.ZipFile(path) as archive:
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    formulas = _FORMULA.findall(xml) if b"</f>" in xml else []
    # Some libraries store 0 for every formula, and ask the spreadsheet program to calculate on opening.
    zeros = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None and all(found[3] == b"0" for found in formulas)
    for letters, number, attributes, value in formulas:
        if zeros or (not value and b't="str"' not in attributes):  # Text may be empty.
            yield letters.decode(), int(number)


def _typed(cells: pd.Series) -> pd.Series:
    return cells.astype(float) if pd.api.types.infer_dtype(cells) == "floating" else cells
