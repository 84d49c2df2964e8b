"""Writing files: whole or not at all, and CSV that is safe to open in a spreadsheet."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pandas as pd

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# A spreadsheet may also start a cell after a semicolon, tab or line break, depending on its locale.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[=+\-@])')


@contextlib.contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A hidden file to write, which replaces `path` only once it is complete."""
    partial = path.with_name(f".partial-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_csv(frame: pd.DataFrame, file: IO[str] | Path | str, header: bool = True) -> None:
    """Write `frame` without its index, with an apostrophe before any text that would start a formula."""
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.astype(object).map(_defuse))
    safe.rename(columns=_defuse).to_csv(file, header=header, index=False, lineterminator="\n")


def _defuse(value: object) -> object:
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    # The writer quotes a line feed but not a lone carriage return, which would split the row.
    return _FORMULA_START.sub(r"\1'", re.sub(r"\r\n?", "\n", value))
