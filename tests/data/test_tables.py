import logging
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aeddqn_tf.data.cells import BLANKS
from aeddqn_tf.data.dataset import Column
from aeddqn_tf.data.inputs import Schema, read_array, read_inputs, read_labelled
from aeddqn_tf.data.loading import dataset_from_arrays, load_dataset
from aeddqn_tf.data.tables.columns import parse_value
from aeddqn_tf.data.tables.numbers import plain_numbers
from aeddqn_tf.errors import InputError

FRAME = pd.DataFrame(
    {
        "age": np.arange(40) * 7 % 43 + 20,
        "dose": np.where(np.arange(40) == 3, np.nan, np.arange(40) / 8),
        "smoker": ["yes", "no"] * 20,
        "colour": ["red", "None", "red", "blue", "red"] * 8,
        "outcome": ["ill", "well", "well", "well"] * 10,
    }
)
CLEAN = FRAME.to_csv(index=False)
COLUMNS = (Column("dose"), Column("smoker", ("no", "yes")), Column("colour", ("red", "blue")))


@pytest.fixture
def write(tmp_path):
    def write(table, name="cases.csv"):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def load(path, **options):
    return load_dataset(str(path), **{"label": "outcome"} | options)


def roles(columns):
    return tuple(Column(column.name, column.categories) for column in columns)


def arrays_to_inputs(x, columns):
    return read_array(x, Schema(columns)).x


def small_parts(monkeypatch):
    monkeypatch.setattr("aeddqn_tf.data.tables.parquet._PART_CELLS", 0)
    monkeypatch.setattr("aeddqn_tf.data.tables.delimited._PART_CHARACTERS", 0)


def contents(data):
    parts = [(s.x.tobytes(), s.y.tolist(), s.ids.tolist()) for s in (data.train, data.validation, data.test)]
    return data.classes, roles(data.columns), parts


def test_a_clean_table(write, caplog):
    caplog.set_level(logging.INFO)
    data = load(write(CLEAN))
    assert (data.name, data.label, data.classes) == ("cases", "outcome", ("ill", "well"))
    assert roles(data.columns[:3]) == (Column("age"), Column("dose"), Column("smoker", ("no", "yes")))
    assert data.columns[3].categories[0] == "red"
    assert set(data.columns[3].categories) == {"red", "blue", "none"}
    assert [len(part) for part in (data.train, data.validation, data.test)] == [26, 6, 8]
    for part in (data.train, data.validation, data.test):
        rows = FRAME.iloc[part.ids.astype(int) - 1]
        np.testing.assert_array_equal(part.x[:, :3], np.c_[rows.age, rows.dose, rows.smoker == "yes"])
        assert [data.columns[3].categories[int(c)] for c in part.x[:, 3]] == list(rows.colour.str.lower())
        assert [data.classes[c] for c in part.y] == list(rows.outcome)
    assert "Numbers: age, dose" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(index=False, sep=";", decimal=","),
        FRAME.to_csv(index=False, decimal=","),
        FRAME.to_csv(index=False, sep="\t", na_rep="?"),
        FRAME.to_csv(na_rep="NA"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Cases, by visit\nExported:,today,,,\n\n" + CLEAN,
        CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("well", "WELL", 3).replace("red", "Red", 2).replace("yes", "TRUE", 5),
        CLEAN + "50,1,no,red,\n",
    ],
    ids=range(11),
)
def test_a_table_as_people_save_it_equals_the_clean_one(write, text):
    assert contents(load(write(text, "saved.csv"))) == contents(load(write(CLEAN)))


