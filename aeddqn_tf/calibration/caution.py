"""Keep a mean budget on rows that have more missing values than training saw.

A missing value costs nothing, but the agent then buys substitutes, which may cost far more.
"""

import numpy as np

from aeddqn_tf.calibration.trials import Trial, Trials

ROWS, MISSING_SHARE = 600, 0.2  # The trial is made on this many rows, with this share of their values taken away.
TOLERANCE = 1.02  # They may cost this much more than the same rows do complete.
FACTORS = (1, 1.25, 1.6, 2.5, 5, 20, 1e6)


class Caution:
    """Gives a trial the least price multiplier that keeps rows with missing values within the cost of complete ones."""

    def __init__(self, trials: Trials, enabled: bool) -> None:
        held_out, self._trials, self._enabled = trials.held_out, trials, enabled
        samples, self._found = held_out.samples.take(slice(ROWS)), dict[Trial, Trial]()
        taken = np.random.default_rng(0).random(samples.x.shape[:2]) < MISSING_SHARE
        self._values, self._known = np.where(taken[..., None], np.float32(np.nan), samples.x), samples.known

    def __call__(self, trial: Trial) -> Trial:
        if self._enabled and trial not in self._found:
            most = TOLERANCE * trial.costs[-1][:ROWS].mean()
            caution = next((factor for factor in FACTORS if self._cost(trial, factor) <= most), FACTORS[-1])
            self._found[trial] = self._trials(trial.price, trial.max_cost, caution)
        return self._found.get(trial, trial)

    def _cost(self, trial: Trial, caution: float) -> float:
        runtime = self._trials.runtime
        spent = runtime.buy(self._values, self._known, trial.price, trial.max_cost, caution)["spent"]
        return spent.mean() / runtime.market.scale
