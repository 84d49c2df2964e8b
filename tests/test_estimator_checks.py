"""scikit-learn's checks of an estimator."""

import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

from aeddqn_tf import AEDDQNClassifier, pipeline
from tests.tiny import TINY

ROUNDING = "float32 matrix products round a row by its place in the batch, in the seventh digit"
EXPECTED_FAILURES = {
    "check_methods_sample_order_invariance": ROUNDING,
    "check_sample_weight_equivalence_on_dense_data": "rows are held out and drawn at random, and copies of one are too",
}
# These judge what was learned. The others ask only about the interface.
ABOUT_LEARNING = {
    "check_classifiers_train",
    "check_classifiers_classes",
    "check_class_weight_classifiers",
    "check_classifiers_one_label_sample_weights",
}


def each_check():
    marking = {"expected_failed_checks": EXPECTED_FAILURES, "mark": "skip"}
    for estimator, check in estimator_checks_generator(AEDDQNClassifier(config=TINY), **marking):
        name = getattr(check, "__wrapped__", check).func.__name__
        yield pytest.param(estimator, check, name, id=name)


CHECKS = pytest.mark.parametrize(("estimator", "check", "name"), list(each_check()))


@pytest.fixture(scope="module")
def trained():
    return {}


@CHECKS
def test_with_models_shared(estimator, check, name, trained, monkeypatch):
    """The checks fit dozens of times. Fits share a model if their tasks are equal, or for the interface, alike."""
    fit = pipeline.fit

    def shared_fit(task, identity, monitor):
        key = identity if name in ABOUT_LEARNING else (task.features, len(task.dataset.classes))
        if key not in trained:
            trained[key] = fit(task, identity, monitor)
        return trained[key]

    monkeypatch.setattr(pipeline, "fit", shared_fit)
    check(estimator)


@pytest.mark.slow
@CHECKS
def test_with_every_fit_made(estimator, check, name):
    check(estimator)
