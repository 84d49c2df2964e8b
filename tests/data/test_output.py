import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aeddqn_tf.data.output import whole, write_csv


def written(frame, **options):
    file = io.StringIO()
    write_csv(frame, file, **options)
    return file.getvalue()


def test_formulas_are_defused_and_numbers_stay():
    frame = pd.DataFrame({"=a": ["=1+1", "-1", "@x", "a;+b", None], "n": [-1.5, 0, 1, 2, 3]})
    assert written(frame) == "'=a,n\n'=1+1,-1.5\n-1,0.0\n'@x,1.0\na;'+b,2.0\n,3.0\n"
    assert written(frame.head(1), header=False) == "'=1+1,-1.5\n"


@settings(derandomize=True, deadline=None)
@given(st.text('=+-@a \t\r\n,;"', max_size=6))
def test_no_text_starts_a_formula_or_a_row(text):
    rows = list(csv.reader(io.StringIO(written(pd.DataFrame({text: [text], "other": [1]})), newline="")))
    assert len(rows) == 2
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)


@given(st.text(max_size=4).filter(lambda text: not set(text) & set("=+-@\r\0")), st.floats(allow_nan=False))
def test_cells_read_back_as_they_were(text, number):
    frame = pd.DataFrame({"text": [text], "number": [number], "flag": [True], "count": [2], "missing": [float("nan")]})
    _, row = csv.reader(io.StringIO(written(frame), newline=""))
    assert [row[0], float(row[1]), *row[2:]] == [text, number, "True", "2", ""]
    assert written(frame.head(0)) == "text,number,flag,count,missing\n"


def test_a_write_that_fails_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (path := tmp_path / "answers.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), whole(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"answers.csv": "earlier"}
