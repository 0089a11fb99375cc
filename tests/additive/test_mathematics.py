import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import fdalab as fl
from fdalab.additive.families import FAMILIES
from fdalab.additive.mixtures import mixture_tail
from fdalab.additive.pirls import Problem

RNG = np.random.default_rng(5)
X, Z = RNG.uniform(size=(2, 200))
MEAN = 0.4 + 0.15 * np.sin(6 * X) + 0.1 * Z
RESPONSES = {
    "gaussian": MEAN + RNG.normal(0, 0.05, 200),
    "binomial": RNG.binomial(20, MEAN) / 20,
    "poisson": RNG.poisson(20 * MEAN),
    "gamma": RNG.gamma(10, MEAN / 10),
    "nb": RNG.negative_binomial(5, 5 / (5 + 20 * MEAN)),
}


@pytest.mark.parametrize("method", ["REML", "ML", "GCV.Cp", "GACV.Cp"])
@pytest.mark.parametrize(
    ("family", "link"), [(name, link) for name, kind in FAMILIES.items() for link in kind.links]
)
def test_derivatives_of_the_score_match_differences(family, link, method, monkeypatch):
    monkeypatch.setattr("fdalab.additive.fitting.minimise", lambda _, point, *__: (point, 0, True))
    data = {"y": RESPONSES[family], "x": X, "z": Z}
    options = {"weights": np.full(200, 20)} if family == "binomial" else {}
    options |= {"theta": 5} if family == "nb" else {}

    def score(rho):
        return fl.gam(
            "y ~ te(x, z, k=4)", data, family, link, method, start=np.exp(rho), **options
        ).criterion

    at, h = score(rho := np.array([1.0, 2.0])), 0.01
    for k, step in enumerate(h * np.eye(2)):
        up, down = score(rho + step), score(rho - step)
        slack = 1e-3 * np.abs(at.hessian).max()
        assert (up.value - down.value) / (2 * h) == pytest.approx(
            at.gradient[k], rel=1e-3, abs=slack
        )
        assert_allclose((up.gradient - down.gradient) / (2 * h), at.hessian[k], atol=slack)


@pytest.mark.parametrize("df", [1, 2, 7, 300])
@pytest.mark.parametrize("p", [0.999, 0.6, 0.05, 1e-6, 1e-40])
def test_mixture_tail_in_the_cases_with_a_closed_form(df, p):
    assert mixture_tail(3 * stats.chi2.isf(p, df), np.full(df, 3.0)) == pytest.approx(p, rel=1e-5)
    for spare in (5, 100, 10**6):
        statistic = stats.chi2.isf(p, df)
        expected = stats.f.sf(statistic / df, df, spare)
        assert mixture_tail(statistic, np.ones(df), spare) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("x", [0.1, 5, 200])
def test_mixture_tail_for_two_exponentials(x):
    expected = (3 * np.exp(-x / 6) - np.exp(-x / 2)) / 2
    assert mixture_tail(x, np.array([3.0, 3, 1, 1])) == pytest.approx(expected, rel=1e-6)


def test_without_smooths_it_is_a_glm():
    fit = fl.gam("y ~ x + z", {"y": RESPONSES["poisson"], "x": X, "z": Z}, "poisson")
    glm = sm.GLM(RESPONSES["poisson"], sm.add_constant(np.c_[X, Z]), sm.families.Poisson()).fit()
    assert_allclose(fit.parametric.iloc[:, :2], np.c_[glm.params, glm.bse], rtol=1e-6)
    assert fit.aic == pytest.approx(glm.aic)


def test_a_knot_at_every_point_gives_part_one_s_smoothing_spline():
    x, y = np.sort(X[:30]), RESPONSES["gaussian"][np.argsort(X[:30])]
    curves = fl.smooth(x, y, fl.BSpline(breaks=x))
    for bs in ("cr", "tp"):
        fit = fl.gam(f"y ~ s(x, k=30, bs='{bs}')", {"x": x, "y": y}, method="GCV.Cp")
        assert_allclose(fit.fitted, curves.fitted[0], atol=1e-5)


@pytest.mark.parametrize("family", ["binomial", "gamma", "nb"])
def test_the_short_cuts_for_many_rows_reach_the_same_fit(family, monkeypatch):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(size=(2, 17_000))
    mean = np.exp(np.sin(6 * x) + z**2 / 3)
    y = {
        "binomial": rng.binomial(1, mean / (1 + mean)),
        "gamma": rng.gamma(3, mean),
        "nb": rng.negative_binomial(2, 2 / (2 + mean)),
    }[family]
    data = pd.DataFrame({"x": x, "z": z, "y": y})
    quick = fl.gam("y ~ s(x) + s(z)", data, family)
    monkeypatch.setattr(Problem, "large", False)
    thorough = fl.gam("y ~ s(x) + s(z)", data, family)
    assert_allclose(quick.fitted, thorough.fitted, atol=1e-3 * thorough.fitted.std())
    assert quick.aic == pytest.approx(thorough.aic, abs=0.05)
