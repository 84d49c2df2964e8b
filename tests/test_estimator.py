import gc
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import aeddqn_tf
from aeddqn_tf import AEDDQNClassifier
from tests.tiny import TINY


def test_a_frame_with_text_labels_from_fit_to_export(table_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.read_csv(table_run.root / "train.csv", index_col="patient")
    x, y = table.drop(columns="diagnosis"), table.diagnosis
    classifier = AEDDQNClassifier(costs=pd.read_csv(table_run.root / "costs.csv"), config=TINY).fit(x, y)
    assert not list(tmp_path.iterdir())
    assert classifier.score(x, y) > 0.7 and classifier.curve_.mean_cost.is_monotonic_increasing

    bought = classifier.purchases(x[x.columns[::-1]])
    assert bought.index.equals(x.index) and (bought.prediction == classifier.predict(x)).all()
    pd.testing.assert_frame_equal(aeddqn_tf.load(classifier.export("model")).predict(x), bought)
    twice = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(classifier))))
    pd.testing.assert_frame_equal(twice.purchases(x), bought)
    assert twice.set_params(max_cost=3).purchases(x).cost.max() <= 3 < bought.cost.max()


@pytest.mark.slow
def test_frames_are_matched_by_name_after_a_fit_on_an_array():
    x, y = load_wine(return_X_y=True)
    classifier = AEDDQNClassifier(config=TINY).fit(x, y)
    frame = pd.DataFrame(x).add_prefix("x").sort_index(axis=1)
    assert list(frame.columns[:3]) == ["x0", "x1", "x10"]
    for named in (frame, pl.from_pandas(frame)):
        np.testing.assert_array_equal(classifier.predict_proba(named), classifier.predict_proba(x))


@pytest.mark.slow
def test_image_arrays():
    digits = load_digits()
    classifier = AEDDQNClassifier(config=TINY).fit(digits.images / 16, digits.target)
    assert classifier.score(digits.images / 16, digits.target) > 0.5


@pytest.mark.slow
def test_pipelines_and_searches():
    x, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), AEDDQNClassifier(config=TINY))
    assert cross_val_score(pipeline, x, y, cv=2).mean() > 0.7
    search = GridSearchCV(pipeline, {"aeddqnclassifier__max_cost": [0, 4]}, cv=2).fit(x, y)
    assert search.best_params_ == {"aeddqnclassifier__max_cost": 4}


@pytest.mark.slow
def test_fifty_fits_do_not_grow_memory_or_complain(caplog):
    x, y = load_wine(return_X_y=True)
    megabytes = []
    for seed in range(50):
        AEDDQNClassifier(config=TINY, random_state=seed).fit(x, y)
        gc.collect()
        megabytes.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6)
    assert np.median(megabytes[-10:]) - np.median(megabytes[10:20]) < 50, megabytes
    assert "retracing" not in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("first", ["import tensorflow as tf; tf.keras.Model", "import aeddqn_tf.agent"])
def test_the_users_keras_is_left_alone_in_either_import_order(first):
    program = f"""
{first}
import os, numpy as np, tensorflow as tf, keras, aeddqn_tf
from sklearn.datasets import load_wine
x, y = load_wine(return_X_y=True)
assert aeddqn_tf.AEDDQNClassifier(config={TINY}).fit(x, y).score(x, y) > 0.7
assert tf.keras.Model is keras.Model and "TF_USE_LEGACY_KERAS" not in os.environ
assert keras.config.dtype_policy().name == "float32"
model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(np.ones((4, 2)), np.ones(4), verbose=0)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr == "" or "tensorflow" in first
