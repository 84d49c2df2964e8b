"""Add the options about rounds to a price list, and refuse rules that no case could keep."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.errors import InputError


def with_rounds(costs: Costs, round_cost: Any, max_rounds: Any) -> Costs:
    """Where the list marks no feature as delayed, either option delays all that cost something."""
    if round_cost is None and max_rounds is None:
        return costs
    if round_cost is not None and not (isinstance(round_cost, numbers.Real) and 0 <= float(round_cost) < math.inf):
        raise InputError(f"The round cost is {round_cost!r}. Give a finite number of 0 or more.")
    check_count("max rounds", max_rounds)
    delayed = costs.delayed if costs.delayed.any() else Market(costs).alone > 0
    return replace(costs, delayed=delayed, round_cost=float(round_cost or 0), max_rounds=int(max_rounds or 0))


def check_rules(costs: Costs, names: Sequence[str], max_features: Any) -> None:
    for feature, parent in enumerate(costs.requires.tolist()):
        if costs.always[feature] and parent >= 0 and not (costs.always[parent] or Market(costs).free[parent]):
            raise InputError(
                f"{names[feature]!r} is always bought, but requires {names[parent]!r}, which is not. "
                f"Mark {names[parent]!r} as always too, or remove one of the two rules."
            )
    if costs.max_rounds and (rounds := costs.rounds_needed).max() > costs.max_rounds:
        raise InputError(
            f"{names[int(rounds.argmax())]!r} takes {rounds.max()} rounds, with the delayed features that it "
            f"requires, and at most {costs.max_rounds} are allowed. Raise the max rounds, or remove a requirement."
        )
    check_count("max features", max_features)
    needed = costs.always | np.isin(np.arange(len(names)), costs.requires[costs.always])
    if max_features is not None and needed.sum() > max_features:
        always = ", ".join(repr(names[feature]) for feature in np.flatnonzero(needed).tolist())
        raise InputError(f"The max features is {max_features}, but the rules always need {needed.sum()}: {always}.")


def features_by_rule(costs: Costs, names: Sequence[str]) -> dict[str, list[str]]:
    """The rules in force, under titles for people."""
    rules = {"Always bought": costs.always, "Delayed": costs.delayed}
    rules |= {f"Only after {names[parent]!r}": costs.requires == parent for parent in costs.requires if parent >= 0}
    return {
        title: [names[feature] for feature in np.flatnonzero(mask).tolist()]
        for title, mask in rules.items()
        if mask.any()
    }


def limit_too_low(market: Market, names: Sequence[str]) -> str:
    always = ", ".join(repr(names[feature]) for feature in np.flatnonzero(market.costs.always).tolist())
    return f"The max cost must be at least {market.least_cost:.12g}, for what is always bought: {always}."


def check_count(name: str, count: Any) -> None:
    if count is not None and not (isinstance(count, numbers.Integral) and 0 < int(count) < 2**30):
        raise InputError(f"The {name} is {count!r}. Give a whole number of 1 or more.")
