"""Cells as labs, banks and spreadsheets write them, in every reader."""

import logging
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aeddqn_tf.data.costs import read_costs, read_mistake_costs
from aeddqn_tf.data.dataset import Column
from aeddqn_tf.data.inputs import Schema, read_array, read_inputs, read_labelled
from aeddqn_tf.data.loading import dataset_from_arrays, load_dataset
from aeddqn_tf.data.tables.columns import parse_value
from aeddqn_tf.data.tables.dates import holds_dates
from aeddqn_tf.data.tables.options import TableOptions
from aeddqn_tf.errors import InputError

ROWS = 120
NUMBERS = {str(number): number for number in range(20, 40)}
THOUSANDS = {f"{number}.585": number * 1000 + 585 for number in range(500, 900, 20)} | {"1.253.114": 1253114}
MISSING = ["-", ".", "n.d.", "#DIV/0!", "#VALUE!", "#WERT!", "NA"]
# For each kind of column, what each of its cells means.
KINDS = {
    "points between thousands": THOUSANDS,
    "commas between thousands": {"$" + text.replace(".", ","): number for text, number in THOUSANDS.items()},
    "spaces between thousands": {"1 200,5": 1200.5, "1\N{NARROW NO-BREAK SPACE}100": 1100, "980": 980, "1'050": 1050},
    "negative amounts": {"(5.50)": -5.5, "\N{MINUS SIGN}3": -3, "4-": -4, "2.25": 2.25},
    "full-width digits": NUMBERS | {"\uff12\uff15\uff0e\uff15": 25.5},
    "a score with signs for missing": {"1": 1, "2": 2, "3": 3} | dict.fromkeys(MISSING, np.nan),
    "measurements with signs for missing": NUMBERS | dict.fromkeys(MISSING, np.nan),
    "limits among measurements": NUMBERS | {"<19.5": 19.5, "> 40": 40},
    "limits among few values": {"<0.01": 0.01, "0.02": 0.02, "0.03": 0.03},
    "percentages": {f"{text}%": number for text, number in NUMBERS.items()},
    "a unit": {"29 kg/m2": 29, "30.5 kg/m2": 30.5, "27kg/m2": 27},
    "a unit with a plural": {"1 year": 1} | {f"{number} years": number for number in range(2, 20)},
    "genotypes": {text: text for text in ("AA", "Aa", "aa", "BB", "Bb")},
    "words in several cases": {"Male": "male", "male": "male", "FEMALE": "female"},
    "yes and no in several cases": {"Y": "yes", "y": "yes", "N": "no", "n": "no"},
    "padded text": {"Oslo\0\0": "oslo", "Oslo": "oslo", "Lima": "lima"},
    "long codes": {text: text for text in ("73211009", "73211010", "73211011", "73211012", "44054006")},
    "yes and no with signs for missing": {"yes": "yes", "no": "no", "-": None, "missing": None},
    "postcodes": {text: text for text in ("02134", "90210", "00501")},
    "signs as categories": {text: text for text in ("-", "+", "++")},
    "bands": {text: text for text in ("<30", "30-50", ">50")},
}


def table(cells=tuple(NUMBERS), labels=("ill", "well"), name="v", rows=ROWS):
    columns = {"age": np.arange(rows) * 37 % 127, name: np.resize(np.array(cells, object), rows)}
    return pd.DataFrame(columns | {"y": np.resize(np.repeat(labels, 3), rows)})


@pytest.fixture
def write(tmp_path):
    def write(content, name="cases.csv", sep=","):
        text = content if isinstance(content, str) else content.to_csv(index=False, sep=sep)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def load(path, test=None, **options):
    return load_dataset(str(path), test=test, label="y", options=TableOptions.of(options))


def in_order(data):
    rows = data.train.followed_by(data.validation).followed_by(data.test)
    return rows.take(np.argsort(rows.ids.astype(int)))


def predict(data, path, **options):
    schema = Schema(data.columns, options=data.options).given(TableOptions.of(options))
    return np.concatenate([part.x for part in read_inputs(path, schema)])


