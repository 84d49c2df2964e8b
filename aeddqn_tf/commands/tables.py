"""Results as tables for a terminal."""

from collections.abc import Mapping

import pandas as pd

from aeddqn_tf.evaluation.scores import Point
from aeddqn_tf.report.formats import amount, percent


def figures(point: Point) -> dict[str, str]:
    row = {
        "accuracy": f"{100 * point['accuracy']:.2f}% ± {100 * point['accuracy_se']:.2f}",
        "balanced": percent(point["balanced_accuracy"]),
        "mean cost": amount(point["mean_cost"]),
        "features": f"{point['mean_features']:.2f}",
    }
    return row | ({"cost+mistakes": amount(point["total_cost"])} if "total_cost" in point else {})


def show(rows: Mapping[str, Mapping[str, object]]) -> None:
    print(pd.DataFrame.from_dict(dict(rows), orient="index").to_string(col_space=11))
