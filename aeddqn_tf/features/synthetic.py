"""The rows that the agent trains on, made from a table's training rows."""

import math

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier

CELLS = 2_000_000  # Copies of a table fill about this many cells,
ROWS = 50_000  # or this many rows.
FEW_ROWS = 2_000  # Larger tables lose more to the teacher's errors than they gain,
FEW_CLASSES = 3  # and so do smaller ones with more classes, where most mixtures belong to none.
SHARPNESS = 1.5  # An average of ensembles is underconfident.
OWN_CLASS_EVIDENCE = 10  # A class with this many values of a column lends half of its blanks' values.


def training_rows(x: np.ndarray, y: np.ndarray, blend: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows with no blanks. A network would learn a small table by heart, so that becomes a large one:
    mixtures of two rows, labelled by tree ensembles that were fitted on the real ones."""
    random = np.random.default_rng(seed)
    blending = blend > 0 and len(x) < FEW_ROWS * min(1, FEW_CLASSES / len(np.unique(y)))
    copies = math.ceil(min(ROWS, CELLS / x.shape[1], 100 * len(x)) / len(x)) if blending or np.isnan(x).any() else 1
    labels = np.tile(y, copies)
    filled = fill_blanks(np.tile(x, (copies, 1)), labels, random, len(x))
    if not blending:
        return filled, labels

    swapped = random.random(filled.shape) < 2 * blend * random.random((len(filled), 1))
    blended = np.where(swapped, random.permutation(filled), filled)
    teachers = (
        ExtraTreesClassifier(50, max_features=0.5, min_samples_leaf=2, random_state=seed),
        HistGradientBoostingClassifier(
            max_iter=60,
            max_features=0.3,
            max_leaf_nodes=12,
            min_samples_leaf=5,
            l2_regularization=1,
            random_state=seed,
        ),
    )
    p = np.mean([teacher.fit(filled[: len(x)], y).predict_proba(blended) for teacher in teachers], axis=0)
    return blended, np.unique(y)[np.argmax(np.log(p + 1e-9) * SHARPNESS + random.gumbel(size=p.shape), axis=1)]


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