def assert_means(column, values, meanings):
    if column.categories:
        names = [*column.categories, "unseen"]
        assert [None if np.isnan(code) else names[int(code)] for code in values] == list(meanings)
    else:
        np.testing.assert_array_equal(values, np.array(meanings, np.float32))


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_column_has_its_values_in_every_reader(write, kind, separator):
    frame = table(list(KINDS[kind]))
    data = load(path := write(frame, sep=separator))
    column, schema, meanings = data.columns[1], Schema(data.columns), [KINDS[kind][cell] for cell in frame.v]
    assert bool(column.categories) == isinstance(meanings[0], str)
    labelled, _ = read_labelled(str(path), schema, classes=data.classes, label="y", data_dir=None, by=None, seed=0)
    frames = (frame, pl.DataFrame({name: list(frame[name]) for name in ("v", "age")}))
    for x in (in_order(data).x, predict(data, path), labelled.x, *(read_array(x, schema).x for x in frames)):
        assert_means(column, x[:, 1], meanings)
    assert_means(column, [parse_value(column, cell, column.decimal or None) for cell in frame.v], meanings)

    fitted = dataset_from_arrays(frame[["age", "v"]], np.arange(ROWS) % 2, seed=0)
    assert_means(fitted.columns[1], in_order(fitted).x[:, 1], meanings)


def test_new_rows_are_read_as_the_training_file_was_if_alike_and_else_asked_about(write):
    data = load(write(table(list(THOUSANDS)), sep=";"))
    assert predict(data, write("age;v\n61;650.000\n")).tolist() == [[61, 650_000]]
    for unlike in ("age,v\n61,650.000\n", "age;v\n61.5;650.000\n"):
        with pytest.raises(InputError, match=r"row 2, column 'v': '650.000' may have .* --decimal"):
            predict(data, write(unlike))
        assert predict(data, write(unlike), decimal=".")[0, 1] == 650
    assert parse_value(data.columns[1], 650.125) == parse_value(data.columns[1], "650.125") == 650.125


def test_a_mark_that_training_never_showed_is_asked_about_where_its_values_suggest_the_other(write):
    data = load(write(table([f"{number}000" for number in range(150, 450, 10)])))
    assert predict(data, write("age,v\n61.125,250000\n")).tolist() == [[61.125, 250_000]]
    with pytest.raises(InputError, match="250 or 250000"):
        predict(data, write("age,v\n61,250.000\n"))


def test_a_column_that_cannot_tell_its_mark_is_asked_about(write):
    path = write(table(["1.200", "1.350", "1.500"]), sep=";")
    with pytest.raises(InputError, match=r"'1.200' may have .* --decimal"):
        load(path)
    assert in_order(load(path, decimal=",")).x[:2, 1].tolist() == [1200, 1350]
    assert in_order(load(path, decimal=".")).x[2, 1] == 1.5


def test_costs_follow_the_rules_of_numbers(write):
    path = write("feature;cost\nage;50\ntsh;1.200\n")
    with pytest.raises(InputError, match=r"cost of 'tsh': '1.200' may have .* --decimal"):
        read_costs(path, ["age", "tsh"])
    assert read_costs(path, ["age", "tsh"], options=TableOptions(decimal=",")).own.tolist() == [50, 1200]
    path = write('feature,cost\nage,"$1,200"\ntsh,"$1,000,000"\nTotal,"$1,001,200"\n')
    assert read_costs(path, ["age", "tsh"]).own.tolist() == [1200, 1_000_000]


def test_mistake_costs_follow_the_rules_of_numbers(write):
    path = write("true;a;b\na;0;1.200\nb;50;-\n")
    with pytest.raises(InputError, match=r"calling 'a' 'b': '1.200' may have .* --decimal"):
        read_mistake_costs(path, ["a", "b"])
    assert read_mistake_costs(path, ["a", "b"], TableOptions(decimal=",")).tolist() == [[0, 1200], [50, 0]]


