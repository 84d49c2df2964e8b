import json
import shutil

import numpy as np
import pandas as pd
import pytest

from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.baselines.comparison import Baseline, Comparison
from aeddqn_tf.baselines.pooling import pool
from aeddqn_tf.cli import build_parser, main
from aeddqn_tf.commands.options import read_task
from aeddqn_tf.errors import InputError
from aeddqn_tf.evaluation.record import load_record
from aeddqn_tf.evaluation.scores import Outcome, score
from aeddqn_tf.report.intervals import point_intervals

TINY = "[agent]\nupdates = 25\nwidth = 16\nbatch = 128\nenvironments = 64\ncollect = 64\n"


def visits(rows=120):
    """Two rows for each patient. The first patient alone is on the rare ward, and has a huge marker."""
    random = np.random.default_rng(0)
    marker, ward = random.normal(size=rows).round(3), random.choice(["east", "west"], rows).astype(object)
    marker[:2], ward[:2] = (6, 7), "rare"
    table = {"patient": [f"p{row // 2}" for row in range(rows)], "marker": marker, "ward": ward}
    return pd.DataFrame(table | {"noise": random.normal(size=rows), "outcome": np.where(marker > 0, "ill", "well")})


def arguments(root, table, *more):
    table.to_csv(root / "visits.csv", index=False)
    return ["train", f"--dataset={root / 'visits.csv'}", "--label=outcome", "--id=patient", *more]


def task_of(root, table, *more):
    return read_task(build_parser().parse_args(arguments(root, table, *more)))


@pytest.mark.parametrize("goal", [[], ["--min-recall=ill=0.8"]])
def test_each_row_is_tested_once_by_a_fit_that_never_meets_its_patient(tmp_path, goal):
    task, _ = task_of(tmp_path, visits(), "--folds=4", *goal)
    assert len(task.dataset.test) == 0
    tested = []
    for fold in map(task.leaving_out, task.folds.numbers):
        parts = [fold.dataset.train, fold.dataset.validation, fold.dataset.test, *[fold.reserved] * len(goal)]
        assert sum(len(set(part.ids)) for part in parts) == len({id_ for part in parts for id_ in part.ids}) == 60
        tested += fold.dataset.test.ids.tolist()
    assert sorted(tested) == sorted(visits().patient)


def test_a_fit_learns_no_category_or_range_from_its_fold(tmp_path):
    task, _ = task_of(tmp_path, visits(), "--folds=3")
    assert "rare" in task.dataset.columns[1].categories
    data = task.leaving_out(task.folds.number[task.folds.rows.ids == "p0"][0]).dataset
    assert data.test.x[data.test.ids == "p0", 1].tolist() == [-1, -1]
    assert data.columns[0].usual[1] < 6 <= task.dataset.columns[0].usual[1]
    assert task.folds.rows.x[:, 1].min() == 0  # The other fits still have it.


def test_the_number_of_folds_makes_another_run(tmp_path):
    assert len({task_of(tmp_path, visits(), *more)[1]["id"] for more in ([], ["--folds=2"], ["--folds=3"])}) == 3


