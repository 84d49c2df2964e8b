import numpy as np
import pytest
import tensorflow as tf

from aeddqn_tf.agent.networks import VALUERS, Offer
from aeddqn_tf.settings import AgentSettings


@pytest.mark.parametrize("objective", VALUERS)
def test_any_number_of_rows_gets_the_same_values_with_nothing_for_onednn_to_fuse(problem, objective):
    valuer, random = (
        VALUERS[objective](problem.basis, 2, AgentSettings(width=16), 0, "float32"),
        np.random.default_rng(0),
    )
    for weight in valuer.weights:
        weight.assign(random.normal(0, 0.3, weight.shape))

    def values(state):
        ones = tf.ones_like(state[:, 0])
        return valuer.value(state, Offer(tf.ones([1, 5]), state[:, :5] > 0, 0.1 * ones, 3 * ones)).q

    state = tf.constant(random.normal(size=(7, 16)), tf.float32)
    traced = tf.function(values).get_concrete_function(tf.TensorSpec([None, 16]))
    assert traced(state).numpy() == pytest.approx(values(state).numpy(), rel=1e-4, abs=1e-6)
    products = [op for op in traced.graph.get_operations() if op.type == "MatMul"]
    assert {reader.type for op in products for reader in op.outputs[0].consumers()} == {"Sub"}
