"""Weights, bounds, fixed parameters, several predictors, groups, and the laboratory families."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import Bounds, curve_fit

import fdalab as fl
from tests.reference import curve_designs as designs
from tests.reference import from_r

ENZYME, ASSAY = fl.datasets.puromycin(), fl.datasets.dnase().query("Run == 1")
CONC, RATE, STATE = ENZYME["conc"], ENZYME["rate"], ENZYME["state"]
DOSES = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 3)
TIMES = np.linspace(0, 5, 30)
DECAY = 3 * np.exp(-0.4 * TIMES) + np.random.default_rng(0).normal(0, 0.05, 30)


def saturation(x, top, half):
    return top * x / (half + x)


def decay(x, size, rate):
    return size * np.exp(-rate * x)


@pytest.mark.filterwarnings("ignore:At a bound", "ignore:The parameters")
@pytest.mark.parametrize("number", range(16))
def test_options_in_combination_reach_the_optimum(number):
    case = designs.experiment(rng := np.random.default_rng([99, number]))
    fit = fl.fit_curve(case.family, case.x, case.y, **case.options)
    assert fit.rss <= designs.least_rss(case, rng, starts=1) * (1 + 1e-6)


def test_a_bound_that_binds():
    with pytest.warns(UserWarning, match="At a bound: bottom"):
        fit = fl.fit_curve(
            "log-logistic", ASSAY["conc"], ASSAY["density"], bounds={"bottom": (0, None)}
        )
    assert_allclose(fit.params, from_r("nls")["bounded"]["params"], rtol=1e-5)
    assert fit.converged


@pytest.mark.filterwarnings("ignore:At a bound")
@pytest.mark.parametrize("start", [None, [1, 1]])
@pytest.mark.parametrize("bounds", [{"rate": (0.5, 2)}, ([0, 0.5], np.inf), Bounds([0, 0.5], 9)])
def test_the_forms_of_bounds(bounds, start):
    column = np.exp(-0.5 * TIMES)
    fit = fl.fit_curve(decay, TIMES, DECAY, start, bounds=bounds)
    assert_allclose(fit.params, [column @ DECAY / (column @ column), 0.5])


@pytest.mark.parametrize("family", ["f3", saturation])
def test_whole_weights_are_repeated_rows(family):
    counts = np.arange(len(CONC)) % 3
    fit = fl.fit_curve(family, CONC, RATE, weights=counts)
    repeated = fl.fit_curve(family, np.repeat(CONC, counts), np.repeat(RATE, counts))
    assert_allclose([*fit.params, fit.rss], [*repeated.params, repeated.rss], rtol=1e-6)
    assert (len(fit.fitted), fit.df_residual) == (23, np.count_nonzero(counts) - 2)


def test_rows_pair_by_label_in_any_order():
    def fit(x, weights, groups):
        return fl.fit_curve(saturation, x, RATE, weights=weights, groups=groups, varying="top")

    usual, mixed = (
        fit(CONC, 1 / RATE, STATE),
        fit(CONC[::-1], 1 / RATE, STATE.sample(23, random_state=0)),
    )
    assert list(usual.params.index) == ["top[treated]", "top[untreated]", "half"]
    assert_allclose(mixed.params, usual.params, rtol=1e-7)
    assert_allclose(mixed.fitted.sort_index(), usual.fitted, rtol=1e-7)


@pytest.mark.parametrize("start", [None, [0.1, 100], {"b1": 0.1, "b2[treated]": 150, "b2": 100}])
def test_groups_that_share_nothing_are_fitted_apart(start):
    fit = fl.fit_curve("f3", CONC, RATE, start, groups=STATE)
    for state, rows in ENZYME.groupby("state"):
        alone = fl.fit_curve("f3", rows["conc"], rows["rate"])
        assert_allclose(fit.by_group.loc[state], alone.params, rtol=1e-6)
        assert_allclose(fit.predict([0.5], groups=state), alone.predict([0.5]), rtol=1e-6)
    assert np.isnan(fit.predict([1, 1], groups=["treated", None])).tolist() == [False, True]
    assert_allclose(pickle.loads(pickle.dumps(fit)).band(), fit.band())
    assert [text.get_text() for text in fit.plot().get_legend().texts] == ["treated", "untreated"]


def test_groups_on_dates_share_a_rate():
    days, groups = np.tile(10 * TIMES, 2), np.repeat(["a", "b"], 30)
    y, dates = (
        np.r_[DECAY, 2 * DECAY[::-1].cumsum()[::-1] / 9],
        pd.Timestamp("1995") + pd.to_timedelta(days, "D"),
    )
    near, far = (fl.fit_curve(decay, x, y, groups=groups, varying=["size"]) for x in (days, dates))
    assert_allclose([far.rss, far.se["rate"]], [near.rss, near.se["rate"]], rtol=1e-3)


@pytest.mark.parametrize("slope", [1.5, -1.5])
@pytest.mark.parametrize("options", [{}, {"fixed": {"bottom": 1}}, {"start": [9, 1, 1, -1]}])
def test_a_dose_of_zero_and_the_order_of_the_plateaus(slope, options):
    with np.errstate(divide="ignore"):
        y = designs.log_logistic(DOSES, 1, 9, 2, slope)
    options = {"start": [9, 1, 1, -slope]} if "start" in options else options
    fit = fl.fit_curve("log-logistic", DOSES, y, **options)
    assert_allclose(fit.by_group.iloc[0], [1, 9, 2, slope], rtol=1e-6)
    assert fit.predict([0]).item() == pytest.approx(1 if slope > 0 else 9)


@pytest.mark.parametrize("options", [{}, {"start": [1, 0.1, 1, 1]}, {"bounds": (0, np.inf)}])
def test_the_faster_exponential_comes_first(options):
    y = designs.biexponential(TIMES, 1, 0.2, 4, 3)
    assert_allclose(
        fl.fit_curve("biexponential", TIMES, y, **options).params, [4, 3, 1, 0.2], rtol=1e-6
    )


def test_the_laboratory_families_stay_out_of_the_default_list():
    assert len(fl.curve_families()) == 26
    named = fl.curve_families(laboratory=True).index
    assert list(
        fl.identify(ASSAY["conc"], ASSAY["density"], ["f3", *named]).table.index.sort_values()
    ) == sorted(["f3", *named])


PLANE = pd.DataFrame(np.random.default_rng(1).uniform(1, 5, (40, 2)), columns=["dose", "time"])


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x, a, b: a * x["dose"] * np.exp(-b * x["time"]), PLANE),
        (lambda x, a, b: a * x.dose * np.exp(-b * x.time), PLANE),
        (lambda x, a, b: a * x[0] * np.exp(-b * x[1]), (PLANE["dose"], PLANE["time"])),
        (lambda x, a, b: a * x[:, 0] * np.exp(-b * x[:, 1]), PLANE.to_numpy()),
    ],
)
def test_the_forms_of_several_predictors(function, x):
    y = 3 * PLANE["dose"] * np.exp(-0.4 * PLANE["time"])
    fit = fl.fit_curve(function, x, y)
    assert_allclose(fit.params, [3, 0.4], rtol=1e-6)
    assert_allclose(fit.predict(x), y, rtol=1e-6)


def test_a_function_may_use_pandas_and_new_rows_may_have_gaps():
    def by_position(x, a, b):
        return a * x.iloc[:, 0] + b * x["time"].to_numpy()

    fit = fl.fit_curve(by_position, PLANE, PLANE @ [2, 3], [1, 1])
    assert_allclose(fit.band(pd.DataFrame({"time": [1, None], "dose": 2}))["fit"], [7, np.nan])
    assert fit.plot().get_xlabel() == "Fitted"
    assert_allclose(
        fl.fit_curve(lambda x, a: a * x["dose"], PLANE[["dose"]], 2 * PLANE["dose"]).params, 2
    )


@pytest.mark.parametrize(
    ("function", "start"),
    [
        (lambda x, *b: b[0] * np.exp(-b[1] * x), [1, 1]),
        (lambda x, *b: b[0] * np.exp(-b[1] * x), {"size": 1, "rate": 1}),
        (lambda x, a, b: [a * math.exp(-b * each) for each in x], [1, 1]),
        (np.vectorize(lambda x, a, b: a * math.exp(-b * x)), [1, 1]),
        (np.vectorize(lambda x, a, b: a * math.exp(-b * x)), None),
        (lambda _, a, b: a * np.exp(-b * TIMES), [1, 1]),
    ],
)
def test_what_scipy_accepts(function, start):
    assert_allclose(
        fl.fit_curve(function, TIMES, DECAY, start).params,
        curve_fit(decay, TIMES, DECAY)[0],
        rtol=1e-6,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": {"top": (5, 1)}}, r"bounds of top, \(5, 1\), are infeasible"),
        ({"bounds": {"top": 5}}, "pairs of numbers"),
        ({"bounds": {"top": (0, 9)}, "fixed": {"top": 10}}, "fixed at 10, outside its bounds"),
        ({"bounds": {"top": (0, 9)}, "start": [10, 1]}, "start puts top outside its bounds"),
        ({"weights": CONC - 0.05}, "weights has 4 negative"),
        ({"weights": [1, 2]}, "weights has 2 values"),
        ({"bounds": {"tpo": (0, 1)}}, "bounds names 'tpo'.*Did you mean 'top'"),
        ({"fixed": {"Km": 1}}, "fixed names 'Km', which is not a parameter"),
        ({"groups": STATE, "varying": ["Km"]}, "varying names 'Km'"),
        ({"start": {"top": 1, "Km": 1}}, "start names 'Km'"),
        (
            {"groups": np.where(CONC == 0.02, "low", "rest")},
            "'low' is too small: it has 1 distinct x",
        ),
        ({"groups": STATE, "weights": STATE == "treated"}, "'untreated' is too small: it has 0"),
        ({"groups": STATE.where(CONC < 1)}, "groups has missing values"),
        ({"varying": ["top"]}, "give groups"),
        ({"groups": STATE, "varying": ["top"], "fixed": {"top": 1}}, "both fixed and varying"),
        ({"fixed": {"top": 1, "half": 1}}, "Leave one free"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        fl.fit_curve(saturation, CONC, RATE, **options)


def test_bad_doses_and_groups():
    with pytest.raises(ValueError, match="doses of zero or more"):
        fl.fit_curve("log-logistic", np.log(CONC), RATE)
    with pytest.raises(ValueError, match="takes one predictor"):
        fl.fit_curve("f3", PLANE, PLANE["dose"])
    fit = fl.fit_curve("f3", CONC, RATE, groups=STATE)
    with pytest.raises(ValueError, match="groups='treated'"):
        fit.predict([1])
    with pytest.raises(ValueError, match="no level 'traeted'"):
        fit.band([1], groups="traeted")


def test_a_bound_is_not_dodged_by_trading_places_unless_nothing_else_fits():
    y = designs.biexponential(TIMES, 4, 3, 1, 0.2)
    with pytest.warns(UserWarning, match="At a bound: rate1"):
        fit = fl.fit_curve("biexponential", TIMES, y, bounds={"rate1": (0, 2)})
    assert fit.params["rate1"] == 2 > fit.params["rate2"]
    y = designs.log_logistic(TIMES + 0.1, 9, 1, 2, 1.5)
    fit = fl.fit_curve("log-logistic", TIMES + 0.1, y, bounds=(0, np.inf))
    assert_allclose(fit.params, [9, 1, 2, 1.5], rtol=1e-6)


@pytest.mark.parametrize("copies", [2, 60])
def test_a_function_may_be_tied_to_replicated_rows(copies):
    rng, x = np.random.default_rng(0), np.arange(10.0).repeat(copies)
    sizes = rng.uniform(1, 2, len(x))
    y = rng.normal(sizes * (1 + 2 * x))
    fit = fl.fit_curve(lambda x, a, b: sizes * (a + b * x), x, y, [1, 1])
    assert_allclose(fit.params, np.linalg.lstsq(np.c_[sizes, sizes * x], y)[0], rtol=1e-6)


@pytest.mark.parametrize("start", [None, [1, 1]])
def test_unequal_replicates_keep_their_weights(start):
    rng = np.random.default_rng(0)
    x, weights = rng.geometric(0.3, 600), rng.uniform(0.1, 3, 600)
    y = rng.normal(np.sqrt(x))
    fit = fl.fit_curve(lambda x, a, b: a * x + b, x, y, start, weights=weights)
    assert_allclose(fit.params, np.polyfit(x, y, 1, w=np.sqrt(weights)), rtol=1e-6)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-6, 1), (1e-9, 1), (1e-9, 1e-11)])
def test_a_five_parameter_logistic_is_the_same_in_molar_units(x_unit, y_unit):
    def five(x, a, d, c, b, g):
        return d + (a - d) / (1 + (x / c) ** b) ** g

    x = np.repeat(3.0 ** np.arange(-4, 5), 2)
    y = five(x, 10, 100, 1, 1.5, 0.6) + np.random.default_rng(29).normal(0, 2.5, len(x))
    best = curve_fit(five, x, y, [10, 100, 1, 1.5, 0.6])[0]
    fitted = fl.fit_curve(five, x * x_unit, y * y_unit).fitted / y_unit
    assert_allclose(fitted, five(x, *best), rtol=1e-4)
