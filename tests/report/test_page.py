import base64
import io
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from aeddqn_tf.data.dataset import Dataset, Samples
from aeddqn_tf.report import pictures
from aeddqn_tf.report.figures import draw_accuracy_cost
from aeddqn_tf.report.measures import MEASURES
from aeddqn_tf.report.page import _cheaper_and_no_worse
from aeddqn_tf.settings import Settings
from aeddqn_tf.task import make_task

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def words(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def cases(run):
    return re.findall(r"<article.*?</article>", (run.folder / "report.html").read_text("utf-8"), re.DOTALL)


def test_worked_cases_end_as_the_test_file_does(table_run):
    table = pd.read_csv(table_run.folder / "test.csv", index_col="id", keep_default_na=False)
    shown = [words(case) for case in cases(table_run)]
    assert [case.split()[0] for case in shown] == 3 * ["Right:"] + 3 * ["Wrong:"]
    for case in shown:
        row = table.loc[re.search(r"sample (\S+)", case)[1]]
        for number, feature in enumerate(filter(None, row.features.split("|")), 1):
            assert f"{number}. {feature}" in case
        cost, probability = case.split()[-4:-2]
        assert (float(cost), probability) == (pytest.approx(row.cost), f"{row[f'p_{row.label}']:.1%}")


@pytest.mark.parametrize("run", ["latent_run", "patch_run"])
def test_the_picture_changes_with_the_first_purchase(run, request):
    for case in cases(request.getfixturevalue(run)):
        whole, before, after, *_ = re.findall(r'src="(.*?)"', case)
        assert len({whole, before, after}) == 3


def test_a_patch_that_overhangs_is_uncovered_in_its_place():
    images = Samples(np.full((2, 4, 5, 1), 7, np.uint8), np.arange(2), np.arange(2))
    data = Dataset("grey", ("a", "b"), images, images, images, image_shape=(4, 5, 1))
    task = make_task(data, "patches:2", Settings(), 0)
    [url] = pictures.uncovered(task, images.x[0], np.array([task.features]) == "r1c2")
    picture = np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))
    assert np.argwhere((picture == 7).all(axis=2)).tolist() == [[2, 4], [3, 4]]


@pytest.mark.slow
def test_many_classes_and_features_make_a_small_page(invented_report):
    report = invented_report([f"c{i}" for i in range(1000)], [f"f{i}" for i in range(3000)], 2000, 100)
    text = words(report.read_text("utf-8"))
    assert "Of 1,000 classes, these 20" in text
    assert "Never bought: 2,900 of 3,000" in text
    assert "40 of its 100 purchases" in text
    assert report.stat().st_size < 500_000


def test_ten_rows_an_absent_class_and_no_purchases(invented_report):
    text = words(invented_report(["a", "b", "absent"], ["f"], 10, 0).read_text("utf-8"))
    assert "too small to tell" in text
    assert "the agent buys nothing, and its accuracy is 50.0%" in text
    assert "absent 0 n/a n/a n/a n/a" in text
    assert "Every case Answer a Chart right: 5 of 10, 50.0%" in text
    assert "nan" not in text.split()
    assert "&lt;b&gt;data" in text


def test_priced_mistakes_are_shown(invented_report):
    report = invented_report(["a", "b", "c"], ["f"], 500, 1, mistake_costs=50 * (1 - np.eye(3)))
    text = words(report.read_text("utf-8"))
    assert "Purchases and mistakes together cost 6.00 a case" in text  # One purchase, and 50 for one case in ten.
    assert "Cost with mistakes against cost" in text


def test_the_opening_counts_the_errors_in_plain_words(invented_report):
    text = words(invented_report(["a", "b", "c"], ["f", "g"], 500, 1).read_text("utf-8"))
    assert "wrong in 50 of the 500 cases that it answered, or 10.0 in 100" in text
    assert "50 of the 250 cases that were really “b”; 0 of the 250" in text
    assert "for 1.00 a case. Ordering everything costs 2.00" in text


def test_the_figure_neither_reads_nor_changes_the_callers_settings(table_run, tmp_path):
    draw_accuracy_cost(table_run.metrics, tmp_path / "plain.png")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        before = matplotlib.rcParams.copy()
        draw_accuracy_cost(table_run.metrics, tmp_path / "styled.png")
        assert matplotlib.rcParams.copy() == before
    assert (tmp_path / "plain.png").read_bytes() == (tmp_path / "styled.png").read_bytes()


@pytest.mark.parametrize(
    ("cheap", "budget"), [({}, 5), ({"auroc": 0.89}, None), ({"accuracy": 0.89}, None), ({"mean_cost": 9.5}, None)]
)
def test_a_cheaper_budget_is_named_only_if_it_did_no_worse(cheap, budget):
    default = {"accuracy": 0.9, "balanced_accuracy": 0.9, "auroc": 0.9, "mean_cost": 10}
    assert _cheaper_and_no_worse([default | {"mean_cost": 5} | cheap, default], 1, MEASURES["auroc"]) == budget
