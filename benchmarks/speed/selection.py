"""The whole curve on Spam, against scikit-learn's forward selection."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SequentialFeatureSelector

from aeddqn_tf import AEDDQNClassifier
from benchmarks.runs import Bench
from benchmarks.speed.timing import Table, median_of, once


def measure(bench: Bench) -> Table:
    x, test = (pd.read_csv(bench.data / "spam" / f"{split}.csv") for split in ("train", "test"))
    y, truth, count = x.pop("Outcome"), test.pop("Outcome"), 1 if bench.tiny else 10
    agent = AEDDQNClassifier(config=next(iter(bench.last_configs), None))
    boosting = HistGradientBoostingClassifier(random_state=0)
    selector = SequentialFeatureSelector(boosting, n_features_to_select=count, n_jobs=None if bench.tiny else -1)
    ours, theirs = median_of(
        lambda: (once(lambda: agent.fit(x, y))[0], once(lambda: selector.fit(x, y))[0]), bench.repeats
    )
    fixed = boosting.fit(selector.transform(x), y).score(selector.transform(test), truth)
    hard, mean = (
        np.mean(agent.set_params(**terms).predict(test) == truth)
        for terms in ({"max_cost": count}, {"max_cost": None, "budget": count})
    )
    return [
        ["Spam", "Seconds", f"Test accuracy, {count} features at most", f"{count} on average", "Sooner"],
        ["Forward selection", f"{theirs:.0f}", f"{fixed:.2%}", f"{fixed:.2%}", ""],
        ["Ours", f"{ours:.0f}", f"{hard:.2%}", f"{mean:.2%}", f"{theirs / ours:.1f}x"],
    ]
