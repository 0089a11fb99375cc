"""Files as people save them, read with pandas's defaults: the clean result, or the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdalab as fl
from tests.users.methods import OF_POINTS, VALUES, T, X, Y, curves_of, flat

TABLE = pd.DataFrame({"site": np.resize(["north", "Málaga"], len(X)), "x": X + 0.5, "y": Y - 19.5})
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
SPOILED = {
    "decimal comma": (TABLE.to_csv(index=False, decimal=","), "decimal=','"),
    "units": (CLEAN.replace("\n", "\n,mm,kg\n", 1), "row of units"),
    "totals": (f"{CLEAN}Total,{TABLE['x'].sum()},{TABLE['y'].sum()}\n", "row of totals"),
    "typographic minus": (CLEAN.replace("-", "−"), "such as '−"),
    "spreadsheet error": (f"{CLEAN}north,5,#DIV/0!\n", "na_values"),
}


def read(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize("name", list(OF_POINTS)[1:])
@pytest.mark.parametrize("case", SPOILED)
def test_misread_numbers_are_named(name, case):
    text, cause = SPOILED[case]
    table = read(text)
    with pytest.raises(ValueError, match=cause):
        OF_POINTS[name](table["x"], table["y"])


@pytest.mark.parametrize("function", [fl.rlm, fl.gam])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace(",", ";"), "sep=';'"),
        (f"Field notes,,\n{CLEAN}", "skiprows"),
        (CLEAN.replace("north", " north ", 1), "differ only in their spaces"),
        (CLEAN.replace("á", "a\N{COMBINING ACUTE ACCENT}", 1), "accent"),
        (TABLE.assign(site=pd.to_datetime(X, unit="D")).to_csv(), "to_datetime"),
        (TABLE.assign(site=[f"${each}" for each in X]).to_csv(), "numbers as text"),
    ],
    ids=["semicolons", "title", "stray space", "accent", "dates", "money"],
)
def test_misread_tables_are_named(function, text, cause):
    with pytest.raises(ValueError, match=cause):
        function("y ~ x + site", read(text))


@pytest.mark.parametrize("text", [CLEAN + ",,\n,,\n", CLEAN.replace("\n", ",\r\n")])
def test_empty_rows_and_columns_change_nothing(text):
    assert_allclose(fl.rlm("y ~ x + site", read(text)).params, fl.rlm("y ~ x + site", TABLE).params)


def test_a_wide_file():
    table = read(pd.DataFrame(VALUES, columns=T).to_csv(index=False))
    assert_allclose(flat(curves_of(table.iloc[:, ::-1], None)(T)), flat(curves_of(VALUES)(T)))
    with pytest.raises(ValueError, match="different orders"):
        curves_of(table.iloc[:, ::-1], T)
    with pytest.raises(ValueError, match="row of totals"):
        curves_of(pd.concat([table, table.sum().to_frame().T]), None)


@pytest.mark.parametrize(
    "groups", [["<30", "30-60", ">60"], ["$0", "$5"], ["1 bis 24", "25 bis 34"]]
)
def test_groups_may_be_named_by_amounts(groups):
    table = TABLE.assign(g=np.resize(groups, len(X)))
    assert_allclose(fl.gam("y ~ g", table).fitted, table.groupby("g")["y"].transform("mean"))


def test_one_column_that_adds_up_is_chance():
    fit = fl.gam("y ~ g", {"y": [1, 0, 2, 3, 1, 4, 0, 11], "g": list("aaaabbbb")}, "poisson")
    assert_allclose(fit.predict(["a", "b"]), [6 / 4, 16 / 4], rtol=1e-6)


def test_a_rare_event_in_the_last_row_is_no_total():
    rare = np.array([0, 0, 1, 0, 0, 0, 0, 1])
    assert_allclose(fl.gam("y ~ 1", {"y": rare}, "binomial").fitted, 0.25)
