"""The exported graph: functions for Python, and signatures for TF Serving."""

import functools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from aeddqn_tf.evaluation.operating_points import BUDGET_SLACK
from aeddqn_tf.features.images import prepare
from aeddqn_tf.features.kinds import Features
from aeddqn_tf.serving.buyer import Buyer, Tensors
from aeddqn_tf.serving.description import Description
from aeddqn_tf.serving.requests import decode_images, parse_cells

AMOUNT = tf.TensorSpec([None], tf.float64)


def build_graph(buyer: Buyer, features: Features, description: Description) -> tf.Module:
    """What `Model` calls: `extract`, `terms`, `run` and `step`."""
    curve, shape = description.curve, tuple(description.image_shape)
    costs, prices = (np.array([point[key] for point in curve]) for key in ("mean_cost", "price"))

    def terms(budget: tf.Tensor, max_cost: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The price and the limit that serve a budget and a hard limit. Negative or NaN means none."""
        affordable = tf.searchsorted(costs, budget * (1 + BUDGET_SLACK), "right") - 1
        point = tf.where(budget >= 0, affordable, tf.where(max_cost >= 0, len(curve) - 1, description.default))
        return tf.gather(prices, point), tf.where(max_cost >= 0, max_cost, np.float64(np.inf))

    graph = tf.Module()
    graph.weights = [*buyer.variables, *features.variables]
    graph.run, graph.step = buyer.run, buyer.step
    graph.terms = tf.function(terms, [AMOUNT, AMOUNT], autograph=False)
    graph.extract = tf.function(
        lambda x: features.extract(prepare(x, shape) if shape else x),
        [tf.TensorSpec([None] * 4, tf.uint8) if shape else tf.TensorSpec([None, len(description.features)])],
        autograph=False,
    )
    return graph


def build_signatures(graph: tf.Module, description: Description) -> dict[str, Callable]:
    """Every input and output has the batch as its first dimension, as the server's row format requires."""
    shape, count = tuple(description.image_shape), len(description.features)
    names, cells = [*description.features, ""], tf.TensorSpec([None, count], tf.string)
    sample = {"image": tf.TensorSpec([None], tf.string)} if shape else {"values": cells}
    flags, limits = tf.TensorSpec([None, count], tf.bool), {"budget": AMOUNT, "max_cost": AMOUNT}
    signatures = {}

    def signature(**specs: tf.TensorSpec) -> Callable:
        def register(function: Callable[..., Tensors]) -> Callable:
            def checked(**inputs: tf.Tensor) -> Tensors:
                rows = tf.shape(inputs[next(iter(specs))])[0]
                checks = [_check_shape(name, x, rows) for name, x in inputs.items()]
                with tf.control_dependencies(checks):
                    inputs = {name: tf.identity(x) for name, x in inputs.items()}
                    return function(**inputs) | {"model": tf.fill([rows], description.model)}

            named = {name: tf.TensorSpec.from_spec(spec, name) for name, spec in specs.items()}
            signatures[function.__name__] = tf.function(checked, autograph=False).get_concrete_function(**named)
            return function

        return register

    def answer(result: Tensors, bad: tf.Tensor) -> Tensors:
        """A row with a bad value gets the feature's name in `error`, and no answer."""
        good = ~tf.reduce_any(bad, axis=1)
        culprit = tf.gather(names, tf.argmax(bad, axis=1))
        return {
            "prediction": tf.where(good, tf.gather(description.classes, result["prediction"]), ""),
            "confidence": result["confidence"] * tf.cast(good, tf.float64),
            "probabilities": result["probabilities"] * tf.cast(good, tf.float64)[:, None],
            "cost": result["cost"] * tf.cast(good, tf.float64),
            "error": tf.where(good, "", culprit + " is not a finite number"),
        }

    def named(features: tf.Tensor) -> tf.Tensor:
        return tf.gather(names, tf.where(features < 0, count, features))

    @functools.partial(tf.function, autograph=False)
    def read(sample: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if shape:
            return graph.extract(decode_images(sample, shape)), tf.zeros([tf.size(sample), count], tf.bool)
        return parse_cells(sample, description.columns)

    @signature(**sample, **limits)
    def with_budget(budget: tf.Tensor, max_cost: tf.Tensor, **sample: tf.Tensor) -> Tensors:
        values, bad = read(*sample.values())
        result = graph.run(values, *graph.terms(budget, max_cost))
        order = tf.where(tf.reduce_any(bad, axis=1, keepdims=True), -1, result["order"])
        joined = tf.strings.regex_replace(tf.strings.reduce_join(named(order), axis=1, separator="|"), r"\|+$", "")
        return answer(result, bad) | {"features": joined, "order": order, "blanks": result["blanks"]}

    @signature(**sample)
    def serving_default(**sample: tf.Tensor) -> Tensors:
        none = -tf.ones(tf.shape(*sample.values())[:1], tf.float64)
        return with_budget(none, none, **sample)

    numbers = tf.TensorSpec([None, count, description.numbers])

    @signature(values=numbers if shape else cells, known=flags, unavailable=flags, spent=AMOUNT, **limits)
    def next_feature(
        values: tf.Tensor, known: tf.Tensor, unavailable: tf.Tensor, spent: tf.Tensor, **limits: tf.Tensor
    ) -> Tensors:
        values, bad = (values, tf.reduce_any(tf.math.is_inf(values), axis=2)) if shape else read(values)
        values, bad = tf.where((known & ~bad)[..., None], values, np.nan), bad & known
        # A feature that was asked for and came back blank cannot be had.
        result = graph.step(values, unavailable | known, spent, *graph.terms(**limits))
        feature = tf.where(tf.reduce_any(bad, axis=1), -1, result["feature"])
        return answer(result, bad) | {"done": feature < 0, "feature": named(feature), "feature_index": feature}

    if shape:

        @signature(**sample)
        def encode(image: tf.Tensor) -> Tensors:
            return {"values": read(image)[0]}

    @signature(row=tf.TensorSpec([None], tf.int32))
    def describe(row: tf.Tensor) -> Tensors:
        return {"description": tf.fill(tf.shape(row), description.to_json())}

    return signatures


def _check_shape(name: str, x: tf.Tensor, rows: tf.Tensor) -> tf.Operation:
    """The server feeds a tensor of any shape, and broadcasting would turn a wrong one into an answer."""
    expected = tf.stack([rows, *x.shape[1:]])
    actual = tf.shape(tf.raw_ops.PlaceholderWithDefault(input=x, shape=None))
    same = tf.strings.reduce_join(tf.as_string(actual), separator=",") == tf.strings.reduce_join(
        tf.as_string(expected), separator=","
    )
    return tf.Assert(same, [f"{name} must have the shape", expected, "and has", actual])