@pytest.mark.parametrize(
    ("rows", "more", "message"),
    [
        (120, ["--folds=0"], "from 2 to 20"),
        (120, ["--folds=1"], "from 2 to 20"),
        (120, ["--folds=21"], "from 2 to 20"),
        (30, ["--folds=20"], "only 15 unrelated cases"),
        (120, ["--folds=3", "--test=visits.csv"], "there is test data too"),
        (120, ["--folds=3", "--validation=visits.csv"], "there is validation data too"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(tmp_path, monkeypatch, rows, more, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        task_of(tmp_path, visits(rows), *more)


def test_a_class_of_one_patient_and_images_are_refused(tmp_path):
    table = visits()
    table.loc[:1, "outcome"] = "odd"
    with pytest.raises(InputError, match="class 'odd' fall into one fold"):
        task_of(tmp_path, table, "--folds=3")
    with pytest.raises(InputError, match="--folds does not apply to the images"):
        read_task(build_parser().parse_args(["train", "--dataset=digits", "--folds=3"]))


def test_each_fold_answers_with_its_own_best_baseline_within_a_budget():
    def fold(*points):
        def baseline(cost, loss, columns):
            answers = Outcome(np.zeros(1, int), np.ones((1, 1)), np.array([cost]), np.ones(1))
            return Baseline("any", answers, (loss, 0), cost, list(columns))

        return Comparison({"static": [baseline(*point) for point in points]}, {}, False, 1)

    pooled = pool([fold((1, 0.4, "a"), (3, 0.2, "ab"), (9, 0.3, "abc")), fold((2, 0.5, "b"), (5, 0.1, "bc"))])
    curve = pooled.curves["static"]
    assert [baseline.test.cost.tolist() for baseline in curve] == [[1, 2], [3, 2], [3, 5]]
    assert pooled.best(curve) is curve[-1]
    assert curve[-1].columns == ["b"]


def test_intervals_keep_their_width_when_every_answer_is_right():
    y = np.arange(20) % 2
    outcome = Outcome(y, np.eye(2)[y], 2.0 * y, y)
    intervals = point_intervals(score(outcome, y, Goal(np.ones(2)), "ab"), outcome, y, ["a", "b"])
    # Wilson's lower bound for n of n is n / (n + 1.96²).
    assert intervals["figures"]["accuracy"] == pytest.approx([20 / 23.8415, 1], abs=1e-4)
    assert intervals["recall"]["b"] == pytest.approx([10 / 13.8415, 1], abs=1e-4)
    assert intervals["figures"]["balanced_accuracy"] == pytest.approx([1 - 3.8415 / 13.8415 / 2**0.5, 1], abs=1e-4)
    assert intervals["figures"]["mean_cost"] == pytest.approx([1 - 1.96 / 19**0.5, 1 + 1.96 / 19**0.5], abs=1e-4)
    assert intervals["figures"]["auroc"][0] < 0.9


def test_intervals_count_a_referral_as_found_and_leave_it_out_of_the_error():
    y, refer = np.arange(20) % 2, np.arange(20) < 10
    outcome = Outcome(y ^ refer, np.eye(2)[y ^ refer], 2.0 * y, y, refer=refer)
    intervals = point_intervals(score(outcome, y, Goal(np.ones(2), max_error=0.1), "ab"), outcome, y, ["a", "b"])
    assert intervals["recall"]["b"] == pytest.approx([10 / 13.8415, 1], abs=1e-4)
    assert intervals["figures"]["error"] == pytest.approx([0, 3.8415 / 13.8415], abs=1e-4)


@pytest.mark.slow
def test_a_cross_validated_run_reports_resumes_and_repeats(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.toml").write_text(TINY)
    command, run = (
        arguments(tmp_path, visits(), "--folds=2", "--max-features=2", "--config=tiny.toml", "--out=run"),
        tmp_path / "run",
    )
    assert main(command) == 0
    printed, metrics = capsys.readouterr().out, json.loads((run / "metrics.json").read_text())
    for shown in (printed, (run / "report.html").read_text()):
        assert "describe the method, not the one exported model" in shown
        assert "95% interval" in shown

    assert "It can order 2 pieces" in (run / "report.html").read_text()
    assert max(point["mean_features"] for curve in metrics["curves"].values() for point in curve) <= 2

    answers = pd.read_csv(run / "test.csv")
    right, results = answers.label == answers.prediction, metrics["cross_validation"]
    assert sorted(answers.id) == sorted(visits().patient)
    assert metrics["test"]["accuracy"] == pytest.approx(right.mean())
    assert [fold["accuracy"] for fold in results["folds"]] == pytest.approx(right.groupby(answers.fold).mean().tolist())
    low, high = results["intervals"]["figures"]["accuracy"]
    assert low < right.mean() <= high
    assert load_record(run / "folds/2").ids["test"].tolist() == answers.id[answers.fold == 2].tolist()
    assert metrics["baselines"]["static"] > 0.9
    assert "marker" in metrics["baseline_points"]["static"]["columns"]

    # As if it had been stopped in the second fold.
    (run / "metrics.json").unlink()
    shutil.rmtree(run / "folds/2")
    assert main(command) == 0
    assert capsys.readouterr().err.count("goes on from its checkpoint") == 2
    assert pd.read_csv(run / "test.csv").equals(answers)

    task, manifest = read_task(build_parser().parse_args(["train", "--repeat=run"]))
    assert (list(task.folds.numbers), manifest["id"]) == ([1, 2], json.loads((run / "run.json").read_text())["id"])
