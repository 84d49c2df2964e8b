"""An export of format 1 reads numbers as the release that trained it did."""

import pandas as pd
import pytest

from aeddqn_tf.data.tables.format_1 import decimal_mark, to_number


@pytest.mark.parametrize(
    ("text", "mark", "number"),
    [
        ("1,5", ".", 1.5),
        ("1,234", ",", 1.234),
        ("1.234", ".", 1.234),
        ("$1,234.5", ".", 1234.5),
        ("1.234,5 €", ",", 1234.5),
        ("\N{MINUS SIGN}1 234", ".", -1234),
    ],
)
def test_a_number_has_its_value(text, mark, number):
    assert to_number(text, mark) == number


@pytest.mark.parametrize(
    ("text", "cause"),
    [("high", "not a number"), ("1_0", "not a number"), ("1e40", "too large"), ("1,234", "thousands")],
)
def test_what_it_refused_is_still_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        to_number(text, ".")


@pytest.mark.parametrize(("cells", "mark"), [(["1,5", "1,234"], ","), (["1,234"], "."), (["1,5", "2.5"], ".")])
def test_the_mark_is_a_comma_only_if_every_clear_number_has_one(cells, mark):
    assert decimal_mark(pd.DataFrame({"a": cells})) == mark
