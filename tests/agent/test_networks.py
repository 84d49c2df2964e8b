import numpy as np
import pytest
import tensorflow as tf

from aeddqn_tf.agent.networks import Q_NETWORKS, Valuation, distance_to_change, purchase_gain
from aeddqn_tf.agent.offer import Offer
from aeddqn_tf.settings import AgentSettings


@pytest.mark.parametrize(
    ("before", "after", "information", "errors_avoided"),
    [
        ([0.6, 0.4], [0.6, 0.4], 0, 0),
        ([0.6, 0.4], [0.9, 0.1], 0.226289, 0),  # 0.9 ln(3/2) + 0.1 ln(1/4), and the answer stays.
        ([0.6, 0.4], [0.2, 0.8], 0.334795, 0.6),  # 0.2 ln(1/3) + 0.8 ln 2, and the answer turns.
        ([0.5, 0.25, 0.25], [0.25, 0.25, 0.5], 0.173287, 0.25),  # ln(2) / 4.
    ],
)
@pytest.mark.parametrize("share", [0, 0.7, 1])
def test_the_gain_of_a_purchase_worked_by_hand(before, after, information, errors_avoided, share):
    logits = np.log(np.float32([before])) + 3, np.log(np.float32([after])) - 1
    expected = (1 - share) * information + share * 2 * errors_avoided
    assert purchase_gain(*logits, share).numpy() == pytest.approx([expected], abs=2e-6)


@pytest.mark.parametrize("objective", Q_NETWORKS)
def test_any_number_of_rows_gets_the_same_values_with_nothing_for_onednn_to_fuse(problem, objective):
    q_network = Q_NETWORKS[objective](problem, AgentSettings(width=16), 0, "float32")
    random = np.random.default_rng(0)
    for weight in q_network.weights:
        weight.assign(random.normal(0, 0.3, weight.shape))

    def values(state):
        ones = tf.ones_like(state[:, 0])
        return q_network.value(state, Offer(tf.ones([1, 5]), state[:, :5] > 0, None, 0.1 * ones, 3 * ones, None)).q

    state = tf.constant(random.normal(size=(7, 16)), tf.float32)
    traced = tf.function(values).get_concrete_function(tf.TensorSpec([None, 16]))
    assert traced(state).numpy() == pytest.approx(values(state).numpy(), rel=1e-4, abs=1e-6)
    products = [op for op in traced.graph.get_operations() if op.type == "MatMul"]
    assert {reader.type for op in products for reader in op.outputs[0].consumers()} == {"Sub"}


@pytest.mark.parametrize(
    ("posterior", "distance"),
    [([0.5, 0.5], 0), ([0.9, 0.1], 0.510826), ([0.64, 0.2, 0.16], 0.132912)],  # ln(5/3); -ln(1 - (0.8 - 0.447)^2).
)
def test_the_distance_to_another_answer_worked_by_hand(posterior, distance):
    assert distance_to_change(np.log(np.float32([posterior]))).numpy() == pytest.approx([distance], abs=1e-5)


@pytest.mark.parametrize(
    ("share", "posterior", "price", "goes_on"),
    [(0.7, 0.6, 0.01, True), (0.7, 0.99, 0.01, False), (0.7, 0.99, 0.001, True), (0, 0.99, 0.01, True)],
)
def test_where_errors_count_it_stops_once_a_gain_cannot_change_the_answer(problem, share, posterior, price, goes_on):
    """The purchase brings 0.03 nats, which is more than its price."""
    q_network = Q_NETWORKS["information"](problem, AgentSettings(width=4, decision_share=share), 0, "float32")
    logits = np.log(np.float32([[posterior, 1 - posterior]]))
    valuation = Valuation(tf.constant([[0.03 - price]]), tf.zeros([1, 2]), logits, None)
    offer = Offer(tf.ones([1, 1]), None, None, tf.constant([price]), None, None)
    assert q_network.goes_on(valuation, offer).numpy().tolist() == [goes_on]
