"""From a budget and a hard limit to an operating point."""

import numpy as np
import pytest
import tensorflow as tf

from aeddqn_tf.acquisition.terms import OperatingPoints

CURVE = [
    {"price": 1e18, "max_cost": 0, "mean_cost": 0},
    {"price": 0.5, "max_cost": 4, "mean_cost": 0.1 + 0.2},
    {"price": 0.1, "max_cost": None, "mean_cost": 7.3},
    {"price": 0.01, "max_cost": None, "mean_cost": 20},
]
LIMITS = [
    {"from_limit": 0, "price": 0.2, "max_cost": 0, "mean_cost": 0},
    {"from_limit": 10, "price": 0.02, "max_cost": 10, "mean_cost": 6},
]
# A budget and a hard limit; then the point that they select, without and with a guarantee.
CASES = [
    (None, None, 2, 2),
    (0, None, 0, 0),
    (0.3, None, 1, 1),
    (7.3 * (1 - 1e-12), None, 2, 2),
    (7.29, None, 1, 1),
    (np.inf, None, 3, 3),
    (None, 3, 4, 0),
    (None, 9, 4, 1),
    (None, 10, 5, 5),
    (20, 12, 3, 5),
    (5, 12, 1, 1),
]


@pytest.mark.parametrize("guaranteed", [False, True])
@pytest.mark.parametrize(("budget", "limit", "plain", "strict"), CASES)
def test_the_point_that_is_selected_in_python_and_in_the_graph(budget, limit, plain, strict, guaranteed):
    points, index = OperatingPoints(CURVE, 2, LIMITS, guaranteed), strict if guaranteed else plain
    point = [*CURVE, *LIMITS][index]
    expected = point["price"], min(x for x in (point["max_cost"], limit, np.inf) if x is not None), index, 1
    assert points.terms(budget, None, limit) == expected
    amounts = (tf.constant([-1 if x is None else x], tf.float64) for x in (budget, limit))
    assert tuple(x.numpy().item() for x in points.select(*amounts, tf)) == expected


def test_a_point_brings_its_own_caution():
    points = OperatingPoints([*CURVE[:3], CURVE[3] | {"caution": 2.5}], 2, LIMITS, False)
    assert [points.terms(budget, None, None).caution for budget in (10, 20)] == [1, 2.5]


def test_a_price_is_taken_as_given_unless_that_would_void_a_guarantee():
    assert OperatingPoints(CURVE, 2, LIMITS, False).terms(None, 0.12, None).price == 0.12
    assert OperatingPoints(CURVE, 2, LIMITS, True).terms(None, 0.12, None).price == 0.1


@pytest.mark.parametrize("guaranteed", [False, True])
def test_a_curve_of_one_point_serves_every_request(guaranteed):
    points = OperatingPoints(CURVE[:1], 0, LIMITS[:1], guaranteed)
    amounts = tf.constant([[-1, 5, 5], [-1, -1, 3]], tf.float64)
    select = tf.function(lambda amounts: points.select(amounts[0], amounts[1], tf), autograph=False)
    assert select(amounts).point.numpy().tolist() == points.select(*amounts.numpy()).point.tolist() == [0, 0, 0]