@pytest.mark.parametrize("text", ["b,a,true\n5,0,a\n0,1,b\n", "Remarks,,a,b\nrare,b,1,0\n,a,0,5\n"])
def test_mistake_costs_may_have_notes_and_any_order(write, text):
    assert read_mistake_costs(write(text), ["a", "b"]).tolist() == [[0, 5], [1, 0]]


def test_mistake_costs_that_say_they_are_transposed_are_refused(write):
    with pytest.raises(InputError, match="a row for each true class"):
        read_mistake_costs(write("Predicted,a,b\na,0,1\nb,5,0\n"), ["a", "b"])


def test_columns_of_costs_that_would_not_be_read_are_refused(write):
    path = write("feature,cost,panel,panel_cost\nage,1,,\ntsh,2,blood,50\n")
    for source in (path, pd.read_csv(path)):
        with pytest.raises(InputError, match="would not be read: 'panel', 'panel_cost'"):
            read_costs(source, ["age", "tsh"])


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["038", "38", "250.0", "250.00", "250.1", "250.10"], {}, None),
        (["1", "1.0", "2"], {}, ["1", "1", "2"]),
        (["Male", "Male", "male", "Female"], {}, ["Male", "Male", "Male", "Female"]),
        (["AA", "Aa", "aa"], {"categories": "y"}, None),
        (["NA", "EU", "APAC"], {"categories": "y"}, None),
        (["Total", "Partial"], {}, None),
    ],
)
def test_labels_keep_their_classes(write, labels, options, classes):
    data = load(write(table(labels=labels)), **options)
    assert set(data.classes) == set(classes or labels)
    assert np.array(data.classes)[in_order(data).y].tolist() == table(labels=classes or labels).y.tolist()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (table(labels=["AA", "Aa", "aa"]), "differ only in case: 'AA', 'Aa', 'aa'.* --categories y"),
        (table(labels=["NA", "EU", "APAC"]), "'NA' stands in 42 rows.* --categories y.* --missing NA"),
        (table(["NA", "EU", "APAC"]), "'NA' stands in 40 rows.* --categories v.* --missing NA"),
        (table().assign(y=np.arange(ROWS) % 50 / 4), "looks like a measurement"),
        (table(name="a|b"), r"column named 'a\|b'"),
        (table(["-999", "2", "3", "5"]), "'v': -999 fills 25% .* --missing=-999.* --missing=none"),
        (table(["777", "2", "3", "5"]), "'v': 777 fills 25%"),
    ],
    ids=range(7),
)
def test_what_a_table_cannot_tell_is_asked(write, frame, message):
    with pytest.raises(InputError, match=message):
        load(write(frame))


def test_a_code_for_missing_is_remembered_by_every_reader(write):
    frame = table(["-999", "2", "3", "5"])
    with pytest.raises(InputError, match="-999 fills"):
        dataset_from_arrays(frame[["v"]].astype(float), np.arange(ROWS) % 2, seed=0)
    data = load(path := write(frame), missing="v=-999")
    for x in (in_order(data).x, predict(data, path), read_array([[1, -999.0], [1, 2]], Schema(data.columns)).x):
        np.testing.assert_array_equal(x[:2, 1], [np.nan, 2])
    assert np.isnan(parse_value(data.columns[1], "-999.0"))
    assert in_order(load(path, missing="none")).x[0, 1] == -999
    assert in_order(load(write(table(["0", "502", "503", "505"])))).x[0, 1] == 0


def test_a_value_that_is_missing_in_one_column_stays_a_value_in_the_others(write):
    data = load(write(table(["0", "2", "3", "5"])), missing="v=0")
    np.testing.assert_array_equal(in_order(data).x[0], [0, np.nan])


def test_a_column_of_categories_keeps_its_text_exactly(write):
    data = load(write(table(["NA", "Red", "red", "?", ""])), categories="v")
    assert_means(data.columns[1], in_order(data).x[:5, 1], ["NA", "Red", "red", "?", None])


def test_a_model_that_reads_numbers_cannot_be_told_that_they_are_categories(write):
    with pytest.raises(InputError, match="reads 'v' as numbers"):
        predict(load(path := write(table())), path, categories="v")


