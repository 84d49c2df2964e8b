"""The whole stage, on a scripted model that buys one feature at any price under 0.1 and a second under 0.01."""

from types import SimpleNamespace

import numpy as np
import pytest

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.calibration import stage, trials
from aeddqn_tf.data.dataset import Samples
from aeddqn_tf.settings import Settings

Y = np.arange(1000) % 2


class Scripted:
    """A row's values are the probabilities of class 1 after one purchase and after two."""

    def __init__(self, runtime, values, given):
        self._p = np.column_stack([np.full(len(values), 0.5), values[..., 0]])

    def run(self, price, limit, caution):
        bought = int(min((price < 0.1) + (price < 0.01), limit))
        p, rows = self._p[:, bought], len(self._p)
        order = np.tile(np.where(np.arange(2) < bought, [0, 1], -1), (rows, 1))
        return {"probabilities": np.column_stack([1 - p, p]), "cost": np.full(rows, 1.0 * bought), "order": order}


def rows(confidence, wrong=(0, 0)):
    said = Y[:, None] ^ (np.arange(len(Y))[:, None] < wrong)
    return Samples(np.where(said, confidence, 1 - confidence)[..., None], Y, Y)


@pytest.fixture
def curve(monkeypatch):
    monkeypatch.setattr(stage, "Sweep", Scripted)
    monkeypatch.setattr(trials, "Sweep", Scripted)

    def calibrated(validation, reserved, **goal):
        runtime, held_out = SimpleNamespace(market=Market(Costs.equal(2))), trials.HeldOut(validation, len(Y))
        return stage.calibrate(runtime, held_out, reserved, Goal(np.ones(2), **goal), "ab", Settings()).curve

    return calibrated


def test_a_guarantees_threshold_comes_from_the_reserved_rows(curve):
    best = curve(rows(0.9), rows(0.7), min_recall={1: 0.9})[-1]
    assert best["accept_from"][1] == pytest.approx(0.7, abs=1e-4)


def test_no_point_buys_something_and_then_refers_every_case(curve):
    validation = rows(0.95, wrong=(20, 0))
    assert [point["mean_cost"] for point in curve(validation, validation, max_error=0.1)] == [0, 1, 2]
    assert [point["mean_cost"] for point in curve(validation, rows(0.95, wrong=(300, 0)), max_error=0.1)] == [0, 2]
