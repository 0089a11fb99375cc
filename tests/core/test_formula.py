import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fdalab as fl
from fdalab.core.formula import Formula, label
from fdalab.core.syntax import parse

DATA = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (40, 4)), columns=list("yabc"))


@pytest.mark.parametrize(
    ("right", "terms"),
    [  # as R's terms() gives them
        ("a * b", "(Intercept) a b a:b"),
        ("a * b:c - 1", "a b:c a:b:c"),
        ("-1 + a", "a"),
        ("0 + a:b + b:a + c", "c a:b"),
        ("(a + b + c)^2 - b:a", "(Intercept) a b c a:c b:c"),
        ("a / (b + c)", "(Intercept) a a:b a:c"),
        (". - b", "(Intercept) a c"),
        ("1", "(Intercept)"),
    ],
)
def test_terms_expand_as_in_r(right, terms):
    assert [label(term) for term in Formula.read(f"y ~ {right}", DATA).terms] == terms.split()


@pytest.mark.parametrize("text", ["c(2, 1)", "[2, 1]", "(2, 1)", "c(2L, 1.0,)"])
def test_lists_in_either_language(text):
    assert parse(text).literal() == [2, 1]


def test_arithmetic_has_r_s_precedence():
    fit = fl.gam("I(-a^2 + 2^-b / 3 * pi + np.log(c)) ~ y", DATA)
    a, b, c = DATA["a"], DATA["b"], DATA["c"]
    np.testing.assert_allclose(fit.y, -(a**2) + 2**-b / 3 * np.pi + np.log(c))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y", "needs one ~"),
        ("y ~ s(a", "at its end"),
        ("y ~ my column", "backticks"),
        ("y ~ a^2", r"I\(a\^2\)"),
        ("y ~ 2 * a", "not a term"),
        ("y ~ lgo(a)", "Did you mean 'log'"),
        ("y ~ __import__('os')", "no function"),
        ("y ~ " + "(" * 3000 + "a", "nested"),
    ],
    ids=lambda each: each[:20],
)
def test_errors(text, message):
    with pytest.raises(ValueError, match=message):
        fl.gam(text, DATA)


LEAVES = st.sampled_from(["a", "b", "1", "0", "'a'", ".", "NA", "TRUE", "c()", "2.5", "q"])
SHAPES = "{}+{} {}-{} {}:{} {}*{} {}/{} {}^{} {}=={} {}>{} ({}) -{} I({}) log({}) s({}) s(a,k={}) s(a,by={}) s(a,m={}) s(a,sp={}) s(a,bs={}) te({},{}) poly({},{}) factor({}) cbind({},{}) offset({})"  # noqa: E501
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES.split()), inner, inner),
    max_leaves=6,
)


@settings(max_examples=400)
@given(st.one_of(EXPRESSIONS, st.text("ab s()+~,=`'1.", max_size=10)))
def test_any_text_gives_a_model_or_a_value_error(right):
    with contextlib.suppress(ValueError):
        assert np.isfinite(fl.gam(f"y ~ {right}", DATA).fitted).all()