def test_a_code_is_recognised_after_a_spreadsheet_took_it_for_a_number(write):
    data = load(write(table(["02134", "90210", "00501"])))
    assert_means(data.columns[1], predict(data, write("age,v\n1,2134\n1,90210.0\n"))[:, 1], ["02134", "90210"])


@pytest.mark.parametrize(("label", "options"), [("?", {}), ("-", {}), ("unknown", {"missing": "unknown"})])
def test_rows_whose_label_stands_for_missing_are_left_out_and_counted(write, caplog, label, options):
    data = load(write(table(labels=["ill", "well", "well", label])), **options)
    assert (data.classes, len(in_order(data))) == (("ill", "well"), 90)
    assert "left out 30 of 120 rows" in caplog.text


def test_a_unit_is_refused_where_training_had_none(write):
    with pytest.raises(InputError, match=r"'25 lb' .* has none"):
        predict(load(write(table())), write("age,v\n61,25 lb\n"))


def test_money_is_a_number_whatever_its_name(write):
    data = load(write(table(["43120", "44721", "41121"], name="spend_to_date")))
    assert in_order(data).x[:3, 1].tolist() == [43120, 44721, 41121]


def test_hundreds_of_categories_are_all_kept(write):
    data = load(write(table([f"c{number}" for number in range(287)], rows=4000)))
    assert len(data.columns[1].categories) == 287
    assert (data.test.x[:, 1] >= 0).all()


def test_merged_spellings_and_limits_are_listed(write, caplog):
    caplog.set_level(logging.WARNING)
    frame = table(["Male", "male", "Female"], labels=["1", "1.0", "2"]).assign(tsh=["<0.01", "0.02", "0.03"] * 40)
    load(write(frame), test=write("age,v,tsh,y\n1,FEMALE,0.02,1\n1,Male,0.02,2.0\n", "test.csv"))
    assert "'v': spellings that count as one category: 'Male', 'male'; 'Female', 'FEMALE'." in caplog.text
    assert "spellings that count as one class: '1', '1.0'; '2', '2.0'." in caplog.text
    assert "tsh: 40 of 120 values are limits" in caplog.text


def test_unseen_categories_are_named(write, caplog):
    assert predict(load(write(table(["red", "blue"]))), write("age,v\n1,green\n")).tolist() == [[1, -1]]
    assert caplog.messages[-1].endswith(": 'green'.")


# The mark between thousands, the mark before decimals, and the separator.
CONVENTIONS = [("", ".", ","), (",", ".", ","), (".", ",", ";"), (" ", ",", ";"), ("'", ".", ";"), ("", ",", "\t")]
FORMS = ["{}", "${}", "{} €", "{}%", "{} mg/dL", " {} "]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    convention=st.sampled_from(CONVENTIONS),
    columns=st.lists(st.tuples(st.sampled_from(FORMS), st.integers(0, 6), st.integers(0, 4)), min_size=1, max_size=4),
    blank=st.sampled_from(["", *MISSING]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Résumé of cases\n\n"]),
    seed=st.integers(0, 1000),
)
def test_random_tables_are_read_back(tmp_path_factory, convention, columns, blank, encoding, newline, title, seed):
    """Without --decimal a table may be asked about, but is never misread."""
    (thousands, decimal, separator), rng = convention, np.random.default_rng(seed)
    marks, frame, numbers = str.maketrans({",": thousands, ".": decimal}), table(rows=60)[["y"]], []
    for place, (form, power, digits) in enumerate(columns):
        values = np.where(rng.random(60) < 0.1, np.nan, (rng.uniform(-2, 9, 60) * 10**power).round(digits))
        cells = [blank if np.isnan(x) else form.format(f"{x:,.{digits}f}".translate(marks)) for x in values]
        frame[f"v{place}"] = cells
        numbers.append(values.astype(np.float32))
    path = tmp_path_factory.mktemp("random") / "cases.csv"
    path.write_text(title + frame.to_csv(index=False, sep=separator, lineterminator="\n"), encoding, newline=newline)

    options = TableOptions(encoding=None if encoding.startswith("utf-8") else encoding)
    try:
        data = load_dataset(str(path), label="y", options=options)
    except InputError as error:
        assert "--decimal" in str(error)
        data = load_dataset(str(path), label="y", options=replace(options, decimal=decimal))
    for x in (in_order(data).x, predict(data, path)):
        np.testing.assert_array_equal(x.T, numbers)


