"""Inside the graph: the bytes of image files -> the pixels that training would have read from them."""

import numpy as np
import tensorflow as tf

from aeddqn_tf.data.limits import MAX_PIXELS
from aeddqn_tf.features.images import prepare

PNG = b"\x89PNG\r\n\x1a\n"
ADOBE_SEGMENT = b"\xff\xee\x00\x0eAdobe"
# A PNG's EXIF chunk, with how its contents may start. The four letters alone turn up by chance in large files.
PNG_EXIF = [(b"eXIf", b"MM\0*"), (b"eXIf", b"II*\0"), (b"eXIfExif\0\0", b"")]
XMP_KEY = b"XML:com.adobe.xmp\0"
ORIENTATION_TAG, LONG_TYPE = 0x0112, 4
# For each orientation, and 0 for none: whether to reverse the rows and the columns, after any transposition.
FLIPS = [[0, 0], [0, 0], [0, 1], [1, 1], [1, 0], [0, 0], [0, 1], [1, 1], [1, 0]]


def decode_images(files: tf.Tensor, shape: tuple[int, ...], bits: int) -> tf.Tensor:
    """JPEG or PNG bytes -> prepared images, upright. A 16-bit PNG uses `bits` of them. Other bytes are an error."""

    def decode(file: tf.Tensor) -> tf.Tensor:
        pixels, orientation = tf.cond(tf.io.is_jpeg(file), lambda: _jpeg(file), lambda: _png(file, bits))
        orientation = tf.where((orientation >= 0) & (orientation < len(FLIPS)), orientation, 0)
        pixels = tf.cond(orientation >= 5, lambda: tf.transpose(pixels, [1, 0, 2]), lambda: pixels)
        upright = tf.reverse(pixels, tf.where(tf.gather(FLIPS, orientation))[:, 0])
        return prepare(upright[None], shape)[0]

    # One at a time, so that memory does not grow with the batch.
    return tf.map_fn(decode, files, fn_output_signature=tf.TensorSpec(shape, tf.uint8), parallel_iterations=1)