def test_excel_and_parquet_equal_csv(write, tmp_path):
    typed = FRAME.assign(smoker=FRAME.smoker == "yes", seen=pd.date_range("2024-01-01", periods=40))
    typed.to_excel(tmp_path / "cases.xlsx", index=False, startrow=2)
    typed.astype({"colour": "category", "age": "Int64"}).to_parquet(tmp_path / "cases.parquet")
    for name in ("cases.xlsx", "cases.parquet"):
        assert contents(load(tmp_path / name)) == contents(load(write(CLEAN)))


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d.%m.%y", "%m/%d/%Y %H:%M", "%d %b %Y", "%A, %B %d, %Y", "%Y%m%d", "%b-%y"]
)
def test_dates_free_text_and_constants_are_left_out(write, caplog, spelling):
    dates = pd.to_datetime(["2024-01-15", "2023-11-02"] * 20).strftime(spelling)
    extra = FRAME.assign(seen=dates, note=[f"note {n}" for n in range(40)], site=1, nothing="?")
    assert load(write(extra), ignore=["AGE"]).left_out == ("age", "seen", "note", "site", "nothing")
    assert "'seen': it holds dates" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN, {"label": None}, "Likely columns: 'outcome'"),
        (CLEAN, {"label": "result"}, "no column 'result'"),
        (CLEAN, {"ignore": ["outcome"]}, "is the label"),
        (CLEAN, {"data_dir": "."}, "--data-dir applies to named"),
        (CLEAN.replace(",0.5,", ",high,"), {}, "row 6, column 'dose': 'high' is not a number"),
        (CLEAN.replace(",0.5,", ",inf,"), {}, "row 6, column 'dose': 'inf' is infinite"),
        (CLEAN.replace(",0.5,", ",1e39,"), {}, "too large"),
        (CLEAN.replace(",0.5,", ',"1,500",'), {}, "row 6, column 'dose': '1,500' may have .* --decimal"),
        (CLEAN.replace(",0.5,", ",0,5,"), {}, "row 6 has more cells"),
        (CLEAN.replace(",0.5,", ',"0.5,'), {}, "row 6: .* quote"),
        (CLEAN.replace("ill", "Well"), {}, "only one class, 'well'"),
        (CLEAN.replace("dose", "age"), {}, "several columns named 'age'"),
        (FRAME.assign(age=FRAME.age.astype(str) + [" kg", " lb"] * 20), {}, "numbers in different units"),
        (FRAME[["outcome"]], {}, "no column that can be a feature"),
        (FRAME.head(2), {}, "too few"),
        ("", {}, "holds no data"),
        (pd.DataFrame({"a": range(1001), "outcome": range(1001)}), {}, "1,001 classes"),
        (pd.DataFrame(np.eye(2, 10_001)).assign(outcome=[0, 1]), {}, "10,001 feature columns"),
    ],
    ids=range(18),
)
def test_refusals_name_the_cause(write, text, options, message):
    with pytest.raises(InputError, match=message):
        load(write(text), **options)


def test_another_encoding_is_refused_with_the_fix(tmp_path):
    (tmp_path / "cases.csv").write_text(CLEAN.replace("red", "grün"), "cp1252")
    with pytest.raises(InputError, match=r"row 2: .*gr\?n.* --encoding"):
        load(tmp_path / "cases.csv")


def test_numeric_labels_sort_by_value_and_a_class_of_one_row_is_trained_on(write, caplog):
    data = load(write(FRAME.assign(outcome=["10", "2.0", "-1", "2"] * 9 + ["2", "2", "10", "3"])))
    assert data.classes == ("-1", "2", "3", "10")
    assert 2 in data.train.y
    assert "no sample of class '3'" in caplog.text


