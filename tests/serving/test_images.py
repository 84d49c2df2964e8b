"""The graph reads image files as Python does."""

import io
import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import aeddqn_tf
from aeddqn_tf.data.images.pixels import image_batches
from aeddqn_tf.features.images import prepare
from aeddqn_tf.serving.images import decode_images

from .runtime import RefusedError

SHAPE = (12, 20, 3)
NOISE = np.random.default_rng(0).integers(0, 256, (5, 7, 4), np.uint8)
RGBA = Image.fromarray(NOISE).resize((37, 22))
RGB = RGBA.convert("RGB")
DEEP = np.asarray(RGB.convert("L")).astype(np.uint16) * 257


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def exif(orientation, endian=">"):
    tags = Image.Exif()
    tags.endian = endian
    tags.update({0x010F: "A camera", 0x0112: orientation})
    return tags.tobytes()


def with_chunk(png, name, data):
    """The chunk goes last, after the pixels."""
    return (
        png[:-12] + struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data)) + png[-12:]
    )


def with_text(key, text, compressed=False, **options):
    (info := PngInfo()).add_itxt(key, text, zip=compressed)
    return saved(RGB, "PNG", pnginfo=info, **options)


def deep_png(channels, scale):
    return tf.io.encode_png(np.asarray(RGBA)[..., -channels:].astype(np.uint16) * scale + scale // 3).numpy()


def long_exif(directory):
    """Orientation 6 as a 32-bit number, in a directory at any offset."""
    return struct.pack(">4sI", b"MM\0*", directory).ljust(directory, b"\0") + struct.pack(
        ">HHHIII", 1, 0x0112, 4, 1, 6, 0
    )


XMP_KEY, XMP = "XML:com.adobe.xmp", '<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
XMP_ELEMENT = "<x:xmpmeta><tiff:Orientation>6</tiff:Orientation></x:xmpmeta>"
CMYK = saved(Image.frombytes("CMYK", RGBA.size, RGBA.tobytes()), "JPEG")
ADOBE = CMYK.index(b"\xff\xee")
TURNED = {
    "jpeg xmp attribute": saved(RGB, "JPEG", xmp=XMP.encode()),
    "jpeg xmp element": saved(RGB, "JPEG", xmp=XMP_ELEMENT.encode()),
    "jpeg exif before xmp": saved(RGB, "JPEG", exif=exif(6), xmp=XMP.replace("6", "3").encode()),
    "png xmp": with_text(XMP_KEY, XMP),
    "png exif before compressed xmp": with_text(XMP_KEY, XMP.replace("6", "3"), True, exif=exif(6)),
    "png little-endian exif": saved(RGB, "PNG", exif=exif(6, "<")),
    "png exif with jpeg's prefix": with_chunk(saved(RGB, "PNG"), b"eXIf", exif(6)),
    "png exif after its name in a comment": with_text("Comment", "an eXIf chunk follows", exif=exif(6)),
    "png exif at an odd offset": with_chunk(saved(RGB, "PNG"), b"eXIf", long_exif(9)),
    "png exif at a far offset": with_chunk(saved(RGB, "PNG"), b"eXIf", long_exif(70_000)),
}
FILES = {
    **TURNED,
    **{f"png 16-bit, {n} channels, times {scale}": deep_png(n, scale) for n in (1, 2, 3, 4) for scale in (16, 256)},
    "png 16-bit transparent grey": saved(Image.fromarray(DEEP), "PNG", transparency=int(DEEP[0, 0])),
    "png 16-bit turned": with_chunk(deep_png(3, 256), b"eXIf", exif(6)[6:]),
    "jpeg CMYK with black ink": CMYK,
    "jpeg CMYK as YCCK": CMYK[: ADOBE + 15] + b"\2" + CMYK[ADOBE + 16 :],
    "jpeg upright by exif, whatever its xmp": saved(RGB, "JPEG", exif=exif(1), xmp=XMP.encode()),
    **{f"jpeg {mode}": saved(RGB.convert(mode), "JPEG") for mode in ("RGB", "L", "CMYK")},
    **{f"png {mode}": saved(RGBA.convert(mode), "PNG") for mode in ("RGB", "RGBA", "L", "LA", "1", "P")},
    **{
        f"{kind} orientation {turn}{endian}": saved(RGB, kind, exif=exif(turn, endian))
        for kind, endian in (("JPEG", "<"), ("JPEG", ">"), ("PNG", ">"))
        for turn in range(10)
    },
    "jpeg progressive": saved(RGB, "JPEG", progressive=True),
    "jpeg with a late orientation": b"\xff\xd8\xff\xfe\x20\x02" + bytes(0x2000) + saved(RGB, "JPEG", exif=exif(6))[2:],
    "png opaque palette": saved(RGB.quantize(8), "PNG"),
    "png small palette with alpha": saved(RGBA.quantize(4), "PNG"),
    "png transparent colour": saved(RGB, "PNG", transparency=RGB.getpixel((0, 0))),
    "png 16-bit grey": saved(Image.fromarray(DEEP), "PNG"),
    "png 16-bit colour": tf.io.encode_png(np.asarray(RGBA).astype(np.uint16) * 256 + 200).numpy(),
    "png one pixel": saved(RGB.resize((1, 1)), "PNG"),
    "png large": saved(RGB.resize((300, 500)), "PNG"),
}
PNG, JPEG = FILES["png RGB"], FILES["jpeg RGB"]


@pytest.fixture(scope="module")
def decode():
    return tf.function(lambda files, bits=16: decode_images(files, SHAPE, bits), autograph=False)


@pytest.mark.parametrize("name", FILES)
def test_an_image_is_read_as_in_python(name, decode, patches, tmp_path):
    """In colour here, and in grey in the export. The two libraries round CMYK differently."""
    (path := tmp_path / "image.png").write_bytes(FILES[name])
    pixels, levels = next(image_batches(np.array([path]), 1, 16)), int("CMYK" in name)
    colour = decode(tf.constant([FILES[name]])).numpy().astype(int)
    np.testing.assert_allclose(colour, prepare(pixels, SHAPE), atol=levels)
    grey = patches.call("encode", image=[FILES[name]])["values"]
    np.testing.assert_allclose(grey, next(patches.model.values(pixels)), atol=levels)


@pytest.mark.parametrize("name", TURNED)
def test_an_orientation_is_found_wherever_it_is_kept(name, decode):
    stored = Image.open(io.BytesIO(TURNED[name]))
    np.testing.assert_array_equal(decode(tf.constant([TURNED[name]])), prepare(np.rot90(stored, -1)[None], SHAPE))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_12_bits_in_16_read_as_the_8_bit_image(channels, decode):
    plain = np.asarray(RGBA)[None, ..., -channels:]
    np.testing.assert_array_equal(decode(tf.constant([deep_png(channels, 16)]), 12), prepare(plain, SHAPE))


@pytest.mark.slow
def test_a_12_bit_model_scales_alike_in_training_predict_and_serving(tmp_path, train_quickly):
    """Half of the images are dim: scaled by their own brightest pixel, they would come out bright."""
    labels = np.arange(40) % 2
    shades = np.random.default_rng(0).integers(0, 256, (40, 2, 2)) // (1 + 19 * labels[:, None, None])
    deep = (16 * shades).astype(np.uint16)
    np.savez(tmp_path / "scans.npz", x=deep, y=labels)
    (tmp_path / "few.toml").write_text("[agent]\nleast_updates = 1")
    options = "--dataset", tmp_path / "scans.npz", "--features", "pixels", "--config", tmp_path / "few.toml"
    run = train_quickly(tmp_path, *options)

    record, plain = aeddqn_tf.load_record(run.folder), shades.reshape(40, 4, 1)
    for split, values in record.values.items():
        np.testing.assert_array_equal(values, plain[record.ids[split].astype(int) - 1])
    (path := tmp_path / "dim.png").write_bytes(file := saved(Image.fromarray(deep[1]), "PNG"))
    np.testing.assert_array_equal(next(aeddqn_tf.load(run.export).values(np.array([str(path)]))), plain[1:2])
    served = tf.saved_model.load(run.export / "1")
    np.testing.assert_array_equal(served.signatures["encode"](image=tf.constant([file]))["values"], plain[1:2])


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (CMYK[:ADOBE] + CMYK[ADOBE + 16 :], "CMYK JPEG with no Adobe marker"),
        (with_text(XMP_KEY, XMP, compressed=True), "compressed XMP"),
        (with_text("Raw profile type exif", f"\nexif\n0\n{exif(6).hex()}"), "EXIF in a text chunk"),
        (b"", "JPEG or PNG"),
        (b"not an image", "JPEG or PNG"),
        *((saved(RGB, kind), "JPEG or PNG") for kind in ("GIF", "BMP", "TIFF")),
        (PNG[: len(PNG) // 2], "Invalid PNG"),
        (JPEG[:-100], "Invalid JPEG"),
        (JPEG[:3], "Invalid JPEG"),
        (PNG[:16] + struct.pack(">II", 20_000, 20_000) + PNG[24:], "at most 100,000,000 pixels"),
        (JPEG.replace(struct.pack(">HH", 22, 37), struct.pack(">HH", 20_000, 20_000), 1), "at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bytes_that_are_no_image_are_an_error(latents, file, message):
    with pytest.raises(RefusedError, match=message):
        latents.whole([PNG, file])
