"""Decision trees, charged for the features on each sample's path."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from aeddqn_tf.baselines.design import Design
from aeddqn_tf.evaluation.scores import Outcome

DEPTHS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24)


def trees(design: Design) -> list[dict[str, Outcome]]:
    """Validation and test outcomes at each depth, with the criterion and leaf size best on held-out rows."""

    def grow(options: tuple[str, int], x: np.ndarray, y: np.ndarray) -> DecisionTreeClassifier:
        model = DecisionTreeClassifier(
            criterion=options[0], min_samples_leaf=options[1], max_depth=DEPTHS[-1], random_state=design.seed
        )
        return model.fit(x, y, design.mistakes.mean(axis=1)[y] + 1e-9)

    def loss(options: tuple[str, int]) -> float:
        x, y = design.pool_x, design.pool_y
        by_depth = [
            [design.loss(answer, y[rest]) for answer, _ in _descend(design, grow(options, x[fit], y[fit]), x[rest])]
            for fit, rest in design.folds
        ]
        return np.sum(by_depth, axis=0).min()

    tree = grow(min(product(("entropy", "gini"), (1, 4, 16)), key=loss), design.x["train"], design.y["train"])
    splits = ("validation", "test")
    return [
        {split: design.outcome(split, *cut) for split, cut in zip(splits, cuts, strict=True)}
        for cuts in zip(*(_descend(design, tree, design.x[split]) for split in splits), strict=True)
    ]


def _descend(design: Design, tree: DecisionTreeClassifier, x: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The answers, and the features asked for, of `tree` cut at each depth and pruned of idle splits."""
    nodes, paths = tree.tree_, tree.decision_path(x)
    answer = tree.classes_[nodes.value[:, 0].argmax(axis=1)]
    depths, rows = nodes.compute_node_depths() - 1, np.repeat(np.arange(len(x)), np.diff(paths.indptr))
    for depth in DEPTHS:
        # A split is idle if every leaf below it gives its own answer: nobody would pay for it.
        useful = np.zeros(nodes.node_count, bool)
        for level in range(depth - 1, -1, -1):
            inner = np.flatnonzero((depths == level) & (nodes.children_left >= 0))
            for child in (nodes.children_left[inner], nodes.children_right[inner]):
                useful[inner] |= useful[child] | (answer[child] != answer[inner])
        asked, paid = np.zeros((len(x), len(design.market.own)), bool), useful[paths.indices]
        asked[rows[paid], design.owner[nodes.feature[paths.indices[paid]]]] = True
        yield answer[paths.indices[np.minimum(paths.indptr[:-1] + depth, paths.indptr[1:] - 1)]], asked
