"""CSV output that is safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import IO

import pandas as pd

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# A spreadsheet may also start a cell after a semicolon, tab or line break, depending on its locale.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[=+\-@])')


def write_csv(frame: pd.DataFrame, file: IO[str] | Path | str, header: bool = True) -> None:
    """Write `frame` without its index, with an apostrophe before any text that would start a formula."""
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.astype(object).map(_defuse))
    safe.rename(columns=_defuse).to_csv(file, header=header, index=False, lineterminator="\n")


def _defuse(value: object) -> object:
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    # The writer quotes a line feed but not a lone carriage return, which would split the row.
    return _FORMULA_START.sub(r"\1'", re.sub(r"\r\n?", "\n", value))
