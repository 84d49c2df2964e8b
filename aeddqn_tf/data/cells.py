"""One cell -> its text or its number."""

import math
import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

BLANKS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null")

_LARGEST = float(np.finfo(np.float32).max)
_DECORATION = str.maketrans("\N{MINUS SIGN}", "-", "$€£¥")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_COMMA_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*|,\d{3})")
_DOT_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*|\.\d{3})")


def to_text(value: object) -> str:
    """A value as a CSV file would hold it, without surrounding space."""
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return str(value).strip()


def distinct_texts(cells: pd.Series | np.ndarray) -> tuple[list[str], np.ndarray]:
    """The text of each distinct value, and each cell's place among them."""
    places, values = pd.factorize(cells, use_na_sentinel=False)
    return [to_text(value) for value in np.asarray(values, object)], places


def texts(cells: pd.Series | np.ndarray) -> np.ndarray:
    distinct, places = distinct_texts(cells)
    return np.array(distinct, object)[places]


def fold(name: str) -> str:
    """What the spellings of a name share, whatever their case, spacing, Unicode form or full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def is_blank(text: str) -> bool:
    return text.lower() in BLANKS


def spelled_number(text: str) -> float | None:
    """The number in `text`, with a lone comma or point as the decimal mark; None for a word."""
    if "_" in text:
        return None
    try:
        return float(text)
    except ValueError:
        text = _SPACED_THOUSANDS.sub("", text.translate(_DECORATION).strip())
    if _COMMA_THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    elif _DOT_THOUSANDS.fullmatch(text):
        text = text.replace(".", "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def to_number(text: str, decimal_comma: bool = False) -> float:
    """A cell's number, NaN for a blank. The ValueError says what is wrong with it and what to write."""
    if is_blank(text):
        return math.nan
    number = spelled_number(text)
    if number is None:
        raise ValueError(f"{text!r} is not a number. Write a number, or leave it blank.")
    if not abs(number) <= _LARGEST:
        raise ValueError(f"{text!r} is infinite or too large. Write a number within ±3.4e38, or a blank.")
    if ("." if decimal_comma else ",") in text and is_ambiguous(text):
        whole, decimal = re.sub("[.,]", "", text), re.sub("[.,]", "," if decimal_comma else ".", text)
        raise ValueError(f"{text!r} may have a decimal or a thousands mark. Write {decimal} or {whole}.")
    return number


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """A column's numbers in one step, or None unless every cell is blank or a finite number as programs write it."""
    if cells.dtype.kind in "biuf":
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
        return None if (abs(numbers) > _LARGEST).any() else numbers
    if not isinstance(cells.dtype, pd.StringDtype):
        return None
    text = pa.array(cells)
    try:
        parsed = pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(BLANKS)), None, text).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    numbers = parsed.to_numpy(zero_copy_only=False)
    return numbers if (abs(numbers) <= _LARGEST).sum() + parsed.null_count == len(numbers) else None


def has_decimal_commas(table: pd.DataFrame) -> bool:
    """Whether the numbers at the top of a table that can be read in one way only have decimal commas."""
    top = table.head(200_000 // max(1, table.shape[1])).select_dtypes(exclude="number")
    cells = {cell.strip() for cell in top.to_numpy(object).ravel() if isinstance(cell, str)}
    if not any("," in cell for cell in cells):
        return False
    marks = {
        match[1]
        for cell in cells
        if (match := re.fullmatch(r"[+-]?(?:\d+(?:[.,\s]\d{3})*)?([.,])\d+", cell.translate(_DECORATION).strip()))
        and cell.count(match[1]) == 1
        and not is_ambiguous(cell)
    }
    return marks == {","}


def is_ambiguous(text: str) -> bool:
    """Whether the one mark in a number could as well separate thousands as decimals."""
    return bool(_THOUSANDS_OR_DECIMALS.fullmatch(text.translate(_DECORATION).strip()))