def test_the_known_column_names_the_features_that_each_case_brings(write):
    frame = table().assign(brought=["AGE | v", "", "v"] * 40)
    data = load_dataset(str(path := write(frame)), label="y", known_column="brought")
    schema, known = Schema(data.columns, known_column="brought"), [[True, True], [False, False], [False, True]] * 40
    assert in_order(data).known.tolist() == next(read_inputs(path, schema)).known.tolist() == known
    assert read_array(frame.drop(columns="brought"), schema).known is None
    with pytest.raises(InputError, match="row 1, column 'brought': there is no feature 'height'"):
        read_array(frame.assign(brought="height"), schema)


def test_a_model_of_format_1_keeps_the_reading_that_it_was_trained_with(write):
    schema = Schema([Column("v", format_1=True), Column("gene", ("aa", "-", "."), format_1=True)])
    (rows,) = read_inputs(write("v;gene\n809.585;AA\n1.253.114;.\n"), schema)
    np.testing.assert_array_equal(rows.x, np.float32([[809.585, 0], [1253114, 2]]))


@pytest.mark.parametrize(
    ("unit", "other"),
    [("mg/dL", "mg/dl"), ("mg/dL", "MG/DL"), ("ng/mL", "NG/ML"), ("kg", "KG"), ("Years", "year"), ("°C", "°c"),
     ("Pa", "pa"), ("MPa", "MPA"), ("mmHg", "MMHG"), ("ppm", "PPM"), ("Months", "months"), ("MΩ", "M\N{OHM SIGN}")],
)  # fmt: skip
def test_a_unit_is_kept_as_written_and_matches_in_a_harmless_case(write, unit, other):
    data = load(write(table([f"1 {other}", *(f"{text} {unit}" for text in NUMBERS)])))
    assert data.columns[1].unit == unit
    assert predict(data, write(f"age,v\n61,2.5 {other}\n")).tolist() == [[61, 2.5]]


@pytest.mark.parametrize(
    "units", ["MΩ mΩ", "MPa mPa", "MW mW", "PJ pJ", "ML mL", "Mg mg", "V/MHz V/mHz", "mS ms", "mM mm", "MB Mb", "Nm nm"]
)
def test_a_case_that_changes_the_unit_is_refused(write, units):
    for unit, other in (units.split(), units.split()[::-1]):
        data = load(write(table([f"{text} {unit}" for text in NUMBERS])))
        with pytest.raises(InputError, match=f"'2.5 {other}' .* is in '{unit}'"):
            predict(data, write(f"age,v\n61,2.5 {other}\n"))
    with pytest.raises(InputError, match="different units"):
        load(write(table([f"{text} {unit}" for text in NUMBERS for unit in units.split()])))


def test_a_zip_file_gives_its_one_table_and_is_refused_with_two(write, tmp_path):
    with zipfile.ZipFile(zipped := tmp_path / "cases.csv.zip", "w") as archive:
        archive.write(plain := write(table()), "cases.csv")
        archive.writestr("__MACOSX/._cases.csv", "")
    np.testing.assert_array_equal(load(zipped).train.x, load(plain).train.x)
    with zipfile.ZipFile(zipped, "a") as archive:
        archive.write(plain, "more.csv")
    with pytest.raises(InputError, match="must hold one text table"):
        load(zipped)


@pytest.mark.parametrize(("name", "is_date"), [("visit_date", True), ("spent_to_date", False), ("platelets", False)])
def test_day_numbers_are_dates_only_under_the_name_of_one(name, is_date):
    assert holds_dates(name, ["45123", "45200"]) == is_date
