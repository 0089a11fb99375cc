import numpy as np
import pytest
from numpy.testing import assert_allclose

import fdalab as fl
from tests.reference import from_r

R = from_r("fda")
DATA = {
    "temperature": fl.datasets.canadian_weather,
    "precipitation": lambda: fl.datasets.canadian_weather("precipitation"),
    "growth": fl.datasets.growth,
    "tecator": lambda: fl.datasets.tecator(duplicates=True),
}
cases = pytest.mark.parametrize("case", R["smoothing"], ids=lambda case: case["data"])


def smooth_as_r_did(case):
    data, spec = DATA[case["data"]](), case["basis"]
    if spec["kind"] == "fourier":
        basis = fl.Fourier(spec["domain"], spec["n_basis"], spec["period"])
    else:
        basis = fl.BSpline(breaks=spec["breaks"], order=spec["order"])
    values = data.values.to_numpy(copy=True)[: case["n_curves"]]
    values[:, case["gaps"]] = np.nan
    return fl.smooth(data.t, values, basis, case["lam"], penalty_order=case["penalty_order"])


@cases
def test_smoothing(case):
    curves = smooth_as_r_did(case)
    assert_allclose(curves(case["grid"])[:4], case["values"], rtol=0, atol=1e-7)
    assert_allclose(curves(case["grid"], 1)[:4], case["slopes"], rtol=1e-7, atol=1e-7)
    assert_allclose(curves.df, case["df"], rtol=0, atol=1e-7)
    assert_allclose(curves.gcv[:4], case["gcv"], rtol=1e-7)
    assert_allclose(curves.variance(case["grid"]), case["variance"], rtol=1e-7)


@cases
def test_fpca(case):
    fit = fl.fpca(smooth_as_r_did(case))
    ours = fit.components(case["grid"])

    def signs(theirs):
        return np.sign(np.sum(ours * theirs, axis=1, keepdims=True))

    exact, numerical = case["exact_components"], case["components"]
    assert_allclose(ours, signs(exact) * exact, rtol=0, atol=1e-7)
    assert_allclose(fit.scores[:4], signs(exact).T * case["exact_scores"], rtol=0, atol=1e-6)
    assert_allclose(fit.explained, case["explained"], rtol=0, atol=5e-5)
    # On the spectra, pca.fd's quadrature puts it 1e-4 from R's own exact solution.
    if case["data"] != "tecator":
        assert_allclose(ours, signs(numerical) * numerical, rtol=0, atol=5e-5)


@pytest.mark.parametrize("case", R["regression"], ids=lambda case: case["lam"])
def test_penalized_regression(case, weather, canada):
    curves = fl.smooth(weather.t - 1, weather.values, fl.Fourier((0, 364), 21), lam=0)
    fit = fl.penalized_regression(curves, canada[1], fl.Fourier((0, 364), 11), case["lam"])
    # fRegress integrates numerically, to about 1e-4.
    assert_allclose(fit.fitted, case["fitted"], atol=1e-3)
    assert_allclose(fit.beta(case["grid"])[0], case["beta"], atol=1e-3 * np.ptp(case["beta"]))
    assert fit.df == pytest.approx(case["df"], abs=1e-3)
