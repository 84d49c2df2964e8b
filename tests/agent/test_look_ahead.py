import pytest

from aeddqn_tf import AEDDQNClassifier
from benchmarks.problems import pointer, xor

pytestmark = pytest.mark.slow

PROBLEMS = pytest.mark.parametrize(("problem", "most"), [(pointer, 11.5), (xor, 2.5)])
# Near a price of 0, even a greedy agent buys a first bit on a whim, and one time in five it is a right one.
PRICE = 0.05


def solves(classifier, problem, most):
    x, y, _ = problem(2000, seed=1)
    result = classifier.purchases(x)
    return (result.prediction == y).mean() >= 0.99 and result.cost.mean() <= most


@PROBLEMS
def test_default_settings_find_the_cheap_way(problem, most):
    x, y, costs = problem(2000, seed=0)
    classifier = AEDDQNClassifier(costs=costs).fit(x, y)
    assert solves(classifier, problem, most)
    assert solves(classifier.set_params(price=PRICE), problem, most)


@PROBLEMS
def test_a_discount_of_zero_does_not(problem, most):
    x, y, costs = problem(2000, seed=0)
    classifier = AEDDQNClassifier(costs=costs, price=PRICE, config={"agent": {"discount": 0}}).fit(x, y)
    assert not solves(classifier, problem, most)


def test_a_hard_limit_looks_ahead_only_where_there_is_room():
    """Below 11 the pointer is of no use, and one expensive feature is right 62.5% of the time."""
    x, y, costs = pointer(3000, seed=0)
    classifier = AEDDQNClassifier(costs=costs).fit(x, y)
    x, y, _ = pointer(4000, seed=1)
    scores = [classifier.set_params(max_cost=limit).score(x, y) for limit in (10, 10.5, 11)]
    assert scores == pytest.approx([0.625, 0.625, 1], abs=0.03)
