"""The signatures for TF Serving, around the same functions that LiteRT runs.

Every input and output has the batch as its first dimension, as the server's row format requires.
"""

from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf

from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.acquisition.terms import ROUNDING, Terms
from aeddqn_tf.inference.decision import decide
from aeddqn_tf.inference.graph import Tensors, Traced
from aeddqn_tf.inference.runtime import UNCOUNTED
from aeddqn_tf.inference.status import GIVEN, listed, purchase_order
from aeddqn_tf.serving.description import Description
from aeddqn_tf.serving.images import decode_images
from aeddqn_tf.serving.requests import check_shape, parse_cells

type Functions = Mapping[str, Traced]

AMOUNT, COUNT = tf.TensorSpec([None], tf.float64), tf.TensorSpec([None], tf.int32)
NEEDS_ROUNDS = "This model orders in rounds. Call next_order."


def build_signatures(functions: Functions, description: Description) -> dict[str, Callable]:
    server, count = _Server(functions, description), len(description.features)
    cells, flags = (tf.TensorSpec([None, count], dtype) for dtype in (tf.string, tf.bool))
    images, numbers = bool(description.image_shape), tf.TensorSpec([None, count, description.numbers])
    sample = {"image": tf.TensorSpec([None], tf.string)} if images else {"values": cells}
    case = {"values": numbers if images else cells, "known": flags, "unavailable": flags, "spent": AMOUNT}
    limits = {"budget": AMOUNT, "max_cost": AMOUNT}
    inputs = {
        "serving_default": sample,
        "with_budget": sample | limits,
        "next_feature": case | limits,
        "next_order": case | limits | {"rounds": COUNT},
        **({"encode": sample} if images else {}),
        "describe": {"row": COUNT},  # The server cannot call a signature that has no input.
    }
    return {name: _signature(getattr(server, name), specs, description.model) for name, specs in inputs.items()}


