import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeddqn_tf.agent.retrace import double_q, retrace_targets


def targets(*columns, trace_decay=1.0):
    return retrace_targets(*(np.float32(x)[:, None] for x in columns), trace_decay=trace_decay).numpy()[:, 0]


def munos(r, discount, v, q, pi, mu, trace_decay):
    """Equation 3 of Munos et al. 2016, term by term, less the Q(x_0, a_0) that cancels."""
    total, weight = r[0] + discount[0] * v[0], 1.0
    for t in range(1, len(r)):
        weight *= discount[t - 1] * trace_decay * min(1, pi[t - 1] / mu[t - 1])
        total += weight * (r[t] + discount[t] * v[t] - q[t - 1])
    return total


def test_worked_by_hand():
    # c = 0.5 after the first step and 1 after the second.
    # G2 = 3; G1 = 2 + 0.9 * (5 + 1 * (3 - 4)) = 5.6; G0 = 1 + 0.9 * (2 + 0.5 * (5.6 - 1)) = 4.87.
    found = targets([1, 2, 3], [0.9, 0.9, 0], [2, 5, 9], [1, 4, 9], [0.2, 0.9, 1], [0.4, 0.3, 1])
    assert found == pytest.approx([4.87, 5.6, 3])


def test_an_episode_end_cuts_the_trace():
    found = targets([1, 2, 100, 100], [0.5, 0, 0.5, 0], [4, 7, 7, 7], [4, 7, 7, 7], [1] * 4, [1] * 4)
    assert found[:2] == pytest.approx([2, 2])


@given(st.integers(0, 2**31), st.integers(1, 9), st.sampled_from([0, 0.7, 1]))
def test_equals_the_published_sum(seed, length, trace_decay):
    random = np.random.default_rng(seed)
    r, v, q = random.normal(size=(3, length))
    pi, mu = random.uniform(0.01, 1, (2, length))
    discount = np.append(random.choice([0, 0.9, 0.9], length - 1), 0)
    columns = r, discount, v, q, pi, mu
    expected = [munos(*(x[t:] for x in columns), trace_decay=trace_decay) for t in range(length)]
    assert targets(*columns, trace_decay=trace_decay) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("epsilon", "policy", "value"), [(0.0, [0, 1, 0], 20), (0.2, [0.1, 0.8, 0.1], 26)])
def test_one_network_chooses_and_the_other_values(epsilon, policy, value):
    chooser, valuer, exploring = np.float32([[[1, 3, 2]], [[10, 20, 90]], [[4, 0, 4]]]).repeat(3, axis=1)
    pi, v = double_q(chooser, valuer, exploring, epsilon, np.arange(3))
    assert pi.numpy() == pytest.approx(policy)
    assert v.numpy()[0] == pytest.approx(value)
