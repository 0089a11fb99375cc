"""function_on_scalar, on curves that `smooth` has shrunk by its own choice."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdalab as fl

T = np.linspace(0, 1, 41)
BASIS, PEAK = fl.BSpline((0, 1), 12), 2 * np.exp(-(((T - 0.5) / 0.2) ** 2))


def sample(n, most_points=None):
    rng = np.random.default_rng(n)
    data = pd.DataFrame({"g": rng.choice(["a", "b"], n), "x": rng.normal(size=n)})
    own = rng.normal(0, 0.5, (n, 3)) @ np.cos(np.pi * np.outer(range(3), T))
    values = np.outer(data["g"] == "b", PEAK) + own + rng.normal(0, 1.5, (n, len(T)))
    if most_points:
        ranks = rng.uniform(size=values.shape).argsort()
        values[ranks >= rng.integers(1, most_points + 1, (n, 1))] = np.nan
    return values, data


def as_given(curves, data):
    bare = fl.Curves(curves.coefficients, curves.basis)
    return fl.function_on_scalar(bare, "g + x", data)


@pytest.fixture(scope="module")
def sparse():
    values, data = sample(900, 5)
    curves = fl.smooth(T, values, BASIS)
    return curves, data, fl.function_on_scalar(curves, "g + x", data, n_permutations=199)


def test_pooling_does_not_shrink_beta(sparse):
    curves, data, fit = sparse
    assert as_given(curves, data).beta["gb"](0.5) < 1
    assert_allclose(fit.beta["gb"](0.5), 2, atol=0.35)
    band = fit.band(T, term="gb", simultaneous=True)
    assert np.all((band["lower"] < PEAK) & (band["upper"] > PEAK))
    assert fit.p_values["g"] == 0.005 and fit.p_values["x"] > 0.05
    assert "fitted to their measurements" in repr(fit)
    assert_allclose(fit.sigma, np.sqrt(0.25 * 2), rtol=0.25)


def test_pooled_curves_may_be_reordered_scaled_and_shifted(sparse):
    curves, data, fit = sparse
    rows = np.random.default_rng(0).permutation(len(data))
    other = fl.function_on_scalar(100 * curves[rows] + 5000, "x + g", data.iloc[rows])
    assert_allclose(other.band(T, term="gb") / 100, fit.band(T, term="gb"), atol=1e-5)
    assert_allclose((other.beta[0](T) - 5000) / 100, fit.beta[0](T), atol=0.01)


def test_the_baseline_and_a_covariate_s_origin_change_no_fitted_curve(sparse):
    curves, data, fit = sparse
    other = fl.function_on_scalar(curves, "relevel(g, 'b') + I(x + 1000)", data)
    assert_allclose(other.fitted(T), fit.fitted(T), atol=0.01)
    slopes = fl.function_on_scalar(curves.derivative(), "g + x", data)
    assert_allclose(slopes.beta(T), fit.beta(T, 1), atol=1e-6)


def test_chicks_that_drop_out_keep_their_diet_s_effect():
    chicks = fl.datasets.chick_weight()
    curves = fl.smooth("Time", "weight", fl.BSpline((0, 21), 8), data=chicks, curve="Chick")
    fit = fl.function_on_scalar(
        curves, "factor(Diet)", chicks.groupby("Chick", observed=True).first()
    )
    # No chick on diets 2 and 3 dropped out, so their means are plain averages.
    means = chicks[chicks["Time"] == 20].groupby("Diet", observed=True)["weight"].mean()
    assert_allclose(fit.predict({"Diet": means.index[1:3]})(20)[:, 0], means.iloc[1:3], rtol=0.03)


def test_the_smoothing_of_single_curves_does_not_flatten_beta():
    values, data = sample(2000)
    curves = fl.smooth(T, values, BASIS)
    fit = fl.function_on_scalar(curves, "g + x", data)
    assert as_given(curves, data).band(0.5, term="gb")["upper"].item() < 1.9
    band = fit.band(T, term="gb", simultaneous=True)
    assert np.all((band["lower"] < PEAK) & (band["upper"] > PEAK))
    assert_allclose((fit.fitted + fit.residuals)(T), curves(T), atol=1e-12)


def test_curves_are_taken_as_they_are_if_lam_was_given_or_does_no_harm():
    values, data = sample(200)
    given = fl.smooth(T, values, BASIS, lam=0.01)
    assert_allclose(
        fl.function_on_scalar(given, "g + x", data).beta(T), as_given(given, data).beta(T)
    )
    weather = fl.datasets.canadian_weather()
    curves = fl.smooth(weather.t, weather.values, fl.Fourier((0, 365), 65))
    arctic = curves[weather.info["region"] == "Arctic"].mean()
    fit = fl.function_on_scalar(curves, "region", weather.info)
    assert_allclose(fit.beta["(Intercept)"].coefficients, arctic.coefficients, atol=1e-9)


@pytest.mark.parametrize(("n", "points", "speed"), [(35, 4, 20), (20, 4, 20), (12, 30, 10)])
def test_a_fast_effect_is_not_taken_for_variance_between_pooled_curves(n, points, speed):
    t = np.linspace(0, 1, 61)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x, effect = rng.normal(size=n), 3 * np.sin(speed * t)
        values = np.outer(x, effect) + rng.normal(size=(n, 1)) + rng.normal(0, 0.2, (n, 61))
        seen = rng.uniform(size=values.shape).argsort() < points
        curves = fl.smooth(t, np.where(seen, values, np.nan), fl.BSpline((0, 1), 20))
        fit = fl.function_on_scalar(curves, "x", {"x": x})
        assert np.std(fit.beta["x"](t) - effect) < np.std(effect) / 3


def two_groups(seed, n, mean, effect, noise):
    rng, group = np.random.default_rng(seed), np.repeat([0, 1], n)
    values = mean + np.outer(group, effect) + rng.normal(size=(2 * n, 1))
    return rng.normal(values, noise), {"g": group}


def test_a_narrow_peak_that_no_curve_shows_keeps_its_height():
    values, data = two_groups(0, 100, 0, 1.5 * np.exp(-(((T - 0.4) / 0.035) ** 2)), 1)
    fit = fl.function_on_scalar(fl.smooth(T, values, fl.BSpline((0, 1), 35)), "g", data)
    raw = values[100:, 16].mean() - values[:100, 16].mean()
    assert fit.beta["g"]([0.4]).item() == pytest.approx(raw, abs=0.2)


def test_times_that_one_group_lacks_make_no_effect():
    values, data = two_groups(0, 100, 6 * np.exp(-20 * T), 0 * T, 1)
    values[100:, :3] = np.nan
    curves = fl.smooth(T, values, fl.BSpline((0, 1), 20))
    band = fl.function_on_scalar(curves, "g", data).band(T, term="g", simultaneous=True)
    assert not curves.pooled
    assert (band["lower"] < 0).all() and (band["upper"] > 0).all()


def test_a_large_wave_between_pooled_groups_is_significant():
    values, data = two_groups(0, 25, 0, 3 * np.sin(8 * np.pi * T), 0.3)
    values[np.random.default_rng(1).uniform(size=values.shape).argsort() >= 6] = np.nan
    fit = fl.function_on_scalar(fl.smooth(T, values, fl.BSpline((0, 1), 20)), "g", data)
    assert fit.p_values["g"] < 0.01
