"""Workbooks, Parquet and text files as programs save them."""

import gzip
import logging

import numpy as np
import openpyxl
import pandas as pd
import pytest

from aeddqn_tf.data.costs import read_costs, read_mistake_costs
from aeddqn_tf.data.inputs import Schema, read_inputs, read_labelled
from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.data.tables.options import TableOptions
from aeddqn_tf.errors import InputError

FRAME = pd.DataFrame({"age": np.arange(60) + 0.5, "city": ["Köln", "Zürich", "Oslo"] * 20, "y": ["ill", "well"] * 30})
TEXT = FRAME.to_csv(index=False, lineterminator="\n")
COSTS = pd.DataFrame({"feature": ["age", "city"], "cost": [1, 2.5]})


def load(path, id_column=None, **options):
    return load_dataset(str(path), label="y", id_column=id_column, options=TableOptions.of(options))


def predict(data, path):
    return next(read_inputs(path, Schema(data.columns, id_column=data.id_column, options=data.options)))


def assert_holds_frame(path, **options):
    data = load(path, **options)
    assert data.classes == ("ill", "well")
    rows = data.train.followed_by(data.validation).followed_by(data.test)
    for x in (
        rows.x,
        np.concatenate([part.x for part in read_inputs(path, Schema(data.columns, options=data.options))]),
    ):
        found = sorted((age, data.columns[1].categories[int(city)]) for age, city in x.tolist())
        assert found == list(zip(FRAME.age, FRAME.city.str.lower(), strict=True))
    return data


def workbook(path, hidden=(), **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
            writer.sheets[name].sheet_state = "hidden" if name in hidden else "visible"
    return path


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        (TEXT + "1800,,Total\n", "hold totals: row 62"),
        (TEXT + "1800,Grand total,\n30,Average,\n", "hold totals: rows 62, 63"),
        (TEXT.replace("\n30.5,", "\nage,city,y\n30.5,"), "repeat the header: row 32"),
    ],
    ids=range(3),
)
def test_totals_and_repeated_headers_are_left_out_and_listed(tmp_path, caplog, text, listed):
    (path := tmp_path / "cases.csv").write_text(text, "utf-8")
    assert_holds_frame(path)
    assert listed in caplog.text


def test_compressed_text_and_a_folder_of_parquet_parts_are_read(tmp_path):
    (path := tmp_path / "cases.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    assert assert_holds_frame(path).name == "cases"
    (folder := tmp_path / "parts").mkdir()
    (folder / "_SUCCESS").touch()
    for part in range(3):
        FRAME[20 * part : 20 * part + 20].to_parquet(folder / f"part-{part}.parquet")
    assert_holds_frame(folder)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_remembered(tmp_path, encoding):
    (path := tmp_path / "cases.csv").write_text(TEXT, encoding)
    with pytest.raises(InputError, match="--encoding"):
        load(path)
    options = assert_holds_frame(path, encoding=encoding).options
    path.write_text("feature,cost\nGröße,3\n", encoding)
    assert read_costs(path, ["Größe"], options=options).own.tolist() == [3]
    path.write_text("true,früh,spät\nfrüh,0,5\nspät,1,0\n", encoding)
    assert read_mistake_costs(path, ["früh", "spät"], options).tolist() == [[0, 5], [1, 0]]


def test_a_later_file_may_be_in_another_encoding_than_training(tmp_path):
    (path := tmp_path / "cases.csv").write_text(TEXT, "cp1252")
    data = load(path, encoding="cp1252")
    path.write_text("age,city\n1,Köln\n", "utf-8")
    (rows,) = read_inputs(path, Schema(data.columns, options=data.options).given(TableOptions(encoding="utf-8")))
    assert rows.x.tolist() == [[1, data.columns[1].categories.index("köln")]]


def test_parquet_keeps_long_identifiers_and_leaves_out_lists(tmp_path, caplog):
    ids = pd.array([None, *range(1234567890123456789, 1234567890123456789 + 59)], "Int64")
    FRAME.assign(id=ids, tags=[[1, 2]] * 60).to_parquet(path := tmp_path / "cases.parquet")
    data = load(path, "id")
    assert "'tags': it holds lists" in caplog.text
    assert predict(data, path).ids[:3].tolist() == ["", "1234567890123456789", "1234567890123456790"]
    assert len(set(data.train.groups)) == len(data.train)


def test_the_visible_sheet_that_has_the_columns_is_read(tmp_path):
    cover, old = pd.DataFrame({"About": ["Cases by visit"] * 100}), FRAME.assign(age=FRAME.age + 100)
    mistakes = pd.DataFrame({"true": ["ill", "well"], "ill": [0, 1], "well": [5, 0]})
    path = workbook(tmp_path / "book.xlsx", ["Old"], Cover=cover, Old=old, Cases=FRAME, Costs=COSTS, Mistakes=mistakes)
    assert_holds_frame(path)
    assert read_costs(path, ["age", "city"]).own.tolist() == [1, 2.5]
    assert read_mistake_costs(path, ["ill", "well"]).tolist() == [[0, 5], [1, 0]]


def test_several_sheets_with_the_columns_are_asked_about(tmp_path):
    path = workbook(tmp_path / "book.xlsx", Old=FRAME.assign(age=FRAME.age + 100), New=FRAME, Costs=COSTS)
    with pytest.raises(InputError, match=r"several sheets: 'Old', 'New'.* --sheet"):
        load(path)
    with pytest.raises(InputError, match="no sheet 'Newer'"):
        load(path, sheet="Newer")
    options = assert_holds_frame(path, sheet="New").options
    assert read_costs(path, ["age", "city"], options=options).own.tolist() == [1, 2.5]


def test_every_cell_of_a_merged_range_has_its_value(tmp_path):
    patients = [f"p{row // 3}" for row in range(60)]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "book.xlsx", Cases=FRAME.assign(id=patients)))
    for first in range(2, 62, 3):
        book.active.merge_cells(f"D{first}:D{first + 2}")
    book.save(path)
    data = load(path, "id")
    assert predict(data, path).ids.tolist() == patients
    assert not set(data.test.ids) & set(data.train.ids)


