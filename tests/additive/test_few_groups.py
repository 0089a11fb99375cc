"""In a balanced design, the exact analysis is that of the groups' means."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fdalab as fl

ROWS = 12


def balanced(n_groups, treatments="ab"):
    rng, g = np.random.default_rng(n_groups), np.repeat(np.arange(n_groups), ROWS)
    data = pd.DataFrame({"g": pd.Categorical(g), "f": np.array([*treatments])[g % len(treatments)]})
    data["x"] = np.tile(np.linspace(-1, 1, ROWS), n_groups)
    data["y"] = rng.normal(size=n_groups)[g] + rng.normal(0, 0.5, len(g))
    means = data.groupby(["f", "g"], observed=True)["y"].mean()
    return data, [means[each].to_numpy() for each in treatments]


@pytest.fixture(autouse=True, params=[0, np.inf], ids=["blocks", "dense"])
def either_layout(request, monkeypatch):
    monkeypatch.setattr("fdalab.terms.assembly.FEWEST_FOR_BLOCKS", request.param)


@pytest.mark.parametrize("n_groups", [4, 7, 16])
def test_a_treatment_gets_the_t_test_of_the_means(n_groups):
    data, (a, b) = balanced(n_groups)
    fit, exact = fl.gam("y ~ f + s(g, bs='re')", data), stats.ttest_ind(b, a)
    assert fit.parametric["p-value"]["fb"] == pytest.approx(exact.pvalue, rel=1e-3)
    assert f"down to {n_groups - 2:.1f}" in " ".join(str(fit.summary()).split())
    with pytest.warns(UserWarning, match="does some of the work"):
        table = fl.anova(fl.gam("y ~ s(g, bs='re')", data), fit)
    assert table["p-value"].iloc[1] == pytest.approx(exact.pvalue, rel=1e-3)


def test_a_factor_gets_the_f_test_of_the_means():
    data, means = balanced(9, "abc")
    tests = fl.gam("y ~ f + s(g, bs='re')", data).parametric_terms
    assert tests["p-value"]["f"] == pytest.approx(stats.f_oneway(*means).pvalue, rel=1e-3)


def test_a_term_within_groups_keeps_the_rows_degrees_of_freedom():
    fit = fl.gam("y ~ x + s(g, bs='re')", balanced(5)[0])
    row = fit.parametric.loc["x"]
    assert row["p-value"] == pytest.approx(2 * stats.t.sf(abs(row["t value"]), fit.df_residual))


def test_the_populations_band_is_the_t_interval_of_the_means():
    data, (means,) = balanced(5, "a")
    band = fl.gam("y ~ x + s(g, bs='re')", data).band({"x": [0]}, 0.9, exclude=["s(g)"])
    exact = stats.ttest_1samp(means, 0).confidence_interval(0.9)
    assert_allclose(band[["lower", "upper"]].iloc[0], exact, rtol=1e-3)


def test_a_new_groups_observation_has_satterthwaites_df():
    data, (means,) = balanced(5, "a")
    between, within = means.var(ddof=1), data.groupby("g", observed=True)["y"].var().mean()
    parts = np.array([between * (1 + 1 / 5), within * (1 - 1 / ROWS)])
    df = parts.sum() ** 2 / np.sum(parts**2 / [4, 5 * (ROWS - 1)])
    with pytest.warns(UserWarning, match="has not seen"):
        band = fl.gam("y ~ s(g, bs='re')", data).band({"g": [99]}, observation=True)
    exact = stats.t.interval(0.95, df, means.mean(), np.sqrt(parts.sum()))
    assert_allclose(band[["lower", "upper"]].iloc[0], exact, rtol=1e-3)


def test_a_difference_where_the_lines_pivot_is_the_t_interval_of_the_means():
    data, (a, b) = balanced(6)
    fit = fl.gam("y ~ f + s(x, by=f, k=4, sp=1e9) + s(g, bs='re')", data)
    gap = fit.difference("s(x)", "b", "a", at=[0])
    exact = stats.ttest_ind(b, a).confidence_interval()
    assert_allclose(gap[["lower", "upper"]].iloc[0], exact, rtol=1e-3)


def test_a_line_among_random_slopes_gets_the_t_test_of_the_slopes():
    data, _ = balanced(6)
    data["y"] += data["x"] * np.array([2, -1, 0.5, 3, 1, -0.5])[data["g"].cat.codes]
    slopes = [np.polyfit(own["x"], own["y"], 1)[0] for _, own in data.groupby("g", observed=True)]
    fit = fl.gam("y ~ s(x, k=4, sp=1e9) + s(g, bs='re') + s(g, x, bs='re')", data)
    exact = stats.ttest_1samp(slopes, 0)
    assert fit.p_values["s(x)"] == pytest.approx(exact.pvalue, rel=1e-3)
    end = fit.effect("s(x)", at=[1])
    assert_allclose(end[["lower", "upper"]].iloc[0], exact.confidence_interval(), rtol=1e-3)


def test_a_band_has_no_step_where_the_allowance_ends():
    fit = fl.gam("y ~ x + s(g, bs='re')", balanced(6)[0])
    band = fit.band({"x": np.linspace(0, 20, 2000)}, exclude=["s(g)"])
    multiples = ((band["upper"] - band["fit"]) / band["se"]).to_numpy()
    assert_allclose(multiples[[0, -1]], stats.t.isf(0.025, [5, np.inf]), rtol=1e-3)
    assert np.abs(np.diff(multiples)).max() < 0.005


def test_a_variance_of_zero_has_no_limits():
    data, _ = balanced(6)
    data["y"] -= data.groupby("g", observed=True)["y"].transform("mean")
    limits = fl.gam("y ~ s(g, bs='re')", data).variance_components.loc["s(g)"]
    assert (limits["lower"], limits["upper"]) == (0, np.inf)


def test_a_small_variance_leaves_the_groups_their_own_df():
    data, _ = balanced(8)
    means = data.groupby("g", observed=True)["y"].transform("mean")
    data["y"] -= means
    between, within = ROWS * means.var(ddof=0) * 8 / 7, data["y"] @ data["y"] / (8 * ROWS - 8)
    data["y"] += means * np.sqrt(1.1 * within / between)  # so that F is 1.1
    effects = fl.gam("y ~ s(g, bs='re')", data).effect("s(g)")
    assert_allclose((effects["upper"] - effects["fit"]) / effects["se"], stats.t.isf(0.025, 7))


def test_a_new_groups_count_has_one_sd_and_nested_bands():
    data, _ = balanced(4)
    fit = fl.gam("n ~ s(g, bs='re')", data.assign(n=np.exp(1 + data["y"]).round()), "poisson")
    with pytest.warns(UserWarning, match="has not seen"):
        bands = pd.concat(fit.band({"g": [99]}, p, observation=True) for p in (0.5, 0.9, 0.99))
    assert np.ptp(bands["se"]) == 0
    assert np.all(np.diff(bands["upper"]) > 0)


def test_a_random_term_that_a_factor_repeats_costs_no_df():
    data, _ = balanced(5)
    fit = fl.gam("y ~ g + s(g, bs='re')", data)
    expected = 2 * stats.t.sf(fit.parametric["t value"].abs(), 5 * ROWS - 5)
    assert_allclose(fit.parametric["p-value"], expected, rtol=1e-4)


def test_a_given_variance_needs_no_allowance():
    band = fl.gam("y ~ s(g, bs='re', sp=0.25)", balanced(4)[0]).band({"g": [0]}).iloc[0]
    assert band["upper"] - band["fit"] == pytest.approx(stats.norm.isf(0.025) * band["se"])


def test_the_summary_quotes_no_df_that_have_been_faded_out():
    fit = fl.gam("y ~ f + s(g, bs='re')", balanced(30)[0])  # 28 df, which fade to 140
    assert "Satterthwaite" not in str(fit.summary())
