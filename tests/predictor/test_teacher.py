import numpy as np
import pytest
import tensorflow as tf

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.data.dataset import Samples
from aeddqn_tf.predictor.selection import restrict_to_best_features
from aeddqn_tf.predictor.teacher import Rows, fit_teacher


def taught(x, y, folds=None):
    train, validation = (Rows(x[rows], x[rows], y[rows], np.ones(len(y))[rows]) for rows in np.s_[200:, :200])
    return fit_teacher(train, validation, folds, np.zeros(x.shape[1], int), 0)


@pytest.mark.parametrize(("seed", "folds"), [(0, None), (1, None), (2, np.arange(300) % 2)])
def test_on_noise_it_has_no_members_and_gives_the_classes_shares(seed, folds):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(500, 6)).astype(np.float32), 1 * (random.random(500) < 0.3)
    teacher = taught(x, y, folds)
    assert not teacher.members and teacher.summary().startswith("none")
    np.testing.assert_allclose(np.exp(teacher.logits(x))[:, 1], y[200:].mean())


def test_it_finds_a_curved_boundary_and_its_graph_agrees():
    x = np.random.default_rng(0).normal(size=(1500, 4)).astype(np.float32)
    y = 1 * (np.hypot(x[:, 0], x[:, 1]) < 1.2)
    teacher = taught(x[:700], y[:700])
    logits = teacher.logits(x[700:])
    assert np.mean(logits.argmax(axis=1) == y[700:]) > 0.93
    np.testing.assert_allclose(teacher.graph(teacher.design(tf.constant(x[700:]))), logits, atol=1e-3)


@pytest.mark.parametrize(("most", "kept"), [(1, [5]), (3, [0, 4, 5]), (4, [0, 1, 4, 5])])
def test_few_features_keep_what_is_always_bought_and_what_the_best_requires(most, kept):
    x = np.random.default_rng(0).normal(size=(2000, 6, 1))
    y = 1 * (2 * x[:, 0, 0] + x[:, 1, 0] > 0)
    costs = Costs.of(np.ones(6), requires=[4, -1, -1, -1, -1, -1], always=np.arange(6) == 5)
    assert np.flatnonzero(restrict_to_best_features(most, costs, Samples(x, y, y), 0).offered).tolist() == kept


def test_among_many_features_the_useful_ones_stay():
    x = np.random.default_rng(0).normal(size=(600, 40, 1))
    y = 1 * (x[:, 7, 0] + x[:, 31, 0] > 0)
    assert {7, 31} < set(np.flatnonzero(restrict_to_best_features(14, Costs.equal(40), Samples(x, y, y), 0).offered))
