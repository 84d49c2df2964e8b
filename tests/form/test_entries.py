from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeddqn_tf.data.dataset import Column
from aeddqn_tf.data.tables.categories import categorical
from aeddqn_tf.errors import InputError
from aeddqn_tf.form.entries import read_value, write_value
from aeddqn_tf.form.fields import Field
from aeddqn_tf.form.history import History
from aeddqn_tf.form.reasons import Reason, explain, likely_results

from .names import CLASSES, FLAG, FOLLOW_UP, LEFT, RIGHT


@given(st.floats(width=32, allow_nan=False, allow_infinity=False) | st.just(1.125), st.sampled_from(["", ".", ","]))
def test_a_number_that_is_shown_reads_back_the_same(number, mark):
    column = Column("x", decimal=mark)
    description = SimpleNamespace(columns=[column], index={"x": 0}, image_shape=[])
    assert read_value(description, "x", write_value(column, number)) == number


def test_a_point_is_no_decimal_mark_where_the_training_file_used_a_comma():
    description = SimpleNamespace(columns=[Column("x", decimal=",")], index={"x": 0}, image_shape=[])
    assert read_value(description, "x", "1.200") == 1200


@pytest.mark.parametrize(
    ("usual", "results"),
    [((0, 1), [0, 1]), ((1, 3), [1, 2, 3]), ((36.0, 39.2), [36, 36.8, 37.6, 38.4, 39.2]), ((5, 5), [5]),
     ((1, 10_000), [1, 10, 100, 1_000, 10_000])],
)  # fmt: skip
def test_the_results_that_are_tried_span_the_usual_range(usual, results):
    assert likely_results(Column("x", usual=usual)) == results


def test_a_correction_keeps_the_bill_true_and_within_the_limit(table_model):
    history = History(table_model.description, {"age": 50.0, "noise": 1.0}, [{"marker": 0.5}, {"enzyme": None}])
    assert history.corrected("marker", 2.0, np.inf).case.cost == pytest.approx(12.78)
    assert history.corrected("marker", None, np.inf).case.cost == pytest.approx(12.78)
    assert history.corrected("enzyme", 1.0, 17.09).case.cost == pytest.approx(17.09)
    with pytest.raises(InputError, match=r"cost to 17\.09, and the limit is 17"):
        history.corrected("enzyme", 1.0, 17)


def test_a_known_value_that_is_withdrawn_may_be_ordered_unless_it_is_free(table_model):
    history = History(table_model.description, {"age": 50.0, "marker": 1.0})
    assert history.corrected("marker", None, np.inf).corrected("age", None, np.inf).values == {"age": None}


@pytest.mark.parametrize("flag", ["no", None])
def test_the_model_does_not_see_a_result_while_it_is_set_aside(rules_model, flag):
    description = rules_model.description
    history = History(description, {}, [{FLAG: "yes"}, {FOLLOW_UP: 0.5}, {LEFT: 1.0}])
    lapsed = history.corrected(FLAG, flag, np.inf).corrected(LEFT, None, np.inf)
    lapsed = History.from_json(description, lapsed.to_json())
    assert lapsed.set_aside == [FOLLOW_UP] and np.isnan(lapsed.case.numbers[description.find([FOLLOW_UP, LEFT])]).all()
    assert (lapsed.case.cost, lapsed.case.rounds) == (16, 1)
    assert lapsed.corrected(FLAG, "yes", np.inf).corrected(LEFT, 1.0, np.inf) == history


def test_a_category_is_shown_in_its_commonest_spelling(table_model):
    column = categorical(Column("x"), {"Pump": 5, "PUMP": 2, "Fan": 1, "fan": 3})
    assert [write_value(column, category) for category in column.categories] == ["fan", "Pump"]
    description = table_model.description
    field = Field.holding(description, "Blood type", read_value(description, "Blood type", "ab"))
    assert (field.text, field.choices) == ("AB", ["A", "AB", "B", "O", "other"])
    with pytest.raises(InputError, match=r"one of .*AB"):
        read_value(description, "Blood type", "C")
    assert read_value(description, "Blood type", "Other") == "other"


def test_a_correction_may_not_add_a_round_beyond_the_most(rules_model):
    description = replace(rules_model.description, costs=rules_model.description.costs | {"max_rounds": 1})
    history = History(description, {}, [{LEFT: None}, {RIGHT: 1.0}])
    assert history.corrected(RIGHT, 2.0, np.inf).case.rounds == 1
    with pytest.raises(InputError, match="2 rounds, and the limit is 1"):
        history.corrected(LEFT, 1.0, np.inf)


def test_a_result_is_decisive_only_if_it_could_change_the_answer_to_what_is_known(rules_model):
    def reason_for(feature, known):
        return explain(rules_model, known, rules_model.next_step([known])[0], feature)

    assert reason_for(LEFT, {RIGHT: 0.0}).decisive
    for value, answer in zip((2.0, -2.0), CLASSES, strict=True):
        reason = reason_for(FLAG, {LEFT: value, RIGHT: value})
        assert not reason.decisive and [step.prediction for step in reason.outcomes.values()] == [answer] * 2


def test_a_result_is_decisive_if_all_of_its_values_lead_away_from_the_present_answer():
    now, then = (SimpleNamespace(refer=False, prediction=answer) for answer in ("sound", "faulty"))
    assert Reason("oil", False, now, {"1": then, "2": then}).decisive
