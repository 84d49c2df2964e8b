from types import SimpleNamespace

import numpy as np
import pytest

from aeddqn_tf.predictor.distillation import UNSEEN_SHARE, distil, jittered, split_points
from aeddqn_tf.predictor.teacher import Rows

COUNT = 200
Y = np.arange(COUNT) % 2


def distilled(x, categories, fixed=None):
    """The teacher's label repeats a row's first number."""
    teacher = SimpleNamespace(design=SimpleNamespace(categories=np.array(categories)), probabilities=lambda x: x[:, :1])
    return distil(teacher, Rows(x, x, Y, np.ones(COUNT)), fixed, 0.25, np.random.default_rng(0))


def test_a_copy_takes_a_share_of_its_cells_from_its_own_class_but_none_that_it_brought():
    x = np.float32(np.tile(np.arange(COUNT)[:, None], 3))  # Each cell names its row.
    rows = distilled(x, [COUNT] * 3, fixed=np.tile([False, False, True], (COUNT, 1)))
    seen, own = rows.x >= 0, x[rows.source]
    assert np.mean(seen & (rows.x != own), axis=0) == pytest.approx([0.25, 0.25, 0], abs=0.01)
    assert (rows.x % 2 == own % 2)[seen].all()
    assert np.mean(~seen) == pytest.approx(UNSEEN_SHARE, rel=0.2)
    np.testing.assert_array_equal(rows.labels, rows.x[:, :1])


def test_no_rare_number_gives_away_its_row():
    x = np.float32(np.tile(np.arange(COUNT)[:, None], 2))
    rows = distilled(x, [0, 0])
    assert np.mean(rows.x == x[rows.source]) < 0.05


def test_jitter_keeps_common_values_and_categories_and_moves_a_number_by_a_few_ranks():
    x = np.float32(np.column_stack([np.arange(10_000) % 3, np.arange(10_000), np.arange(10_000)]))
    moved = jittered(x, x, np.array([False, True, False]), np.random.default_rng(0))
    np.testing.assert_array_equal(moved[:, :2], x[:, :2])
    assert np.std(moved[:, 2] - x[:, 2]) == pytest.approx(150, rel=0.05)


def test_the_first_threshold_is_where_the_class_changes():
    x = np.random.default_rng(0).random((2000, 2), np.float32)
    y = 1 * (x[:, 1] > 0.3) ^ (np.arange(2000) % 10 == 0)
    assert split_points(Rows(x, x, y, np.ones(2000)), 1, 0)[1] == pytest.approx([0.3], abs=0.01)
