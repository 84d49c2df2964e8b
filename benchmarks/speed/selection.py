"""The whole curve on Spam, against scikit-learn's forward selection."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SequentialFeatureSelector

from aeddqn_tf import AEDDQNClassifier
from benchmarks.runs import Bench
from benchmarks.speed.timing import Table, once


def measure(bench: Bench) -> Table:
    x, test = (pd.read_csv(bench.data / "spam" / f"{split}.csv") for split in ("train", "test"))
    y, truth = x.pop("Outcome"), test.pop("Outcome")
    ours, agent = once(lambda: AEDDQNClassifier().fit(x, y))
    boosting = HistGradientBoostingClassifier(random_state=0)
    theirs, selector = once(lambda: SequentialFeatureSelector(boosting, n_features_to_select=10, n_jobs=-1).fit(x, y))
    fixed = boosting.fit(selector.transform(x), y).score(selector.transform(test), truth)
    hard, mean = (
        np.mean(agent.set_params(**t).predict(test) == truth)
        for t in ({"max_cost": 10}, {"max_cost": None, "budget": 10})
    )
    return [
        ["Spam", "Seconds", "Test accuracy, 10 features at most", "10 on average", "Sooner"],
        ["Forward selection", f"{theirs:.0f}", f"{fixed:.2%}", f"{fixed:.2%}", ""],
        ["Ours", f"{ours:.0f}", f"{hard:.2%}", f"{mean:.2%}", f"{theirs / ours:.1f}x"],
    ]
