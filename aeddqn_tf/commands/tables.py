"""Results as tables for a terminal."""

from collections.abc import Mapping

import pandas as pd

from aeddqn_tf.evaluation.scores import Point


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def figures(point: Point) -> dict[str, str]:
    row = {
        "accuracy": f"{100 * point['accuracy']:.2f}% ± {100 * point['accuracy_se']:.2f}",
        "balanced": percent(point["balanced_accuracy"]),
        "mean cost": f"{point['mean_cost']:,.{2 if point['mean_cost'] >= 1 else 4}f}",
        "features": f"{point['mean_features']:.2f}",
    }
    return row | ({"with mistakes": f"{point['total_cost']:,.4g}"} if "total_cost" in point else {})


def show(rows: Mapping[str, Mapping[str, object]]) -> None:
    print(pd.DataFrame.from_dict(dict(rows), orient="index").to_string(col_space=11))
