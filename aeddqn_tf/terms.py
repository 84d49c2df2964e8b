"""The terms that a user sets when predicting."""

import numbers
from typing import NamedTuple

from aeddqn_tf.errors import InputError


class Stretch(NamedTuple):
    """Hard limits from `start` up to the next stretch run at `price`, and spend at most `cap`."""

    start: float
    price: float
    cap: float


def check_terms(budget: float | None, price: float | None, max_cost: float | None) -> None:
    if budget is not None and price is not None:
        raise InputError("A budget chooses the price. Give one of the two.")
    for name, amount in (("budget", budget), ("price", price), ("max cost", max_cost)):
        if amount is not None and not (isinstance(amount, numbers.Real) and float(amount) >= 0):
            raise InputError(f"The {name} is {amount!r}. Give a number that is 0 or more.")
