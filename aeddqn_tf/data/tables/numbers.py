"""Numbers as people write them: with thousands marks, a currency, a unit or a limit of detection."""

import math
import re
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aeddqn_tf.data.cells import to_text
from aeddqn_tf.data.tables.units import same_unit

LARGEST = float(np.finfo(np.float32).max)
OTHER_MARK = {".": ",", ",": "."}

_CURRENCY = (
    r"(?i:(?:us|[acrs]|au|ca|hk|nz|mx)?\$|[€£¥₹₩₽₺₪₫฿￥]"
    r"|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|brl|mxn|zar|kr\.?|zł|rs\.?)"
)
_NUMBER = re.compile(
    rf"""(?P<limit>[<>]=?|[≤≥])? \s*
    (?P<sign>[+-])? \s* (?:(?P<currency>{_CURRENCY}) \s*)? (?P<open>\()? (?P<late_sign>[+-])?
    (?P<digits>\d[\d.,]*|[.,]\d+) (?P<exponent>[eE][+-]?\d+)? (?P<trailing_minus>-(?!\w))? \s*
    (?P<unit>{_CURRENCY} | (?:[%‰°℃℉\N{{MULTIPLICATION SIGN}}]|/?[^\W\d_]|(?<=\s)10[\^*]) .{{0,20}}?)?
    (?(open)\))""",
    re.VERBOSE,
)
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}([\s'\N{RIGHT SINGLE QUOTATION MARK}]\d{3})+(?!\d)")
_UNGROUPED = re.compile(r"\d+\.?\d*|\.\d+")
_GROUPED = re.compile(r"[1-9](\d{0,2}(,\d{3})+|\d?(,\d\d)+,\d{3})(\.\d*)?")  # In threes, or in lakhs and crores.
_SWAP_MARKS = str.maketrans(".,", ",.")
_FULL_WIDTH = 0xFEE0  # How far from each ASCII character its East Asian form lies.
_AS_ASCII = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"} | {chr(ord(sign) + _FULL_WIDTH): sign for sign in "0123456789.,+-<>%"}
)


class Written(NamedTuple):
    """What a cell says, under each decimal mark. None where it cannot have that mark."""

    point: float | None
    comma: float | None
    unit: str = ""  # As it was written.
    limit: bool = False  # As in "<0.01".

    @property
    def ambiguous(self) -> bool:
        return self.point is not None and self.comma is not None and self.point != self.comma

    @property
    def mark(self) -> str:
        """The decimal mark that this cell proves, if any."""
        return "," if self.point is None else "." if self.comma is None else ""

    @property
    def either(self) -> float:
        return self.under(".")

    def under(self, mark: str) -> float:
        """The value with this decimal mark, or with the other if it allows only that."""
        first, second = (self.comma, self.point) if mark == "," else (self.point, self.comma)
        return first if first is not None else second or 0.0


def split_number(cell: object) -> Written | None:
    """None for a word or an empty cell. A value that is a number already has nothing to be decided."""
    if isinstance(cell, int | float | Decimal | np.number | np.bool_):
        return None if math.isnan(cell) else Written(float(cell), float(cell))
    text = to_text(cell).translate(_AS_ASCII)
    if text.lower().lstrip("+-") in ("inf", "infinity"):
        return Written(math.inf, math.inf)
    if bracketed := text.startswith("(") and text.endswith(")"):  # An accountant's minus.
        text = text[1:-1].strip()
    text, spaced = _SPACED_THOUSANDS.subn(lambda match: re.sub(r"\D", "", match[0]), text)
    if not (match := _NUMBER.fullmatch(text)):
        return None
    signs = [*filter(None, match.group("sign", "late_sign", "trailing_minus", "open")), *"(" * bracketed]
    digits, exponent = match["digits"], match["exponent"] or ""

    def value(digits: str) -> float | None:
        if _UNGROUPED.fullmatch(digits) or (not exponent and not spaced and _GROUPED.fullmatch(digits)):
            return float(digits.replace(",", "") + exponent) * (1 if signs in ([], ["+"]) else -1)
        return None

    point, comma = value(digits), value(digits.translate(_SWAP_MARKS))
    if len(signs) > 1 or (point is None and comma is None):
        return None
    unit = " ".join(filter(None, match.group("currency", "unit")))
    return Written(point, comma, unit, bool(match["limit"]))


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


class AmbiguousNumberError(ValueError):
    pass


def to_number(cell: object, mark: str = "", unit: str = "") -> float:
    """A cell's number, in a column with this decimal mark and unit. The ValueError says what to write instead."""
    text = to_text(cell)
    if not (number := split_number(cell)):
        raise ValueError(f"{text!r} is not a number. Write a number, or leave it blank.")
    if number.unit and not same_unit(number.unit, unit) and (unit or not is_currency(number.unit)):
        expected = f"is in {unit!r}" if unit else "has none"
        raise ValueError(f"{text!r} is not a number in the column's unit: it {expected}. Convert it to a plain number.")
    if number.ambiguous and not mark:
        small, large = sorted((number.under("."), number.under(",")), key=abs)
        raise AmbiguousNumberError(f"{text!r} may have a decimal or a thousands mark: {small:g} or {large:g}.")
    if mark and number.mark == OTHER_MARK[mark] and text.count(mark) > 1 and number.mark not in text:
        raise ValueError(f"{text!r} has {mark!r} between thousands, and other cells before decimals. Write them alike.")
    if not abs(value := number.under(mark)) <= LARGEST:
        raise ValueError(f"{text!r} is infinite or too large. Write a number within ±3.4e38, or a blank.")
    return value


def may_hold(text: pa.Array, character: str) -> bool:
    """False only if no cell holds the character. It searches the array's bytes at once."""
    data = text.buffers()[2]
    return data is not None and character.encode() in data.to_pybytes()


def plain_numbers(text: pa.Array, mark: str, missing: tuple[str, ...]) -> np.ndarray | None:
    """What `to_number` gives, in one step. None unless each cell is blank or a number as programs write it."""
    if mark != "." and may_hold(text, "."):
        return None

    def cast(text: pa.Array) -> pa.Array:
        return (pc.replace_substring(text, ",", ".") if mark == "," else text).cast(pa.float64())

    try:
        parsed = cast(text)
    except pa.ArrowInvalid:
        text = pc.ascii_trim_whitespace(text)
        try:
            parsed = cast(pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(missing)), None, text))
        except pa.ArrowInvalid:
            return None
    numbers = parsed.to_numpy(zero_copy_only=False)
    odd = ~(abs(numbers) <= LARGEST)
    if odd.sum() > parsed.null_count and not set(
        pc.ascii_lower(text.filter(odd)).drop_null().unique().to_pylist()
    ) <= set(missing):
        return None
    return numbers
