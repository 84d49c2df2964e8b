from dataclasses import replace

import numpy as np
import pytest

from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.calibration.guarantees import (
    describe_guarantees,
    estimated_error_threshold,
    fit_thresholds,
    recall_threshold,
)
from aeddqn_tf.data.loading import dataset_from_arrays
from aeddqn_tf.inference.decision import decide
from aeddqn_tf.settings import Settings
from aeddqn_tf.task import make_task
from benchmarks.guarantees import ERROR, GOALS, MODELS, RECALL, FreshRows, draw, simulate


@pytest.mark.parametrize("name", GOALS)
def test_a_guarantee_holds_for_870_of_1000_calibration_samples_and_gives_little_away(name):
    figures = simulate(GOALS[name], MODELS["calibrated"])
    assert figures.held >= 870
    if name == "recall":
        assert RECALL < figures.recall < RECALL + 0.03
    else:
        assert ERROR - 0.02 < figures.error < ERROR


@pytest.mark.slow
@pytest.mark.parametrize("name", GOALS)
def test_it_holds_for_an_overconfident_model_too(name):
    """Such a model may have far more cases referred: the test of the error is planned from its confidence."""
    assert simulate(GOALS[name], MODELS["overconfident"]).held >= 870


@pytest.mark.parametrize(
    ("accept_from", "refer_below"), [(2, 0), (0.1, 0), (2, 0.8), (0.1, 0.8), (0.3, 0.8), (0.7, 0.4)]
)
def test_the_simulation_counts_what_a_model_would_answer(accept_from, refer_below):
    p, y = draw(2000, 1, np.random.default_rng(0))
    answers = decide(p, Goal(np.ones(2)), np.array([2, accept_from]), refer_below)
    wrong = (answers["prediction"] != y) & ~answers["refer"]
    expected = 1 - wrong[y == 1].mean(), wrong.sum() / np.sum(~answers["refer"]), answers["refer"].mean()
    assert FreshRows(p, y).judge([2, accept_from], refer_below) == pytest.approx(expected)


@pytest.mark.parametrize(("cases", "missed"), [(45, 0), (76, 0), (77, 1), (105, 2)])
def test_the_threshold_is_the_order_statistic_of_wilks_table(cases, missed):
    """For 95% of the cases with 90% confidence, the lowest of 45 will do, the second of 77 and the third of 105."""
    assert recall_threshold(np.arange(cases)[::-1], 0.95, 0.1) == missed


def test_tied_scores_pass_their_own_threshold():
    y = np.arange(400) % 2
    p = np.tile(np.float32([0.7, 0.3]), (400, 1))
    assert decide(p, GOALS["recall"], **fit_thresholds(p, y, GOALS["recall"], p))["prediction"].all()


def test_on_noise_every_case_is_referred():
    random = np.random.default_rng(0)
    p, y = draw(2000, 1, random)[0], random.integers(2, size=2000)
    assert decide(p, GOALS["error"], **fit_thresholds(p, y, GOALS["error"], p))["refer"].all()


def test_too_few_cases_give_an_estimate_and_the_number_that_is_needed():
    def note(cases):
        return describe_guarantees(GOALS["recall"], np.repeat([0, 1], [500, cases]), ["well", "sick"])[0]

    assert note(45).startswith("Guarantee, with 90% confidence") and "'sick' is at least 95%" in note(45)
    assert note(44).startswith("An estimate") and "needs 45 calibration cases, and 44" in note(44)
    assert describe_guarantees(GOALS["error"], np.arange(40) % 2, "ab")[0].startswith("An estimate")


def test_with_referrals_the_guarantee_says_found_or_referred():
    goal = replace(GOALS["recall"], max_error=0.1)
    assert "'b' that is found or referred is at least" in describe_guarantees(goal, np.arange(400) % 2, "ab")[0]


def test_each_identifier_gives_one_calibration_row_and_none_that_chose_anything():
    random, people = np.random.default_rng(0), np.arange(1500) // 5
    data = dataset_from_arrays(random.normal(size=(1500, 3)), people % 2, seed=0, groups=people)
    task = make_task(data, None, Settings(), 0, min_recall={"1": 0.9})
    reserved = task.reserved.groups.tolist()
    assert len(set(reserved)) == len(reserved) > 50
    assert not set(reserved) & {*task.dataset.train.groups, *task.dataset.validation.groups}


def test_two_guarantees_share_the_risk():
    """At half the risk, the lowest of 59 cases is needed for 95%, where 45 would do for one guarantee."""
    goal = replace(GOALS["recall"], min_recall={0: RECALL, 1: RECALL})
    assert "needs 59 calibration cases" in describe_guarantees(goal, np.arange(100) % 2, "ab")[0]


@pytest.mark.parametrize(("error", "threshold"), [(0.05, 2), (0.1, 0.9), (0.2, 0.8), (0.5, 0.6)])
def test_an_estimate_keeps_the_error_even_with_one_more_wrong_answer(error, threshold):
    """From the top, that makes 1 of 11, 3 of 21 and 8 of 31."""
    confidence, wrong = np.repeat([0.9, 0.8, 0.6], 10), np.arange(30) % 10 < np.repeat([0, 2, 5], 10)
    assert estimated_error_threshold(confidence, wrong, error) == pytest.approx(threshold, abs=1e-4)
