"""Inside the graph: what a client sends -> the numbers that the model reads."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from aeddqn_tf.data.dataset import Column
from aeddqn_tf.data.tables.categories import category_codes
from aeddqn_tf.data.tables.columns import missing_codes, missing_texts

# Only what this matches reaches `to_number`, which fails the whole batch for one cell that it cannot read.
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"
SPACE_AROUND = r"^[\s\p{Z}]+|[\s\p{Z}]+$"
SPACE_WITHIN = r"[\s\p{Z}]+"


def check_shape(name: str, x: tf.Tensor, rows: tf.Tensor) -> tf.Operation:
    """The server feeds a tensor of any shape, and broadcasting would turn a wrong one into an answer."""
    # Hiding the declared shape keeps the comparison from being folded to a constant.
    actual = tf.shape(tf.raw_ops.PlaceholderWithDefault(input=x, shape=None))
    wanted = tf.stack([rows, *x.shape[1:]])
    # The closing -1 tells a shape from one of another length.
    got, padded = (tf.concat([shape, [-1] * (x.shape.rank + 1)], 0)[: x.shape.rank + 1] for shape in (actual, wanted))
    message = [f"{name} must have the shape", wanted, "and has", actual]
    return tf.raw_ops.Assert(condition=tf.reduce_all(got == padded), data=message, summarize=8)


def parse_cells(cells: tf.Tensor, columns: list[Column]) -> tuple[tf.Tensor, tf.Tensor]:
    """Text `[rows, columns]` -> values with NaN where one is missing, and which cells hold a bad number."""
    text = tf.strings.regex_replace(cells, SPACE_AROUND, "")
    lower = tf.strings.lower(tf.strings.regex_replace(text, r"\x00", "\ufffd"), "utf-8")  # `lower` stops at a NUL.
    missing = _look_up(lower, [dict.fromkeys(missing_texts(column), 0) for column in columns]) == 0
    numeric = tf.strings.regex_full_match(lower, NUMBER)
    values = tf.cast(tf.strings.to_number(tf.where(numeric, lower, "nan"), tf.float64), tf.float32)
    if most := max(map(len, codes := [missing_codes(column) for column in columns])):
        padded = np.array([np.pad(row, (0, most - len(row)), constant_values=np.nan) for row in codes])
        missing |= tf.reduce_any(values[..., None] == padded, axis=2)
    categorical = np.array([bool(column.categories) for column in columns])
    bad = ~missing & ~categorical & ~tf.math.is_finite(values)
    if categorical.any():
        as_written = np.array([column.exact for column in columns])
        if any(column.cased for column in columns):
            as_written = (_look_up(lower, [dict.fromkeys(column.cased, 0) for column in columns]) == 0) | as_written
        spelled = tf.where(as_written, text, tf.strings.regex_replace(lower, SPACE_WITHIN, " "))
        values = tf.where(categorical, _look_up(spelled, [category_codes(column) for column in columns]), values)
    return tf.where(missing | bad, np.nan, values)[..., None], bad


def _look_up(text: tf.Tensor, known: Sequence[Mapping[str, int]]) -> tf.Tensor:
    """Each cell's number among those `known` for its column, or -1. The work grows with cells plus words."""
    words = sorted({word for numbers in known for word in numbers})
    places = {word: place for place, word in enumerate(words)}
    # `unique` numbers texts in order of appearance, so a cell that is one of the words gets that word's place.
    found = tf.unique(tf.concat([words, tf.reshape(text, [-1])], 0), tf.int64).idx[len(words) :]
    stride = len(words) + 1
    keys = tf.reshape(tf.minimum(found, len(words)), tf.shape(text)) + stride * np.arange(len(known))
    pairs = [(stride * column + places[word], x) for column, numbers in enumerate(known) for word, x in numbers.items()]
    table, numbers = np.array([*sorted(pairs), (stride * len(known), -1)]).T
    nearest = tf.reshape(tf.searchsorted(table, tf.reshape(keys, [-1])), tf.shape(text))
    return tf.where(tf.gather(table, nearest) == keys, tf.gather(numbers.astype(np.float32), nearest), -1)
