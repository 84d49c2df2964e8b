"""Which of a table's columns are numbers, which are categories, and which cannot be features."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from aeddqn_tf.data.cells import distinct_texts, is_ambiguous, is_blank, plain_numbers, spelled_number
from aeddqn_tf.data.columns import NO_YES, YES_NO
from aeddqn_tf.data.dataset import Column
from aeddqn_tf.data.limits import MAX_CATEGORIES, MAX_FEATURES, check_limit
from aeddqn_tf.data.messages import listing
from aeddqn_tf.data.tables import UNNAMED
from aeddqn_tf.errors import InputError

log = logging.getLogger(__name__)

_FEW_VALUES = 12  # More distinct numbers than this are measurements, not codes.
_SAMPLE = 200
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"""([^\W\d]+[.,]*\s)?  # A weekday.
    ( \d{{1,4}}([-/.])\s?\d\d?\3\s?\d{{1,4}}
    | (19|20)\d\d[-/](q|w)?\d\d? | \d\d?[-/](19|20)\d\d | (19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(?!\.)
    | \d\d?(st|nd|rd|th|\.)?[-/\s]?(of\s)?{_MONTH}([-/,\s]*\d{{2,4}})?
    | {_MONTH}[-/\s]+\d{{1,4}}(st|nd|rd|th)?
    | \d\d?\.?\s(de\s)?[^\W\d]+\.?\s(de\s)?(19|20)\d\d | \d{{4}}\s?[年년].* | \d\d:\d\d(:\d\d)?
    ) ([,\st].*)?  # A year or a time.""",
    re.VERBOSE,
)
_DATE_NAME = re.compile(r"(?<![a-z])(date|datetime|timestamp)(?![a-z])")
_ID_NAME = re.compile(r"(?i:(?<![a-z])(id|index|row|key|no|nr|number)$)|[a-z]I[dD]$")


def find_features(table: pd.DataFrame, where: str, *, keep_numbers: bool = False) -> list[Column]:
    """The columns that can be features, each with all the categories that it shows."""
    check_limit(where, table.shape[1], MAX_FEATURES, "feature columns", "Leave some out.")
    columns = []
    for name, cells in table.items():
        role = _role(str(name), cells, where, keep_numbers)
        if isinstance(role, Column):
            columns.append(role)
        else:
            log.warning("Left out column %r: %s.", name, role)
    if not columns:
        raise InputError(
            f"{where} has no column that can be a feature. Beside the label it needs a column of numbers "
            "or categories that differ between rows."
        )
    return columns


def report_roles(columns: Sequence[Column]) -> None:
    roles: dict[str, list[str]] = {"Numbers": [], "Yes/no": [], "Categories": []}
    for column in columns:
        if column.categories in ((), NO_YES):
            roles["Yes/no" if column.categories else "Numbers"].append(column.name)
        else:
            roles["Categories"].append(f"{column.name} ({len(column.categories)})")
    for role, names in roles.items():
        if names:
            more = f" and {len(names) - 200:,} more" if len(names) > 200 else ""
            log.info("%s: %s%s", role, ", ".join(names[:200]), more)


def likely_labels(table: pd.DataFrame) -> list[str]:
    """Columns with few distinct values: those named like a label first, then from the right."""
    counts = table.head(1000).astype(str).nunique()
    names = [name for name in reversed(table.columns) if 2 <= counts[name] <= MAX_CATEGORIES]
    usual = re.compile("label|class|target|outcome|diagnos|result|^y$", re.IGNORECASE)
    return sorted(names or table.columns, key=lambda name: not usual.search(name))


def _role(name: str, cells: pd.Series, where: str, keep_numbers: bool) -> Column | str:
    """The column as a feature, or the reason that it cannot be one."""
    if keep_numbers and cells.dtype.kind in "iuf":
        return Column(name)
    if (plain := plain_numbers(cells)) is not None and len(np.unique(plain[:_SAMPLE] % 1)) > _FEW_VALUES:
        cells = cells.head(_SAMPLE)  # Measurements: the rest would show nothing new.
    counts: Counter[str] = Counter()
    distinct, places = distinct_texts(cells)
    for text, count in zip(distinct, np.bincount(places).tolist(), strict=True):
        if not is_blank(text):
            counts[text.lower()] += count
    filled = counts.total()
    numbers = {text: number for text in counts if (number := spelled_number(text)) is not None}

    if keep_numbers and len(numbers) == len(counts):
        return Column(name)
    if not counts:
        return "it is empty"
    if name.startswith(UNNAMED):
        return "it has no name"
    if _holds_dates(name, list(counts)[:_SAMPLE], numbers):
        return "it holds dates or times"
    if len({YES_NO.get(text) or numbers.get(text, text) for text in counts}) == 1:
        return "it has one value throughout"
    if counts.keys() <= YES_NO.keys() and len(numbers) < len(counts):
        return Column(name, NO_YES)

    # Stray words leave a column numeric, so that encoding it reports them with their row.
    words = filled - sum(counts[text] for text in numbers)
    measured = len(numbers) > max(_FEW_VALUES, len(counts) / 2)
    if measured or (words < filled / 2 and words <= max(2, filled / 20)):
        pointed = [text for text in numbers if "." in text]
        if 3 <= len(pointed) < len(numbers) and all(map(is_ambiguous, pointed)):
            log.warning("Column %r: %s is read as a decimal. Remove any thousands marks.", name, pointed[0])
        _warn_of_identifier(name, np.array(list(numbers.values())), filled)
        return Column(name)
    units = {match[1] if (match := re.fullmatch(r"-?[\d.,]+\s*(%|[a-zµ°/]+)", t)) else None for t in counts}
    if len(counts) > _FEW_VALUES and len(units) == 1 and None not in units:
        raise InputError(
            f"{where}, column {name!r} holds numbers with a unit, such as {listing(list(counts)[:1])}. "
            "Remove the unit from the cells."
        )
    if len(counts) > max(4, 0.9 * filled) or len(counts) > max(MAX_CATEGORIES, filled / 2):
        return "its text differs from row to row"
    if len(counts) > MAX_CATEGORIES:
        log.warning(
            "Column %r has %d categories; the %d most frequent are told apart.",
            name,
            len(counts),
            MAX_CATEGORIES,
        )
    return Column(name, tuple(sorted(counts)))


def _holds_dates(name: str, sample: list[str], numbers: dict[str, float]) -> bool:
    # A spreadsheet's day numbers and Unix times show only in the column's name.
    serial = bool(_DATE_NAME.search(name.lower()))
    dates = sum(bool(_DATE.fullmatch(text)) or (serial and numbers.get(text, 0) > 10_000) for text in sample)
    return dates >= 0.8 * len(sample)


def _warn_of_identifier(name: str, values: np.ndarray, rows: int) -> None:
    if len(values) < max(10, rows / 2) or not np.isfinite(values).all() or (values % 1).any():
        return
    counts_rows = len(values) == rows and (np.ptp(values) == rows - 1 or (np.diff(values) > 0).all())
    if counts_rows or _ID_NAME.search(name):
        log.warning("Column %r looks like an identifier. If it is one, name it in --id or --ignore.", name)