def _jpeg(file: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The pixels as stored, and their orientation."""
    shape = tf.io.extract_jpeg_shape(file)
    # Without that segment Pillow takes the inks as inverted, and TensorFlow does not.
    plain = (shape[2] < 4) | _holds(ADOBE_SEGMENT, file)
    checks = [_check_size(shape[:2]), tf.Assert(plain, ["image is a CMYK JPEG with no Adobe marker: send it as RGB"])]
    with tf.control_dependencies(checks):
        # The accurate transform is the one that Pillow uses, and so the one that training saw.
        pixels = tf.io.decode_jpeg(file, channels=3, dct_method="INTEGER_ACCURATE")
    in_exif = _exif_orientation(_after(b"Exif\0\0", file))
    return pixels, tf.where(in_exif >= 0, in_exif, _xmp_orientation(_after(b"http://ns.adobe.com/xap/1.0/\0", file)))


def _png(file: tf.Tensor, bits: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The pixels as stored, in 8 bits, and their orientation."""
    is_png = tf.strings.substr(file, 0, len(PNG)) == PNG
    with tf.control_dependencies([tf.Assert(is_png, ["image must be the bytes of a JPEG or PNG file"])]):
        sides = tf.io.decode_raw(tf.strings.substr(file, 16, 8), tf.int32, little_endian=False)
        header = tf.cast(tf.io.decode_raw(tf.strings.substr(file, 24, 2), tf.uint8), tf.int32)
    depth, has_alpha = header[0], header[1] >= 4

    def deep() -> tf.Tensor:
        pixels = tf.io.decode_png(file, channels=4, dtype=tf.uint16)[..., : tf.where(has_alpha, 4, 3)]
        return tf.saturate_cast(tf.cast(pixels, tf.int32) // 2 ** (bits - 8), tf.uint8)

    def shallow() -> tf.Tensor:
        pixels = tf.io.decode_png(file, channels=4)
        # Where a file has no alpha, the decoder fills in the largest value of the file's bit depth, not 255.
        opaque = tf.reduce_all(tf.cast(pixels[..., 3], tf.int32) == 2**depth - 1)
        return pixels[..., : tf.where(opaque, 3, 4)]

    with tf.control_dependencies([_check_size(sides)]):
        return tf.cond(depth == 16, deep, shallow), _png_orientation(file)


def _png_orientation(file: tf.Tensor) -> tf.Tensor:
    """As Pillow finds it. Where Pillow would look in compressed or hexadecimal text, the image is refused."""
    chunks = [start + _after(name + start, file) for name, start in PNG_EXIF]
    in_exif = tf.reduce_max([_exif_orientation(chunk) for chunk in chunks])
    exif_as_text = _holds(b"Raw profile type exif\0", file) & ~_holds(b"eXIf", file)
    compressed_xmp = _holds(b"iTXt" + XMP_KEY + b"\1", file) | _holds(b"zTXt" + XMP_KEY, file)
    readable = ~exif_as_text & (~compressed_xmp | (in_exif >= 0))
    message = "image is a PNG with EXIF in a text chunk, or compressed XMP: send it upright, without that metadata"
    with tf.control_dependencies([tf.Assert(readable, [message])]):
        return tf.where(in_exif >= 0, in_exif, _xmp_orientation(_after(XMP_KEY, file)))


def _check_size(sides: tf.Tensor) -> tf.Operation:
    """A small file can declare an image that would take all of the server's memory."""
    pixels = tf.reduce_prod(tf.cast(sides, tf.int64))
    return tf.Assert(pixels <= MAX_PIXELS, [f"image must have at most {MAX_PIXELS:,} pixels"])


def _after(mark: bytes, file: tf.Tensor) -> tf.Tensor:
    """What follows the first `mark`, or nothing."""
    return tf.strings.reduce_join(tf.raw_ops.StringSplitV2(input=[file], sep=mark, maxsplit=1).values[1:])


def _holds(mark: bytes, file: tf.Tensor) -> tf.Tensor:
    return _after(mark, file) != ""


def _xmp_orientation(xmp: tf.Tensor) -> tf.Tensor:
    """The digit of `tiff:Orientation`, as an attribute or an element, or 0."""
    digits = [tf.strings.substr(_after(b"tiff:Orientation" + form, xmp), 0, 1) for form in (b'="', b">")]
    return tf.reduce_max(tf.where(tf.stack(digits)[:, None] == list("012345678"), tf.range(9), 0))


def _exif_orientation(exif: tf.Tensor) -> tf.Tensor:
    """The tag's value, or -1 if there is none.

    EXIF starts with its byte order and the offset of a directory: a count, then 12 bytes for each tag. Those hold the
    tag's number at 0, its type at 2, and its value at 8.
    """
    octets = tf.io.decode_raw(exif + b"\0", tf.uint8)
    big_endian = octets[0] == ord("M")

    def number(at: tf.Tensor, size: int) -> tf.Tensor:
        """The unsigned integers at these offsets. Beyond the end, bytes read as the 0 that was added."""
        places = tf.minimum(at[..., None] + np.arange(size), tf.size(octets, tf.int64) - 1)
        weights = tf.where(big_endian, 256 ** np.arange(size)[::-1], 256 ** np.arange(size))
        return tf.reduce_sum(tf.cast(tf.gather(octets, places), tf.int64) * weights, axis=-1)

    directory = number(tf.constant(4, tf.int64), 4)
    # No more tags than the bytes can hold: with no directory, the byte order itself reads as a count of thousands.
    count = tf.minimum(number(directory, 2), tf.size(octets, tf.int64) // 12 + 1)
    tags = directory + 2 + 12 * tf.range(count)
    values = tf.where(number(tags + 2, 2) == LONG_TYPE, number(tags + 8, 4), number(tags + 8, 2))
    found = values[number(tags, 2) == ORIENTATION_TAG]
    return tf.saturate_cast(tf.reduce_max(tf.pad(found, [[0, 1]], constant_values=-1)), tf.int32)
