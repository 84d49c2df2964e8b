import numpy as np
import pytest
import tensorflow as tf

from aeddqn_tf.features.augment import augment
from aeddqn_tf.features.images import prepare
from aeddqn_tf.features.store import on_disk
from aeddqn_tf.inference.graph import to_litert
from aeddqn_tf.inference.runtime import Function
from aeddqn_tf.settings import EncoderSettings


@pytest.mark.parametrize(("pixel", "grey"), [([90], 90), ([90, 0], 255), ([255, 0, 0], 76), ([0, 0, 0, 51], 204)])
def test_any_channels_become_the_models(pixel, grey):
    assert np.array_equal(prepare(np.tile(np.uint8(pixel), (1, 9, 7, 1)), (4, 4, 1)), np.full((1, 4, 4, 1), grey))


@pytest.mark.parametrize("mirror", [False, True])
def test_images_are_mirrored_only_on_request(mirror):
    images = np.tile(np.arange(20, dtype=np.float32)[:, None], (200, 20, 1, 1))
    moved = augment(images, EncoderSettings(mirror=mirror), np.array([0, 0])).numpy()
    assert np.mean(moved[:, 0, 0, 0] > moved[:, 0, -1, 0]) == pytest.approx(0.5 * mirror, abs=0.1 * mirror)


def test_batches_join_on_disk():
    x = np.arange(24, dtype=np.uint8).reshape(4, 3, 2)
    joined = on_disk([x[:0], x[:3], x[3:]])
    assert np.array_equal(joined, x) and isinstance(joined.base, np.memmap)
    assert on_disk([x[:0]]).shape == (0, 3, 2)


@pytest.fixture(scope="module")
def prepare_in_litert():
    spec = tf.TensorSpec([None] * 4, tf.uint8, "pixels")
    return Function(to_litert(tf.function(lambda pixels: {"images": prepare(pixels, (12, 20, 3))}, [spec])))


@pytest.mark.parametrize("size", [(12, 20), (1, 1), (5, 7), (13, 19), (48, 40), (6, 301), (333, 90)])
def test_images_are_resized_as_tensorflow_would_with_antialiasing(size, prepare_in_litert):
    pixels = np.random.default_rng(0).integers(256, size=(2, *size, 3), dtype=np.uint8)
    exact = tf.image.resize(pixels, (12, 20), antialias=True).numpy()
    for found in (prepare(pixels, (12, 20, 3)).numpy(), prepare_in_litert(pixels=pixels)["images"]):
        np.testing.assert_allclose(found, exact, atol=0.503)  # Rounded to whole levels.


def test_a_shift_moves_an_image_by_whole_pixels_up_to_its_share_of_the_side():
    images = np.pad(np.ones((300, 1, 1, 1), np.float32), [(0, 0), (10, 9), (10, 9), (0, 0)])
    _, rows, columns, _ = np.nonzero(augment(images, EncoderSettings(shift=0.1), np.array([0, 0])))
    assert len(rows) == 300 and set(rows) == set(columns) == {8, 9, 10, 11, 12}


def test_a_blot_greys_a_part_of_each_image():
    blotted = augment(tf.zeros([300, 20, 20, 1]), EncoderSettings(blot=0.3), np.array([0, 0])).numpy()
    assert blotted.any(axis=(1, 2)).all() and np.mean(blotted > 0) == pytest.approx(0.075, abs=0.015)
