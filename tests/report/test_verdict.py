from types import SimpleNamespace

import numpy as np
import pytest

from aeddqn_tf.commands.summary import show_results
from aeddqn_tf.report.plain_words import plain_words
from aeddqn_tf.report.verdict import judge, rivals


def point(accuracy, cost):
    scores = {"accuracy": accuracy, "accuracy_se": 0.005, "balanced_accuracy": accuracy, "balanced_accuracy_se": 0.005}
    return scores | {"mean_cost": cost, "mean_features": cost}


def baseline(accuracy, cost, agent=0.9):
    return point(accuracy, cost) | {"agent": point(agent, min(cost, 10)), "agent_lead_se": 0.004}


def metrics(*trees, rows=2000, cost=10):
    """The agent scores 90%. The last of `trees` is the tuned one."""
    return {
        "test": point(0.9, cost) | {"rows": rows, "recall": {"a": 0.9}, "blanks_met": 0},
        "curves": {"agent": [point(0.5, 0), point(0.9, cost)], "tree": list(trees)},
        "baseline_points": {"tree": trees[-1]} if trees else {},
        "full_cost": 40,
        "all_features_classifier": "extra trees",
    }


@pytest.mark.parametrize(
    ("run", "headline"),
    [
        (metrics(baseline(0.891, 10)), "Use the agent"),
        (metrics(baseline(0.893, 10)), "cannot tell"),
        (metrics(baseline(0.907, 10)), "cannot tell"),
        (metrics(baseline(0.909, 10)), "A baseline wins"),
        (metrics(baseline(0.9, 10.19)), "cannot tell"),
        (metrics(baseline(0.9, 10.21)), "Use the agent"),
        (metrics(baseline(0.9, 40)), "Use the agent"),
        (metrics(baseline(0.95, 20), baseline(0.9, 40)), "a more expensive baseline has a better accuracy"),
        (metrics(baseline(0.95, 40)), "a more expensive baseline has a better accuracy"),
        (metrics(baseline(0.93, 9), baseline(0.95, 40)), "A baseline wins"),
        (metrics(baseline(0.7, 2, agent=0.7)), "Use the agent"),
        (metrics(baseline(0.5, 10), rows=130), "too small to tell"),
        (metrics(baseline(0.5, 10), rows=150), "Use the agent"),
        (metrics(baseline(0.99, 10), rows=10), "A baseline wins"),
        (metrics(baseline(0.5, 10), cost=0), "no feature worth buying"),
        (metrics(), "No baselines"),
    ],
)
def test_headline(run, headline):
    assert headline in judge(run).headline


def test_the_saving_is_one_sentence():
    saving = judge(metrics()).sentences[0]
    assert "90.0% at a mean cost of 10.00, 75.0% less than the 40.00" in saving
    assert "25.0% more than the 40.00" in judge(metrics(cost=50)).sentences[0]


def test_a_win_at_a_low_cost_is_told_although_the_agent_is_ahead_at_its_default():
    verdict = judge(metrics(baseline(0.7, 2, agent=0.6), baseline(0.8, 10)))
    assert verdict.tone == "good"
    assert "at its default point" in verdict.headline
    assert verdict.sentences[-1].startswith("On a smaller budget (2.00) the decision tree is ahead")


def test_a_lead_in_a_gap_of_the_agents_curve_is_no_win():
    assert judge(metrics(baseline(0.8, 3, agent=0.5), baseline(0.85, 40))).tone == "good"


def test_the_default_point_is_compared_by_its_own_paired_error():
    cheap = baseline(0.92, 3, agent=0.5)
    assert "cannot tell" in judge(metrics(cheap | {"default_lead_se": 0.011})).headline
    assert "A baseline wins" in judge(metrics(cheap | {"default_lead_se": 0.009})).headline


def test_a_lead_that_held_out_rows_did_not_choose_is_neither_a_win_nor_denied():
    assert "cannot tell" in judge(metrics(baseline(0.99, 3), baseline(0.8, 9))).headline


def test_within_the_agents_cost_is_never_more_and_the_cheapest_of_a_tie():
    losses = {2: 0.3, 3: 0.3, 10.1: 0.2, 40: 0.1}
    run = metrics(*(baseline(0.7, cost) | {"validation_loss": loss} for cost, loss in losses.items()))
    assert rivals(run)[-1].point["mean_cost"] == 2


def test_a_baseline_that_gives_up_is_said_to(capsys):
    run = judged_by("referred", 0.1, 1)
    run["curves"]["tree"][0]["error"] = 0
    show_results(run)
    printed = " ".join(capsys.readouterr().out.split())
    assert "Decision tree meets the guarantee only by referring every case." in printed
    assert "100.0% ± 0.5 10.00 10.00 -" in printed
    assert "Found or referred: a 90.0%" in printed
    run = metrics(baseline(0.1, 9) | {"recall": {"a": 1, "b": 0}}) | {"min_recall": {"a": 0.9}}
    assert "Decision tree meets the guarantee only by answering 'a' for every case." in judge(run).sentences


def test_an_expensive_baseline_is_also_shown_within_the_default_cost():
    run = metrics(baseline(0.99, 3), baseline(0.8, 9), baseline(0.85, 40))
    assert [rival.point["mean_cost"] for rival in rivals(run)] == [40, 9]


