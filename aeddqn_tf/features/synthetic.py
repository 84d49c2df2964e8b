"""The rows that the agent trains on, made from a table's training rows."""

import math

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier

CELLS = 2_000_000  # Small tables are multiplied up to about this many cells,
ROWS = 50_000  # or this many rows.
OWN_CLASS_EVIDENCE = 10  # A class with this many values of a column lends half of its blanks' values.
TEACHER_ROWS = 20_000


def training_rows(
    x: np.ndarray, y: np.ndarray, class_weights: np.ndarray, blend: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Copies of the rows with their blanks filled, and with `blend`, mixtures of rows that a teacher labels."""
    random = np.random.default_rng(seed)
    copies = max(1, math.ceil(min(ROWS, CELLS / x.shape[1]) / len(x)))
    if not blend or copies == 1:
        copies = copies if np.isnan(x).any() else 1
        return fill_blanks(np.tile(x, (copies, 1)), np.tile(y, copies), random, len(x)), np.tile(y, copies)
    filled, labels = fill_blanks(np.tile(x, (copies, 1)), np.tile(y, copies), random, len(x)), np.tile(y, copies)
    swapped = random.random(filled.shape) < 2 * blend * random.random((len(filled), 1))
    blended = np.where(swapped, random.permutation(filled), filled)
    teachers = [
        HistGradientBoostingClassifier(
            max_features=0.3, max_leaf_nodes=12, min_samples_leaf=5, l2_regularization=3, early_stopping=False, random_state=seed
        ),
    ]
    taught = slice(min(len(x), TEACHER_ROWS))
    p = np.mean([teacher.fit(filled[taught], labels[taught]).predict_proba(blended) for teacher in teachers], axis=0)
    return blended, np.unique(y)[random.multinomial(1, p / p.sum(axis=1, keepdims=True)).argmax(axis=1)]


def fill_blanks(x: np.ndarray, y: np.ndarray, random: np.random.Generator, rows: int) -> np.ndarray:
    """Give each blank a value seen in its column, mostly from its own class. `x` repeats its first `rows`.

    Were blanks only skipped, a value's mere presence would tell the class whenever past records were
    blank more often for one class than another.
    """
    filled = x.copy()
    for column in np.flatnonzero(np.isnan(x).any(axis=0)):
        values = x[:rows, column]
        seen = ~np.isnan(values)
        for label in np.unique(y):
            blanks = np.flatnonzero(np.isnan(x[:, column]) & (y == label))
            own = values[seen & (y[:rows] == label)]
            draws = random.choice(values[seen] if seen.any() else [0.0], len(blanks))
            lent = random.random(len(blanks)) < len(own) / (len(own) + OWN_CLASS_EVIDENCE)
            draws[lent] = random.choice(own, lent.sum())
            filled[blanks, column] = draws
    return filled
