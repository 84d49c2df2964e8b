"""The ways into a model in Python buy and answer alike, for every kind of model."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from aeddqn_tf import InputError

CASE = {"age": 50, "smoker": "no", "Blood type": "O", "marker": 0.4, "enzyme": 1, "noise": 0}
FIELDS = ("prediction", "cost", "refer", "rounds", "warning")


@pytest.fixture(params=["default", "budget", "max_cost"])
def compared(served, request):
    """The terms, and for each sample its values by name and its row from `predict`."""
    model = served.model
    terms = {} if request.param == "default" else {request.param: 0.7 * model.curve.mean_cost.max()}
    cases = [dict(zip(model.features, row, strict=True)) for row in served.values()]
    return terms, list(zip(cases, model.predict(served.path, **terms).itertuples(), strict=True))


@pytest.mark.parametrize("batch", [False, True])
def test_acquire_equals_predict_and_fetches_each_purchase_once(served, compared, batch):
    (terms, rows), about = compared, served.model.description
    for case, whole in rows:
        fetched = []

        def fetch(asked, case=case, fetched=fetched):
            fetched += asked if batch else [asked]
            return {name: case[name] for name in asked} if batch else case[asked]

        answer = served.model.acquire(fetch, batch=batch, **terms)
        assert [getattr(answer, name) for name in FIELDS] == [getattr(whole, name) for name in FIELDS]
        assert "|".join(answer.features) == whole.features
        assert answer.confidence == pytest.approx(whole.confidence, abs=1e-5)
        arrived = [name for name in fetched if not np.isnan(about.parse(name, case[name])).any()]
        assert len(set(fetched)) == len(fetched) and [x for x in arrived if x not in about.free] == answer.features


def test_next_step_on_all_cases_at_once_equals_predict(served, compared):
    (terms, rows), about = compared, served.model.description
    known, unavailable = [{} for _ in rows], [[] for _ in rows]
    spent, rounds = np.zeros(len(rows)), np.zeros(len(rows), int)
    for _ in range(len(about.features) + 1):
        steps = served.model.next_step(known, unavailable, spent, rounds, **terms)
        for row, (step, (case, _)) in enumerate(zip(steps, rows, strict=True)):
            missing = [name for name in step.features if np.isnan(about.parse(name, case[name])).any()]
            arrived = [name for name in step.features if name not in missing]
            before, order = (np.isin(about.features, list(names)) for names in (known[row], arrived))
            spent[row] += about.market.total(order, known=before[None]) if missing else step.cost
            rounds[row] += bool(about.delayed.intersection(arrived))
            known[row] |= {name: case[name] for name in arrived}
            unavailable[row] += missing
    for row, (step, (_, whole)) in enumerate(zip(steps, rows, strict=True)):
        assert "|".join(name for name in known[row] if name not in about.free) == whole.features
        assert (step.feature, step.prediction, step.refer) == (None, whole.prediction, whole.refer)
        assert (spent[row], rounds[row], step.confidence) == pytest.approx(
            (whole.cost, whole.rounds, whole.confidence), abs=1e-5
        )


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("failure", [ConnectionError, KeyboardInterrupt])
def test_a_case_goes_on_after_fetch_fails_at_any_point_and_pays_once(rules, batch, failure):
    model, calls = rules.model, []

    def fetch(asked):
        if len(calls) == failing:
            raise failure
        calls.append(asked)
        return CASE if batch else CASE[asked]

    failing = None
    unbroken, all_calls = model.acquire(fetch, batch=batch, price=0), calls.copy()
    assert unbroken.rounds == 2 and len(unbroken.features) > 4  # So some round holds several features.
    for stop in range(len(all_calls)):
        calls, failing = [], stop
        with pytest.raises(failure) as caught:
            model.acquire(fetch, batch=batch, price=0)
        case, failing = caught.value.case, None
        assert case.features == unbroken.features[: len(case.features)] and case.cost < unbroken.cost
        assert model.acquire(fetch, batch=batch, price=0, resume=case) == unbroken
        assert calls == all_calls


def test_a_value_that_cannot_be_read_is_asked_for_again_on_resuming(rules):
    with pytest.raises(InputError, match="marker") as caught:
        rules.model.acquire((CASE | {"marker": "high"}).get, price=0)
    case = pickle.loads(pickle.dumps(caught.value.case))
    assert "marker" in case.awaited
    assert rules.model.acquire(CASE.get, price=0, resume=case) == rules.model.acquire(CASE.get, price=0)
    assert "marker" in case.awaited  # Resuming leaves it as it was.
    with pytest.raises(InputError, match="Leave out `known`"):
        rules.model.acquire(CASE.get, {"age": 1}, resume=case)


def test_a_batch_must_come_back_as_a_mapping(rules):
    with pytest.raises(InputError, match="must return a mapping"):
        rules.model.acquire(lambda names: [1] * len(names), batch=True)


@pytest.mark.parametrize("rounds", [-1, 0.5, np.nan, [0, 1, 2], "two"])
def test_the_rounds_must_be_a_count(rules, rounds):
    with pytest.raises(InputError, match="rounds is"):
        rules.model.next_step([{}, {}], rounds=rounds)


def test_a_known_value_costs_nothing_and_pays_for_its_group(table_model):
    others = ["smoker", "Blood type", "enzyme", "noise"]
    steps = table_model.next_step([{"age": 50}, {"age": 50, "enzyme": 1}], [others] * 2, price=0)
    assert [(step.feature, step.cost) for step in steps] == [("marker", 12.78), ("marker", 10.68)]
    answer = table_model.acquire({"marker": 1}.get, {"age": 50, "enzyme": 1}, price=0, max_cost=10.68)
    assert (answer.features, answer.cost) == (["marker"], 10.68)


@pytest.mark.parametrize("wrong", [{"fetch": CASE}, {"known": ["age"]}, {"watch": True}, {"resume": {}}], ids=min)
def test_acquire_names_an_argument_of_the_wrong_type(table_model, wrong):
    with pytest.raises(InputError, match=f"`{min(wrong)}` is of type"):
        table_model.acquire(**{"fetch": CASE.get} | wrong)


def test_predictions_keep_the_index_of_a_frame(table_model):
    assert table_model.predict(pd.DataFrame([CASE] * 2, index=["bo", "ann"])).index.tolist() == ["bo", "ann"]


def test_a_known_value_that_is_blank_is_fetched(table_model):
    assert table_model.acquire(CASE.get, {"marker": None, "age": ""}) == table_model.acquire(CASE.get)


@pytest.mark.parametrize("unavailable", [[["marker"]], [[], [], ["marker"]]])
def test_what_is_unavailable_is_listed_once_for_each_case(table_model, unavailable):
    with pytest.raises(InputError, match="one list of features for each case"):
        table_model.next_step([{}, {}], unavailable)


def test_a_patch_takes_all_its_numbers_or_none(table_model):
    description = replace(table_model.description, categories=[], features=["r0c0"], numbers=4)
    assert description.parse("r0c0", "1, 2 3 4").tolist() == [1, 2, 3, 4]
    assert np.isnan(description.parse("r0c0", None)).tolist() == [True] * 4
    with pytest.raises(InputError, match=r"takes 4 number\(s\), and got 3"):
        description.parse("r0c0", [1, 2, 3])