def test_within_the_default_cost_held_out_rows_choose():
    cheap, middling = baseline(0.7, 3) | {"validation_loss": 0.1}, baseline(0.8, 9) | {"validation_loss": 0.2}
    assert rivals(metrics(cheap, middling, baseline(0.85, 40)))[-1].point == cheap


def judged_by(metric, ours, theirs, cost=10):
    """The agent is far more accurate than the tree, whatever the metric says."""
    run = metrics(baseline(0.7, cost) | {metric: theirs, f"{metric}_se": 0.005, "total_cost_lead_se": 0.004})
    for point in (run["test"], *run["curves"]["agent"], run["curves"]["tree"][0]["agent"]):
        point |= {metric: ours, f"{metric}_se": 0.005}
    return run | {"metric": metric}


@pytest.mark.parametrize(
    ("metric", "sign"), [("auroc", 1), ("balanced_accuracy", 1), ("referred", -1), ("mistakes", -1), ("total_cost", -1)]
)
def test_the_goals_metric_decides(metric, sign):
    assert judge(judged_by(metric, 0.5, 0.5 + sign * 0.1)).headline.startswith("A baseline wins")
    assert judge(judged_by(metric, 0.5, 0.5 - sign * 0.1)).headline.startswith("Use the agent")


def test_by_total_cost_a_baseline_that_buys_more_can_win():
    run = judged_by("total_cost", 60, 50, cost=40)
    run["baseline_points"]["svm"] = run["baseline_points"]["tree"] | {"total_cost": 70}
    verdict = judge(run)
    assert verdict.tone == "bad"
    assert "Decision tree is the best baseline in those costs: 50.00, less than the agent's." in verdict.sentences


def test_the_terminal_tells_the_verdict_the_subset_and_the_notes(capsys):
    run = judged_by("referred", 0.3, 0.1) | {"notes": ["Stopped after 300 updates."]}
    run["test"] |= {"error": 0.042, "mean_rounds": 1.5}
    subsets = [
        run["curves"]["tree"][0] | {"mean_cost": cost, "columns": names}
        for cost, names in ((8, ["age"]), (30, ["age", "TSH"]))
    ]
    run["curves"]["static"], run["baseline_points"]["static"] = subsets, subsets[1]
    show_results(run)
    printed = " ".join(capsys.readouterr().out.split())
    assert "AE-DDQN 90.00% ± 0.50 90.0% 30.0% ± 0.5 4.2% 10.00 10.00 1.50 Buying nothing 50.00%" in printed
    assert "Stopped after 300 updates. Verdict: A baseline wins" in printed
    assert "subset reads: age, TSH. The best static subset within the agent's cost reads: age." in printed


def test_metrics_of_the_first_release_still_print(capsys):
    run = metrics(baseline(0.8, 9))
    del run["full_cost"]
    show_results(run)
    assert "Verdict: Use the agent" in capsys.readouterr().out


def opening(run):
    """Of four cases, the last two are referred. The second and the third would be answered wrongly."""
    y, result = np.array([0, 1, 1, 1]), {"prediction": np.array([0, 0, 0, 1]), "refer": np.arange(4) > 1}
    record = SimpleNamespace(features=["f"], classes=np.array(["a", "b"]), labels={"train": y, "test": y})
    return plain_words(run, judge(run), result, record)


@pytest.mark.parametrize(
    ("accuracy", "finding"),
    [(0.8, "None matched it"), (0.9, "does not show"), (0.95, "one of them did clearly better")],
)
def test_the_plain_words_agree_with_the_verdict(accuracy, finding):
    assert finding in opening(metrics(baseline(accuracy, 10)))["Would something simpler do?"]


def test_the_plain_words_count_no_referral_as_an_error():
    answers = opening(metrics())
    assert "It referred 2 of the 4 cases. It was wrong in 1 of the 2 cases" in answers["How often is it wrong?"]
    assert "1 of the 3 cases that were really “b”" in answers["Whom does it miss?"]


def test_a_tie_and_a_more_expensive_lead_are_both_in_the_headline_and_one_point_is_named_once():
    run = metrics(baseline(0.9, 10))
    run["baseline_points"] |= dict.fromkeys(("svm", "all_features"), baseline(0.95, 40))
    verdict = judge(run)
    assert verdict.headline.endswith("of like cost, and a more expensive one has a better accuracy.")
    assert sum("95.0%" in sentence for sentence in verdict.sentences) == 1


def test_two_models_with_equal_figures_are_both_named():
    run = metrics(baseline(0.9, 10))
    run["baseline_points"] |= {key: baseline(0.95, 40) | {"family": key} for key in ("svm", "all_features")}
    assert sum("95.0%" in sentence for sentence in judge(run).sentences) == 2


@pytest.mark.parametrize(("referrals", "finds"), [({}, "finds"), ({"referred": 0.1}, "finds or refers")])
def test_with_a_required_recall_a_baselines_lead_comes_with_both_recalls(referrals, finds):
    run = metrics(baseline(0.95, 10) | {"recall": {"a": 0.82, "b": 0.99}}) | {"min_recall": {"a": 0.8}}
    run["test"] |= referrals
    assert any(line.endswith(f"It {finds} 82.0% of 'a', and the default point 90.0%.") for line in judge(run).sentences)
