from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from aeddqn_tf.predictor.design_matrix import DesignMatrix
from aeddqn_tf.predictor.predictor import States, head_predictor, table_predictor


def states(x, known, y, logits):
    return States(np.float32(x * known)[..., None], known, np.float32(logits), y, np.ones(len(y)))


def answers(predictor, rows):
    return predictor(*map(tf.constant, rows[:3])).numpy()[:, 1]


def test_an_overconfident_and_biased_class_head_is_calibrated():
    random = np.random.default_rng(0)
    x = random.normal(size=(5000, 1))
    y = 1 * (random.random(5000) < expit(x[:, 0]))
    rows = states(x, np.ones((5000, 1), bool), y, (3 * x + 2) * [0, 1])
    assert answers(head_predictor(tf.identity, rows, 2), rows) == pytest.approx(expit(x[:, 0]), abs=0.03)


def test_trees_find_a_threshold_that_the_class_head_and_the_teacher_miss():
    x = np.random.default_rng(0).random((3000, 2), np.float32)
    y, known = 1 * (x[:, 0] > 0.37), np.tile([True, False], (3000, 1))
    train, held_out, fresh = (
        states(x[rows], known[rows], y[rows], np.zeros((1000, 2))) for rows in np.split(np.arange(3000), 3)
    )
    teacher = SimpleNamespace(design=DesignMatrix(x, np.zeros(2, int)), bias=np.zeros(2), graph=lambda x: 0 * x[:, :2])
    predictor = table_predictor(tf.identity, teacher, np.full(2, 0.5), train, held_out, 0)
    assert np.mean((answers(predictor, fresh) > 0.5) == fresh.y) > 0.98
