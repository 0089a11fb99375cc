"""The estimators give what fdalab's functions give, in scikit-learn's tools."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

import fdalab as fl
from fdalab.sklearn import FPCA, GAMClassifier, GAMRegressor, RobustRegressor, Smoother

ONIONS, GROWTH = fl.datasets.onions(), fl.datasets.growth()
X, Y = ONIONS[["location", "dens"]], ONIONS["yield"]
BASIS = fl.BSpline((1, 18), 12)
FINAL_HEIGHT = GROWTH.values.iloc[:, -1]
ESTIMATORS = [GAMRegressor(), GAMClassifier(), RobustRegressor(), Smoother(), FPCA()]


def exemptions(estimator):
    if not isinstance(estimator, GAMRegressor | GAMClassifier):
        return {}
    reason = "It fits 30 columns to 9 rows, and a GAM needs more rows than linear terms."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@pytest.mark.filterwarnings("ignore::UserWarning")  # the checks' classes are often separable
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_the_checks_of_scikit_learn(estimator):
    estimator_checks.check_estimator(
        estimator, expected_failed_checks=exemptions(estimator), on_skip=None
    )


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", [Smoother(), FPCA()], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
    ],
)
def test_the_checks_of_names_and_output(estimator, check):
    check(type(estimator).__name__, estimator)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas])
def test_the_regressors_are_gam_and_rlm(hold):
    weights = np.arange(len(Y)) % 3
    model = GAMRegressor("location + s(dens)", family="gamma", link="log").fit(hold(X), Y, weights)
    fit = fl.gam("yield ~ location + s(dens)", ONIONS, "gamma", "log", weights=weights)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(hold(X)), fit.predict(X))
    model = RobustRegressor(method="MM").fit(hold(X), Y)
    assert_allclose(model.predict(hold(X)), fl.rlm("yield ~ .", X.join(Y), method="MM").fitted)


def test_the_classifier_is_a_logistic_gam_and_its_weights_count_rows():
    data, labels, counts = ONIONS[["yield"]], ONIONS["location"], np.arange(len(Y)) % 3
    model, fit = (
        GAMClassifier().fit(data, labels),
        fl.gam("location ~ s(yield)", ONIONS, "binomial"),
    )
    assert_allclose(model.predict_proba(data)[:, 1], fit.fitted)
    assert list(model.predict(data) == model.classes_[1]) == list(fit.fitted > 0.5)
    model, rows = GAMClassifier("s(yield, bs='cr')"), data.index.repeat(counts)
    weighted = model.fit(data, labels, counts).predict_proba(data)
    repeated = model.fit(data.loc[rows], labels[rows]).predict_proba(data)
    assert_allclose(weighted, repeated, atol=1e-4)


def test_classes_that_can_be_split_are_fitted_with_a_warning():
    x = np.arange(60.0)[:, None]
    with pytest.warns(UserWarning, match="split perfectly"):
        model = OneVsRestClassifier(GAMClassifier()).fit(x, x[:, 0] // 20)
    assert list(model.predict([[5], [30], [55]])) == [0, 1, 2]


def test_the_default_formula_suits_each_column():
    rows = np.arange(len(Y))
    table = X.assign(y=rows % 2, same=1.0, twice=2 * X["dens"], few=rows % 5)
    assert GAMRegressor().fit(table, Y).formula_ == (
        "`location` + s(`dens`, k=10) + `y` + s(`few`, k=5)"
    )
    flags = pd.get_dummies(X).assign(again=X["location"])
    assert RobustRegressor().fit(flags, Y).formula_ == "`dens` + `location_Purnong Landing`"
    dummies = make_pipeline(OneHotEncoder(sparse_output=False), GAMRegressor())
    means = Y.groupby(X["location"]).transform("mean")
    assert_allclose(dummies.fit(X[["location"]], Y).predict(X[["location"]]), means)


def test_a_search_on_two_cores_finds_the_curve():
    formulas = ["location + dens", "location + s(dens)"]
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(GAMRegressor(), {"formula": formulas}, cv=folds, n_jobs=2).fit(X, Y)
    assert search.best_params_ == {"formula": formulas[1]}


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("hold", [pd.DataFrame, np.asarray])
def test_a_pipeline_is_fpc_regression_and_learns_only_from_the_training_rows(output, hold):
    steps = make_pipeline(Smoother(GROWTH.t, BASIS), FPCA(2), LinearRegression())
    steps.set_output(transform=output)
    predicted = cross_val_predict(steps, hold(GROWTH.values), FINAL_HEIGHT, cv=3)
    for train, test in KFold(3).split(FINAL_HEIGHT):
        curves = fl.smooth(GROWTH.t, GROWTH.values.iloc[train], BASIS)
        fit = fl.fpc_regression(curves, FINAL_HEIGHT.iloc[train], 2)
        assert_allclose(predicted[test], fit.predict(GROWTH.values.iloc[test]), rtol=1e-6)


def test_a_row_is_smoothed_whatever_comes_with_it():
    values = GROWTH.values.mask(np.random.default_rng(0).random(GROWTH.values.shape) < 0.4)
    smoother = Smoother(basis=BASIS).fit(values[:60])
    assert_allclose(smoother.transform(values[60:62]), smoother.transform(values[60:])[:2])


def test_the_header_gives_the_times():
    days = pd.Timestamp("2020") + pd.to_timedelta([0, 1, 3, 7, 8, 20], "D")
    lines = np.outer([2.0, -1], (days - days[0]).days)
    for header in (days, days.astype(str), (days - days[0]).days.astype(str)):
        slopes = Smoother(derivative=1).fit_transform(pd.DataFrame(lines, columns=header))
        assert_allclose(slopes, np.outer([2, -1], np.ones(6)), rtol=1e-6)


def test_curves_split_into_curves():
    curves = fl.smooth(GROWTH.t, GROWTH.values, BASIS)
    train, test, y, _ = train_test_split(curves, FINAL_HEIGHT, random_state=0)
    assert train.labels.equals(y.index)
    model = make_pipeline(FPCA(2), LinearRegression()).fit(train, y)
    assert_allclose(model.predict(test), fl.fpc_regression(train, y, 2).predict(test))
    assert cross_val_predict(model, curves, FINAL_HEIGHT).shape == (len(curves),)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GAMRegressor("yield ~ s(dens)").fit(X, Y), "no response"),
        (lambda: GAMRegressor("s(y)").fit(X, Y), "no column 'y'"),
        (lambda: GAMRegressor("s(dens)").fit(X.shift(), Y), "1 row.* missing"),
        (lambda: GAMRegressor().fit(X.shift(), Y), "missing"),
        (lambda: RobustRegressor().fit(X, Y).predict(X.shift()), "1 row.* missing"),
        (lambda: GAMRegressor().fit(X, Y, -Y), "sample_weight"),
        (lambda: GAMClassifier().fit(X, np.arange(len(X)) % 3), "OneVsRest"),
        (lambda: Smoother().fit(GROWTH.values.rename(columns=str).assign(id=1)), "also 'id'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_only_this_module_needs_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; from fdalab import gam, fpca, rlm; print(1);"
    run = subprocess.run(
        [sys.executable, "-c", f"{code} import fdalab.sklearn"], capture_output=True, text=True
    )
    assert run.stdout.strip() == "1" and "fdalab.sklearn needs scikit-learn" in run.stderr


def test_doses_over_many_powers_of_ten_are_told_to_take_logs():
    doses = 10.0 ** np.arange(-4, 5)
    values = np.random.default_rng(0).normal(doses / (1 + doses), 0.02, (10, 9))
    with pytest.raises(ValueError, match="logarithm"):
        Smoother(doses).fit(values)
