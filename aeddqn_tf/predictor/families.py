"""The families of ordinary model. Each yields a path of ever more flexible fits, for held-out rows to stop."""

import itertools
import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import tensorflow as tf
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier

from aeddqn_tf.predictor.models import REACH, Forest, Gaussians, Network

MOST_TREES = 900  # Of one boosted model, over all classes: each costs time in every answer.
MOST_LEAVES = 4_000_000  # Rows times classes times trees, of extra trees: each takes room in the export.
MOST_GAUSSIAN_COLUMNS = 300
THREADED_CELLS = 5_000_000  # Below this, more threads gain little, and on a busy machine they stall each other.
LEVEL_COST = 4e-6  # The share of the loss that each level of each tree must save, to be worth its time.
LEAST_GAIN = 0.001  # The share of the loss that a step must save,
CLOSING = 0.08  # and the share of the gap to the best model so far.


class Fold(NamedTuple):
    x: np.ndarray  # The design matrix of the rows to fit, which show every class.
    y: np.ndarray
    weights: np.ndarray
    held_out: np.ndarray
    seed: int


class Fit(NamedTuple):
    choice: str  # What sets it apart on its path, for the run's summary.
    held_out: np.ndarray  # Its logits on the fold's held-out rows.
    predict: Callable[[np.ndarray], np.ndarray]  # A design matrix -> logits, the quickest way.
    graph: Callable[[], Any]  # Makes the same function for the export.
    booster: Any = None  # Of boosted trees.
    levels: int = 0  # Its trees times their depth: what it adds to the time of every answer.


type Path = Callable[[Fold], Iterator[Fit]]


def linear(fold: Fold) -> Iterator[Fit]:
    model, x = LogisticRegression(max_iter=100, warm_start=True), fold.x.clip(-REACH, REACH)
    for penalty in np.geomspace(1e3, 1e-3, 11):
        model.set_params(alpha=penalty).fit(x, fold.y, fold.weights)
        yield _dense(f"penalty {penalty:.4g}", Network([model.coef_.T.copy()], [model.intercept_.copy()]), fold)


