"""The page's opening, for a review board that knows no machine learning."""

import numpy as np

from aeddqn_tf.evaluation.metrics import Metrics
from aeddqn_tf.evaluation.record import Record
from aeddqn_tf.report.classes import referrals
from aeddqn_tf.report.formats import amount
from aeddqn_tf.report.intervals import proportion
from aeddqn_tf.report.verdict import Verdict, rivals
from aeddqn_tf.serving.model import Result

CLASSES_NAMED = 4


def plain_words(
    metrics: Metrics, verdict: Verdict, result: Result, record: Record, max_features: int | None = None
) -> dict[str, str]:
    """A board's questions, and the answers."""
    features = min(len(record.features), max_features or len(record.features))
    test, y, classes = metrics["test"], record.labels["test"], record.classes.tolist()
    answers = " or ".join(f"“{name}”" for name in classes) if len(classes) <= CLASSES_NAMED else None
    refer = referrals(result)
    wrong = (result["prediction"] != y) & ~refer
    return {
        "What is it?": (
            f"A computer program, called the model or the agent below, that sorts each case into "
            f"{answers or f'one of {len(classes):,} groups'}. It can order {features:,} pieces of "
            "information about a case. It orders some, looks at the results, and stops when more would not be worth "
            "the cost." + " It refers unclear cases to a person." * ("referred" in test)
        ),
        "How was it checked?": _trial(metrics, record),
        "How often is it wrong?": _errors(wrong, refer) + _required_recall(metrics),
        "Whom does it miss?": _misses(wrong, y, classes),
        "What does it cost?": (
            f"On average it orders {test['mean_features']:.1f} pieces of information, "
            f"for {amount(test['mean_cost'])} a case. Ordering everything costs {amount(metrics['full_cost'])}."
        ),
        "Would something simpler do?": _alternatives(metrics, verdict),
        "What is not shown?": (
            "Whether it works elsewhere, on other kinds of case or as practice changes; whether it serves every group "
            "equally well; and whether acting on its answers does good. It repeats any errors in the past answers."
        ),
    }


def _trial(metrics: Metrics, record: Record) -> str:
    cases = len(record.labels["test"])
    if "cross_validation" in metrics:
        return (
            f"It was made from {cases:,} past cases whose right answers were known, and none was kept back to try it "
            f"on. Instead the cases were divided into {len(metrics['cross_validation']['folds'])} parts, and each part "
            "was answered by another model, made in the same way from the other parts. The results here are from that "
            "trial. They describe the way of making the model, not this one model."
        )
    return (
        f"It learned from {len(record.labels['train']):,} past cases whose right answers were known. It was then "
        f"tried on {cases:,} other cases, which had no part in making it. The results here are from that trial."
    )


def _errors(wrong: np.ndarray, refer: np.ndarray) -> str:
    referred = f"It referred {refer.sum():,} of the {len(refer):,} cases. " * bool(refer.any())
    if not (share := proportion(wrong.sum(), np.sum(~refer))):
        return referred.strip()
    return (
        f"{referred}It was wrong in {wrong.sum():,} of the {np.sum(~refer):,} cases that it answered, or "
        f"{100 * share.value:.1f} in 100. Allowing for chance, the rate on similar cases is likely to lie between "
        f"{100 * share.low:.1f} and {100 * share.high:.1f} in 100."
    )


def _required_recall(metrics: Metrics) -> str:
    wanted = " and ".join(f"{100 * x:g} in 100 cases of “{name}”" for name, x in metrics.get("min_recall", {}).items())
    return wanted and f" It was told to find at least {wanted}, and accepts false alarms to do so."


def _misses(wrong: np.ndarray, y: np.ndarray, classes: list[str]) -> str:
    """The classes that are missed most often."""
    worst = sorted(np.unique(y), key=lambda label: -wrong[y == label].mean())
    counts = [
        f"{wrong[y == label].sum():,} of the {np.sum(y == label):,} cases that were really “{classes[label]}”"
        for label in worst[:CLASSES_NAMED]
    ]
    rest = " No other group fared worse." * (len(worst) > CLASSES_NAMED)
    return f"It gave a wrong answer for {'; '.join(counts)}.{rest}"


def _alternatives(metrics: Metrics, verdict: Verdict) -> str:
    if not (others := rivals(metrics)):
        return "This was not tried."
    if any(rival.winner == "baseline" for rival in others):
        finding = "At least one of them did clearly better; the verdict below says which, and at what cost."
    elif verdict.tone == "good":
        finding = "None matched it at its cost, and none did clearly better by spending more."
    else:
        finding = "This trial does not show that it is better than all of them."
    return (
        "It was compared with ordering the same things for every case, with a simple decision tree, and with ordering "
        f"everything. {finding}"
    )