def test_a_formula_without_a_stored_value_is_refused_where_it_is_used(tmp_path):
    data = load(workbook(tmp_path / "plain.xlsx", Cases=FRAME))
    path = workbook(tmp_path / "book.xlsx", Cases=FRAME.assign(age="=1+2"), Costs=COSTS.assign(cost="=1+2"))
    for read in (lambda: load(path), lambda: predict(data, path)):
        with pytest.raises(InputError, match="cell A2, column 'age': the formula has no stored value"):
            read()
    with pytest.raises(InputError, match="cell B2, column 'cost': the formula has no stored value"):
        read_costs(path, ["age", "city"])
    assert len(predict(data, workbook(path, Cases=FRAME.assign(unused="=1+2")))) == 60


def test_a_row_of_blank_cells_keeps_its_place_and_is_listed(tmp_path, caplog):
    (path := tmp_path / "cases.csv").write_text(TEXT, "utf-8")
    schema = Schema(load(path).columns)
    path.write_text("age,city\n1,Oslo\n,\n3,Oslo\n")
    (rows,) = read_inputs(path, schema)
    np.testing.assert_array_equal(rows.x[:, 0], [1, np.nan, 3])
    assert rows.ids.tolist() == ["1", "2", "3"]
    assert "no value for any feature are answered all the same: row 3" in caplog.text


def test_a_name_that_is_not_found_brings_up_the_encoding(tmp_path, caplog):
    def saved(text, encoding="utf-8"):
        (path := tmp_path / "cases.csv").write_text(text, encoding)
        return path

    data = load(saved(TEXT.replace("age", "Größe").replace("ill", "früh"), "cp1252"), encoding="cp1252")
    schema, features = Schema(data.columns, known_column="known", options=data.options), ["Größe", "city"]
    labelled = {"classes": data.classes, "label": "y", "data_dir": None, "by": None, "seed": 0}
    for read in (
        lambda: predict(data, saved("Größe,city\n1,Oslo\n")),
        lambda: predict(data, saved("city,Größe\nOslo,1\n", "utf-8-sig")),
        lambda: list(read_inputs(saved("Größe,city,known\n1,Oslo,GrÃ¶ÃŸe\n", "cp1252"), schema)),
        lambda: read_labelled(str(saved("Größe,city,y\n1,Oslo,frÃ¼h\n", "cp1252")), schema, **labelled),
        lambda: read_costs(saved("feature,cost\nGröße,1\ncity,2\n"), features, options=data.options),
        lambda: read_mistake_costs(saved("true,früh,well\nfrüh,0,5\nwell,1,0\n"), data.classes, data.options),
    ):
        with pytest.raises(InputError, match=r"was read as cp1252\. .* --encoding"):
            read()
    list(read_inputs(saved("Größe,city\n1,KÃ¶ln\n", "cp1252"), schema))
    assert "'KÃ¶ln'. The file was read as cp1252" in caplog.text
    with pytest.raises(InputError, match=r"or add the column\.$"):
        load(saved("age,city\n1,Oslo\n"))


def test_a_cell_that_cannot_be_decoded_is_shown_whole(tmp_path):
    (path := tmp_path / "cases.csv").write_text("age;Report on the works in Zürich;y\n", "cp1252")
    with pytest.raises(InputError, match=r"row 1: 'Report on the works in Z\?rich' is not text in UTF-8"):
        load(path)


def test_empty_rows_are_left_out_with_a_note(tmp_path, caplog):
    (path := tmp_path / "cases.csv").write_text(TEXT + ",,\n", "utf-8")
    with caplog.at_level(logging.INFO, "aeddqn_tf"):
        load(path)
    assert "left out rows that are empty: row 62" in caplog.text