def network(fold: Fold) -> Iterator[Fit]:
    rows, x = len(fold.y), fold.x.clip(-REACH, REACH)
    batch = int(np.clip(rows // 8, min(rows, 64), 256))
    # scikit-learn divides the penalty by the batch's size. This one is a fixed prior, which more rows outweigh.
    model = MLPClassifier((128, 64), alpha=10 * batch / rows, batch_size=batch, learning_rate_init=0.004)
    model.set_params(random_state=np.random.RandomState(fold.seed))
    average: list[np.ndarray] = []
    epochs = 1 + 600 // max(rows, 150)
    for stage in range(1, 2 + min(40, 400_000 // rows)):
        for _ in range(epochs):
            model.partial_fit(x, fold.y, fold.weights, classes=np.unique(fold.y))
        latest = [*model.coefs_, *model.intercepts_]
        # A running mean of the weights does what a falling learning rate would, wherever the path is cut.
        average = [
            old + (new - old) * max(0.3, 2 / (stage + 1)) for old, new in zip(average or latest, latest, strict=True)
        ]
        yield _dense(f"{stage * epochs} epochs", Network(average[:3], average[3:]), fold)


def gaussians(fold: Fold, components: int) -> Iterator[Fit]:
    """Quadratic discriminant analysis on ever more columns; with several components, mixture discriminant analysis."""
    x, labels = fold.x.clip(-REACH, REACH).astype(np.float64), np.unique(fold.y)
    smallest = np.bincount(fold.y).min()
    if x.shape[1] > MOST_GAUSSIAN_COLUMNS or len(labels) > 30 or smallest < 1 + 20 * (components - 1):
        return
    ranked = _separating_columns(x, fold.y)
    for size in np.unique(np.minimum([2, 4, 6, 9, 12, 16, 22, 30, 40, 52, 64], len(ranked))):
        mixtures = []
        for label in labels:
            rows = x[fold.y == label][:3000, ranked[:size]]
            ridge = 0.01 + size / 2 / (size + len(rows) / components) ** 1.25
            mixture = GaussianMixture(components, reg_covar=ridge, tol=0.01, max_iter=15, random_state=fold.seed)
            mixtures.append(mixture.fit(np.repeat(rows, 2, axis=0) if len(rows) == 1 else rows))
        means, whiteners, shares = (
            np.array([getattr(m, name) for m in mixtures]) for name in ("means_", "precisions_cholesky_", "weights_")
        )
        model = Gaussians(ranked[:size], means, whiteners, shares * np.bincount(fold.y, fold.weights)[:, None])
        yield _dense(f"on {size} inputs", model, fold)


def boosting(
    fold: Fold, leaves: int, start: np.ndarray | None = None, most_trees: int = MOST_TREES, **changes: Any
) -> Iterator[Fit]:
    """LightGBM. With `start`, it learns what to add to those logits."""
    classes = int(fold.y.max()) + 1 if start is None else start.shape[1]
    depth = min(leaves - 1, leaves.bit_length() + 2)
    options: dict[str, Any] = {
        "objective": "binary" if classes == 2 else "multiclass",
        "num_class": 1 if classes == 2 else classes,
        "learning_rate": 0.08 if classes == 2 else 0.12,
        "num_leaves": leaves,
        "max_depth": depth,
        "min_data_in_leaf": int(np.clip(len(fold.y) // 30, 2, 10)),
        "lambda_l2": 2,
        "feature_fraction_bynode": 0.5,
        "min_data_in_bin": 1,
        "seed": fold.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1 if fold.x.size < THREADED_CELLS else os.process_cpu_count(),
        "verbose": -1,
    } | changes
    if start is not None and classes == 2:
        start = start[:, 1] - start[:, 0]
    booster = lightgbm.Booster(
        options, lightgbm.Dataset(fold.x, fold.y, weight=fold.weights, init_score=start, params=options)
    )

    def logits(x: np.ndarray, first: int, count: int) -> np.ndarray:
        raw: Any = booster.predict(x, first, count, raw_score=True, num_threads=options["num_threads"])
        return np.column_stack([0 * raw, raw]) if classes == 2 else raw

    held_out, done = np.zeros((len(fold.held_out), classes)), 0
    while done * options["num_class"] < most_trees:
        for _ in range(5 + done // 10):
            booster.update()
        if (rounds := booster.current_iteration()) == done:
            return
        held_out, done = held_out + logits(fold.held_out, done, rounds - done), rounds
        predict, graph = partial(logits, first=0, count=done), partial(Forest.of_boosting, booster, done)
        yield Fit(f"{done} iterations", held_out, predict, graph, booster, done * options["num_class"] * depth)


def extra_trees(fold: Fold) -> Iterator[Fit]:
    trees, shares = 60, np.bincount(fold.y, fold.weights) / fold.weights.sum()
    leaf = 1 + len(fold.y) * len(shares) * trees // (MOST_LEAVES // 3)
    smoothing = (0.01 * shares).astype(np.float32)
    share = min(0.5, 2 / fold.x.shape[1] ** 0.5)
    model = ExtraTreesClassifier(trees, max_features=share, max_depth=22, min_samples_leaf=leaf, random_state=fold.seed)
    if fold.x.size * share > 400_000:  # More rows than this take long, and boosting does as well on them.
        return
    model.fit(fold.x, fold.y, fold.weights)

    def logits(x: np.ndarray) -> np.ndarray:
        return np.log(model.predict_proba(x) + smoothing)

    graph, depth = partial(Forest.of_extra_trees, model, smoothing), max(t.get_depth() for t in model.estimators_)
    yield Fit(f"{trees} trees", logits(fold.held_out), logits, graph, levels=trees * depth)


FAMILIES: dict[str, Path] = {
    "logistic regression": linear,
    "Gaussian classes": partial(gaussians, components=1),
    "Gaussian mixtures": partial(gaussians, components=2),
    "boosted trees": partial(boosting, leaves=31),
    "small boosted trees": partial(boosting, leaves=5, learning_rate=0.15),
    "neural network": network,
    "extra trees": extra_trees,
}


def best_on_path(
    path: Path, folds: list[Fold], loss: Callable[[np.ndarray], float], rival: float = np.inf
) -> tuple[Fit, np.ndarray] | None:
    """Follow the path in all folds at once, until three steps bring no lower `loss` on their held-out rows.

    While it is behind the loss of a `rival`, a step counts only if it closes some of that gap.
    Return the first fold's fit at the best step, and the held-out logits of all folds, in order.
    """
    best, least, since = None, np.inf, 0
    with warnings.catch_warnings(action="ignore"):
        for fits in zip(*map(path, folds), strict=False):
            logits = np.concatenate([fit.held_out for fit in fits])
            now = loss(logits) * (1 + LEVEL_COST * fits[0].levels)
            since = 0 if least - now > max(LEAST_GAIN * now, CLOSING * (now - rival)) else since + 1
            if now < least:
                best, least = (fits[0], logits), now
            if since == 3:
                break
    return best


def _dense(choice: str, model: Callable[[tf.Tensor], tf.Tensor], fold: Fold) -> Fit:
    def predict(x: np.ndarray) -> np.ndarray:
        return model(tf.constant(x)).numpy()

    return Fit(choice, predict(fold.held_out), predict, lambda: model)


def _separating_columns(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Forward selection: next is the column whose variance, given those before it, the class explains best."""
    parts = [x, *(x[y == label] for label in np.unique(y))]
    total = np.atleast_2d(np.cov(x.T, bias=True)) + 0.02 * np.eye(x.shape[1])
    # Five rows' worth of the total covariance keeps a small class from looking infinitely narrow.
    covariances = np.array([(len(p) * np.atleast_2d(np.cov(p.T, bias=True)) + 5 * total) / (len(p) + 5) for p in parts])
    covariances += 0.02 * np.eye(x.shape[1])
    shares, chosen = np.array([1, *(-len(part) / len(x) for part in parts[1:])]), list[int]()
    for _ in itertools.islice(range(x.shape[1]), 64):
        gains = shares @ np.log(np.diagonal(covariances, axis1=1, axis2=2).clip(1e-9))
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        pivot = covariances[:, best]
        covariances = covariances - pivot[:, :, None] * pivot[:, None] / pivot[:, best, None, None]
    return np.array(chosen)
