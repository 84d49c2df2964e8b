import pytest

from aeddqn_tf.report.verdict import judge, rivals


def point(accuracy, cost):
    return {"accuracy": accuracy, "accuracy_se": 0.005, "mean_cost": cost, "mean_features": cost}


def baseline(accuracy, cost, agent=0.9):
    return point(accuracy, cost) | {"agent": point(agent, min(cost, 10)), "agent_lead_se": 0.004}


def metrics(*trees, rows=2000, cost=10):
    """The agent scores 90%. The last of `trees` is the tuned one."""
    return {
        "test": point(0.9, cost) | {"rows": rows},
        "curves": {"agent": [point(0.5, 0), point(0.9, cost)], "tree": list(trees)},
        "baseline_points": {"tree": trees[-1]} if trees else {},
        "all_features_classifier": "extra trees",
    }


@pytest.mark.parametrize(
    ("run", "headline"),
    [
        (metrics(baseline(0.891, 10)), "Use the agent"),
        (metrics(baseline(0.893, 10)), "cannot tell"),
        (metrics(baseline(0.907, 10)), "cannot tell"),
        (metrics(baseline(0.909, 10)), "A baseline wins"),
        (metrics(baseline(0.9, 40)), "Use the agent"),
        (metrics(baseline(0.95, 40)), "a dearer baseline is more accurate"),
        (metrics(baseline(0.93, 9), baseline(0.95, 40)), "A baseline wins"),
        (metrics(baseline(0.7, 2, agent=0.7)), "Use the agent"),
        (metrics(baseline(0.5, 10), rows=10), "too small to tell"),
        (metrics(baseline(0.5, 10), cost=0), "no feature worth buying"),
        (metrics(), "No baselines"),
    ],
)
def test_headline(run, headline):
    assert headline in judge(run, full_cost=40).headline


def test_the_saving_is_one_sentence():
    saving = judge(metrics(), full_cost=40).sentences[0]
    assert "90.0% at a mean cost of 10.00, which is 75.0% less than the 40.00" in saving


def test_a_win_at_a_low_cost_is_told_although_the_agent_is_ahead_at_its_default():
    verdict = judge(metrics(baseline(0.7, 2, agent=0.6), baseline(0.8, 10)), full_cost=40)
    assert verdict.tone == "good"
    assert "Decision tree is ahead beyond noise at 1 of its 2 costs" in verdict.sentences[-1]


def test_a_dear_baseline_is_also_shown_within_the_default_cost():
    run = metrics(baseline(0.99, 3), baseline(0.8, 9), baseline(0.85, 40))
    assert [rival.point["mean_cost"] for rival in rivals(run)] == [40, 9]