class _Server:
    """One public method for each signature. What several of them share is traced once."""

    def __init__(self, functions: Functions, description: Description) -> None:
        self._functions, self._description = functions, description
        self._market = Market(description.market.costs, tf)
        self._read, self.with_budget, self.next_order = (
            tf.function(method, autograph=False) for method in (self._read_samples, self._classify, self._step)
        )

    def serving_default(self, sample: tf.Tensor) -> Tensors:
        no_limit = -tf.ones(tf.shape(sample)[:1], tf.float64)
        return self.with_budget(sample, no_limit, no_limit)

    def next_feature(self, *inputs: tf.Tensor) -> Tensors:
        outputs = self.next_order(*inputs, tf.zeros_like(inputs[-1], tf.int32))
        del outputs["features"]
        if self._market.has_rounds:
            outputs = _without_answers_on_error(tf.fill(tf.shape(outputs.pop("error")), NEEDS_ROUNDS), outputs)
        return outputs | {"done": outputs["feature_index"] < 0}

    def encode(self, image: tf.Tensor) -> Tensors:
        return {"values": self._read(image)[0]}

    def describe(self, row: tf.Tensor) -> Tensors:
        return {"description": tf.fill(tf.shape(row), self._description.to_json())}

    def _classify(self, sample: tf.Tensor, budget: tf.Tensor, max_cost: tf.Tensor) -> Tensors:
        (values, bad, checked), terms = self._read(sample), self._description.points.select(budget, max_cost, tf)
        cases = self._episodes(values, self._graph_terms(terms))
        order, used = purchase_order(cases["status"], self._market), cases["status"] >= GIVEN
        outputs = self._answer(values, cases, terms) | {
            "cost": self._amount(cases["spent"]),
            "features": _joined(self._named(order)),
            "order": order,
            "rounds": cases["rounds"],
            "warning": self._warning(checked, True if self._description.image_shape else used),
        }
        return _without_answers_on_error(self._error(bad, max_cost), outputs)

    def _step(
        self, values: tf.Tensor, known: tf.Tensor, unavailable: tf.Tensor, spent: tf.Tensor, budget: tf.Tensor,
        max_cost: tf.Tensor, rounds: tf.Tensor,
    ) -> Tensors:  # fmt: skip
        """A feature that is marked as `known` but has no value counts as unavailable."""
        images, terms = bool(self._description.image_shape), self._description.points.select(budget, max_cost, tf)
        values, bad = (values, tf.reduce_any(tf.math.is_inf(values), axis=2)) if images else self._read(values)[:2]
        values = tf.where((known & ~bad)[..., None], values, np.nan)
        spent_is_valid = tf.math.is_finite(spent) & (spent >= 0)
        so_far = self._market.ticks(tf.where(spent_is_valid, spent, 0)), tf.fill(tf.shape(rounds), UNCOUNTED), rounds
        case = self._functions["order"](values, unavailable | known, *so_far, **self._graph_terms(terms))
        order = listed(case["order"], self._market.rank, self._market)
        error = tf.where(
            spent_is_valid, self._error(bad & known, max_cost), "spent is not a finite number of 0 or more"
        )
        outputs = self._answer(values, case, terms) | {
            "cost": self._amount(case["cost"]),
            "feature": self._named(order[:, 0]),
            "feature_index": order[:, 0],
            "features": _joined(self._named(order)),
            "warning": self._warning(
                values[:, :1, 0] if images else values[..., 0], self._description.checked_if_known
            ),
        }
        outputs = _without_answers_on_error(tf.where(rounds < 0, "rounds is less than 0", error), outputs)
        return outputs | {"done": outputs["feature_index"] < 0}

    def _read_samples(self, sample: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Every feature's value, whether it is bad, and the numbers that the description's checks look at."""
        description = self._description
        if not description.image_shape:
            values, bad = parse_cells(sample, description.columns)
            return values, bad, values[..., 0]

        def from_images() -> tuple[tf.Tensor, tf.Tensor]:
            images = decode_images(sample, tuple(description.image_shape), description.image_bits)
            brightness = tf.reduce_mean(tf.cast(images, tf.float32), axis=[1, 2, 3])[:, None]
            return self._functions["extract"](images)["values"], brightness

        def from_nothing() -> tuple[tf.Tensor, tf.Tensor]:  # The encoder fails on an empty batch.
            return tf.zeros([0, len(description.features), description.numbers]), tf.zeros([0, 1])

        values, brightness = tf.cond(tf.size(sample) > 0, from_images, from_nothing)
        return values, tf.zeros(tf.shape(values)[:2], tf.bool), brightness

    def _episodes(self, values: tf.Tensor, terms: Tensors) -> Tensors:
        """Each sample's case once the policy has stopped. A sample that has answered costs no more work."""

        def take_turn(rows: tf.Tensor, cases: Tensors) -> tuple[tf.Tensor, Tensors]:
            inputs = cases | terms | {"values": values}
            after = self._functions["turn"](**{name: tf.gather(x, rows) for name, x in inputs.items()})
            updated = {name: tf.tensor_scatter_nd_update(x, rows[:, None], after[name]) for name, x in cases.items()}
            return rows[~after["done"]], updated

        cases = self._functions["begin"](values, tf.zeros(tf.shape(values)[:2], tf.bool))
        return tf.while_loop(lambda rows, _: tf.size(rows) > 0, take_turn, (tf.range(tf.shape(values)[0]), cases))[1]

    def _graph_terms(self, terms: Terms) -> Tensors:
        price, caution = (tf.cast(x, tf.float32) for x in (terms.price, terms.caution))
        return {"price": price, "limit": self._market.ticks(terms.max_cost), "caution": caution}

    def _answer(self, values: tf.Tensor, cases: Tensors, terms: Terms) -> Tensors:
        points = self._description.points
        probabilities = self._functions["answer"](values, cases["status"], cases["state"])["probabilities"]
        accept_from, refer_below = (tf.gather(x, terms.point) for x in (points.accept_from, points.refer_below))
        answer = decide(probabilities, self._description.aim, accept_from, refer_below, tf)
        return answer | {"prediction": tf.gather(self._description.classes, answer["prediction"])}

    def _amount(self, ticks: tf.Tensor) -> tf.Tensor:
        """With `divide_no_nan`, because the graph optimiser would turn a plain `/` into an inexact product."""
        return tf.math.divide_no_nan(tf.cast(ticks, tf.float64), np.float64(self._market.scale))

    def _named(self, features: tf.Tensor) -> tf.Tensor:
        return tf.gather(["", *self._description.features], features + 1)

    def _warning(self, checked: tf.Tensor, used: tf.Tensor | np.ndarray | bool) -> tf.Tensor:
        checks = self._description.checks
        return _joined(tf.where(checks.unusual(checked, used), checks.names, ""))

    def _error(self, bad: tf.Tensor, max_cost: tf.Tensor) -> tf.Tensor:
        error = tf.where(
            tf.reduce_any(bad, axis=1), self._named(tf.argmax(bad, axis=1)) + " is not a finite number", ""
        )
        too_low = (max_cost >= 0) & (max_cost * ROUNDING < self._description.market.least_cost)
        return tf.where(too_low, self._description.limit_too_low, error)


def _signature(function: Callable[..., Tensors], specs: dict[str, tf.TensorSpec], model: str) -> Callable:
    """Check the shapes, pass the inputs to `function` in order, and name the model in each row."""

    def checked(**inputs: tf.Tensor) -> Tensors:
        ordered = [inputs[name] for name in specs]
        rows = tf.reduce_prod(tf.shape(ordered[0])[:1])  # 1 for a scalar, which then fails its check.
        with tf.control_dependencies([check_shape(name, x, rows) for name, x in inputs.items()]):
            return function(*map(tf.identity, ordered)) | {"model": tf.fill([rows], model)}

    named = {name: tf.TensorSpec.from_spec(spec, name) for name, spec in specs.items()}
    return tf.function(checked, autograph=False).get_concrete_function(**named)


def _joined(names: tf.Tensor) -> tf.Tensor:
    """Each row's names that are not empty, joined by `|`."""
    return tf.strings.regex_replace(tf.strings.reduce_join(names + tf.where(names != "", "|", ""), axis=1), r"\|$", "")


def _without_answers_on_error(error: tf.Tensor, outputs: Tensors) -> Tensors:
    """A row with an error has no answer: empty text, zeros, and -1 for a feature's index."""

    def blanked(name: str, x: tf.Tensor) -> tf.Tensor:
        nothing = -tf.ones([], x.dtype) if name in ("order", "feature_index") else tf.zeros([], x.dtype)
        return tf.where(error == "" if x.shape.rank == 1 else error[:, None] == "", x, nothing)

    return {name: blanked(name, x) for name, x in outputs.items()} | {"error": error}
