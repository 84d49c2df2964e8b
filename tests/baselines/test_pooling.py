import numpy as np

from aeddqn_tf.baselines.comparison import Baseline, Comparison
from aeddqn_tf.baselines.pooling import pool
from aeddqn_tf.evaluation.scores import Outcome


def test_a_pooled_curve_ends_at_the_best_model_even_if_that_is_the_most_expensive():
    answers = Outcome(np.zeros(1, int), np.ones((1, 1)), np.ones(1), np.ones(1))
    curve = [Baseline("any", answers, (loss, 0), cost) for cost, loss in ((1, 0.4), (3, 0.2))]
    pooled = pool([Comparison({"tree": curve}, {}, False, 1)] * 2)
    assert [baseline.validation_cost for baseline in pooled.curves["tree"]] == [1, 3]