def test_rows_of_one_id_and_identical_rows_stay_together(write):
    table = pd.concat([FRAME.assign(who=np.arange(40) // 2), FRAME.assign(who=100 + np.arange(40))])
    data = load(write(table), id_column="who")
    parts = (data.train, data.validation, data.test)
    assert sum(len(set(part.ids)) for part in parts) == 60
    assert sum(len(set(part.x[:, 0])) for part in parts) == 40


def test_given_splits_are_kept_and_checked(write, caplog, tmp_path):
    train = write(FRAME.assign(row=range(40)), "train.csv")
    data = load(train, test=write(FRAME.assign(row=range(40)).head(5).iloc[:, ::-1]))
    assert (data.name, len(data.test), len(data.train)) == (tmp_path.name, 5, 32)
    assert "5 rows that are identical" in caplog.text
    assert "'row' looks like an identifier" in caplog.text
    with pytest.raises(InputError, match="never saw: 'dead'"):
        load(train, test=write(CLEAN.replace("ill", "dead")))


def test_the_seed_chooses_the_splits(write):
    first, again, other = (load(write(CLEAN), seed=seed).test.ids.tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_identifiers_that_given_splits_share_are_reported(write, caplog):
    test = write(FRAME.assign(who=range(37, 77), age=99), "test.csv")
    load(write(FRAME.assign(who=range(40))), test=test, id_column="who")
    assert "The test data has 3 rows whose id is also in the train data" in caplog.text


def test_held_out_rows_of_the_same_file_add_no_category_and_widen_no_range(write):
    clean, odd = load(write(CLEAN)), FRAME.copy()
    odd.loc[int(clean.test.ids[0]) - 1, ["age", "colour"]] = 5000, "green"
    data = load(write(odd))
    assert data.test.x[0, [0, 3]].tolist() == [5000, -1]
    assert data.columns == clean.columns


def test_categories_come_from_training_rows_and_are_capped(write, monkeypatch):
    monkeypatch.setattr("aeddqn_tf.data.tables.categories.MAX_CATEGORIES", 32)
    colours = [f"c{n}" for n in range(40) for _ in range(50 - n)]
    table = pd.DataFrame({"colour": colours, "outcome": np.arange(len(colours)) % 2})
    other = write("colour,outcome\nc0,0\nc39,1\nnew,0\n", "other.csv")
    data = load(write(table), validation=other, test=other)
    assert data.columns[0].categories == tuple(f"c{n}" for n in range(32))
    assert data.test.x[:, 0].tolist() == [0, -1, -1]


def test_inputs_are_matched_by_name(write):
    path = write("extra,Colour,smoker,dose,who\nx,Blue,Y,1.5,ann\n\n,green,0,?,bo\n")
    inputs = next(read_inputs(path, Schema(COLUMNS, id_column="who")))
    np.testing.assert_array_equal(inputs.x, [[1.5, 1, 1], [np.nan, 0, -1]])
    assert (inputs.ids.tolist(), inputs.y.tolist()) == (["ann", "bo"], [-1, -1])
    assert next(read_inputs(path, Schema(COLUMNS, id_column="absent"))).ids.tolist() == ["1", "2"]
    with pytest.raises(InputError, match="no column 'age'"):
        next(read_inputs(path, Schema([Column("age")])))
    with pytest.raises(InputError, match="the model takes images"):
        next(read_inputs(path, Schema(image_shape=(8, 8, 1))))


def test_a_labelled_table_is_read_whole_with_its_by_column(write):
    path = write("dose,site,outcome\n1,north,WELL\n2,east,\n3,south,ill\n")
    samples, sites = read_labelled(
        str(path), Schema(COLUMNS[:1]), classes=("ill", "well"), label="outcome", data_dir=None, by="site", seed=0
    )
    assert (samples.x.tolist(), samples.y.tolist()) == ([[1], [3]], [1, 0])
    assert (samples.ids.tolist(), sites.tolist()) == (["1", "3"], ["north", "south"])


@pytest.mark.parametrize(
    ("column", "value", "number"),
    [
        *[(0, text, 1234.5) for text in ("1234,5", "1,234.5", "1.234,5", "1 234,5", " $1234.50 ")],
        *[(column, blank, np.nan) for column in (0, 2) for blank in (None, "NA", " ? ", np.nan)],
        *[(0, True, 1), (1, True, 1), (1, 0.0, 0), (1, "N", 0), (2, " BLUE", 1), (2, "None", -1)],
    ],
)
def test_typed_values(column, value, number):
    np.testing.assert_equal(parse_value(COLUMNS[column], value), number)


@pytest.mark.parametrize("value", ["high", "1,234", "1_0", np.inf, 1e39])
def test_typed_values_that_are_no_number(value):
    with pytest.raises(InputError, match=r"^dose: "):
        parse_value(COLUMNS[0], value)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(width=32, allow_infinity=False))
def test_a_number_is_the_same_typed_as_text_or_in_an_array(value):
    frames = [pd.DataFrame({"dose": [cell]}) for cell in (value, repr(value))]
    results = [arrays_to_inputs(frame, COLUMNS[:1])[0, 0] for frame in frames]
    np.testing.assert_array_equal([*results, parse_value(COLUMNS[0], value)], [value] * 3)


def test_a_frame_in_memory_follows_the_rules_of_files_but_keeps_every_number():
    frame = FRAME.drop(columns="outcome").assign(site=1, note=[f"note {n}" for n in range(40)])
    data = dataset_from_arrays(frame, np.arange(40) % 2, seed=0, groups=np.arange(40) // 4)
    assert [column.name for column in data.columns] == ["age", "dose", "smoker", "colour", "site"]
    assert (data.classes, data.left_out, len(data.test)) == (("0", "1"), ("note",), 0)
    rows = data.validation.ids.astype(int) - 1
    assert (len(rows), len(set(rows // 4))) == (8, 2)
    np.testing.assert_array_equal(arrays_to_inputs(frame.iloc[rows, ::-1], data.columns), data.validation.x)


def test_arrays_are_matched_by_position():
    assert arrays_to_inputs([[2.5, "yes", "blue"]], COLUMNS).tolist() == [[2.5, 1, 1]]
    with pytest.raises(InputError, match="2 columns, and the model takes 3"):
        arrays_to_inputs(np.ones((1, 2)), COLUMNS)


def test_reading_a_table_imports_no_heavy_library(write):
    code = (
        "import sys; from aeddqn_tf.data import costs, inputs, loading;"
        "loading.load_dataset(sys.argv[1], label='outcome');"
        "print({'tensorflow', 'tensorflow_datasets', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, write(CLEAN)], text=True) == "set()\n"


def test_labels_differ_in_more_than_unicode_form_or_a_full_stop(write):
    labels = ["gu\u00e9ri", "gu\u00e9ri", "gue\u0301ri", "ill", "ill", "ill", "ill.", "\uff49ll"] * 5
    assert load(write(FRAME.assign(outcome=labels))).classes == ("gu\u00e9ri", "ill")


def test_points_that_may_separate_thousands_are_not_read_silently(write):
    amounts = ["980", "1.169", "5.951", "12.096"] * 10
    with pytest.raises(InputError, match=r"row 3, column 'amount': '1\.169' may have .* --decimal"):
        load(write(FRAME.assign(amount=amounts)))
    data = load(write(FRAME.assign(amount=amounts, dose=["1.200,5", "7"] * 20)))
    assert set(data.train.x[:, -1]) == {980, 1169, 5951, 12096}


@given(
    st.lists(
        st.one_of(
            st.floats().map(repr),
            st.tuples(
                *map(
                    st.sampled_from,
                    (["", "+", "-"], ["", "0", "12", "1234"], ["", ".", ","], ["", "5", "250"], ["", "e-3", "E40"]),
                )
            ).map("".join),
            st.sampled_from(["", "NA", "?", "-nan", "nan(1)", "Infinity", "1_0", "0x10", " 1", "1e39"]),
        ),
        min_size=1,
        max_size=3,
    )
)
@settings(max_examples=300)
def test_a_column_read_in_one_step_equals_its_cells_read_one_by_one(cells):
    for mark in ("", ".", ","):
        if (numbers := plain_numbers(pa.array(cells), mark, BLANKS)) is not None:
            np.testing.assert_array_equal(np.float32(numbers), [parse_value(Column("x"), cell, mark) for cell in cells])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_long_file_comes_in_parts_that_read_as_the_whole_would(tmp_path, monkeypatch, caplog, suffix):
    small_parts(monkeypatch)
    # Only the first part shows that the comma is a decimal mark.
    table = pd.DataFrame({"dose": ["0,5"] + ["1,250"] * 2499, "kind": "new"}, pd.RangeIndex(7, 2507, name="who"))
    getattr(table, f"to_{suffix}")(path := tmp_path / f"long.{suffix}")
    columns = [Column("dose"), Column("kind", ("old",))]
    for id_column, first in (("who", 7), (None, 1)):
        parts = list(read_inputs(path, Schema(columns, id_column=id_column)))
        assert len(parts) > 2
        assert np.concatenate([part.ids for part in parts]).tolist() == [str(first + row) for row in range(2500)]
        assert np.concatenate([part.x[:, 0] for part in parts]).tolist() == [0.5] + [1.25] * 2499
    assert caplog.text.count("kind: 2500 of 2500 values") == 2


@pytest.mark.parametrize("role", [{"label": "none"}, {"id_column": "none"}, {"ignore": ["none"]}])
def test_a_mistyped_column_is_refused_before_the_rest_is_read(write, monkeypatch, role):
    small_parts(monkeypatch)
    path = write("x,y\n" + "1,a\n2,b\n" * 5000 + "too,many,cells\n")
    with pytest.raises(InputError, match="has no column 'none'"):
        load_dataset(str(path), **{"label": "y"} | role)


def test_columns_read_in_threads_give_the_same_values_and_the_same_first_error(tmp_path, monkeypatch):
    rows = ["a,b,c,y", *(f"{row / 7:.2f},{'uvw'[row % 3]},{row * row % 31},{'pq'[row % 2]}" for row in range(200))]
    (good := tmp_path / "good.csv").write_text("\n".join(rows))
    (bad := tmp_path / "bad.csv").write_text("\n".join([*rows, "1,u,high,p", "low,u,1,p"]))
    plain = load_dataset(str(good), label="y")
    monkeypatch.setattr("aeddqn_tf.data.dataset.THREADED_ROWS", 1)
    threaded = load_dataset(str(good), label="y")
    assert threaded.columns == plain.columns
    np.testing.assert_array_equal(threaded.train.x, plain.train.x)
    with pytest.raises(InputError, match="row 203, column 'a'"):
        load_dataset(str(bad), label="y")
