"""Score a policy of your own on a run's split, features and costs."""

import argparse

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

import aeddqn_tf

PURCHASES = 3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run", metavar="RUN_DIR")
run = parser.parse_args().run
record = aeddqn_tf.load_record(run)
random = np.random.default_rng(0)

# A classifier that has learned to answer from a few random features.
train = record.values["train"]
shown = random.random(train.shape[:2]) < PURCHASES / len(record.features)
partial = np.where(shown[..., None], train, np.nan).reshape(len(train), -1)
classifier = HistGradientBoostingClassifier(max_iter=30, random_state=0).fit(partial, record.labels["train"])


def policy(values: np.ndarray, open_features: np.ndarray) -> np.ndarray:
    """Buy at random until enough is known, then answer."""
    purchase = np.argmax(open_features * random.random(open_features.shape), axis=1)
    answer = len(record.features) + classifier.predict(values.reshape(len(values), -1))
    enough = (~np.isnan(values[..., 0])).sum(axis=1) >= PURCHASES
    return np.where(enough | ~open_features.any(axis=1), answer, purchase)


print(aeddqn_tf.score_policy(run, policy))
