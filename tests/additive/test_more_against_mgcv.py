from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdalab as fl
from tests.additive.comparing import assert_coefficients
from tests.reference import chapter, from_r

R = from_r("mgcv_more")
SIMULATED = pd.read_csv(Path(chapter.__file__).with_name("mgcv_more.csv"))
MODELS = {rough: [r for r in R["models"] if r["rough"] == rough] for rough in (False, True)}


def fitted(r):
    data = SIMULATED if r["data"] == "simulated" else getattr(fl.datasets, r["data"])()
    return fl.gam(data=data, **r["call"])


def name(r):
    return " ".join(map(str, r["call"].values()))


@pytest.mark.parametrize("r", MODELS[False], ids=name)
def test_model(r):
    fit, table, family = fitted(r), np.array(r["table"]), r["call"].get("family", "")
    band = fit.band().iloc[r["rows"]]
    assert_allclose(band["fit"], r["fitted"], rtol=0, atol=0.002 * r["sd"])
    assert_allclose(band["se"], r["se"], rtol=0.02)
    assert_allclose(fit.smooth_terms[["edf", "Ref.df"]], table[:, :2], rtol=0, atol=0.03)
    assert_allclose(fit.smooth_terms.iloc[:, 2], table[:, 2], rtol=0.02, atol=1e-3)
    assert_allclose(fit.p_values, table[:, 3], rtol=0.1, atol=2e-5)
    assert_coefficients(fit, r["parametric"])
    whole_terms = np.reshape(r["whole_terms"] or [], (-1, 3))
    assert_allclose(fit.parametric_terms, whole_terms, rtol=0.02, atol=1e-3)
    assert_allclose(fit.aic, np.nan if r["aic"] == "NA" else r["aic"], rtol=0, atol=0.2)
    assert fit.score == pytest.approx(r["score"], abs=0.001)
    assert fit.dispersion == pytest.approx(r["scale"], rel=1e-3)
    assert fit.r2_adj == pytest.approx(r["r2_adj"], abs=1e-3)
    if family != "scat":  # mgcv's null model has another centre than the mean
        assert fit.deviance_explained == pytest.approx(r["deviance_explained"], abs=1e-3)
    own = {"tw": [fit.power], "scat": [fit.nu, fit.sigma]}.get(family, [fit.theta or 0])
    assert own == pytest.approx(r["theta"] or [0], rel=1e-3)


@pytest.mark.parametrize("r", MODELS[True], ids=name)
def test_model_whose_parametrisation_is_a_choice(r):
    fit = fitted(r)
    band = fit.band().iloc[r["rows"]]
    assert_allclose(band["fit"], r["fitted"], rtol=0, atol=0.05 * r["sd"])
    assert_allclose(band["se"], r["se"], rtol=0.08)
    if r["spread"]:
        assert_allclose(fit.sd.iloc[r["rows"]], r["spread"], rtol=0.05)


@pytest.mark.parametrize("r", R["series"], ids=name)
def test_ar1_errors_are_those_of_gamm(r):
    fit = fitted(r)
    assert (fit.rho, fit.sigma) == pytest.approx((r["rho"], r["sigma"]), rel=1e-3)
    assert fit.edf_total == pytest.approx(r["edf"], abs=0.03)
    assert_allclose(fit.fitted[:40], r["fitted"], rtol=0, atol=0.002 * r["sd"])
    assert_allclose(fit.band()["se"][:40], r["se"], rtol=0.02)


@pytest.mark.parametrize("r", [r for r in MODELS[False] if "(many" in name(r)], ids=name)
def test_variance_components(r):
    ours = fitted(r).variance_components
    assert_allclose(ours, r["components"][1:], rtol=0.01)  # mgcv lists the smooth first


def test_anova_with_an_estimated_theta():
    fits = [fl.gam(each, SIMULATED, "nb") for each in ("over ~ s(x)", "over ~ s(x) + s(z) + f")]
    assert_allclose(fl.anova(*fits).iloc[1], R["anova_nb"], rtol=0.02)
