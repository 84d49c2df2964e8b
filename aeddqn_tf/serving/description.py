"""What an export says about itself. Reading it needs no TensorFlow."""

import functools
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.acquisition.rules import limit_too_low
from aeddqn_tf.acquisition.terms import LimitPoint, OperatingPoints
from aeddqn_tf.data.dataset import Column
from aeddqn_tf.data.inputs import Schema
from aeddqn_tf.data.messages import listing
from aeddqn_tf.data.tables.columns import parse_value
from aeddqn_tf.data.tables.names import match_names
from aeddqn_tf.data.tables.options import TableOptions
from aeddqn_tf.errors import InputError
from aeddqn_tf.evaluation.scores import CurvePoint
from aeddqn_tf.serving.unusual import Checks

if TYPE_CHECKING:  # Using a model needs none of what training imports.
    from aeddqn_tf.task import Task

EVEN_ODDS = 0.5  # A class as probable as this is the likeliest anyway.
FORMAT = 2


@dataclass(frozen=True)
class Interface:
    """What clients depend on, and so what all versions in one folder share."""

    kind: str
    classes: list[str]
    features: list[str]
    image_shape: list[int]  # Empty for a table.
    categorical: list[bool]  # For a table: which features are text.
    numbers: int  # How many numbers make one feature.

    @classmethod
    def of(cls, task: Task) -> Interface:
        data = task.dataset
        categorical = [bool(column.categories) for column in data.columns]
        numbers = task.patch**2 * data.image_shape[2] if task.kind in ("pixels", "patches") else 1
        return cls(task.kind, list(data.classes), list(task.features), list(data.image_shape), categorical, numbers)


class Usage(TypedDict):
    """What an operating point did, as shares of the validation rows. Format 1 has the purchases alone."""

    purchases: dict[str, float]
    answers: NotRequired[dict[str, float]]
    referred: NotRequired[float]
    warnings: NotRequired[float]


@dataclass(frozen=True)
class Description(Interface):
    model: str  # Identifies the data, settings and seed.
    categories: list[list[str]]
    reading: list[dict[str, Any]]  # For each column of a table: how it is written, and its ranges. See `Column`.
    table_options: dict[str, Any]
    known_column: str | None
    left_out: list[str]
    brightness: list[float] | None  # For images: the least and greatest mean pixel that can be meant.
    costs: dict[str, Any]
    goal: dict[str, Any]
    curve: list[CurvePoint]  # By rising cost. The last is the best.
    default: int  # The point of the curve that runs when no budget is given.
    limits: list[LimitPoint]
    usage: list[Usage]  # For each point of the curve.
    notes: list[str]  # What training chose, and the guarantees.
    label: str | None
    id_column: str | None
    seed: int
    image_bits: int = 16  # How many bits of a 16-bit image the training images used.
    format: int = FORMAT

    @functools.cached_property
    def columns(self) -> list[Column]:
        return [
            Column.from_stored({"name": name, "categories": categories} | reading)
            for name, categories, reading in zip(self.features, self.categories, self.reading, strict=False)
        ]

    @functools.cached_property
    def schema(self) -> Schema:
        options = TableOptions.of(self.table_options)
        unused = [
            column.name for column, used in zip(self.columns, self.market.costs.offered, strict=False) if not used
        ]
        return Schema(self.columns, self.image_shape, self.id_column, self.known_column, self.left_out, options, unused)

    @functools.cached_property
    def checks(self) -> Checks:
        return Checks.of(self.columns, self.brightness)

    @functools.cached_property
    def free(self) -> set[str]:
        """The features that are known from the start."""
        return {self.features[index] for index in np.flatnonzero(self.market.free)}

    @functools.cached_property
    def delayed(self) -> set[str]:
        return {self.features[index] for index in np.flatnonzero(self.market.costs.delayed)}

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return {feature: index for index, feature in enumerate(self.features)}

    @functools.cached_property
    def market(self) -> Market:
        return Market(Costs.from_stored(self.costs))

    @functools.cached_property
    def aim(self) -> Goal:
        return Goal.from_json(self.goal)

    @functools.cached_property
    def points(self) -> OperatingPoints:
        return OperatingPoints(self.curve, self.default, self.limits, self.aim.guaranteed)

    @property
    def checked_if_known(self) -> np.ndarray:
        """For each check: whether it applies to a case that is built up value by value."""
        return np.zeros(1, bool) if self.image_shape else self.market.costs.offered

    @property
    def limit_too_low(self) -> str:
        return limit_too_low(self.market, self.features)

    @property
    def interface(self) -> Interface:
        return Interface(*(getattr(self, field.name) for field in fields(Interface)))

    def recall_rules(self, point: int) -> list[str]:
        """In words, the thresholds by which an operating point meets its required recalls."""
        return [
            f"To find at least {100 * recall:g}% of {self.classes[label]!r}, it gives that answer wherever its "
            f"probability is {100 * self.points.accept_from[point][label]:.2g}% or more."
            for label, recall in self.aim.min_recall.items()
            if self.points.accept_from[point][label] < EVEN_ODDS
        ]

    def find(self, names: Iterable[str]) -> list[int]:
        """Each named feature's index, whatever its letter case."""
        names = [names] if isinstance(names, str) else list(map(str, names))
        if all(name in self.index for name in names):
            return [self.index[name] for name in names]
        found = match_names(names, self.features)
        if unknown := [name for name in names if name not in found]:
            raise InputError(f"The model has no feature {listing(unknown)}. It has {listing(self.features)}.")
        return [self.index[found[name]] for name in names]

    def parse(self, feature: str, value: Any) -> np.ndarray:
        """A value as the numbers that the model reads, NaN if it is missing. Raises `InputError` if unreadable."""
        if self.categories:
            return np.array([parse_value(self.columns[self.index[feature]], value)])
        parts = value.replace(",", " ").split() if isinstance(value, str) else np.ravel(value).tolist()
        numbers = np.array([parse_value(Column(feature), part) for part in parts or [None]])
        if len(numbers) != self.numbers and not np.isnan(numbers).all():
            raise InputError(f"{feature} takes {self.numbers} number(s), and got {len(numbers)}.")
        return np.resize(numbers, self.numbers)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def __deepcopy__(self, _: object) -> Description:
        return self
