import numpy as np
import pytest

from aeddqn_tf.data.costs import read_class_weights, read_costs, read_mistake_costs
from aeddqn_tf.data.dataset import Column
from aeddqn_tf.errors import InputError

COSTS = "feature,cost,group,group_cost\nTSH,20.68,blood,2.1\nage,0,,\nT3,9.31,blood,2.1\nnote,1,desk,4\n"
CLASSES = ("bad", "good")


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "costs.csv").write_text(text, "utf-8")
        return tmp_path / "costs.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        COSTS,
        "Price list\n" + COSTS.replace(",", ";").replace(".", ","),
        COSTS.upper().replace("GROUP_", "Group ").replace("20.68", "$20.68"),
        COSTS.replace("0,,", "0").replace("9.31,blood,2.1", "9.31,Blood,"),
    ],
)
def test_costs_follow_the_order_of_the_features(write, text):
    costs = read_costs(write(text), ["age", "T3", "TSH"], left_out=["note"])
    assert costs.own.tolist() == [0, 9.31, 20.68]
    assert (costs.group.tolist(), costs.group_costs.tolist()) == ([-1, 0, 0], [2.1])


def test_costs_from_a_mapping():
    costs = read_costs({"b": 2, "a": 0.5}, ["a", "b"])
    assert (costs.own.tolist(), costs.group.tolist(), len(costs.group_costs)) == ([0.5, 2], [-1, -1], 0)
    with pytest.raises(InputError, match="every feature free"):
        read_costs({"a": 0}, ["a"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TSH", "THS", "names 'THS', not among the features, and has no cost for 'TSH'"),
        ("note", "age", "'age' more than once"),
        ("20.68", "-1", "cost of 'TSH' is '-1'"),
        ("20.68", "dear", "cost of 'TSH' is 'dear'"),
        ("20.68", "<20", "cost of 'TSH' is '<20'"),
        ("20.68,blood,2.1", "$20.68,blood,€2.1", "group_cost of 'TSH': '€2.1' is not a number in the column's unit"),
        ("20.68", "", "cost of 'TSH' is empty"),
        ("20.68", "inf", "cost of 'TSH': 'inf' is infinite"),
        ("9.31,blood,2.1", "9.31,blood,3", "'blood' needs one group_cost"),
        ("9.31,blood", "9.31,", "'T3' a group_cost but no group"),
        ("group_cost", "shared", "no column 'group_cost'"),
    ],
)
def test_bad_costs_are_refused_by_name(write, old, new, message):
    with pytest.raises(InputError, match=message):
        read_costs(write(COSTS.replace(old, new)), ["age", "T3", "TSH"], left_out=["note"])


def test_a_column_of_notes_is_skipped_unless_its_name_suggests_a_cost(write):
    assert read_costs(write("feature,cost,unit\nage,1,5\n"), ["age"]).own.tolist() == [1]
    with pytest.raises(InputError, match="would not be read: 'unit price'"):
        read_costs(write("feature,cost,unit price\nage,1,5\n"), ["age"])


def test_mistake_costs_of_three_classes_are_put_in_their_order(write):
    path = write("true,b,c,a\nc,6,0,5\na,1,2,0\nb,0,4,3\n")
    assert read_mistake_costs(path, ["a", "b", "c"]).tolist() == [[0, 1, 2], [3, 0, 4], [5, 6, 0]]


def test_mistake_costs_are_true_by_predicted(write):
    for source in (write(",Good,bad\ngood,,1\nbad,5,0\n"), [[0, 5], [1, 0]]):
        assert read_mistake_costs(source, CLASSES).tolist() == [[0, 5], [1, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("true,bad,good\nbad,0,5\n", "misses or repeats 'good'"),
        ("true,bad,fine\nbad,0,5\ngood,1,0\n", "'fine'"),
        ("true,bad,good\nbad,0,-5\ngood,1,0\n", "calling 'bad' 'good' is '-5'"),
        ("true,bad,good\nbad,5,0\ngood,0,1\n", "does not favour right answers"),
        ("true,bad,good\nbad,0,0\ngood,0,0\n", "does not favour right answers"),
    ],
)
def test_bad_mistake_costs_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_mistake_costs(write(text), CLASSES)


@pytest.mark.parametrize(
    ("spec", "weights"),
    [
        (None, [1, 1]),
        ("Balanced", [2, 2 / 3]),
        ("BAD=5", [5, 1]),
        ("good = 2, bad=.5", [0.5, 2]),
        ({"good": 3}, [1, 3]),
    ],
)
def test_class_weights(spec, weights):
    assert read_class_weights(spec, CLASSES, np.array([0, 1, 1, 1])).tolist() == weights


def test_a_weighted_class_may_have_an_equals_sign_in_its_name():
    assert read_class_weights(">50K=3,<=50K=2", ("<=50K", ">50K"), np.array([0, 1])).tolist() == [2, 3]


@pytest.mark.parametrize(
    ("spec", "message"),
    [("heavy", "cannot be read"), ("ugly=2", "'ugly'"), ("bad=0", "above 0"), ("bad=1,Bad=2", "twice")],
)
def test_bad_class_weights_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        read_class_weights(spec, CLASSES, np.array([0, 1]))


RULES = (
    "feature,cost,Delayed,always,requires\nsex,1,no,YES,\nweeks,1,,,Sex = Female\nscan,9,yes,,weeks=12\nhb,2,1,,scan\n"
)
COLUMNS = [Column("sex", ("male", "female")), Column("weeks"), Column("scan"), Column("hb")]


def test_rules_of_ordering(write):
    costs = read_costs(write(RULES), [column.name for column in COLUMNS], columns=COLUMNS)
    assert (costs.delayed.tolist(), costs.always.tolist()) == ([0, 0, 1, 1], [1, 0, 0, 0])
    assert costs.requires.tolist() == [-1, 0, 1, 2]
    np.testing.assert_array_equal(costs.required_value, [np.nan, 1, 12, np.nan])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("9,yes", "9,soon", "delayed of 'scan' is 'soon'"),
        ("Sex =", "gender =", "'gender = Female', which names no feature"),
        ("Female", "woman", "no case can meet.*'male', 'female'"),
        ("=12", "=", "no case can meet"),
        ("=12", "=late", "'late' is not a number"),
        ("weeks=12", "hb", "circular rule: .*'scan' requires 'hb'"),
        ("weeks=12", "scan", "'scan' requires 'scan'"),
    ],
)
def test_bad_rules_are_refused_by_name(write, old, new, message):
    with pytest.raises(InputError, match=message):
        read_costs(write(RULES.replace(old, new)), [column.name for column in COLUMNS], columns=COLUMNS)
