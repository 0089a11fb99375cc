import numpy as np
import pytest
from numpy.testing import assert_allclose

import fdalab as fl

RABBITS = fl.datasets.rabbits()
AGE, LOG_WEIGHT = RABBITS["age"], np.log(RABBITS["weight"])


def test_the_rabbits():
    result = fl.identify(AGE, LOG_WEIGHT)
    table = result.table
    assert (result.best, table.loc["f5", "same as"], len(table)) == ("f5", "f26", 22)
    assert table.loc["f19", "aicc"] - table.loc["f5", "aicc"] == pytest.approx(2.3, abs=0.05)
    assert table.loc["f5", "bic"] == pytest.approx(
        71 * np.log(0.269247 / 71) + 4 * np.log(71), abs=1e-3
    )
    assert table["probability"].sum() == pytest.approx(1)
    assert "assume" in repr(result) and result.plot().get_legend()


@pytest.mark.parametrize("criterion", ["bic", "aicc", "cv", "wavelet_rmse", "wavelet_median"])
def test_each_criterion_sorts_the_table(criterion):
    result = fl.identify(AGE, LOG_WEIGHT, ["f14", "f26", "f4"], criterion)
    assert list(result.table.index) == ["f26", "f14", "f4"]
    assert result.table[criterion].is_monotonic_increasing


def test_cross_validation_matches_real_refits():
    x, y = fl.studies.simulate_scenario("f3", "moderate", 40)
    out = np.arange(40) % 10 == np.arange(10)[:, None]
    errors = [y[o] - fl.fit_curve("f3", x[~o], y[~o]).predict(x[o]) for o in out]
    assert fl.identify(x, y, "f3", "cv").table["cv"].item() == pytest.approx(
        np.sqrt(np.mean(np.square(errors))), rel=1e-4
    )


def test_ties_go_to_fewer_parameters_then_the_lower_id():
    x = np.linspace(1, 5, 30)
    assert fl.identify(x, 3 * x / (2 + x), ["f19", "f17", "f5", "f3"], "wavelet_rmse").best == "f3"
    assert fl.identify(x, 2 / (3 + np.exp(x))).best == "f1"


def test_a_family_of_one_s_own_and_one_that_cannot_be_fitted():
    def root(x, a, b):
        return a + b * np.sqrt(x)

    def nowhere(x, a):
        return np.log(-(a**2) - x)

    x = np.linspace(0, 9, 50)
    y = 1 + 2 * np.sqrt(x) + np.random.default_rng(0).normal(0, 0.05, 50)
    result = fl.identify(x, y, [*fl.curve_families().index, root, nowhere])
    assert result.best == "root"
    assert_allclose(result.fits["root"].params, [1, 2], atol=0.05)
    assert "undefined" in result.table.loc["nowhere", "note"] and "nowhere: Not fitted" in repr(
        result
    )


def test_lack_of_fit_holds_its_level_and_finds_a_bump():
    xs, ys = fl.studies.simulate_scenario("f3", "moderate", 128, count=20)
    bumps = 15 * (np.abs(xs - 120) < 10.25)
    right, wrong = (
        np.array(
            [
                fl.identify(x, y, "f3", lack_of_fit=True, n_bootstrap=39).lack_of_fit_p
                for x, y in zip(xs, each, strict=True)
            ]
        )
        for each in (ys, ys + bumps)
    )
    assert np.sum(right <= 0.05) <= 3  # 98% of Binomial(20, 0.05)
    assert np.mean(wrong <= 0.05) >= 0.8


def test_bad_input():
    with pytest.raises(ValueError, match="'bic', 'aicc'"):
        fl.identify(AGE, LOG_WEIGHT, criterion="aic")
    with pytest.raises(ValueError, match="constant"):
        fl.identify(AGE, 0 * AGE)
    with pytest.raises(ValueError, match="Two families are called"):
        fl.identify(AGE, LOG_WEIGHT, [lambda x, a: a * x, lambda x, a: a / x])
