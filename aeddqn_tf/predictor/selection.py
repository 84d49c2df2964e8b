"""Choose the few features that a whole model may use."""

from dataclasses import replace

import lightgbm
import numpy as np

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.data.dataset import Samples, some_rows
from aeddqn_tf.evaluation.scores import log_losses
from aeddqn_tf.predictor.imputation import impute

ROWS, ROUNDS = 5_000, 40
KEPT_SHARE = 0.8  # Of the features, in each round of elimination by gain.
FEW = 14  # Among this few, each feature is judged by the held-out loss without it, which sees what others can replace.


def restrict_to_best_features(most: int | None, costs: Costs, train: Samples, seed: int) -> Costs:
    """Recursive feature elimination (Guyon et al. 2002), with boosted trees.

    A feature that is always bought stays, and so does one that another requires, until that other has gone.
    """
    if most is None:
        return costs
    train, offered = train.take(some_rows(len(train), ROWS)), costs.offered.copy()
    x = impute(train.x.mean(axis=2, dtype=np.float32), train.y, np.random.default_rng(seed))
    options = {"objective": "multiclass", "num_class": int(train.y.max()) + 1, "learning_rate": 0.1, "num_leaves": 10}
    options |= {"min_data_in_leaf": 5, "lambda_l2": 5, "seed": seed, "num_threads": 1, "verbose": -1}
    halves = np.random.default_rng(seed).permutation(len(x)) % 2 == 0

    def boosted(rows: np.ndarray | slice, features: np.ndarray) -> lightgbm.Booster:
        part = train.take(rows)
        return lightgbm.train(options, lightgbm.Dataset(x[rows][:, features], part.y, weight=part.weights), ROUNDS)

    def loss_without(feature: int) -> float:
        rest = offered & (np.arange(len(offered)) != feature)
        losses = np.zeros(len(x))
        for rows in (halves, ~halves):
            losses[rows] = log_losses(np.asarray(boosted(~rows, rest).predict(x[rows][:, rest])), train.y[rows])
        return np.average(losses, weights=train.weights)

    while (count := offered.sum()) > most:
        spare = np.flatnonzero(offered & ~costs.always & ~np.isin(np.arange(len(offered)), costs.requires[offered]))
        if count <= FEW:
            offered[min(spare.tolist(), key=loss_without)] = False
        else:
            gains = boosted(slice(None), offered).feature_importance("gain")[np.cumsum(offered)[spare] - 1]
            offered[spare[np.argsort(gains, kind="stable")][: count - max(most, FEW, int(KEPT_SHARE * count))]] = False
    return replace(costs, offered=offered)
