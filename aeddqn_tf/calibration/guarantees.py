"""Thresholds that keep a required recall, or a greatest error, on new cases."""

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy.stats import binom

from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.acquisition.terms import NEVER
from aeddqn_tf.inference.decision import decide

RISK = 0.1  # The chance that the calibration rows mislead, so that some guarantee fails at a given point.
SLACK = 1 - 1e-5  # Rows that tie with a threshold must pass it on every runtime, however that rounds.
CANDIDATES = 60  # Thresholds of confidence that are tried.


class Thresholds(TypedDict, total=False):
    accept_from: list[float]
    refer_below: float


def fit_thresholds(probabilities: np.ndarray, y: np.ndarray, goal: Goal, others: np.ndarray) -> Thresholds:
    """From calibration rows. `others` are probabilities for other rows, which fix the order of the error's tests."""
    if not goal.guaranteed:
        return {}
    accept_from, refer_below = np.full(probabilities.shape[1], NEVER), 0.0
    for label, recall in goal.min_recall.items():
        accept_from[label] = SLACK * recall_threshold(probabilities[y == label, label], recall, _risk(goal))
    if goal.max_error is not None:
        answers, other_answers = (decide(p, goal, accept_from) for p in (probabilities, others))
        answered = ~answers["refer"]
        confidence, wrong = answers["confidence"][answered], (answers["prediction"] != y)[answered]
        if len(y) < rows_needed(goal):
            refer_below = estimated_error_threshold(confidence, wrong, goal.max_error)
        else:
            planned = other_answers["confidence"][~other_answers["refer"]]
            refer_below = error_threshold(confidence, wrong, planned, goal.max_error, _risk(goal))
    return {"accept_from": accept_from.tolist(), "refer_below": refer_below}


def recall_threshold(scores: np.ndarray, recall: float, risk: float) -> float:
    """The highest order statistic of a class's scores that new cases reach often enough (Tong et al. 2018).

    With too few cases for that, it is their lowest score.
    """
    cases = len(scores)
    misses = np.sum(binom.cdf(np.arange(cases), cases, 1 - recall) <= risk) - 1
    return float(np.sort(scores)[max(0, misses)]) if cases else 0.0


def error_threshold(confidence: np.ndarray, wrong: np.ndarray, planned: np.ndarray, error: float, risk: float) -> float:
    """Lower the threshold while a binomial test shows the error to be small enough (Angelopoulos et al. 2021).

    Tests in a fixed sequence need no correction. The sequence comes from the `planned` confidences of other rows,
    and starts where the test is expected to be strongest.
    """
    if not len(planned):
        return NEVER
    candidates = SLACK * np.unique(np.quantile(planned, np.linspace(0, 1, CANDIDATES), method="lower"))[::-1]
    answered = planned >= candidates[:, None]
    strength = answered @ (error - (1 - planned)) / np.sqrt(answered.sum(axis=1))
    passed = NEVER
    for threshold in [*candidates[strength.argmax() :].tolist(), 0.0]:
        rows = confidence >= threshold
        if binom.cdf(wrong[rows].sum(), rows.sum(), error) > risk:
            break
        passed = threshold
    return passed


def estimated_error_threshold(confidence: np.ndarray, wrong: np.ndarray, error: float) -> float:
    """The lowest threshold at which these rows keep the error, even with one more wrong answer."""
    doubts, place = np.unique(-confidence, return_inverse=True)
    kept = np.bincount(place, wrong).cumsum() + 1 <= error * (np.bincount(place).cumsum() + 1)
    return float(np.min(-SLACK * doubts[kept], initial=NEVER))


def cases_needed(goal: Goal, recall: float) -> int:
    """The fewest cases that can show a rate, if none of them fails."""
    return math.ceil(math.log(_risk(goal)) / math.log(recall))


def rows_needed(goal: Goal) -> int:
    """For the error. Only answered rows count, and those may be half of all."""
    return 0 if goal.max_error is None else 2 * cases_needed(goal, 1 - goal.max_error)


def is_enough(goal: Goal, y: np.ndarray) -> bool:
    recalls = (np.sum(y == label) >= cases_needed(goal, recall) for label, recall in goal.min_recall.items())
    return all(recalls) and len(y) >= rows_needed(goal)


def describe_guarantees(goal: Goal, y: np.ndarray, classes: Sequence[str]) -> list[str]:
    """A sentence for each. `y` labels the calibration rows."""
    refers = goal.max_error is not None or len(goal.min_recall) > 1
    subject = "share of {!r} that is found or referred" if refers else "recall of {!r}"
    claims = [
        (f"{subject.format(classes[label])} is at least {100 * x:g}%", np.sum(y == label), cases_needed(goal, x))
        for label, x in goal.min_recall.items()
    ]
    if goal.max_error is not None:
        claim = f"error among the cases that are not referred is at most {100 * goal.max_error:g}%"
        claims.append((claim, len(y), rows_needed(goal)))
    if is_enough(goal, y):
        return [
            f"Guarantee, with {1 - RISK:.0%} confidence at each operating point: the {claim}. "
            f"It rests on {cases:,} calibration cases."
            for claim, cases, _ in claims
        ]
    return [
        f"An estimate, not a guarantee: the {claim}. A guarantee needs {needed:,} calibration cases, and "
        f"{cases:,} could be spared"
        + (f": that takes {needed / max(1, cases):.1f} times the data." if cases < needed else ".")
        for claim, cases, needed in claims
    ]


def _risk(goal: Goal) -> float:
    """Several guarantees share the risk, so that all hold together."""
    return RISK / (len(goal.min_recall) + (goal.max_error is not None))
