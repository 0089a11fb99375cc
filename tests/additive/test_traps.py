"""Ordinary requests on which the textbook method gives a wrong answer in silence."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fdalab as fl


def with_memory(t, rho, rng):
    return np.linalg.cholesky(rho ** np.abs(t[:, None] - t)) @ rng.normal(size=len(t))


def test_one_late_visit_does_not_turn_the_sign_of_rho():
    t = 14.0 * np.arange(100) + 3 * (np.arange(100) == 50)
    for seed in range(8):
        y = with_memory(t / 14, 0.6, np.random.default_rng(seed))
        assert fl.gam("y ~ t", {"t": t, "y": y}, correlation="ar1(t)").rho > 0.9


def test_a_repeated_reading_with_noise_of_its_own_is_named():
    t = np.arange(200.0)
    y = with_memory(t, 0.7, np.random.default_rng(0))
    data = {"t": np.append(t, 100.001), "y": np.append(y, y[100] + 0.3)}
    assert "noise of its own" in repr(fl.gam("y ~ t", data, correlation="ar1(t)"))


def test_quasipoisson_on_sparse_poisson_counts_is_poisson():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, g = rng.uniform(size=1000), pd.Categorical(rng.integers(30, size=1000))
        data = {"x": x, "g": g, "y": rng.poisson(0.06 * np.exp(np.sin(3 * x)))}
        plain, quasi = (
            fl.gam("y ~ s(x) + s(g, bs='re')", data, name) for name in ("poisson", "quasipoisson")
        )
        assert quasi.edf_total == pytest.approx(plain.edf_total, abs=3)
        assert quasi.variance_components.loc["scale", "sd"] == pytest.approx(1, abs=0.1)


def test_clumped_counts_are_sent_to_the_negative_binomial():
    rng = np.random.default_rng(0)
    data = {"x": rng.uniform(size=300), "y": rng.negative_binomial(1 / 9, 0.1, 300)}
    assert "clumps" in repr(fl.gam("y ~ s(x)", data, "quasipoisson"))


def test_anova_sees_a_treatment_of_whole_groups():
    rng, g = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    y = 2 * (g % 2) + rng.normal(size=30)[g] + rng.normal(0, 0.5, 240)
    data = pd.DataFrame({"g": pd.Categorical(g), "treated": g % 2, "y": y})
    smaller, larger = (fl.gam(f"y ~ {term} + s(g, bs='re')", data) for term in ("1", "treated"))
    with pytest.warns(UserWarning, match="some of the work of treated"):
        p_value = fl.anova(smaller, larger).loc["larger", "p-value"]
    assert p_value == pytest.approx(larger.parametric_terms.loc["treated", "p-value"], rel=0.01)
    assert p_value < 1e-3


def test_anova_tests_correlated_terms_between_groups_together():
    rng, g = np.random.default_rng(0), np.repeat(np.arange(18), 8)
    height = rng.normal(size=18)
    reach, level = rng.normal(height, 0.05), rng.normal(height, 0.5)
    data = {"g": pd.Categorical(g), "h": height[g], "r": reach[g], "y": rng.normal(level[g], 0.5)}
    smaller, larger = (fl.gam(f"y ~ {terms} + s(g, bs='re')", data) for terms in ("1", "h + r"))
    with pytest.warns(UserWarning, match="h, r"):
        p_value = fl.anova(smaller, larger).loc["larger", "p-value"]
    beta, v = larger.params[["h", "r"]], larger.covariance.loc[["h", "r"], ["h", "r"]]
    wald = stats.f.sf(beta @ np.linalg.solve(v, beta) / 2, 2, 18 - 3)
    assert p_value == pytest.approx(wald, rel=0.01, abs=0)


def test_a_rate_is_refused_by_nb_which_would_lose_its_overdispersion():
    counts = np.random.default_rng(0).negative_binomial(2, 0.3, 100)
    data = {"x": np.arange(100), "rate": counts / 50, "hours": np.full(100, 50)}
    with pytest.raises(ValueError, match=r"offset\(log\(exposure\)\)"):
        fl.gam("rate ~ x", data, "nb", weights="hours")


@pytest.mark.parametrize("family", ["tw", "scat", "betar"])
def test_weights_that_are_unlikely_to_be_repeats(family):
    data = {"x": np.arange(100), "y": np.random.default_rng(0).beta(3, 3, 100)}
    with pytest.warns(UserWarning, match="100 rows count as 2,000"):
        fl.gam("y ~ x", data, family, weights=np.full(100, 20))
    with pytest.raises(ValueError, match="add up to only 1 row"):
        fl.gam("y ~ x", data, family, weights=np.full(100, 0.01))


def test_bins_from_pandas_as_by():
    rng = np.random.default_rng(0)
    x, age = rng.uniform(size=(2, 200))
    data = {"x": x, "age": pd.cut(age, 2, labels=["young", "old"]), "y": rng.normal(x**2, 0.1)}
    with pytest.warns(UserWarning, match="first level, young, no curve"):
        fl.gam("y ~ age + s(x, by=age)", data)
    assert not fl.gam("y ~ age + s(x) + s(x, by=age)", data).cautions


def test_many_smoothing_parameters_and_a_hidden_spread_are_named():
    rng, g = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    data = {"x": rng.uniform(size=160), "y": rng.normal(rng.normal(size=40)[g], 0.5)}
    data |= {"g": pd.Categorical(g), "f": pd.Categorical(g % 8)}
    assert "id=1" in repr(fl.gam("y ~ s(x) + s(x, f, bs='sz', k=4)", data))
    assert "id=1" not in repr(fl.gam("y ~ s(x) + s(x, f, bs='sz', k=4, id=2)", data))
    assert "underestimated" in repr(fl.gam(["y ~ s(g, bs='re')", "~ x"], data, "gaulss"))
