import gzip
import threading
import urllib.request

import numpy as np
import pytest

from aeddqn_tf.data.catalogue import named
from aeddqn_tf.data.catalogue import tfds as catalogue
from aeddqn_tf.data.files import set_name
from aeddqn_tf.data.images.pixels import read_image
from aeddqn_tf.data.inputs import Schema, read_labelled
from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.errors import InputError
from tests.data.idx import write_idx


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    def unreachable(*args, **kwargs):
        raise OSError("no network")

    monkeypatch.setattr(urllib.request, "urlopen", unreachable)
    monkeypatch.setattr("requests.Session.send", unreachable)
    monkeypatch.setattr(named, "DEBIAN_FASHION_MNIST", tmp_path / "debian")
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))


def test_digits_and_the_test_split_that_its_seed_gives():
    data = load_dataset("digits", seed=3)
    assert [len(part) for part in (data.train, data.validation, data.test)] == [1150, 288, 359]
    assert (data.image_shape, data.train.x.dtype, data.train.x.max()) == ((8, 8, 1), np.uint8, 255)
    schema = Schema(image_shape=data.image_shape)
    scored, _ = read_labelled("digits", schema, classes=data.classes, label=None, data_dir=None, by=None, seed=3)
    np.testing.assert_array_equal(scored.x, data.test.x)
    np.testing.assert_array_equal(scored.y, data.test.y)


def test_idx_files_in_the_folder_or_under_the_name(tmp_path):
    images = write_idx(tmp_path / "mnist", [3, 1])
    for folder in (tmp_path, tmp_path / "mnist"):
        data = load_dataset("mnist", data_dir=folder)
        assert (data.name, data.classes, data.test.y[:2].tolist()) == ("mnist", ("1", "3"), [1, 0])
        np.testing.assert_array_equal(data.test.x[..., 0], images)


def test_fashion_mnist_is_found_where_debian_puts_it(tmp_path):
    write_idx(tmp_path / "debian", [9, 1])
    assert load_dataset("Fashion-MNIST").classes == ("Ankle boot", "Trouser")


@pytest.mark.parametrize(("asked", "present"), [("mnist", "fashion_mnist"), ("fashion_mnist", "mnist")])
def test_one_set_never_stands_in_for_the_other(tmp_path, asked, present):
    write_idx(tmp_path, named.FIRST_LABELS[present]["train"])
    with pytest.raises(InputError, match=f"files of {present}, not of {asked}"):
        load_dataset(asked, data_dir=tmp_path)


def test_missing_and_damaged_idx_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"does not hold mnist.*t10k-labels-idx1-ubyte\.gz"):
        load_dataset("mnist", data_dir=tmp_path)
    write_idx(tmp_path, [0, 1])
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"<html>"))
    with pytest.raises(InputError, match=r"t10k-images-idx3-ubyte\.gz cannot be read"):
        load_dataset("mnist", data_dir=tmp_path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fashion_mnist", "cannot be downloaded.*dataset-fashion-mnist"),
        ("cifar10", "cannot be downloaded.*--data-dir"),
        ("imagenette/160px-v2", "imagenette/160px-v2 is not on this computer and cannot be downloaded"),
        ("imagenet_v2/matched-frequency", "no training split, only 'test'"),
        ("cifar10_1", "no training split, only 'test'"),
        ("nowhere/absent.csv", "does not exist"),
        ("cifar_10", "Did you mean 'cifar10'"),
        ("iris", "not an image classification set"),
        ("absent.csv", "does not exist"),
    ],
)
def test_sets_that_cannot_be_had(name, message):
    with pytest.raises(InputError, match=message):
        load_dataset(name)


@pytest.mark.parametrize("name", ["digits", "cifar10"])
def test_the_light_runtime_says_what_a_named_set_needs(name, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda library: None)
    with pytest.raises(InputError, match="use the whole install"):
        load_dataset(name)


def test_a_host_that_never_answers_is_given_up(monkeypatch):
    release = threading.Event()

    def hang(*args, **kwargs):
        release.wait()
        raise TimeoutError

    monkeypatch.setattr(catalogue, "PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(urllib.request, "urlopen", hang)
    with pytest.raises(InputError, match="cannot be downloaded"):
        load_dataset("mnist")
    release.set()


@pytest.mark.parametrize("name", ["imagenette/160px-v2", "set/Large_v1.2", "set/a-b:1.0.0", "mnist:3.*.*"])
def test_a_config_keeps_its_spelling(name):
    assert set_name(name) == name


def offer_shades(patch, folder, side=4, keys=("image", "label"), splits=("train", "test")):
    """Put a made-up set, `shades`, in the catalogue. An even shade is class b."""
    import tensorflow_datasets as tfds

    class Shades(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")
        url_infos = None

        def _info(self):
            image, label = tfds.features.Image(shape=(side, side, 1)), tfds.features.ClassLabel(names=["b", "a"])
            features = {"image": image, "label": label, "coarse": label, "weight": np.float32}
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features), supervised_keys=keys
            )

        def _split_generators(self, dl_manager):
            return {split: self._generate_examples(10 if split == "train" else 4) for split in splits}

        def _generate_examples(self, rows):
            for n in range(rows):
                yield n, {"image": np.full((4, 4, 1), n, np.uint8), "label": n % 2, "coarse": 0, "weight": 1.0}

    patch.setattr(tfds, "list_builders", lambda **kwargs: ["shades"])
    patch.setattr(tfds, "builder", lambda name, data_dir: Shades(data_dir=folder))


@pytest.mark.parametrize(
    "keys", [("image", "label", "weight"), ({"x": "image", "w": "weight"}, {"y": "label"}), (("image",), ("label",))]
)
def test_nested_or_longer_keys_and_a_split_called_val(tmp_path, monkeypatch, keys):
    offer_shades(monkeypatch, tmp_path, keys=keys, splits=("train", "val", "test"))
    data = load_dataset("shades")
    assert (len(data.train), len(data.validation)) == (10, 4)
    assert {x[0, 0, 0]: data.classes[y] for x, y in zip(data.validation.x, data.validation.y, strict=True)} == dict(
        enumerate("baba")
    )


@pytest.mark.parametrize(
    ("shades", "message"),
    [
        ({"keys": ("image", ("label", "coarse"))}, "one image and one label"),
        ({"splits": ("val", "test")}, "no training split, only 'val', 'test'"),
    ],
)
def test_a_set_that_cannot_train_is_refused_before_it_is_prepared(tmp_path, monkeypatch, shades, message):
    offer_shades(monkeypatch, tmp_path, **shades)
    with pytest.raises(InputError, match=message):
        load_dataset("shades")
    assert not (tmp_path / "shades").exists()


@pytest.mark.parametrize("side", [4, None])
def test_a_catalogued_set_is_prepared_once_and_then_read_from_its_folder(tmp_path, monkeypatch, side):
    with monkeypatch.context() as patch:
        offer_shades(patch, tmp_path, side)
        downloaded = load_dataset("shades")
    for data in (downloaded, load_dataset("shades", data_dir=tmp_path)):
        assert (data.classes, data.image_shape, len(data.train), len(data.test)) == (
            ("a", "b"),
            (4, 4, 1),
            8,
            4,
        )
        shades = [(x if side else read_image(x))[0, 0, 0] for x in data.test.x]
        assert ["ba"[shade % 2] for shade in shades] == [data.classes[c] for c in data.test.y]
