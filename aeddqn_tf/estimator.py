"""The pipeline as a scikit-learn classifier."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, _safe_indexing, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from aeddqn_tf.acquisition.terms import check_terms
from aeddqn_tf.backend import use_fast_convolutions
from aeddqn_tf.data.cells import to_text
from aeddqn_tf.data.inputs import read_array
from aeddqn_tf.data.loading import dataset_from_arrays
from aeddqn_tf.data.tables.frames import to_pandas
from aeddqn_tf.data.tables.options import TableOptions
from aeddqn_tf.errors import InputError
from aeddqn_tf.run.identity import describe_run
from aeddqn_tf.serving.model import Result
from aeddqn_tf.settings import Config, load_settings
from aeddqn_tf.task import GOAL_OPTIONS, make_task, parse_features, standard_configs

log = logging.getLogger(__name__)


class AEDDQNClassifier(ClassifierMixin, BaseEstimator):
    """Classifies each row from the few features that are worth their cost for that row.

    Parameters
    ----------
    budget, price, max_cost : float, optional
        The mean cost to aim for (or the price that sets it), and a cost that no row exceeds.
        They are read when predicting, so `set_params` changes them without a new fit.
    costs : mapping, sequence, data frame or path, optional
        Each feature's cost, by name or in order, or a table of `feature,cost`, with groups and rules.
    features : str, optional
        "latents" (the default), "pixels" or "patches:N" for images; "columns" for tables.
    backbone : str or path, optional
        A pretrained image model under the autoencoder: "hf://OWNER/NAME" or a folder.
    class_weight : "balanced" or mapping, optional
    mistake_costs : array of shape (classes, classes), or path, optional
        What each answer costs, `[true, predicted]` in the order of `classes_`, in the unit of `costs`.
    metric : "accuracy", "balanced_accuracy" or "auroc", optional
        What judges the curve and the default point. By default "auroc" if one of two classes is rare.
    min_recall : mapping, optional
        The share of a class that every operating point finds, such as `{"disease": 0.95}`.
    max_error : float, optional
        Unclear rows are referred, which `purchases` shows, and the error among the rest stays within this.
    round_cost, max_rounds : optional
        What a round of delayed results costs, and how many one row may take.
    known_column : str, optional
        The column of `X` that names, joined by `|`, the features that each row brings at no cost.
    max_features : int, optional
        The most features that the whole model may use.
    decimal : "." or ",", optional
        The mark before decimals in numbers that are text, where their cells cannot tell.
    missing : value or list, optional
        Values that stand for missing, such as -999 or "bmi=0". "none" says that no other number does.
    categories : str or list, optional
        The columns whose values are categories, exactly as written.
    sheet, encoding : str, optional
        Those of `costs` and `mistake_costs`, where they are files.
    config : str, path or mapping, optional
        A packaged config, a TOML file, or sections such as `{"agent": {"updates": 500}}`.
    random_state : int, RandomState or None
    verbose : bool
        Whether to show progress bars.

    Attributes
    ----------
    classes_ : the labels.
    curve_ : accuracy against mean cost, on the rows that `fit` held out.
    model_ : the trained model, as `aeddqn_tf.load` returns it.
    """

    def __init__(
        self,
        *,
        budget: float | None = None,
        price: float | None = None,
        max_cost: float | None = None,
        costs: Any = None,
        features: str | None = None,
        backbone: str | Path | None = None,
        class_weight: Any = None,
        mistake_costs: Any = None,
        metric: str | None = None,
        min_recall: Any = None,
        max_error: float | None = None,
        round_cost: float | None = None,
        max_rounds: int | None = None,
        known_column: str | None = None,
        max_features: int | None = None,
        decimal: str | None = None,
        missing: Any = None,
        categories: Any = None,
        sheet: str | None = None,
        encoding: str | None = None,
        config: Config | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.budget = budget
        self.price = price
        self.max_cost = max_cost
        self.costs = costs
        self.features = features
        self.backbone = backbone
        self.class_weight = class_weight
        self.mistake_costs = mistake_costs
        self.metric = metric
        self.min_recall = min_recall
        self.max_error = max_error
        self.round_cost = round_cost
        self.max_rounds = max_rounds
        self.known_column = known_column
        self.max_features = max_features
        self.decimal = decimal
        self.missing = missing
        self.categories = categories
        self.sheet = sheet
        self.encoding = encoding
        self.config = config
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train, holding out a fifth of the rows for the curve. Rows of one group stay on one side."""
        check_terms(self.budget, self.price, self.max_cost)
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(X, y, groups)
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, y, ensure_non_negative=True)
        if weights is not None and not weights.all():  # A row that counts for nothing is left out.
            X, y, weights, groups = (
                x if x is None else _safe_indexing(x, weights > 0) for x in (X, y, weights, groups)
            )
        if pd.isna(y).any():
            raise InputError("Input y contains NaN. Leave out the rows that have no label.")
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class, {self.classes_[0]!r}. Give rows of at least two.")

        state = self.random_state
        seed = int(state if isinstance(state, int | np.integer) else check_random_state(state).randint(2**31))
        reading = {"groups": groups, "weights": weights, "known_column": self.known_column}
        dataset = dataset_from_arrays(X, indices, seed=seed, options=TableOptions.of(vars(self)), **reading)
        dataset = replace(dataset, classes=tuple(map(to_text, self.classes_)))
        kind, _ = parse_features(self.features, dataset)
        settings = load_settings([*standard_configs(kind, dataset), self.config or {}])
        wishes = {name: getattr(self, name) for name in ("costs", "mistake_costs", "backbone", *GOAL_OPTIONS)}
        task = make_task(dataset, self.features, settings, seed, class_weights=self.class_weight, **wishes)
        if kind == "latents":
            use_fast_convolutions()

        from aeddqn_tf.learning.monitor import Monitor
        from aeddqn_tf.pipeline import fit

        self.model_ = fit(task, describe_run(task, {})["id"], Monitor(progress=self.verbose)).model
        self.curve_ = self.model_.curve
        return self

    def predict(self, X: Any) -> np.ndarray:
        prediction = self._run(X)["prediction"]
        return self.classes_[prediction]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities. With class weights or mistake costs, `predict` is not their argmax."""
        return self._run(X)["probabilities"]

    def purchases(self, X: Any) -> pd.DataFrame:
        """For each row: the prediction, its confidence, the cost, the features bought in order, and any warning."""
        result = self._run(X)
        frame = self.model_.to_frame(result).assign(prediction=self.classes_[result["prediction"]])
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def export(self, folder: str | Path) -> Path:
        """Write the SavedModel as the next version in `folder`. The budget is not part of it."""
        check_is_fitted(self, "model_")
        return self.model_.save(folder)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _run(self, X: Any) -> Result:
        check_is_fitted(self, "model_")
        description = self.model_.description
        samples = read_array(self._checked(X, reset=False), description.schema)
        result = self.model_.run(samples.x, samples.known, budget=self.budget, price=self.price, max_cost=self.max_cost)
        self.model_.remark_on(self.budget, self.price, self.max_cost)
        if summary := description.checks.summary(result["unusual"]):
            log.warning("%s purchases(X) says which.", summary)
        return result

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame keeps its text and, once fitted on named columns, may bring them in any order."""
        if not isinstance(X := to_pandas(X), pd.DataFrame):
            return validate_data(self, X, reset=reset, allow_nd=True, ensure_all_finite="allow-nan")
        if not reset and set(self.model_.features) <= set(X.columns):
            return X  # After a fit on an array, these are x0, x1 and so on.
        if reset or not hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        return X if hasattr(self, "feature_names_in_") else X.to_numpy()
