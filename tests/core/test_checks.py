import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fdalab as fl
from fdalab.core.checks import as_numbers, as_times, column
from fdalab.core.result import Summary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1;2\n", "sep=';'"),
        ("x\ty\n1\t2\n", "separator"),
        ('x,y\n"1,5",2\n', r"column 'x'.*decimal=','"),
        ("x,y\ncm,kg\n1,2\n", r"'cm'.*row of units"),
        ("name,y\nOslo,2\n", "set_index"),
        ("x,y\n1,inf\n", "infinite"),
        ("x,y\n1,\n", "missing"),
    ],
)
def test_a_misread_file_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        as_numbers(pd.read_csv(io.StringIO(text)), "values")


@pytest.mark.parametrize(
    "values",
    [[1, None], pd.Series([1, None], dtype="Int64"), np.ma.array([1, 9], mask=[0, 1])],
)
def test_every_kind_of_missing_value_becomes_nan(values):
    assert_array_equal(as_numbers(values, "x", missing_ok=True), [1, np.nan])


@pytest.mark.parametrize("form", [lambda d: d, pd.Series, lambda d: d.to_numpy(), lambda d: d.date])
def test_dates_become_days(form):
    assert_array_equal(as_times(form(pd.to_datetime(["1970-01-03", "1971-01-01"])), "t"), [2, 365])


def test_the_nearest_column_is_suggested():
    with pytest.raises(ValueError, match="Did you mean 'Temperature'"):
        column(pd.DataFrame({"Temperature": [1], "day": [2]}), "temperatur")


def test_a_summary_keeps_text_as_text():
    table = pd.DataFrame({"<i>": [1.0]}, index=["<script>"])
    html = Summary("<u>", {"<a>": "<img>"}, {"<s>": table}, ("<q>",))._repr_html_()
    for tag in ("<i>", "<script>", "<u>", "<a>", "<img>", "<s>", "<q>"):
        assert tag not in html
        assert f"&lt;{tag[1:-1]}&gt;" in html


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize(
    "method",
    [
        lambda data: fl.rlm("y ~ x", data),
        lambda data: fl.gam("y ~ s(x)", data),
        lambda data: fl.wavelet_regression(data["x"], data["y"]),
        lambda data: fl.smooth(data["x"], data["y"], fl.BSpline((0, 50), 8)),
    ],
)
def test_the_largest_float_as_a_code_for_missing_is_named(method, column):
    data = {"x": np.arange(50.0), "y": np.sin(np.arange(50.0))}
    data[column][-1] = np.finfo(float).max
    with pytest.raises(ValueError, match=r"too large to square, such as 1\.8e\+308"):
        method(data)
