"""`--backbone`, with tiny models that are made on the spot. They need the `backbone` extra."""

import importlib.util
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import aeddqn_tf
from aeddqn_tf.cli import build_parser, main
from aeddqn_tf.commands.options import read_task
from aeddqn_tf.data.images.preset import find_preset
from aeddqn_tf.errors import InputError
from tests.conftest import quick_run, train
from tests.serving.runtime import Runtime

with_hub = pytest.mark.skipif(not importlib.util.find_spec("keras_hub"), reason="needs the backbone extra")
COLOURS = {"red": (190, 60, 60), "green": (60, 190, 60), "blue": (60, 60, 190)}
SIDE = 84  # More than images keep without a backbone.


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("photographs"), np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (root / name).mkdir()
        for index in range(50):
            pixels = random.normal(colour, 25, (90, 100 + index, 3)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(root / name / f"{index}.png")
    return root


def tiny_preset(folder, kind):
    import keras
    import keras_hub

    keras.utils.set_random_seed(0)
    if kind == "transformer":
        shapes = {"image_shape": (SIDE, SIDE, 3), "position_embedding_shape": (SIDE, SIDE)}
        model = keras_hub.models.DINOV2Backbone(14, 1, 16, 2, 32, **shapes)
    else:
        model = keras_hub.models.ResNetBackbone([64], [3], [64], [1], [1], "basic_block")
    model.save_to_preset(folder)
    keras_hub.layers.ImageConverter(image_size=(SIDE, SIDE), scale=1 / 127.5, offset=-1.0).save_to_preset(folder)
    return folder


@with_hub
@pytest.mark.parametrize("kind", ["transformer", pytest.param("convolutions", marks=pytest.mark.slow)])
def test_an_export_holds_its_backbone_and_answers_alike_everywhere(kind, photographs, tmp_path):
    preset = tiny_preset(tmp_path / "preset", kind)
    run = train(tmp_path / "run", "--dataset", photographs, "--backbone", preset)
    shutil.rmtree(preset)
    assert run.metrics["test"]["accuracy"] > 0.9
    model = aeddqn_tf.load(run.export)
    assert model.description.image_shape == [SIDE, SIDE, 3]

    files = [photographs / name / "7.png" for name in COLOURS]
    assert list(pd.concat(model.predict(file) for file in files).prediction) == list(COLOURS)
    server = Runtime(run.export / "1")
    with server.process:
        served = server("encode", image=np.array([file.read_bytes() for file in files], object))["values"]
    np.testing.assert_allclose(served, np.concatenate(list(model.values(np.array(list(map(str, files)))))), atol=0.02)


@with_hub
@pytest.mark.slow
def test_each_photograph_passes_through_the_backbone_once(photographs, tmp_path, monkeypatch):
    import tensorflow as tf

    from aeddqn_tf.features import kinds
    from aeddqn_tf.learning.monitor import Monitor

    run = quick_run(tmp_path, "--dataset", photographs, "--backbone", tiny_preset(tmp_path / "preset", "convolutions"))
    task, _ = read_task(build_parser().parse_args(run.arguments))
    seen, embed = tf.Variable(0), kinds.load_backbone(task.backbone)
    monkeypatch.setattr(kinds, "load_backbone", lambda _: lambda x: (seen.assign_add(tf.shape(x)[0]), embed(x))[1])
    kinds.extract_features(task, Monitor())
    assert int(seen) == len(task.dataset.train) + len(task.dataset.validation)


@with_hub
@pytest.mark.parametrize(
    "files",
    [
        {"config.json": {"pretrained_cfg": {"input_size": [3, 32, 48], "mean": [0.5] * 3, "std": [0.25] * 3}}},
        {
            "config.json": {"model_type": "vit"},
            "preprocessor_config.json": {"size": {"height": 32, "width": 48}, "image_mean": 0.5, "image_std": 0.25},
        },
    ],
    ids=["timm", "transformers"],
)
def test_each_format_gives_its_size_and_scale(files, tmp_path):
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    preset = find_preset(tmp_path)
    assert preset.image_shape == (32, 48, 3)
    np.testing.assert_allclose(255 * np.array(preset.scale) + preset.offset, 2)
    assert preset.offset == (-2, -2, -2)
    assert find_preset(shutil.copytree(tmp_path, tmp_path / "moved")) == preset
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    assert find_preset(tmp_path) != preset


@with_hub
def test_a_backbone_that_cannot_be_had_is_named(photographs, tmp_path, monkeypatch, capsys):
    def unreachable(*_, **__):
        raise RuntimeError("no route\nto the hub")

    monkeypatch.setattr("huggingface_hub.snapshot_download", unreachable)
    with pytest.raises(InputError, match=r"hf://some/model could not be fetched \(no route\)"):
        find_preset("hf://some/model")
    with pytest.raises(InputError, match="no backbone at"):
        find_preset(tmp_path)
    (tiny_preset(tmp_path / "preset", "convolutions") / "model.weights.h5").write_bytes(b"cut short")
    assert main(quick_run(tmp_path, "--dataset", photographs, "--backbone", tmp_path / "preset").arguments) == 2
    assert "keras-hub cannot load" in capsys.readouterr().err


@pytest.mark.skipif(bool(importlib.util.find_spec("keras_hub")), reason="the backbone extra is installed")
def test_without_the_extra_it_says_what_to_install():
    with pytest.raises(InputError, match=r"\[backbone\]"):
        find_preset("hf://some/model")


def test_a_backbone_is_for_latents_alone(photographs, tmp_path, capsys):
    assert main(quick_run(tmp_path, "--dataset", photographs, "--features=pixels", "--backbone=x").arguments) == 2
    assert "these features are pixels" in capsys.readouterr().err


@pytest.mark.parametrize("photos", [True, False])
def test_train_suggests_one_for_a_few_photographs(photos, photographs, caplog):
    with caplog.at_level("INFO", "aeddqn_tf"):
        read_task(build_parser().parse_args(["train", "--dataset", str(photographs) if photos else "digits"]))
    assert ("--backbone" in caplog.text) == photos
