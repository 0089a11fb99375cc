"""Errors, AIC, profile intervals and tests, against R's nls and drc and against exact theory."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import fdalab as fl
from tests.reference import from_r

R = from_r("nls")
ENZYME, RUNS, DRUG = fl.datasets.puromycin(), fl.datasets.dnase(), fl.datasets.indometh()
RATES, STATE = (ENZYME["conc"], ENZYME["rate"]), ENZYME["state"]
CONC, DENSITY = RUNS.query("Run == 1")[["conc", "density"]].to_numpy().T


def saturation(x, top, half):
    return top * x / (half + x)


def with_gain(x, top, gain, half):
    return saturation(x["conc"], top + gain * (x["state"] == "treated"), half)


FITS = {
    "by_state": lambda: fl.fit_curve(saturation, *RATES, groups=STATE),
    "one_half": lambda: fl.fit_curve(saturation, *RATES, groups=STATE, varying=["top"]),
    "log_logistic": lambda: fl.fit_curve("log-logistic", CONC, DENSITY),
    "no_bottom": lambda: fl.fit_curve("log-logistic", CONC, DENSITY, fixed={"bottom": 0}),
    "logistic4": lambda: fl.fit_curve("four-parameter logistic", np.log(CONC), DENSITY),
    "Weibull": lambda: fl.fit_curve("Weibull", CONC, DENSITY, bounds={"shape": (0, np.inf)}),
    "Gompertz": lambda: fl.fit_curve("Gompertz growth", np.log(CONC), DENSITY),
    "runs": lambda: fl.fit_curve(
        "log-logistic", RUNS["conc"], RUNS["density"], groups=RUNS["Run"], varying=["top"]
    ),
    "biexponential": lambda: fl.fit_curve("biexponential", DRUG["time"], DRUG["conc"]),
    "weighted": lambda: fl.fit_curve(saturation, *RATES, weights=ENZYME["conc"] ** -0.5),
    "two_predictors": lambda: fl.fit_curve(with_gain, ENZYME[["conc", "state"]], ENZYME["rate"]),
}


@pytest.mark.parametrize("name", FITS)
def test_against_nls(name):
    fit, expected = FITS[name](), R["fits"][name]
    se = np.sqrt(np.diag(expected["covariance"]))
    assert_allclose(fit.params / se, expected["params"] / se, atol=1e-4, rtol=0)
    assert_allclose(
        fit.covariance / np.outer(se, se), expected["covariance"] / np.outer(se, se), atol=1e-4
    )
    assert_allclose([fit.aic, fit.sigma], [expected["aic"], expected["sigma"]], rtol=1e-8)
    assert_allclose(
        fit.intervals() / se[:, None], expected["limits"] / se[:, None], atol=2e-3, rtol=0
    )  # R interpolates its limits


def test_the_tests_against_r():
    nested = fl.anova(FITS["one_half"](), FITS["by_state"]())
    assert_allclose(nested.loc["larger", ["F", "p-value"]], R["anova"], rtol=1e-6)
    pure = FITS["log_logistic"]().lack_of_fit()
    assert_allclose(pure.loc["means", ["F", "p-value"]], R["lack_of_fit"], rtol=1e-6)


def test_effective_doses_against_drc():
    fit = FITS["log_logistic"]()
    for odds, expected in zip([1, 9], R["effective_doses"], strict=True):
        found = fit.interval(
            lambda p, odds=odds: p["ed50"] * odds ** (1 / p["slope"]), method="delta"
        )
        assert found["estimate"] == pytest.approx(expected[0], rel=1e-4)
        # drc takes its errors from the RSS's whole Hessian, and nls from J'J.
        assert_allclose(found, expected, rtol=0.03)


def test_the_profile_of_a_function_is_that_of_the_same_parameter():
    fit = FITS["logistic4"]()
    found = fit.interval(lambda p: np.exp(p["middle"]))
    assert_allclose(found[["lower", "upper"]], R["fits"]["log_logistic"]["limits"][2], rtol=1e-4)


@pytest.mark.parametrize("origin", [0, 1990, 1.7e9])
def test_a_weighted_line_by_groups_is_linear_regression(origin):
    rng, x, groups = np.random.default_rng(0), np.arange(24.0) // 2 // 2, np.arange(24) % 2
    weights = rng.uniform(1, 9, 24)
    y = rng.normal(groups + x, weights**-0.5)
    fit = fl.fit_curve(
        lambda x, a, b: a + b * x, origin + x, y, weights=weights, groups=groups, varying="a"
    )
    plain = sm.WLS(y, np.c_[1 - groups, groups, x], weights).fit()
    assert_allclose(fit.intervals(0.9).loc["b"], plain.conf_int(0.1)[2], rtol=1e-3)
    new = fit.band([origin + 7], observation=True, groups=1, weights=4)
    expected = plain.get_prediction([[0, 1, 7]], weights=4).conf_int(obs=True)
    assert_allclose(new[["lower", "upper"]], expected, rtol=1e-3)
    means = sm.WLS(y, pd.get_dummies(2 * x + groups).to_numpy(float), weights).fit()
    assert fit.lack_of_fit()["p-value"].iloc[1] == pytest.approx(
        means.compare_f_test(plain)[1], rel=1e-3
    )
    with pytest.warns(UserWarning, match="weight 1"):
        fit.band([origin + 7], observation=True, groups=1)


@pytest.mark.parametrize("family", ["f17", saturation])
def test_a_limit_that_the_data_do_not_set_is_infinite(family):
    """As half grows the curve becomes a line through zero, which an F test does not reject here."""
    x = np.linspace(0.1, 1, 10)
    y = saturation(x, 10, 4) + 0.1 * (-1) ** np.arange(10)
    fit = fl.fit_curve(family, x, y)
    allowed = fit.rss * (1 + stats.f.ppf(0.95, 1, 8) / 8)
    assert np.linalg.lstsq(x[:, None], y)[1] < allowed
    with pytest.warns(UserWarning, match="upper limit of (b2|half) is infinite"):
        limits = fit.intervals()
    assert np.isinf(limits["upper"]).all()
    column = saturation(x, 1, limits["lower"].iloc[1])
    assert np.linalg.lstsq(column[:, None], y)[1] == pytest.approx(allowed, rel=1e-4)


def test_a_limit_at_a_bound():
    fit = fl.fit_curve(saturation, *RATES, bounds={"half": (0.055, 1)})
    with pytest.warns(UserWarning, match="lower limit of half is at its bound, 0.055"):
        limits = fit.intervals(parameters="half")
    free = fl.fit_curve(saturation, *RATES).intervals()
    assert_allclose(limits.loc["half"], [0.055, free.loc["half", "upper"]], rtol=1e-4)


@pytest.mark.parametrize("family", ["f14", lambda x, b1, b2: b1 * np.exp(b2 * x)])
def test_a_rate_s_interval_does_not_depend_on_the_origin(family):
    x = np.arange(20.0)
    y = np.random.default_rng(0).normal(np.exp(0.05 * x), 0.2)
    near, far = (
        fl.fit_curve(family, x + shift, y).intervals(parameters="b2") for shift in (0, 2000)
    )
    assert_allclose(far, near, rtol=1e-3)


def test_bad_input():
    small, large = FITS["one_half"](), FITS["by_state"]()
    for call, message in [
        (lambda: fl.anova(large, small), "smaller one first"),
        (lambda: fl.anova(FITS["weighted"](), large), "same response, rows and weights"),
        (lambda: fl.anova(small, fl.fit_curve("f14", *RATES, groups=STATE)), "fits worse"),
        (lambda: small.interval(lambda p: p["top"]), r"asks for 'top'.*top\[treated\]"),
        (lambda: small.interval(lambda p: p.Half), "into one number.*Half"),
        (lambda: small.interval(lambda p: 2 * p), "into one number"),
        (lambda: small.intervals(95), "level must lie between 0 and 1"),
        (lambda: fl.fit_curve("f3", CONC[::2], DENSITY[::2]).lack_of_fit(), "needs replicates"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.filterwarnings("ignore:The parameters", "ignore:The data do not set")
@pytest.mark.parametrize("fixed", [{}, {"bottom": 0}])
def test_a_curve_with_no_plateau_still_has_a_lower_limit_for_its_ed50(fixed):
    x = np.r_[0, np.geomspace(0.01, 100, 9)].repeat(2)
    y = x**0.8 + np.random.default_rng(5).normal(0, 0.5, 20)
    fit = fl.fit_curve("log-logistic", x, y, fixed=fixed)
    lower, upper = fit.intervals(parameters="ed50").loc["ed50"]
    assert not fit.identifiable and upper == np.inf
    held = fl.fit_curve("log-logistic", x, y, fixed=fixed | {"ed50": lower})
    assert fl.anova(held, fit)["p-value"].iloc[1] == pytest.approx(0.05, abs=0.001)


def hill(x, bottom, top, ed50, slope):
    return bottom + (top - bottom) / (1 + (ed50 / x) ** slope)


def accepts(fit, x, y, ed50):
    """Say whether an F test accepts this ED50, from a grid of slopes and linear regression."""
    powers = np.geomspace(0.05, 200, 2000)[:, None] * np.log(x / ed50)
    shares = np.exp(-np.logaddexp(0, -powers) + np.logaddexp(0, -powers[:, -1:]))
    shares -= shares.mean(axis=1, keepdims=True)
    rss = len(y) * y.var() - np.max((shares @ y) ** 2 / np.sum(shares**2, axis=1))
    return rss <= fit.rss + (stats.t.ppf(0.975, fit.df_residual) * fit.sigma) ** 2


@pytest.mark.filterwarnings("ignore:The parameters", "ignore:The data do not set")
@pytest.mark.parametrize("slope", [-2.5, 2.5])
@pytest.mark.parametrize("seed", range(12))
def test_the_profile_of_an_ed50_at_the_edge_of_the_doses(seed, slope):
    x = np.geomspace(0.01, 1, 7).repeat(2)
    y = np.random.default_rng(seed).normal(hill(x, 5, 100, 1, slope), 3)
    fit = fl.fit_curve("log-logistic", x, y)
    lower, upper = fit.intervals(parameters="ed50").loc["ed50"]
    assert lower <= 0 or not accepts(fit, x, y, 0.97 * lower)
    assert upper == np.inf or not accepts(fit, x, y, 1.1 * upper)
    if fit.identifiable:
        assert accepts(fit, x, y, 1.03 * lower)
        same = fit.interval(lambda p: p["ed50"])
        assert same["upper"] == pytest.approx(upper, rel=0.02)


def test_an_exact_fit_does_not_set_what_it_cannot_identify():
    with pytest.warns(UserWarning, match="not identifiable"):
        fit = fl.fit_curve("log-logistic", CONC, np.full(16, 3.0))
    assert fit.intervals().loc["ed50"].tolist() == [-np.inf, np.inf]


def test_a_function_receives_fixed_parameters_in_their_places():
    fit = fl.fit_curve("log-logistic", CONC, DENSITY, fixed={"bottom": 0})
    height = fit.interval(lambda p: hill(2, *p), method="delta")
    assert_allclose(height, fit.band([2]).iloc[0], rtol=1e-5)


def test_a_group_that_cannot_show_its_ed50_leaves_the_others_their_errors():
    """Controls at a dose of zero say the same, whichever group they are put in."""
    x, groups = np.r_[0, 0, CONC], np.r_[0, 0, 1 + np.arange(16) % 2]
    y, options = np.r_[0, 0.02, DENSITY], {"varying": ["ed50"]}
    with pytest.warns(UserWarning, match=r"not identifiable.*see ed50\[0\]"):
        fit = fl.fit_curve("log-logistic", x, y, groups=groups, **options)
    merged = fl.fit_curve("log-logistic", x, y, groups=np.maximum(groups, 1), **options)
    assert fit.se["ed50[0]"] == np.inf
    assert_allclose(fit.se.drop("ed50[0]") / fit.sigma, merged.se / merged.sigma, rtol=1e-3)


def test_a_shared_parameter_that_the_groups_can_stand_in_for_has_no_error():
    with pytest.warns(UserWarning, match="not identifiable"):
        fit = fl.fit_curve(lambda x, a, b: a * b * x, *RATES, groups=STATE, varying=["b"])
    assert np.isinf(fit.se).all()


@pytest.mark.parametrize(
    ("smaller", "larger", "name"),
    [
        ({"varying": ["slope"]}, {"varying": ["ed50", "top"]}, "slope"),
        ({"varying": []}, {"fixed": {"bottom": 0}}, "bottom"),
    ],
)
def test_anova_refuses_terms_that_are_not_nested(smaller, larger, name):
    two = RUNS[RUNS["Run"].isin([1, 2])]
    data = "log-logistic", two["conc"], two["density"]
    fits = [fl.fit_curve(*data, groups=two["Run"], **terms) for terms in (smaller, larger)]
    with pytest.raises(ValueError, match=f"not nested: the smaller lets {name}"):
        fl.anova(*fits)


def test_anova_refuses_crossed_groups_and_a_value_out_of_bounds():
    data = "log-logistic", RUNS["conc"], RUNS["density"]
    halves, thirds, sixths = (
        fl.fit_curve(*data, groups=RUNS["Run"].astype(int) % count, varying=["ed50"])
        for count in (2, 3, 6)
    )
    assert fl.anova(halves, sixths).loc["larger", "Df"] == 4
    with pytest.raises(ValueError, match="not nested: the smaller lets ed50"):
        fl.anova(halves, thirds)
    held = fl.fit_curve(*data, fixed={"top": 9})
    with pytest.raises(ValueError, match="not nested: the smaller lets top"):
        fl.anova(held, fl.fit_curve(*data, bounds={"top": (0, 5)}))


@pytest.mark.parametrize("fixed", [{}, {"final": 1}])
def test_weibull_limits_span_both_signs_of_the_shape(fixed):
    x = np.repeat([0, 1, 2, 4, 8, 16, 32, 64.0], 3)
    y = 1 + 99 * np.exp(-((x / 8) ** 1.5)) + np.random.default_rng(33).normal(0, 10, len(x))
    fit = fl.fit_curve("Weibull", x, y, fixed=fixed)
    lower, upper = fit.intervals().loc["shape"]
    assert lower < 0 < upper
    for limit in (lower, upper):
        held = fl.fit_curve("Weibull", x, y, fixed={**fixed, "shape": limit})
        assert fl.anova(held, fit).loc["larger", "p-value"] == pytest.approx(0.05, abs=1e-3)


def test_the_far_end_of_a_valley_is_no_rival():
    x = np.linspace(1, 10, 16)
    for seed in range(12):
        y = np.random.default_rng(seed).normal(9 / (1 + np.exp(1 - x)), 0.4)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            limits = fl.fit_curve("logistic4", x, y).intervals()
        assert limits.loc["top", "lower"] > 7
