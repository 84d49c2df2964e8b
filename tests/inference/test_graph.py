"""The exported functions with an untrained Q-network: whatever it wants, the rules hold."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.agent.networks import InformationNetwork
from aeddqn_tf.agent.problem import Problem
from aeddqn_tf.features.encoding import equal_bins
from aeddqn_tf.inference.graph import Graph, to_litert
from aeddqn_tf.inference.runtime import Runtime
from aeddqn_tf.serving.description import Description
from aeddqn_tf.serving.model import Model
from aeddqn_tf.settings import AgentSettings
from tests.ledger import FEATURES, NAMES, Ledger, random_costs, random_rows

NONE = np.nan
# Two chains of `always` features that hang on delayed results, beside others that compete for the same limit.
CHAINS = Costs.of(
    [1.1, 7.27, 0.35, 20.68, 2.5, 0, 0, 1.1, 0.35],
    group=[-1, 0, -1, -1, 0, 1, 1, -1, -1],
    group_costs=[2.1, 9.99],
    delayed=[1, 1, 0, 1, 1, 1, 1, 1, 0],
    always=[1, 1, 1, 1, 0, 0, 0, 0, 0],
    requires=[-1, 0, 0, 2, -1, -1, -1, -1, -1],
    required_value=[NONE, 0, 1, 1, NONE, NONE, NONE, NONE, NONE],
    round_cost=0.3,
    max_rounds=3,
)
PANELS = Costs.of([0, 0, 0, 0.01, 0.01, 0.01, 3, 3, 3], group=[0, 0, 0, 1, 1, 1, 1, 1, 1], group_costs=[2, 1])
OWN, ALL = np.arange(1, 10), [True] * 9
# Each is a price list, and the most purchases if there is a limit to those.
MODELS = {
    "plain": (random_costs(0, rounds=False, rules=False),),
    "rules": (random_costs(1, rounds=False),),
    "chains": (CHAINS,),
    "panels": (PANELS, 5),
    "rounds and groups of no cost": (replace(random_costs(2), round_cost=0, group_costs=np.zeros(2)), 4),
}
MORE = {
    "only the rounds are limited": (Costs.of(OWN, delayed=ALL, max_rounds=2),),
    "only the rounds cost": (Costs.of(0 * OWN, delayed=ALL, round_cost=1),),
    "only the groups cost": (Costs.of(0 * OWN, group=OWN % 3, group_costs=[1, 2, 3]), 4),
    "all is always bought": (Costs.of(OWN, delayed=ALL, always=ALL, requires=OWN // 2 - 1, round_cost=1),),
} | {f"random {seed}": (random_costs(seed),) for seed in range(3, 15)}


def untrained(costs, max_purchases=None):
    random, count = np.random.default_rng(0), len(costs.own)
    values, goal = random.uniform(0, 2, (50, count, 1)).astype(np.float32), Goal(np.ones(3))
    problem = Problem(values, np.ones((50, 3)), goal.class_weights, costs, equal_bins(values, 2))
    q_network = InformationNetwork(problem, AgentSettings(width=16, max_purchases=max_purchases), 0, "float32")
    for weight in q_network.weights:
        weight.assign(random.normal(0, 0.15, weight.shape))
    graph = Graph(q_network, 1, takes_given=True)

    def predict(values, known, state):
        return tf.nn.softmax(q_network.logits(state) + tf.reduce_sum(values, axis=1) * [0, 0.1, -0.1])

    functions = graph.buying_functions() | {"answer": graph.answering_function(predict)}
    point = {"price": 0.05, "max_cost": None, "mean_cost": 0, "from_limit": 0}
    description = Description(
        "columns", list("abc"), [f"f{index}" for index in range(count)], [], [False] * count, 1,
        model="untrained", categories=[[]] * count, reading=[{}] * count, table_options={}, known_column=None,
        left_out=[], brightness=None, costs=costs.to_json(), goal=goal.to_json(), curve=[point], default=0,
        limits=[point], usage=[], notes=[], label=None, id_column=None, seed=0,
    )  # fmt: skip
    return Model(description, Runtime({name: to_litert(f) for name, f in functions.items()}, Market(costs)), None)


@pytest.fixture(scope="module", params=[*MODELS, *(pytest.param(name, marks=pytest.mark.slow) for name in MORE)])
def model(request):
    return untrained(*(MODELS | MORE)[request.param])


def all_terms(model):
    least = model.description.market.least_cost
    limits = [least, round(least + 2.5, 2), round(least + 12.49, 2), np.inf]
    return [{"price": price, "max_cost": limit} for price in (0, 0.1) for limit in limits]


def audited(model, row, given, **terms):
    """Run a case order by order. Return its ledger and its answer."""
    ledger = Ledger(model.description.market.costs, row, given)

    def watch(step, spent):
        order = [f for f in model.description.find(step.features) if f not in ledger.free]
        assert (spent, step.cost) == (float(ledger.spent), float(ledger.price(order)))
        if order:
            ledger.order(order)

    known = {name: value for name, value, brought in zip(model.features, row, given, strict=True) if brought}
    answer = model.acquire(dict(zip(model.features, row, strict=True)).get, known, watch, **terms)
    ledger.close(terms.get("max_cost", np.inf))
    return ledger, answer


def test_rules_and_limits_hold_bills_add_up_and_whole_samples_buy_alike(model):
    panels = set()
    for seed, terms in enumerate(all_terms(model)):
        values, given = random_rows(30, seed)
        whole = model.to_frame(model.run(values, given, **terms))
        for row, brought, expected in zip(values, given, whole.itertuples(), strict=True):
            ledger, answer = audited(model, row, brought, **terms)
            bought = [NAMES[f] for f in ledger.bought]
            assert (bought, float(ledger.spent), ledger.rounds) == (answer.features, answer.cost, answer.rounds)
            assert ("|".join(bought), answer.cost, answer.rounds) == (expected.features, expected.cost, expected.rounds)
            assert answer.confidence == pytest.approx(expected.confidence, abs=1e-5)
            panels.add(expected.features)
    assert len(panels) > 5


def test_a_value_that_was_not_asked_for_changes_nothing(model):
    for seed, terms in enumerate(all_terms(model)):
        values, given = random_rows(30, seed)
        asked = [audited(model, *case, **terms)[0].asked for case in zip(values, given, strict=True)]
        asked = np.array([[f in features for f in range(FEATURES)] for features in asked])
        before = model.run(values, given, **terms)
        for other in (np.nan, 1e30, random_rows(30, seed + 100)[0]):
            after = model.run(np.where(asked, values, np.float32(other)), given, **terms)
            for name, x in before.items():
                np.testing.assert_array_equal(after[name], x, name)


def test_an_order_is_made_before_any_of_its_values_is_seen(model):
    """Change all that a case had not seen when it made an order. The whole-sample loop still makes that order."""
    values, given = random_rows(40, 0, missing=0)
    other, costs = (values + 1) % 3, model.description.market.costs
    for row, changed, brought in zip(values, other, given, strict=True):
        orders, known = [], {name: x for name, x, has in zip(NAMES, row, brought, strict=True) if has}
        fetched = dict(zip(NAMES, row, strict=True))
        model.acquire(lambda names, log=orders, fetched=fetched: log.append(names) or fetched, known, batch=True)
        seen, so_far = set(known), []
        for order in orders:
            so_far += [name for name in order if name not in model.description.free]
            mixed = np.where(np.isin(NAMES, list(seen)), row, changed)
            bought = model.run(mixed[None], brought[None])["order"][0]
            assert bought[: len(so_far)].tolist() == model.description.find(so_far)
            assert len(set(costs.delayed[model.description.find(order)])) == 1
            seen.update(order)


@pytest.fixture(scope="module")
def wide():
    return untrained(Costs.of([*[1] * 47, 0, 0, 0], group=[*[-1] * 47, 0, 0, 0], group_costs=[2]))


def test_there_is_no_cap_on_purchases(wide):
    row = np.ones(50, np.float32)
    assert wide.run(row[None], price=0)["cost"] == wide.acquire(lambda _: 1, price=0).cost == 49


def test_members_of_a_group_that_cost_nothing_more_are_one_order(wide):
    orders = []
    wide.acquire(lambda names: orders.append(names) or dict.fromkeys(names, 1), batch=True, price=0)
    assert [order for order in orders if len(order) > 1] == [["f47", "f48", "f49"]]
    (step,) = wide.next_step([{}], [wide.features[:47]], price=0)
    assert (step.feature, step.features, step.cost) == ("f47", ["f47", "f48", "f49"], 2)


def test_known_values_use_up_no_purchases_and_no_limit():
    model, known = untrained(Costs.equal(9), max_purchases=3), dict.fromkeys(NAMES[:5], 1)
    assert len(model.acquire(lambda _: 1, known, price=0, max_cost=3).features) == 3
    steps = model.next_step([known] * 3, spent=[0, 2, 3], price=0)
    assert [step.feature is None for step in steps] == [False, False, True]


def test_a_client_that_takes_one_feature_of_each_order_ends_where_the_whole_sample_does(wide):
    case, spent, row = {}, 0, np.arange(50, dtype=np.float32) % 3
    terms = {"price": 0, "max_cost": 30}
    while feature := (step := wide.next_step([case], spent=spent, **terms)[0]).feature:
        case[feature], spent = row[wide.features.index(feature)], spent + step.cost
    (whole,) = wide.predict(row[None], **terms).itertuples()
    assert "f47" in case and ("|".join(case), spent) == (whole.features, whole.cost)


def test_caution_raises_the_price_only_once_a_value_is_found_missing(wide):
    rows = np.ones((2, 50, 1), np.float32)
    rows[1, wide.run(rows[..., 0], price=1e-9)["order"][0, 0]] = np.nan
    assert wide._runtime.run(rows, None, 1e-9, np.inf, caution=1e12)["cost"].tolist() == [49, 0]
