import keras
import numpy as np
import pytest

from aeddqn_tf.data.loading import dataset_from_arrays
from aeddqn_tf.features import kinds
from aeddqn_tf.features.dcae import build_dcae
from aeddqn_tf.learning.monitor import Monitor
from aeddqn_tf.settings import load_settings
from aeddqn_tf.task import make_task


def latents(monkeypatch, **encoder):
    """With an encoder that reads off the two top corners of an image, and their sum with the pixel below the first."""
    weights = np.float32([[1, 0, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0]])
    monkeypatch.setattr(kinds, "train_dcae", lambda *_: (lambda x: keras.ops.reshape(x, (-1, 4)) @ weights, None))
    images = np.random.default_rng(0).integers(256, size=(5000, 2, 2), dtype=np.uint8)
    settings = load_settings([{"encoder": {"latents": 3, **encoder}}])
    task = make_task(dataset_from_arrays(images, np.arange(5000) % 2, seed=0), None, settings, 0)
    return kinds.extract_features(task, Monitor()).train.x[..., 0]


@pytest.mark.parametrize("mirror", [False, True])
def test_with_mirror_a_latent_is_the_mean_over_both_sides(monkeypatch, mirror):
    left, right, _ = latents(monkeypatch, mirror=mirror).T
    assert np.array_equal(left, right) == mirror


@pytest.mark.parametrize(("whiten", "correlation"), [(False, 3**-0.5), (True, 0)])
def test_latents_are_whitened_on_request(monkeypatch, whiten, correlation):
    assert np.corrcoef(latents(monkeypatch, whiten=whiten).T)[0, 2] == pytest.approx(correlation, abs=0.06)


def test_the_class_head_reads_the_latents_through_noise_in_training_alone():
    same = keras.Model(code := keras.Input((1,)), keras.layers.Identity()(code))
    dcae = build_dcae(same, keras.layers.Identity(), 1, noise=0.6, seed=0)
    dcae.layers[-1].kernel.assign([[1]])
    in_training, in_use = (dcae(np.ones((4000, 1)), training=mode)[2].numpy() for mode in (True, False))
    assert (in_training.mean(), in_training.std()) == pytest.approx((0.4, 0.6), abs=0.03)
    assert in_use == pytest.approx(0.4)
