"""Data with nothing in them give the right answer, or a refusal that says why."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdalab as fl
from tests.users.methods import OF_CURVES, OF_POINTS, RESPONSE, VALUES, X, Y, curves_of, flat

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
POINTS = {
    "constant y": (X, 0 * Y + 3, "constant"),
    "zero y": (X, 0 * Y, "constant"),
    "constant x": (0 * X + 3, Y, "distinct|constant|start < end"),
    "no points": (X[:0], Y[:0], "distinct|no complete rows|missing"),
    "one point": (X[:1], Y[:1], "distinct|constant|row|start < end"),
    "two points": (X[:2], Y[:2], "distinct|row"),
    "y missing": (X, np.nan * Y, "missing|nothing is in|values at 0"),
    "x missing": (np.nan * X, Y, "missing|nothing is in"),
    "infinite": (X, np.append(Y[1:], np.inf), "infinite"),
}


def refusal_or(check, cause, run):
    try:
        fit = run()
    except ValueError as problem:
        assert type(problem) is ValueError
        with pytest.raises(ValueError, match=cause):
            raise
    else:
        check(fit)
        assert "nan" not in repr(fit) and fit.plot().lines


@pytest.mark.parametrize("case", POINTS)
@pytest.mark.parametrize("method", OF_POINTS.values(), ids=OF_POINTS)
def test_points(method, case):
    x, y, cause = POINTS[case]
    exact = lambda fit: assert_allclose(flat(fit.fitted), y, atol=1e-6, equal_nan=False)  # noqa: E731
    refusal_or(exact, cause, lambda: method(x, y))


@pytest.mark.parametrize(
    "name", ["smooth", "wavelet_regression", "rlm", "rlm, MM", "gam", "gam, ps"]
)
def test_a_line_without_noise_is_fitted_exactly(name):
    fit = OF_POINTS[name](X, 2 * X + 1)
    inner = np.linspace(20, 240)  # a wavelet fit is level in its outermost half cells
    assert_allclose(flat(fit.predict(inner)), 2 * inner + 1, atol=1e-6)
    assert "nan" not in repr(fit)


CURVES = {
    "constant y": (VALUES, 0 * RESPONSE, "constant"),
    "one curve many times": (np.tile(VALUES[0], (30, 1)), RESPONSE, "all the same"),
    "two curves": (VALUES[:2], RESPONSE[:2], "at least 3"),
    "y missing": (VALUES, np.nan * RESPONSE, "missing"),
    "curves missing": (np.nan * VALUES, RESPONSE, "values at 0"),
    "one shape": (np.outer(RESPONSE, VALUES[0]), RESPONSE, "vary in (only 1|too few)"),
}


@pytest.mark.parametrize("case", CURVES)
@pytest.mark.parametrize("method", OF_CURVES.values(), ids=OF_CURVES)
def test_curves(method, case):
    values, y, cause = CURVES[case]
    exact = lambda fit: assert_allclose(fit.fitted, y, atol=1e-6, equal_nan=False)  # noqa: E731
    refusal_or(exact, cause, lambda: method(curves_of(values), y))


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (fl.rlm, "y ~ x + twin"),
        (fl.gam, "y ~ x + twin"),
        (fl.gam, "y ~ s(x) + s(twin)"),
        (fl.gam, "y ~ te(x, twin)"),
        (fl.gam, "y ~ s(x, twin)"),
    ],
)
def test_duplicated_columns_are_named(function, formula):
    with pytest.raises(ValueError, match=r"not identifiable.*twin"):
        function(formula, {"y": Y, "x": X, "twin": X})


@pytest.mark.parametrize("function", [fl.rlm, fl.gam])
def test_a_duplicated_name_is_refused(function):
    with pytest.raises(ValueError, match="several columns named 'x'"):
        function("y ~ x", pd.DataFrame(np.column_stack([Y, X, X]), columns=["y", "x", "x"]))
