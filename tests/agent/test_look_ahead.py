import pytest

from aeddqn_tf import AEDDQNClassifier
from benchmarks.problems import pointer, xor


@pytest.mark.parametrize(("problem", "most"), [(pointer, 11.5), (xor, 2.5)])
@pytest.mark.parametrize("config", [None, {"agent": {"discount": 0}}], ids=["default", "greedy"])
def test_only_look_ahead_finds_the_cheap_way(problem, most, config):
    x, y, costs = problem(2000, seed=0)
    classifier = AEDDQNClassifier(costs=costs, config=config).fit(x, y)
    x, y, _ = problem(2000, seed=1)
    result = classifier.purchases(x)
    solved = (result.prediction == y).mean() >= 0.99 and result.cost.mean() <= most
    assert solved == (config is None), ((result.prediction == y).mean(), result.cost.mean())
