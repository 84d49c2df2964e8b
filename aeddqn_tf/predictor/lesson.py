"""What the agent learns from: an image's own labels, or for a table a teacher's."""

from dataclasses import dataclass, replace

import numpy as np

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.agent.problem import Problem
from aeddqn_tf.calibration.trials import HeldOut
from aeddqn_tf.data.dataset import Samples, some_rows
from aeddqn_tf.data.splits import fold_numbers
from aeddqn_tf.features.encoding import equal_bins, quantile_bins
from aeddqn_tf.predictor.distillation import distil, jittered, split_points
from aeddqn_tf.predictor.imputation import impute
from aeddqn_tf.predictor.teacher import Rows, Teacher, fit_teacher
from aeddqn_tf.task import Task

ENOUGH_HELD_OUT, FOLDS = 500, 4  # With fewer validation rows, out-of-fold predictions join them.
TEACHER_ROWS, TEACHER_CELLS = 200_000, 20_000_000  # A larger table gives the teacher a random part.
COST_ROWS, COPIES = 1_600, 6  # Enough to measure a mean cost, and the most of them to make from one real row.
LABELLED_ROWS, TAUGHT_ROWS = 10_000, 4_000  # The most that choose operating points, without and with a teacher.


@dataclass(frozen=True)
class Lesson:
    problem: Problem
    validation: Problem
    held_out: HeldOut
    teacher: Teacher | None = None


def prepare_lesson(task: Task, costs: Costs, train: Samples, validation: Samples) -> Lesson:
    if task.kind == "columns":
        return _from_table(task, costs, train, validation)
    bins, one_hot = task.settings.features.bins, np.eye(len(task.dataset.classes), dtype=np.float32)
    if task.kind == "latents":
        encoding = quantile_bins(train.x[..., 0], train.y, np.zeros(len(task.features), int), bins, {})
    else:
        encoding = equal_bins(train.x, bins)
    problem = Problem(train.x, one_hot[train.y], task.class_weights, costs, encoding, None, train.weights)
    validation = validation.take(some_rows(len(validation), LABELLED_ROWS))
    return Lesson(
        problem, _validation_problem(problem, validation, one_hot[validation.y]), HeldOut(validation, len(validation))
    )


def _from_table(task: Task, costs: Costs, train: Samples, validation: Samples) -> Lesson:
    settings, random = task.settings.features, np.random.default_rng(task.seed)
    categories = np.array([len(column.categories) for column in task.dataset.columns])
    one_hot, taught = np.eye(len(task.dataset.classes), dtype=np.float32), settings.blend > 0
    train = train.take(_with_every_class(train.y, min(TEACHER_ROWS, TEACHER_CELLS // len(categories))))
    validation = validation.take(some_rows(len(validation), TAUGHT_ROWS if taught else LABELLED_ROWS))
    x, held_x = (np.where(costs.offered, samples.x[..., 0], 0) for samples in (train, validation))
    rows = Rows(x, impute(x, train.y, random), train.y, _weights(train))
    held_filled, filled = np.split(impute(np.vstack([held_x, x]), None, random), [len(held_x)])  # As new rows are.

    thresholds = split_points(rows, settings.thresholds, task.seed) if settings.thresholds else {}
    encoding = quantile_bins(rows.complete, train.y, categories, settings.bins, thresholds)
    values, labels = rows.complete[..., None], one_hot[train.y]
    problem = Problem(values, labels, task.class_weights, costs, encoding, train.known, train.weights)
    teacher, few = None, len(validation) < ENOUGH_HELD_OUT
    if taught:
        folds = fold_numbers(replace(train, x=x), FOLDS, task.seed) if few else None
        held_rows = Rows(held_x, held_filled, validation.y, _weights(validation))
        teacher = fit_teacher(rows, held_rows, folds, categories, task.seed)
        mixed = distil(teacher, rows, train.known, settings.blend, random)
        problem = replace(problem.take(mixed.source), values=mixed.x[..., None], labels=mixed.labels)
    held_labels = teacher.probabilities(held_filled) if teacher else one_hot[validation.y]
    validation_problem = _validation_problem(problem, replace(validation, x=held_filled[..., None]), held_labels)

    # Rows near the training rows, which the agent has not seen, make up the number that calibration needs.
    source = np.resize(random.permutation(len(train)), np.clip(COST_ROWS - len(validation), 0, COPIES * len(train)))
    near = jittered(filled[source], filled, categories > 0, random)
    whole = np.vstack([held_filled, near])
    as_seen = np.where(np.isnan(np.vstack([held_x, x[source]])), np.float32(np.nan), whole)
    samples = replace(validation.followed_by(train.take(source)), x=as_seen[..., None])
    real, complete = len(validation) + len(train), whole[..., None] if np.isnan(as_seen).any() else None
    held_out = HeldOut(samples, len(validation), may_miss=True, source_rows=real, complete=complete)
    if teacher:
        judged, real = (len(as_seen), real) if few else (len(validation), len(validation))
        held_out = replace(
            held_out, teacher_probabilities=teacher.probabilities(as_seen[:judged]), independent_judged_rows=real
        )
    return Lesson(problem, validation_problem, held_out, teacher)


def _validation_problem(problem: Problem, validation: Samples, labels: np.ndarray) -> Problem:
    """The same problem on the validation rows, with the classes in their own shares."""
    weights = np.ones_like(problem.class_weights)
    return Problem(validation.x, labels, weights, problem.costs, problem.encoding, validation.known)


def _weights(samples: Samples) -> np.ndarray:
    return np.ones(len(samples)) if samples.weights is None else samples.weights / samples.weights.mean()


def _with_every_class(y: np.ndarray, most: int) -> np.ndarray:
    return np.union1d(some_rows(len(y), most), np.unique(y, return_index=True)[1])
