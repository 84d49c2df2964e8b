"""What keeps a mean budget on rows that calibration has not seen, with scripted purchases."""

from types import SimpleNamespace

import numpy as np
import pytest

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.calibration import prices
from aeddqn_tf.calibration.caution import Caution
from aeddqn_tf.calibration.trials import COST_NOISE, HeldOut, Trials
from aeddqn_tf.data.dataset import Samples

MARKET = Market(Costs.of([1, 10, 1000]))


def scripted(cost, values, complete=None):
    """`cost(values, caution)` is what each row pays."""

    def buy(values, given, price, limit, caution=1):
        return {"spent": MARKET.scale * cost(values, caution)}

    y = np.zeros(len(values), int)
    held_out = HeldOut(Samples(values, y, y), len(y), complete=complete)
    trials = Trials(SimpleNamespace(market=MARKET, buy=buy), held_out, Goal(np.ones(2)))
    trials.sweep = SimpleNamespace(run=lambda price, limit, caution: {"cost": cost(values, caution)})
    return trials


def first_is_missing(values):
    return np.isnan(values[:, 0, 0])


def test_an_uncertain_mean_cost_is_taken_on_the_high_side():
    bills = np.repeat([0.0, 10], [90, 10])  # A mean of 1, and a standard error of 0.3.
    assert scripted(lambda *_: bills, np.zeros((100, 3, 1)))(0.1).mean_cost == pytest.approx(1.3 - COST_NOISE)


def test_a_mean_cost_covers_rows_in_which_nothing_is_missing():
    missing = np.full((100, 3, 1), np.nan)
    trials = scripted(lambda values, _: 1.0 * ~first_is_missing(values), missing, complete=np.zeros_like(missing))
    assert trials(0.1).mean_cost == 1


@pytest.mark.parametrize(("substitute", "caution"), [(1, 1), (10, 2.5)])
def test_caution_is_the_least_factor_that_keeps_the_cost_where_values_are_missing(substitute, caution):
    def cost(values, factor):
        return np.where(first_is_missing(values), substitute * (factor < 2), 1.0)

    trials = scripted(cost, np.zeros((1000, 3, 1), np.float32))
    assert Caution(trials, enabled=True)(trials(0.1)).caution == caution


def test_a_feature_that_no_row_bought_is_barred_if_one_purchase_would_break_the_budget():
    trials = scripted(lambda *_: np.ones(1000), np.zeros((1000, 3, 1)))
    assert all(10 <= trial.max_cost < 1000 for trial in prices.coarse_sweep(trials, 0.01)[1:])
