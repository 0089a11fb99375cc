import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import signal

import fdalab as fl
from tests.reference import from_r

R, AIR = from_r("robust_more"), fl.datasets.airquality().dropna()
SMALLER, LARGER = "Ozone ~ Wind + Temp", "Ozone ~ Wind + Temp + factor(Month)"
KINDS = [{}, {"method": "MM"}, {"errors": "sandwich"}, {"lags": "auto"}]


def test_p_values_are_lmrob_s():
    assert_allclose(fl.rlm(LARGER, AIR, method="MM", lags=0).p_values, R["mm_p"], rtol=0.05)


def test_least_squares_gives_the_classical_f_test():
    test = fl.anova(fl.rlm(SMALLER, AIR, "ls"), fl.rlm(LARGER, AIR, "ls")).loc["larger"]
    assert_allclose(test[["Df", "F", "p-value"]], [4, *R["month"].values()], rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_anova_terms_and_coefficients_agree(kind):
    larger = fl.rlm(LARGER, AIR, **kind)
    tests = larger.term_tests["p-value"]
    test = fl.anova(fl.rlm(SMALLER, AIR[::-1], **kind), larger)
    assert test["p-value"]["larger"] == pytest.approx(tests["factor(Month)"])
    assert tests["Wind"] == pytest.approx(larger.p_values["Wind"])
    assert f"{tests['factor(Month)']:.3g}" in repr(larger).partition("several")[2]


def test_nesting_is_by_span_and_not_by_name():
    larger = fl.rlm(SMALLER, AIR)
    t = (larger.params["Temp"] - 2) / larger.se["Temp"]
    fixed = fl.anova(fl.rlm("Ozone ~ scale(Wind) + offset(2 * Temp)", AIR), larger)
    assert fixed["F"]["larger"] == pytest.approx(t**2)


@pytest.mark.parametrize(
    ("formula", "data", "loss", "message"),
    [
        ("Ozone ~ Day", AIR, None, "not nested"),
        (LARGER, AIR, None, "smaller one first"),
        ("Ozone ~ Wind", AIR[1:], None, "same response and rows"),
        ("log(Ozone) ~ Wind", AIR, None, "same response and rows"),
        ("Ozone ~ Wind", AIR, "ls", "same method and loss"),
    ],
)
def test_models_that_cannot_be_compared(formula, data, loss, message):
    with pytest.raises(ValueError, match=message):
        fl.anova(fl.rlm(formula, data, loss), fl.rlm(SMALLER, AIR))


@pytest.mark.parametrize("kind", KINDS[:3])
def test_a_factor_of_pairs_is_found_despite_a_pair_that_disagrees(kind):
    g, noise = np.arange(80) // 2, fl.noise.Normal()(80)
    fit = fl.rlm("y ~ factor(g)", {"g": g, "y": g + noise + 9 * (np.arange(80) == 7)}, **kind)
    assert fit.term_tests["p-value"].item() < 1e-3 and fit.se.max() < 30


def test_an_exact_fit_finds_only_the_terms_that_it_needs():
    x, z = fl.noise.Normal()((2, 30))
    p = fl.rlm("y ~ x + z", {"x": x, "z": z, "y": 1 + 2 * x}).p_values
    assert p["x"] < 1e-20 and p["z"] > 0.9
    assert fl.rlm("y ~ x", {"x": x, "y": 0 * x}).term_tests["p-value"].item() == 1


def test_the_sandwich_of_least_squares_tends_to_hc3():
    x, noise = fl.noise.Normal()((2, 2000))
    theirs = sm.OLS(x**2 * noise, sm.add_constant(x)).fit(cov_type="HC3")
    fit = fl.rlm("y ~ x", {"x": x, "y": x**2 * noise}, "ls", errors="sandwich")
    assert_allclose(fit.se, theirs.bse, rtol=0.005)


def test_the_sandwich_covers_when_the_noise_grows_with_x_squared():
    fits = [
        fl.rlm("y ~ x", {"x": x, "y": x**2 * noise}, errors="sandwich")
        for x, noise in fl.noise.Normal()((300, 2, 30))
    ]
    assert pd.DataFrame([fit.p_values for fit in fits])["x"].gt(0.05).mean() >= 0.9


@pytest.mark.parametrize("method", ["M", "MM"])
def test_the_summary_names_unequal_noise_and_not_outliers(method):
    g, noise = np.repeat(["a", "b"], [140, 60]), np.random.default_rng(0).normal(size=200)
    unequal = {"g": g, "y": noise * np.where(g == "b", 3, 1)}
    spoiled = {"g": g, "y": noise + 50 * (np.arange(200) >= 185)}
    assert "changes with g" in repr(fl.rlm("y ~ g", unequal, method=method))
    assert "changes with" not in repr(fl.rlm("y ~ g", unequal, method=method, errors="sandwich"))
    assert "changes with" not in repr(fl.rlm("y ~ g", spoiled, method=method))


def test_a_faint_slow_drift_widens_the_error_of_a_trend():
    n, rho, ratios = 2000, 0.95, []
    long_run_variance = 0.3 * (1 + rho) / (1 - rho) + 0.7
    for seed in range(9):
        rng = np.random.default_rng(seed)
        drift = signal.lfilter([np.sqrt(0.3 * (1 - rho**2))], [1, -rho], rng.normal(size=n))
        data = {"t": np.arange(n), "y": rng.normal(drift, np.sqrt(0.7))}
        se = fl.rlm("y ~ t", data, loss="ls", lags="auto").se["t"]
        ratios.append(se / np.sqrt(12 * long_run_variance / n**3))
    assert 0.85 < np.median(ratios) < 1.5
