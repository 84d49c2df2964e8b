import numpy as np
import pytest
import tensorflow as tf
from sklearn import metrics

from aeddqn_tf.report.cases import choose_rows
from aeddqn_tf.report.classes import calibration, class_rows
from aeddqn_tf.report.formats import rounded_up
from aeddqn_tf.report.history import read_history
from aeddqn_tf.report.intervals import auroc, proportion


def answers(rows, classes):
    random = np.random.default_rng(0)
    p = random.dirichlet(np.ones(classes), rows)
    y = random.multinomial(1, p).argmax(axis=1)
    return {"probabilities": p, "prediction": p.argmax(axis=1), "confidence": p.max(axis=1), "cost": y + 1}, y


def test_a_perfect_score_on_ten_rows_is_uncertain():
    assert proportion(10, 10) == pytest.approx((1, 10 / (10 + 1.96**2), 1), abs=1e-4)
    area = auroc(np.arange(10) > 4, np.arange(10))
    assert area.value == area.high == 1
    assert 0.5 < area.low < 0.8


def test_the_interval_of_auroc_covers_the_true_area():
    random, positive = np.random.default_rng(0), np.arange(100) < 30
    areas = [auroc(positive, random.normal(size=100) + positive) for _ in range(200)]
    assert 0.92 <= np.mean([area.low <= 0.7602 <= area.high for area in areas]) <= 0.99  # Phi(1 / sqrt 2).


def test_class_figures_agree_with_scikit_learn():
    result, y = answers(300, 3)
    rows = class_rows(result, y, list("abc"))
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, result["prediction"], average=None)
    assert [row.precision.value for row in rows] == pytest.approx(precision)
    assert [row.recall.value for row in rows] == pytest.approx(recall)
    assert [row.answers for row in rows] == metrics.confusion_matrix(y, result["prediction"]).tolist()
    assert [row.cost for row in rows] == [1, 2, 3]
    brier = metrics.brier_score_loss(y, result["probabilities"])
    assert calibration(result, y, y).brier == pytest.approx(brier)


def test_true_probabilities_lie_on_the_diagonal():
    result, y = answers(5000, 2)
    trust = calibration(result, y, y)
    assert [share.value for _, share in trust.bins] == pytest.approx([0.55, 0.65, 0.75, 0.85, 0.95], abs=0.04)
    assert trust.guessing == pytest.approx(0.5, abs=0.001)


def test_a_resumed_run_replaces_repeated_steps_and_a_torn_log_is_read(tmp_path):
    for value, steps in enumerate([(25, 50, 75), (50, 75)]):
        writer = tf.summary.create_file_writer(str(tmp_path), filename_suffix=f".{value}")
        with writer.as_default():
            for step in steps:
                tf.summary.scalar("agent/accuracy", value, step)
        writer.close()
    killed = next(tmp_path.glob("*.0"))
    killed.write_bytes(killed.read_bytes()[:-5])
    assert read_history(tmp_path) == {"agent/accuracy": {25: 0, 50: 1, 75: 1}}


@pytest.mark.parametrize(("budget", "text"), [(0, "0"), (22.78, "22.78"), (26.4312, "26.44"), (120001, "120100")])
def test_a_suggested_budget_is_never_below_its_point(budget, text):
    assert rounded_up(budget) == text


def test_a_referral_counts_as_found_and_is_no_answer():
    result, y = answers(300, 3)
    refer = result["confidence"] < 0.5
    rows = class_rows(result | {"refer": refer}, y, list("abc"))
    matrix = metrics.confusion_matrix(y[~refer], result["prediction"][~refer])
    assert [row.answers for row in rows] == matrix.tolist()
    assert [row.referred for row in rows] == np.bincount(y[refer]).tolist()
    assert [row.precision.value for row in rows] == pytest.approx(matrix.diagonal() / matrix.sum(axis=0))
    found = refer | (result["prediction"] == y)
    assert [row.recall.value for row in rows] == pytest.approx([found[y == label].mean() for label in range(3)])


def test_no_worked_case_is_a_referral():
    result, y = answers(300, 3)
    rows = choose_rows(result | {"refer": np.arange(300) < 100}, y)
    assert rows.min() >= 100 and (result["prediction"] == y)[rows].tolist() == 3 * [True] + 3 * [False]


def test_of_many_classes_those_with_the_most_errors_are_shown_with_their_commonest_mistake():
    """Classes 10 to 29 are taken for class 0 once, and for class 1 twice."""
    result, y = answers(120, 30)[0], np.repeat(np.arange(30), 4)
    result["prediction"] = np.where((y < 10) | (np.arange(120) % 4 == 3), y, np.tile([0, 1, 1, 0], 30))
    rows = class_rows(result, y, list(map(str, range(30))))
    assert [(row.name, row.mistaken_for) for row in rows] == [(str(label), "1") for label in range(10, 30)]
