import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from aeddqn_tf.data.images import pixels as images
from aeddqn_tf.data.images.pixels import as_images, common_shape, image_batches, read_image
from aeddqn_tf.data.inputs import Schema, read_inputs, read_labelled
from aeddqn_tf.data.loading import dataset_from_arrays, load_dataset
from aeddqn_tf.errors import InputError

GREY = np.array([[0, 50, 100], [150, 200, 250]], np.uint8)
MODEL = Schema(image_shape=(2, 3, 1))


def as_read(x, bits=16):
    return np.concatenate(list(image_batches(np.asarray(x), 8, bits)))


def write_deep_png(path, pixels):
    """Pillow writes 16 bits only in plain grey."""
    height, width, channels = pixels.shape
    header = struct.pack(">IIBB3x", width, height, 16, [0, 4, 2, 6][channels - 1])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    chunks = (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def write_deep_tiff(path, pixels, order, compressed):
    height, width, channels = pixels.shape
    data = pixels.astype(f"{order}u2").tobytes()
    data = zlib.compress(data) if compressed else data
    tags = {
        256: width,
        257: height,
        258: 16,
        259: 8 if compressed else 1,
        262: 2,
        273: 8,
        277: channels,
        279: len(data),
    }
    entries = b"".join(struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    start = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(data))
    path.write_bytes(start + data + struct.pack(f"{order}H", len(tags)) + entries + bytes(4))


def make_classes(folder, count=10, start=0):
    for offset, name in enumerate(("NA", "träin")):
        (folder / name).mkdir(parents=True)
        for n in range(count):
            Image.new("L", (3, 2), start + 100 * offset + n).save(folder / name / f"{n}.PNG")
    return folder


@pytest.mark.parametrize(
    ("image", "kind"),
    [
        *[(Image.fromarray(GREY).convert(mode), "PNG") for mode in ("L", "LA", "P", "RGB", "RGBA")],
        (Image.fromarray(GREY.astype(np.uint16) * 256 + 255), "PNG"),
        (Image.fromarray(GREY / np.float32(255)), "TIFF"),
    ],
)
def test_every_mode_gives_the_same_pixels_whatever_the_extension(tmp_path, image, kind):
    image.save(tmp_path / "a.jpg", kind)
    np.testing.assert_array_equal(as_read([tmp_path / "a.jpg"])[0], np.dstack([GREY] * 3 + [GREY * 0 + 255]))


@pytest.mark.parametrize("channels", [[0, 0, 0], [0, 0, 0, 1], [0, 1, 2], [0, 1, 2, 3]])
def test_a_16_bit_png_keeps_its_low_bits(tmp_path, channels):
    pixels = np.random.default_rng(0).integers(0, 2**16, (2, 3, channels[-1] + 1), np.uint16)
    write_deep_png(tmp_path / "a.png", pixels)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png")[..., : len(channels)], pixels[..., channels])


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_a_16_bit_colour_tiff_keeps_its_low_bits(tmp_path, order, compressed):
    pixels = np.random.default_rng(0).integers(0, 2**16, (2, 3, 3), np.uint16)
    write_deep_tiff(tmp_path / "a.tif", pixels, order, compressed)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), np.dstack([pixels, np.full((2, 3), 65535)]))


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_the_training_images_alone_set_one_scale_for_16_bits(tmp_path, bits):
    """Half of the images are dim, and must stay so. The test images are far brighter, and must not count."""
    shades = np.stack([GREY // (1 + 9 * (n % 2)) + n // 4 for n in range(20)])[..., None]
    deep, labels = shades.astype(np.uint16) << (bits - 8), np.arange(20) % 2
    for split, pixels in {"train": deep, "test": deep * 0 + 65535}.items():
        np.savez(tmp_path / f"{split}.npz", x=pixels.astype(">u2"), y=labels)
        for n, image in enumerate(pixels):
            (folder := tmp_path / "files" / split / str(n % 2)).mkdir(parents=True, exist_ok=True)
            write_deep_png(folder / f"{n + 1}.png", image)
    arrays = load_dataset(str(tmp_path / "train.npz"), test=tmp_path / "test.npz")
    for data in (arrays, load_dataset(str(tmp_path / "files"))):
        rows = [int(name.split("/")[-1].removesuffix(".png")) - 1 for name in data.train.ids]
        assert data.image_bits == bits and as_read(data.test.x, bits).min() == 255
        np.testing.assert_array_equal(as_read(data.train.x, bits)[..., :1], shades[rows])


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_exif_rotation_is_applied(tmp_path, depth):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY.astype(depth)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png")[..., 0], np.rot90(GREY, -1))


def test_a_pixel_brighter_than_the_white_of_training_is_white():
    assert as_read(np.uint16([[[[2048], [4095], [4096], [5000]]]]), bits=12).ravel().tolist() == [128, 255, 255, 255]


def test_too_many_pixels_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 5)
    Image.fromarray(GREY).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="6 pixels, and the limit is 5"):
        read_image(tmp_path / "a.png")


def test_the_shape_is_the_median_scaled_down():
    assert common_shape([(480, 640, 1), (480, 640, 1), (10, 10, 3)]) == (48, 64, 3)


