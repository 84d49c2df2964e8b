import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss

from aeddqn_tf.baselines import svm
from aeddqn_tf.baselines.classifiers import best_family
from aeddqn_tf.baselines.design_matrix import DesignMatrix


def accuracy(candidate, matrix):
    return np.mean(candidate.test.argmax(axis=1) == matrix.y["test"])


def test_the_svm_answers_alike_whoever_computes_its_kernel(make_record, monkeypatch):
    rows = make_classification(900, 160, n_informative=10, n_classes=3, class_sep=2, random_state=0)
    wide = DesignMatrix(make_record(*rows), 0, 0)
    ours = svm.svm(wide)
    monkeypatch.setattr(svm, "KERNEL_ROWS", 0)
    assert np.mean(ours.test.argmax(axis=1) == svm.svm(wide).test.argmax(axis=1)) > 0.99
    assert 0.5 < accuracy(ours, wide) < 1
    assert log_loss(wide.y["test"], ours.test) < 0.8 * np.log(3)


@pytest.mark.parametrize("rows", [600, 3000])  # Three folds, and one validation split.
def test_the_family_that_fits_held_out_rows_best_answers(make_record, rows):
    x = np.random.default_rng(0).normal(size=(rows, 2))
    crossed = DesignMatrix(make_record(x, x.prod(axis=1) > 0), 0, 0)
    best = best_family(crossed, ["logistic regression", "gradient boosting"], np.arange(2))
    assert best.family == "gradient boosting"
    assert accuracy(best, crossed) > 0.9


def test_that_a_cell_is_missing_is_no_evidence(make_record):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(3000, 3)), random.integers(2, size=3000)
    x[:, 2] = random.integers(3, size=3000)
    x[random.random(x.shape) < np.where(y, 0.05, 0.9)[:, None]] = np.nan  # This alone would give 97%.
    matrix = DesignMatrix(make_record(x, y, categories=[0, 0, 3]), 0, 0)
    best = best_family(matrix, ["gradient boosting"], np.arange(len(matrix.owner)))
    assert np.mean(best.held.argmax(axis=1) == matrix.held_y) < 0.56
    assert np.abs(best.test - 0.5).mean() < 0.1


def test_hundreds_of_categories_are_read_through_one_column(make_record):
    random = np.random.default_rng(0)
    x = random.integers(300, size=(9000, 1)).astype(float)
    y = random.integers(2, size=300)[x[:, 0].astype(int)]
    x[-2:, 0] = -1, np.nan  # A category that training never saw, and a missing one.
    matrix = DesignMatrix(make_record(x, y, categories=[300]), 0, 0)
    assert matrix.owner.tolist() == [0]
    assert accuracy(best_family(matrix, ["logistic regression"], np.arange(1)), matrix) > 0.99


def test_a_row_is_not_encoded_by_its_own_label(make_record):
    random = np.random.default_rng(0)
    record = make_record(random.integers(300, size=(1800, 1)), random.integers(2, size=1800), categories=[300])
    matrix = DesignMatrix(record, 0, 0)
    assert abs(np.corrcoef(matrix.x["train"][:, 0], matrix.y["train"])[0, 1]) < 0.15


def test_test_rows_are_scaled_as_the_training_rows_are_and_a_missing_cell_is_their_mean(make_record):
    matrix = DesignMatrix(make_record(np.c_[[1, 5, 10, 20, 9, np.nan]], np.arange(6) % 2), 0, 0)
    assert matrix.x["test"].tolist() == [[3], [0]]


def test_a_limit_on_the_rows_draws_them_from_every_class(make_record):
    y = np.tile(np.repeat([0, 1], 100), 3)
    matrix = DesignMatrix(make_record(y[:, None], y), 50, 0)
    assert (len(matrix.x["train"]), set(matrix.y["train"])) == (50, {0, 1})


def test_the_final_fit_sees_the_rows_that_tuning_left_out(make_record, monkeypatch):
    monkeypatch.setattr("aeddqn_tf.baselines.design_matrix.TUNING_ROWS", 10)
    x = np.random.default_rng(0).normal(size=(4500, 10))
    matrix = DesignMatrix(make_record(x, x.sum(axis=1) > 0), 0, 0)
    assert accuracy(best_family(matrix, ["logistic regression"], np.arange(10)), matrix) > 0.97
