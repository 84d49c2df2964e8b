import keras
import numpy as np
import pytest
import tensorflow as tf

from aeddqn_tf.features.dcae import build_dcae, build_decoder, build_encoder, outer_layers
from aeddqn_tf.learning.checkpoint import named_variables
from aeddqn_tf.learning.optimizer import make_optimizer


def test_only_hidden_matrices_decay_whatever_the_layers_are_called():
    hidden, outer = (keras.layers.Dense(2, kernel_initializer="ones", name=name) for name in ("a_adam", "b"))
    for layer in (hidden, outer):
        layer.build((None, 2))
    weights, optimizer = hidden.weights + outer.weights, make_optimizer(2.0, 100, 0.5, [outer])
    optimizer.apply([tf.zeros(weight.shape) for weight in weights], weights)
    assert hidden.kernel.numpy() == pytest.approx(1 - 0.5 * 2.0 / 20)
    assert outer.kernel.numpy() == pytest.approx(1)


def test_an_encoders_checkpoint_keeps_the_matrices_that_adam_has_always_had():
    seeds, shape = np.random.default_rng(0), (8, 8, 1)
    encoder, decoder = build_encoder(shape, (4,), 2, seeds, "float32"), build_decoder(shape, 2, seeds, "float32")
    dcae = build_dcae(encoder, decoder, 2, 0.5, 0)
    optimizer = make_optimizer(0.1, 10, 0, outer_layers(dcae, decoder))
    optimizer.build(dcae.trainable_variables)
    names = [name for name in named_variables(optimizer, dcae=dcae.variables) if name.endswith("kernel/velocity")]
    assert sorted(name.split("/")[-3] for name in names) == ["class_adam", "expand_adam", "paint_adam"]


def test_the_learning_rate_warms_up_and_then_falls_to_zero():
    optimizer, rates = make_optimizer(2.0, 100, 0), []
    for step in (0, 5, 100):
        optimizer.iterations.assign(step)
        rates.append(float(optimizer.learning_rate))
    assert rates == pytest.approx([0.1, 2, 0], abs=1e-6)
