"""Per-row outcomes -> figures with standard errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NotRequired, Self, TypedDict

import numpy as np
import pandas as pd

from aeddqn_tf.acquisition.goal import Goal

LEAST_PROBABILITY = 1e-7  # Log loss counts no answer as more certain than this.


class Point(TypedDict):
    """The figures of one operating point on some rows. `_se` is a standard error."""

    accuracy: float
    accuracy_se: float
    balanced_accuracy: float
    balanced_accuracy_se: float
    auroc: float  # Each class against the rest, averaged.
    auroc_se: float
    log_loss: float
    recall: dict[str, float]  # By class. A referred case counts as recalled.
    mean_cost: float
    mean_cost_se: float
    mean_features: float
    total_cost: NotRequired[float]  # With mistake costs: purchases and mistakes together.
    total_cost_se: NotRequired[float]
    mistakes: NotRequired[float]  # With class weights alone: the share of wrong answers, each by its class's weight.
    mistakes_se: NotRequired[float]
    referred: NotRequired[float]  # With `max_error`: the share of rows that is referred,
    error: NotRequired[float]  # and the error rate among the rest.
    referred_se: NotRequired[float]
    mean_rounds: NotRequired[float]


class CurvePoint(Point):
    """An operating point, with its figures on the validation rows. Its `mean_cost` is the budget that selects it."""

    price: float
    max_cost: float | None
    caution: NotRequired[float]  # This and the thresholds are as in `OperatingPoint`.
    accept_from: NotRequired[list[float]]
    refer_below: NotRequired[float]
    validation_cost: NotRequired[float]  # What the validation rows paid.


@dataclass(frozen=True)
class Outcome:
    """What a policy answered for each row, what it paid and how many features it bought."""

    prediction: np.ndarray
    probabilities: np.ndarray  # [rows, classes]
    cost: np.ndarray
    count: np.ndarray
    refer: np.ndarray | None = None
    rounds: np.ndarray | None = None

    @classmethod
    def of(cls, result: Mapping[str, np.ndarray]) -> Self:
        count = (result["order"] >= 0).sum(axis=1)
        answer = result["prediction"], result["probabilities"]
        return cls(*answer, result["cost"], count, result.get("refer"), result.get("rounds"))

    @classmethod
    def joined(cls, parts: Sequence[Outcome]) -> Self:
        """The rows of each part in turn."""
        names = [name for name, x in vars(parts[0]).items() if x is not None]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})


def standard_error(values: np.ndarray) -> float:
    return float(np.std(values) / np.sqrt(max(1, len(values) - 1)))


def deciding_metric(goal: Goal) -> str:
    """What decides between policies that spend differently: the goal's metric, or with priced mistakes the total."""
    return "total_cost" if goal.judged_by == "mistakes" and goal.mistake_costs is not None else goal.judged_by


def merit(metric: str, outcome: Outcome, y: np.ndarray, goal: Goal) -> np.ndarray:
    """A number for each row, higher for better. Its mean is the metric, and its standard error the metric's.

    So `merit(a) - merit(b)` gives the paired difference of two outcomes on the same rows. Besides the metrics that
    a user can choose, there are three losses, with their sign turned: `mistakes` by the goal's cost matrix, class
    weights included; `total_cost`; and `referred`.
    """
    right = 1.0 * (outcome.prediction == y)
    match metric:
        case "accuracy":
            return right
        case "balanced_accuracy":
            return _mean_over_classes(right, y)
        case "auroc":
            return _auroc(outcome.probabilities, y)
        case "mistakes":
            return -goal.cost_matrix[y, outcome.prediction]
        case "total_cost" if goal.mistake_costs is not None:
            return -outcome.cost - goal.mistake_costs[y, outcome.prediction]
        case "referred":
            return -(1.0 - right if outcome.refer is None else 1.0 * outcome.refer)
    raise ValueError(f"{metric} cannot be measured.")


def score(outcome: Outcome, y: np.ndarray, goal: Goal, classes: Sequence[str]) -> Point:
    """A perfect score is as uncertain as a score with one mistake."""
    right, balanced, auroc = (merit(m, outcome, y, goal) for m in ("accuracy", "balanced_accuracy", "auroc"))
    refer = np.zeros(len(y), bool) if outcome.refer is None else outcome.refer
    recalled = refer | (outcome.prediction == y)
    point: Point = {
        "accuracy": float(right.mean()),
        "accuracy_se": max(standard_error(right), 1 / (len(y) + 1)),
        "balanced_accuracy": float(balanced.mean()),
        "balanced_accuracy_se": standard_error(balanced),
        "auroc": float(auroc.mean()),
        "auroc_se": standard_error(auroc),
        "log_loss": float(log_losses(outcome.probabilities, y).mean()),
        "recall": {str(classes[label]): float(recalled[y == label].mean()) for label in np.unique(y)},
        "mean_cost": float(outcome.cost.mean()),
        "mean_cost_se": standard_error(outcome.cost),
        "mean_features": float(outcome.count.mean()),
    }
    if goal.mistake_costs is not None:
        total = -merit("total_cost", outcome, y, goal)
        point["total_cost"], point["total_cost_se"] = float(total.mean()), standard_error(total)
    if deciding_metric(goal) == "mistakes":
        weighted = -merit("mistakes", outcome, y, goal)
        point["mistakes"], point["mistakes_se"] = float(weighted.mean()), standard_error(weighted)
    if goal.max_error is not None or refer.any():
        point["referred_se"] = standard_error(refer)
        point["referred"], point["error"] = float(refer.mean()), float(np.sum(~recalled) / max(1, np.sum(~refer)))
    if outcome.rounds is not None and outcome.rounds.any():
        point["mean_rounds"] = float(outcome.rounds.mean())
    return point


def log_losses(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], LEAST_PROBABILITY))


def purchase_rates(order: np.ndarray, features: int) -> np.ndarray:
    """The share of rows that bought each feature."""
    return np.bincount(order[order >= 0], minlength=features) / len(order)


def _mean_over_classes(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's influence on the mean of the classes' means, around that mean."""
    _, place, counts = np.unique(y, return_inverse=True, return_counts=True)
    means = np.bincount(place, values) / counts
    return means.mean() + (values - means[place]) * len(y) / len(counts) / counts[place]


def _auroc(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's influence on the area, around the area (DeLong et al. 1988). With one class present it is 0.5."""
    present = np.unique(y)
    judged = present[1:] if len(present) <= 2 else present  # Two classes have the same area.
    total = np.zeros(len(y))
    for label in judged:
        scores, positive = pd.Series(probabilities[:, label].round(9)), y == label
        others_below = (scores.rank() - scores.groupby(positive).rank()).to_numpy()
        # The share of the other side that this row is rightly ordered against.
        placement = np.where(positive, others_below / np.sum(~positive), 1 - others_below / np.sum(positive))
        area = placement[positive].mean()
        total += area + (placement - area) / np.where(positive, positive.mean(), 1 - positive.mean())
    return total / len(judged) if len(judged) else np.full(len(y), 0.5)
