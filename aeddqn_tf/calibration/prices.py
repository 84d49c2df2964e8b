"""Find prices whose mean costs lie close enough together to meet any budget."""

import math
from itertools import pairwise, product

import numpy as np

from aeddqn_tf.acquisition.terms import PROHIBITIVE
from aeddqn_tf.calibration.trials import Trial, Trials
from aeddqn_tf.evaluation.scores import standard_error

HIGHEST = 4.0  # In nats: no purchase is expected to gain more.
COARSE_STEP = 3.0  # The factor between the first prices that are tried.
COST_STEP = 0.08  # Neighbouring points differ by this share of cost, unless the curve jumps there.
SAME_COST = 0.003  # A point that adds less than this share to the cost is left out.
NEAR, FINE_COST_STEP = 1.5, COST_STEP / 5  # Prices further apart than that factor are refined to this step in cost.
TIGHT_LIMITS = 4  # Limits that allow up to this many of the cheapest feature are always tried.
LEAST_STEP = 0.03  # Of the cheapest feature's cost: less than this is no step in cost.
JUST_UNDER = 0.999  # A limit of this share of a feature's cost bars that feature.
RARE = 0.05  # One purchase that would add this share to the held-out rows' whole bill is too rare to measure.


def coarse_sweep(trials: Trials, lowest: float) -> list[Trial]:
    """By falling price, from where nothing is bought to where the most expensive feature costs `lowest` nats."""
    market = trials.runtime.market
    high, low = HIGHEST * market.unit / market.paid.min(), lowest * market.unit / market.paid.max()
    prices = np.geomspace(high, low, 1 + math.ceil(math.log(high / low, COARSE_STEP))).tolist()
    return [trials(PROHIBITIVE, market.least_cost), *(_guarded(trials, price) for price in prices)]


def refine(trials: Trials, coarse: list[Trial], halvings: int) -> list[Trial]:
    """Halve the steps in price where the cost moves, and return trials of strictly rising cost."""
    tried, floor = list(coarse), LEAST_STEP * trials.runtime.market.paid.min()
    for _ in range(halvings):
        for cheaper, costlier in pairwise(tried[1:]):
            # After an expensive first purchase, the whole choice can lie within a few percent of the cost.
            step = COST_STEP if cheaper.price < NEAR * costlier.price else FINE_COST_STEP
            if costlier.price and costlier.mean_cost > (1 + step) * cheaper.mean_cost + floor:
                tried.append(_guarded(trials, math.sqrt(cheaper.price * costlier.price)))
        tried.sort(key=lambda trial: -trial.price)
    steps = [tried[:1]]  # Each holds the trials of one cost.
    for trial in tried[1:]:
        if trial.mean_cost > (1 + SAME_COST) * steps[-1][0].mean_cost:
            steps.append([trial])
        elif len(steps) > 1 and trial.mean_cost >= steps[-1][0].mean_cost:
            steps[-1].append(trial)
    return [step[-1] for step in steps]  # Its lowest price is the safest on new rows.


def with_limits(trials: Trials, curve: list[Trial]) -> list[Trial]:
    """Add points that run under a hard limit, where they beat the cheaper points. Drop any that a cheaper one beats.

    A price that buys one feature often buys a second too, so the cost can jump, and a limit lies in between. A tight
    limit also keeps the agent from starting on a plan that it cannot finish.
    """
    market, metric = trials.runtime.market, trials.goal.judged_by
    steps = market.paid.min() * np.arange(1, TIGHT_LIMITS + 1)
    tight = market.least_cost + steps
    terms = [(curve[len(curve) // 2].price, limit) for limit in tight.tolist() if limit < curve[-1].mean_cost]
    for cheaper, costlier in pairwise(curve):
        if costlier.mean_cost > max((1 + 2 * COST_STEP) * cheaper.mean_cost, tight[0] / 2):
            bills = np.quantile(costlier.result["cost"], np.linspace(0, 0.9, 4), method="lower")
            one_feature = market.least_cost + np.quantile(market.paid, [0, 0.5, 1], method="lower")
            limits = np.unique([*bills, *one_feature])
            limits = limits[
                (limits >= tight[0]) & (limits > cheaper.mean_cost) & (limits < costlier.result["cost"].max())
            ]
            # Where one expensive feature makes the jump, also try limits that keep it but drop a few cheap ones.
            limits = np.union1d(limits, (under := bills[0] - steps[:3])[under > max(tight[0], cheaper.mean_cost)])
            # With no room to look ahead, a purchase is worth less: hence the halved price.
            terms += product((costlier.price, costlier.price / 2), limits.tolist())

    merits = {trial: trial.merit(metric) for trial in [*curve, *(trials(*each) for each in terms)]}
    kept = curve[:1]
    for trial in sorted(merits, key=lambda trial: (trial.mean_cost, -merits[trial].mean())):
        lead = merits[trial] - max((merits[cheaper] for cheaper in kept), key=np.mean)
        noise, apart = 2 * standard_error(lead), trial.mean_cost > (1 + COST_STEP) * kept[-1].mean_cost
        wanted = lead.mean() >= -noise if trial in curve else lead.mean() > (0 if apart else noise)
        if wanted and trial.mean_cost > kept[-1].mean_cost:
            kept.append(trial)
    return kept


def _guarded(trials: Trials, price: float) -> Trial:
    """A trial at this price, barring features so expensive and so seldom bought that these rows cannot measure them."""
    cost, paid = trials(price).result["cost"], trials.runtime.market.paid
    unmeasured = paid[paid > max(cost.max(), RARE * cost.sum())] if cost.any() else []
    return trials(price, JUST_UNDER * float(min(unmeasured, default=np.inf)))
