"""Which of a table's columns are numbers, which are categories, and which cannot be features."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from aeddqn_tf.data.cells import PLACEHOLDERS, count_texts, is_blank, to_text
from aeddqn_tf.data.dataset import Column, some_rows
from aeddqn_tf.data.limits import MAX_CATEGORIES, MAX_FEATURES, check_limit
from aeddqn_tf.data.messages import listing
from aeddqn_tf.data.tables.categories import NO_YES, YES_NO, categorical, is_yes_no
from aeddqn_tf.data.tables.columns import missing_texts
from aeddqn_tf.data.tables.dates import holds_dates
from aeddqn_tf.data.tables.names import UNNAMED
from aeddqn_tf.data.tables.numbers import LARGEST, Written, is_currency, plain_numbers, split_number
from aeddqn_tf.data.tables.options import TableOptions
from aeddqn_tf.data.tables.units import merge_units, same_unit
from aeddqn_tf.errors import InputError

log = logging.getLogger(__name__)

FEW_VALUES = 12  # More distinct numbers than this are measurements, not codes.
_FEW_CATEGORIES = 32
_SAMPLE = 200
_EXACT_INTEGERS = 2**24  # float32 tells apart every whole number up to this.


def find_features(
    table: pd.DataFrame, options: TableOptions, where: str, keep_numbers: bool, plain: bool
) -> list[Column]:
    """The columns that can be features, each with all the categories that it shows."""
    check_limit(where, table.shape[1], MAX_FEATURES, "feature columns", "Leave some out.")
    columns, rows = [], some_rows(len(table), _SAMPLE)
    for name, cells in table.items():
        column = Column(name, missing=options.missing_in(name), exact=options.keeps_text(name))
        as_given = plain and cells.dtype.kind in "iuf" and not column.exact
        role = column if as_given else _role(column, cells, cells.iloc[rows], where, keep_numbers)
        if not isinstance(role, Column):
            log.warning("Left out column %r: %s.", name, role)
            continue
        if "|" in name:
            raise InputError(
                f"{where} has a column named {name!r}, and '|' separates the names of features in results. "
                "Rename the column, or name it in --ignore."
            )
        if role.categories and "na" not in role.missing and not role.exact:
            _refuse_code_na(table, name, role.categories, where)
        columns.append(role)
    if not columns:
        raise InputError(
            f"{where} has no column that can be a feature. Beside the label it needs a column of numbers "
            "or categories that differ between rows."
        )
    return columns


def report_roles(columns: Sequence[Column]) -> None:
    roles: dict[str, list[str]] = {"Numbers": [], "Yes/no": [], "Categories": []}
    for column in columns:
        if not column.categories or is_yes_no(column):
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
    names = [name for name in reversed(table.columns) if 2 <= counts[name] <= _FEW_CATEGORIES]
    usual = re.compile("label|class|target|outcome|diagnos|result|^y$", re.IGNORECASE)
    return sorted(names or table.columns, key=lambda name: not usual.search(name))


def _role(column: Column, cells: pd.Series, sample: pd.Series, where: str, keep_numbers: bool) -> Column | str:
    """The column as a feature, or the reason that it cannot be one."""
    if any(isinstance(cell, list | tuple | dict | set | np.ndarray) for cell in sample):
        return "it holds lists or records"
    if column.exact:
        counts = _filled(count_texts(cells), column)
        return categorical(column, counts) if counts else "it is empty"
    if keep_numbers and cells.dtype.kind in "iuf" and not (abs(sample.astype(float)) > _EXACT_INTEGERS).any():
        return column
    # Where a sample shows measurements, the other rows would show nothing new.
    counts = _filled(count_texts(sample), column)
    measured = _are_plain_measurements(counts)
    if not measured and len(sample) < len(cells):
        counts = _filled(count_texts(cells), column)
    values = Counter({text: count for text, count in counts.items() if text.lower() not in PLACEHOLDERS})
    if len(values) < 2:
        values = counts  # A dash beside a single value is the other of two categories.

    if not counts:
        return column if keep_numbers else "it is empty"
    if column.name.startswith(UNNAMED) and not keep_numbers:
        return "it has no name"
    if not (keep_numbers and cells.dtype.kind in "iuf") and holds_dates(column.name, list(values)[:_SAMPLE]):
        return "it holds dates or times"
    if measured:
        return column
    if _are_codes(values):
        return _as_categories(column, values, "its codes differ from row to row")
    numbers = {text: number for text in values if (number := split_number(text))}
    if len({YES_NO.get(text.lower()) or numbers.get(text, text.lower()) for text in values}) == 1:
        return column if keep_numbers and numbers else "it has one value throughout"
    if {text.lower() for text in values} <= YES_NO.keys() and len(numbers) < len(values):
        return categorical(replace(column, categories=NO_YES), values)
    if (unit := _unit(values, numbers, f"{where}, column {column.name!r}")) is not None:
        return replace(column, unit=unit)
    return _as_categories(column, counts, "its text differs from row to row")


def _filled(counts: Counter[str], column: Column) -> Counter[str]:
    return Counter(
        {
            text: count
            for text, count in counts.items()
            if text and text.lower() not in column.missing and (column.exact or not is_blank(text))
        }
    )


def _are_plain_measurements(counts: Counter[str]) -> bool:
    if len(counts) <= FEW_VALUES:
        return False
    text = pa.array(list(counts))
    for mark in ".,":
        if (numbers := plain_numbers(text, mark, missing_texts(Column("")))) is not None:
            numbers = numbers[~np.isnan(numbers)]
            return bool((numbers % 1).any() or not (abs(numbers).max(initial=0) > _EXACT_INTEGERS or _padded(counts)))
    return False


def _padded(texts: Counter[str]) -> list[str]:
    return [text for text in texts if len(text) > 1 and text[0] == "0" and text.isdecimal()]


def _are_codes(counts: Counter[str]) -> bool:
    """Whole numbers with leading zeros, or ones that recur and are too long to be told apart as numbers."""
    whole = [text for text in counts if re.fullmatch(r"\d+(-\d+)?", text)]
    if len(whole) < len(counts):
        whole = [text for text in counts if re.fullmatch(r"\d+\.0", text)] if not whole else []
        if len(whole) < len(counts):
            return False
    if padded := _padded(counts):
        width = max(map(len, padded))
        return width > 2 or min(map(len, whole)) >= width  # A stray "05" beside "5" is no code.
    values = {int(digits) for text in whole if (digits := text.removesuffix(".0")).isdecimal()}
    rounded = {np.float32(min(value, LARGEST)) for value in values}
    return len(rounded) < len(values) <= counts.total() / 2


def _unit(counts: Counter[str], numbers: dict[str, Written], subject: str) -> str | None:
    """The unit of a column of numbers, which may be "". None for a column of text."""
    units: Counter[str] = Counter()
    for text, number in numbers.items():
        units[number.unit] += counts[text]
    units = merge_units(units)
    if all(number.limit for number in numbers.values()):
        return None  # Bands, such as "<30" and ">=30".
    named = [unit for unit, _ in units.most_common() if unit]
    unit = named[0] if named and (is_currency(named[0]) or units[named[0]] >= units[""]) else ""
    # Nothing needs a unit, and a sum of money may go without its sign.
    fitting = [
        text
        for text, number in numbers.items()
        if same_unit(number.unit, unit) or (not number.unit and (is_currency(unit) or not number.either))
    ]
    if len(numbers) > max(FEW_VALUES, 0.9 * len(counts)) and len(units) <= 4 and len(fitting) < len(numbers):
        odd = next(text for text in numbers if text not in fitting)
        if len(numbers) - len(fitting) > 2 or not numbers[odd].unit:
            raise InputError(
                f"{subject} holds numbers in different units, such as {fitting[0]!r} and {odd!r}. "
                "Write them all in one unit, or keep them as text with --categories."
            )
    # Stray words leave a column numeric, so that encoding it reports them with their row.
    words = counts.total() - sum(counts[text] for text in fitting)
    measured = len(fitting) > max(FEW_VALUES, len(counts) / 2)
    few_words = words < counts.total() / 2 and words <= max(2, counts.total() / 20)
    return unit if measured or (few_words and (not unit or is_currency(unit) or not words)) else None


def _as_categories(column: Column, counts: Counter[str], otherwise: str) -> Column | str:
    kinds, filled = len({text.lower() for text in counts}), counts.total()
    recurring = sum(count for count in counts.values() if count >= 5)
    if kinds > max(4, 0.9 * filled) or (kinds > max(_FEW_CATEGORIES, filled / 2) and recurring < filled / 5):
        return otherwise
    if kinds > MAX_CATEGORIES:
        log.warning(
            "Column %r has %d categories; the %d most frequent are told apart.", column.name, kinds, MAX_CATEGORIES
        )
    return categorical(column, counts)


def _refuse_code_na(table: pd.DataFrame, name: str, categories: Sequence[str], where: str) -> None:
    """Beside codes such as EU and APAC, NA may be one more, unless other columns use it for a missing value."""
    if min(map(len, categories)) != 2 or max(map(len, categories)) > 5 or categories == NO_YES:
        return
    counts = count_texts(table[name])
    if counts["NA"] <= len(table) / 20 or not all(text.isupper() and text.isalpha() for text in counts if text):
        return
    if sum("NA" in map(to_text, cells.head(5_000).astype(object)) for _, cells in table.items()) <= 1:
        others = listing(sorted(counts.keys() - {"NA", ""}), 3)
        raise InputError(
            f"{where}, column {name!r}: 'NA' stands in {counts['NA']:,} rows, beside {others}. "
            f"If it is a category, give --categories {name}. If it is a missing value, give --missing NA."
        )
