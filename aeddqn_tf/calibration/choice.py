"""Where the curve ends, and where the model runs by default."""

import numpy as np

from aeddqn_tf.calibration.trials import Trial, Trials
from aeddqn_tf.evaluation.scores import deciding_metric, standard_error

NEGLIGIBLE = 0.0007  # A gain in the metric that is not worth a point on the curve.
LOSS_SHARE, WIDEST_MARGIN = 0.1, 0.01  # The default may add a tenth to the errors, up to one percentage point,
NOISE_SHARE = 0.5  # or half of the standard error with which the rows can measure the metric at all.


def up_to_best(trials: Trials, curve: list[Trial]) -> list[Trial]:
    """With a teacher, end where spending no longer helps. Without, end before a point is worse beyond noise."""
    merits = [_merit(trial, trials.goal.judged_by) for trial in curve]
    gaps = [max(merits, key=np.mean) - merit for merit in merits]
    if trials.held_out.teacher_probabilities is not None:
        return curve[: 1 + min(i for i, gap in enumerate(gaps) if gap.mean() <= NEGLIGIBLE)]
    return curve[: 1 + max(i for i, gap in enumerate(gaps) if gap.mean() <= 2 * standard_error(gap))]


def default_point(trials: Trials, curve: list[Trial], margin: float) -> int:
    """With mistake costs, the point of least total cost. Otherwise walk down from the last point while the metric
    is shown to stay within a margin, and with accuracy the balanced accuracy too.

    Each shortfall is taken one standard error higher, as if one more label had disagreed, so that thin evidence
    stops the walk early. With a teacher, that standard error is waived where this halves the cost: the teacher is
    part of the predictor, so it flatters the points that buy everything.
    """
    metric = deciding_metric(trials.goal)
    if metric == "total_cost":
        return int(np.argmax([trial.merit(metric).mean() for trial in curve]))
    best = {name: _merit(curve[-1], name) for name in [metric, *["balanced_accuracy"] * (metric == "accuracy")]}

    def allowed(name: str) -> float:
        loss = 1 - best[name].mean() if name in ("accuracy", "balanced_accuracy", "auroc") else -best[name].mean()
        noise = np.sqrt(max(0, loss * (1 - loss)) / _effective_rows(trials, name))
        # An area under the ROC curve moves about half as far as an accuracy does.
        return max(margin, min(WIDEST_MARGIN, LOSS_SHARE * loss), NOISE_SHARE * noise) / (1 + (name == "auroc"))

    def shortfall(trial: Trial, name: str, standard_errors: float) -> float:
        gap = best[name] - _merit(trial, name)
        return gap.mean() + standard_errors * np.hypot(standard_error(gap), 1 / trials.y.size)

    def walk(point: int, standard_errors: float) -> int:
        """Down from `point`, while each shortfall plus so many standard errors is allowed."""
        while point > 0 and all(shortfall(curve[point - 1], name, standard_errors) <= allowed(name) for name in best):
            point -= 1
        return point

    proven = walk(len(curve) - 1, standard_errors=1)
    if trials.held_out.teacher_probabilities is None:
        return proven
    likely = walk(proven, standard_errors=0)
    return likely if curve[likely].mean_cost <= curve[proven].mean_cost / 2 else proven


def _merit(trial: Trial, metric: str) -> np.ndarray:
    """On a scale of 0 to 1: a mistake counts as a share of its class's worst."""
    worst = trial.trials.goal.cost_matrix.max(axis=1)[trial.trials.y].mean() if metric == "mistakes" else 1
    return trial.merit(metric) / max(worst, 1e-30)


def _effective_rows(trials: Trials, metric: str) -> float:
    """Where each class counts alike, the rare ones limit what the rows can measure.

    Without a teacher, noise must not widen the margin, since the shortfalls are just as noisy.
    """
    if trials.held_out.teacher_probabilities is None:
        return np.inf
    shares = np.unique(trials.y, return_counts=True)[1] / trials.y.size
    by_class = metric in ("balanced_accuracy", "auroc")
    return trials.held_out.independent_judged_rows * (len(shares) ** 2 / np.sum(1 / shares) if by_class else 1)