def test_class_folders_without_hidden_files(tmp_path):
    folder = make_classes(tmp_path / "my pets")
    make_classes(folder / ".ipynb_checkpoints")
    (folder / "NA" / "._0.jpg").write_text("metadata")
    (folder / "notes.txt").write_text("notes")
    data = load_dataset(str(folder))
    assert (data.name, data.classes, data.image_shape) == ("my_pets", ("NA", "träin"), (2, 3, 1))
    assert [len(part) for part in (data.train, data.validation, data.test)] == [13, 3, 4]
    assert [read_image(path)[0, 0, 0] // 100 for path in data.train.x] == data.train.y.tolist()
    with pytest.raises(InputError, match="--label does not apply"):
        load_dataset(str(folder), label="kind")


def test_a_folder_with_its_own_test_split(tmp_path):
    make_classes(tmp_path / "train")
    make_classes(tmp_path / "Test", count=1, start=50)
    data = load_dataset(str(tmp_path))
    scored, _ = read_labelled(str(tmp_path), MODEL, classes=data.classes, label=None, data_dir=None, by=None, seed=0)
    assert data.test.ids.tolist() == scored.ids.tolist() == ["NA/0.PNG", "träin/0.PNG"]
    with pytest.raises(InputError, match="its own test folder"):
        load_dataset(str(tmp_path), test=tmp_path / "Test")


def test_a_val_folder_is_the_validation_split(tmp_path):
    make_classes(tmp_path / "train")
    make_classes(tmp_path / "val", count=1, start=50)
    assert [read_image(path)[0, 0, 0] for path in load_dataset(str(tmp_path)).validation.x] == [50, 150]


def test_the_training_images_alone_decide_the_size_and_the_colour(tmp_path):
    make_classes(tmp_path / "train", count=3)
    for path in make_classes(tmp_path / "test", count=4).rglob("*.PNG"):
        Image.new("RGB", (9, 9), "red").save(path)
    assert load_dataset(str(tmp_path)).image_shape == (2, 3, 1)
    Image.new("RGB", (3, 2), "red").save(tmp_path / "train/NA/0.PNG")
    assert load_dataset(str(tmp_path)).image_shape == (2, 3, 3)


def test_copies_of_an_image_stay_on_one_side(tmp_path):
    for path in list(make_classes(tmp_path).rglob("*.PNG")):
        path.copy(path.with_stem(f"copy of {path.stem}"))
    data = load_dataset(str(tmp_path))
    shades = [{read_image(path)[0, 0, 0] for path in part.x} for part in (data.train, data.validation, data.test)]
    assert sum(map(len, shades)) == 20


def test_an_image_outside_the_class_folders_is_refused(tmp_path):
    Image.fromarray(GREY).save(make_classes(tmp_path) / "loose.png")
    with pytest.raises(InputError, match=r"outside any class folder: 'loose\.png'"):
        load_dataset(str(tmp_path))


def test_images_that_come_in_parts_all_come_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr("aeddqn_tf.data.files.PART_ROWS", 2)
    parts = read_inputs(make_classes(tmp_path, count=3) / "NA", MODEL)
    assert [part.ids.tolist() for part in parts] == [["0.PNG", "1.PNG"], ["2.PNG"]]


def test_a_truncated_image_is_named(tmp_path):
    broken = make_classes(tmp_path) / "NA" / "3.PNG"
    broken.write_bytes(broken.read_bytes()[:43])
    with pytest.raises(InputError, match=r"3\.PNG cannot be read"):
        load_dataset(str(tmp_path))
    with pytest.raises(InputError, match=r"3\.PNG cannot be read"):
        next(read_inputs(broken, MODEL))


def test_inputs_are_a_folder_or_one_image(tmp_path):
    folder = make_classes(tmp_path, count=2) / "NA"
    assert next(read_inputs(folder, MODEL)).ids.tolist() == ["0.PNG", "1.PNG"]
    assert next(read_inputs(folder / "1.PNG", MODEL)).x.tolist() == [str(folder / "1.PNG")]


def test_each_image_in_an_array_is_scaled_on_its_own():
    for x in (np.stack([GREY / 255, GREY * 1.0]), np.stack([GREY, GREY]).astype(np.uint16) * 257):
        np.testing.assert_array_equal(as_read(as_images(x, "x"))[..., 0], [GREY, GREY])
    with pytest.raises(InputError, match="pixels from -1 to"):
        as_images(GREY[None] - 1.0, "x")
    with pytest.raises(InputError, match="channels last"):
        as_images(np.zeros((2, 3, 8, 8)), "x")


def test_npz_files_hold_images_or_a_table(tmp_path):
    x, path = np.random.default_rng(0).integers(0, 256, (20, 4, 128, 3)), tmp_path / "set.npz"
    np.savez(path, x=x, y=np.arange(20.0) % 2)
    data = load_dataset(str(path))
    assert (data.classes, data.image_shape) == (("0", "1"), (2, 64, 3))
    np.testing.assert_array_equal(data.test.x, x[data.test.ids.astype(int) - 1])
    assert dataset_from_arrays(x[..., 0], np.arange(20) % 2, seed=0).image_shape == (2, 64, 1)

    np.savez(path, x=x[:, 0, 0], y=[b"a", b"b"] * 10)
    data = load_dataset(str(path), ignore=["x1"])
    assert data.classes == ("a", "b")
    inputs = next(read_inputs(path, Schema(data.columns)))
    np.testing.assert_array_equal(inputs.x, x[:, 0, 0, ::2])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.ones((2, 2)), "y": np.array([{}, {}])}, "not of Python objects"),
        ({"images": np.ones((2, 2))}, "holds 'images', and needs 'x', 'y'"),
        ({"x": np.ones((2, 2)), "y": np.eye(2)}, "one label per row"),
    ],
)
def test_bad_npz_files_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load_dataset(str(tmp_path / "set.npz"))
