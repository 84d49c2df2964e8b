"""Inside the graph: what a client sends -> the numbers that the model reads."""

import numpy as np
import tensorflow as tf

from aeddqn_tf.data.columns import BLANKS, NO_YES, YES_NO
from aeddqn_tf.data.dataset import Column
from aeddqn_tf.features.images import prepare

NUMBER = r"[+-]?(\d{1,20}\.?\d{0,40}|\.\d{1,40})(e[+-]?\d{1,3})?"
SPACE_AROUND = r"^[\s\p{Z}]+|[\s\p{Z}]+$"
EXIF_BYTES = 4096  # Cameras write the orientation among the first tags of the first segments.
# The orientation's tag, type and count, and the high byte of its value if that comes first.
EXIF_ORIENTATION = (b"\x01\x12\x00\x03\x00\x00\x00\x01\x00", b"\x12\x01\x03\x00\x01\x00\x00\x00")


def parse_cells(cells: tf.Tensor, columns: list[Column]) -> tuple[tf.Tensor, tf.Tensor]:
    """Text `[rows, columns]` -> values with NaN for a blank, and which cells should be numbers and are not."""
    text = tf.strings.lower(tf.strings.regex_replace(cells, SPACE_AROUND, ""), "utf-8")
    blank = tf.reduce_any(text[..., None] == sorted(BLANKS), axis=2)
    numeric = tf.strings.regex_full_match(text, NUMBER)
    values = tf.cast(tf.strings.to_number(tf.where(numeric, text, "nan"), tf.float64), tf.float32)
    categorical = np.array([bool(column.categories) for column in columns])
    bad = ~blank & ~categorical & ~tf.math.is_finite(values)
    if categorical.any():
        spellings = [_spellings(column) for column in columns]
        width = max(map(len, spellings))
        words = [[*known, *[""] * (width - len(known))] for known in spellings]
        codes = np.array([[*known.values(), *[-1] * (width - len(known))] for known in spellings], np.float32)
        values = tf.where(categorical, tf.reduce_max(tf.where(text[..., None] == words, codes, -1), axis=2), values)
    return tf.where(blank | bad, np.nan, values)[..., None], bad


def decode_images(files: tf.Tensor, shape: tuple[int, ...]) -> tf.Tensor:
    """JPEG or PNG bytes -> prepared images, upright. Other bytes are an error."""

    def decode(file: tf.Tensor) -> tf.Tensor:
        # The accurate transform is the one that Pillow uses, and so the one that training saw.
        pixels = tf.cond(
            tf.io.is_jpeg(file),
            lambda: tf.io.decode_jpeg(file, channels=3, dct_method="INTEGER_ACCURATE"),
            lambda: tf.io.decode_png(file, channels=4),
        )
        return prepare(_upright(pixels, file)[None], shape)[0]

    return tf.map_fn(decode, files, fn_output_signature=tf.TensorSpec(shape, tf.uint8))


def _upright(pixels: tf.Tensor, file: tf.Tensor) -> tf.Tensor:
    head = tf.strings.substr(file, 0, EXIF_BYTES)
    after = [tf.strings.split(head, mark, maxsplit=1)[1:] for mark in EXIF_ORIENTATION]
    tagged = tf.size(tf.strings.split(head, b"Exif\0\0", 1)) + tf.size(tf.strings.split(head, b"eXIf", 1)) > 2
    found = tf.io.decode_raw(tf.concat([*after, [b"\1"]], 0)[0], tf.uint8, fixed_length=1)[0]
    orientation = tf.where(tagged & (found <= 8), tf.cast(found, tf.int32), 1)
    pixels = tf.cond(orientation >= 5, lambda: tf.transpose(pixels, [1, 0, 2]), lambda: pixels)
    flips = tf.gather([[0, 0], [0, 0], [0, 1], [1, 1], [1, 0], [0, 0], [0, 1], [1, 1], [1, 0]], orientation)
    return tf.reverse(pixels, tf.where(flips)[:, 0])


def _spellings(column: Column) -> dict[str, int]:
    if column.categories == NO_YES:
        return {spelling: NO_YES.index(answer) for spelling, answer in YES_NO.items()}
    return {category: code for code, category in enumerate(column.categories)}
