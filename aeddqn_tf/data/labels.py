"""Labels as people write them -> classes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from aeddqn_tf.data.cells import fold
from aeddqn_tf.data.limits import MAX_CLASSES, check_limit
from aeddqn_tf.data.messages import listing
from aeddqn_tf.errors import InputError


def label_key(label: str) -> tuple[bool, Decimal | str]:
    """What the spellings of one label share. It sorts numbers by value, then words."""
    text = fold(label)
    if re.fullmatch(r"[+-]?\d+([.,]\d+)?", text):
        return False, Decimal(text.replace(",", "."))
    return True, text


def find_classes(labels: Iterable[str], where: str) -> tuple[str, ...]:
    """The sorted classes, each in its most frequent spelling."""
    spellings: dict[tuple[bool, Decimal | str], str] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(label_key(label), re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", label.strip()))
    fix = "The label must be a class, not a measurement or an identifier."
    check_limit(where, len(spellings), MAX_CLASSES, "classes", fix)
    if len(spellings) < 2:
        raise InputError(
            f"{where} has only one class, {listing(spellings.values())}. Add samples of at least one other."
        )
    return tuple(spellings[key] for key in sorted(spellings))


def class_indices(labels: Sequence[str] | np.ndarray, classes: Sequence[str], where: str) -> np.ndarray:
    """Each label's place among the classes. A label that is none of them is refused."""
    places = {label_key(name): place for place, name in enumerate(classes)}
    codes, spellings = pd.factorize(np.asarray(labels, object))
    if unknown := [label for label in spellings if label_key(label) not in places]:
        raise InputError(
            f"{where} has labels that training never saw: {listing(unknown)}. "
            f"The classes are {listing(classes)}. Correct or remove those labels."
        )
    return np.array([places[label_key(label)] for label in spellings], np.int64)[codes]
