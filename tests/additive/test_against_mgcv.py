from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdalab as fl
from fdalab import course
from tests.additive.comparing import assert_coefficients
from tests.reference import chapter, from_r

R = from_r("mgcv")
DATA, NEW = (
    pd.read_csv(Path(chapter.__file__).with_name(f"mgcv_{n}.csv")) for n in ("data", "new")
)


@pytest.mark.parametrize("r", R["models"], ids=lambda r: " ".join(map(str, r["call"].values())))
def test_model(r):
    fit, table = fl.gam(data=DATA, **r["call"]), np.reshape(r["table"] or [], (-1, 4))
    assert_allclose(fit.fitted[:40], r["fitted"], rtol=0, atol=0.002 * r["sd"])
    assert list(fit.edf.index) == r["smooths"]
    assert_allclose(fit.smooth_terms[["edf", "Ref.df"]], table[:, :2], rtol=0, atol=0.03)
    assert_allclose(fit.smooth_terms.iloc[:, 2], table[:, 2], rtol=0.02, atol=1e-3)
    # mgcv integrates its p-values numerically, to an absolute error of 2e-5.
    assert_allclose(fit.p_values, table[:, 3], rtol=0.1, atol=2e-5)
    assert fit.aic == pytest.approx(r["aic"], abs=0.2)
    if "'cs'" not in r["call"]["formula"]:  # its score depends on arbitrary null vectors
        assert fit.score == pytest.approx(r["score"], abs=0.001)
    assert fit.dispersion == pytest.approx(r["scale"], rel=1e-3)
    assert fit.r2_adj == pytest.approx(r["r2_adj"], abs=1e-3)
    assert fit.deviance_explained == pytest.approx(r["deviance_explained"], abs=1e-3)

    assert [name.replace("True", "TRUE") for name in fit.params.index] == r["coefficients"]
    assert_coefficients(fit, r["parametric"])
    band = fit.band(NEW)  # a quarter of these rows lie outside the data
    assert_allclose(band["fit"], r["new"], rtol=0, atol=0.01 * r["sd"])
    assert_allclose(band["se"], r["new_se"], rtol=0.02)


@pytest.fixture(scope="module")
def large():
    return fl.gam("y ~ f + s(x) + s(z) + s(u, v, k = 12)", DATA)


def test_anova(large):
    assert_allclose(fl.anova(fl.gam("y ~ s(x) + z", DATA), large).iloc[1], R["anova_f"], rtol=0.02)
    fits = [fl.gam(each, DATA, "poisson") for each in ("count ~ s(x)", "count ~ s(x) + s(z)")]
    assert_allclose(fl.anova(*fits).iloc[1], R["anova_chisq"], rtol=0.02)


def test_concurvity_and_basis_check(large):
    assert_allclose(large.concurvity(), R["concurvity"], rtol=0.01)
    assert_allclose(large.check().table["k-index"], R["k_index"], rtol=0.01)


def test_terms_and_the_band_with_the_mean(large):
    terms = large.predict_terms(NEW)
    assert_allclose(terms["fit"], R["terms"], atol=1e-3)
    assert_allclose(terms["se"], R["terms_se"], rtol=0.02)
    effect = large.effect("s(z)", R["with_mean"]["x"], with_mean=True)
    assert_allclose(effect["se"], R["with_mean"]["se"], rtol=0.02)


@pytest.mark.parametrize(
    ("name", "edf", "score", "aic"),
    [  # mgcv 1.9.4, to more digits than the chapter prints
        ("fossil", [10.2246], 23.94602, 21.2016),
        ("airquality", [2.3181, 1.8515, 2.1446], 86.10554, 166.0423),
        ("onions", [4.5684], -54.24199, -125.2307),
        ("onions-by", [3.0962, 4.7417], -58.54055, -131.2181),
    ],
)
def test_the_chapter_s_gaussian_models(name, edf, score, aic):
    formula, load, options = chapter.MODELS[name]
    try:
        fit = fl.gam(formula, load(), **options)
    except OSError:
        pytest.skip("the fossil data are not here; see FDALAB_DATA")
    assert_allclose(fit.edf, edf, rtol=0, atol=0.002)
    assert fit.score == pytest.approx(score, abs=0.001)
    assert fit.aic == pytest.approx(aic, abs=0.01)
    table = course.compare_summary(f"gam-summary-{name}", fit)
    table = table[~table.index.str.endswith("p-value")]
    assert table["ours"].tolist() == table["printed"].tolist()


def test_the_chapter_s_binomial_model():
    formula, load, options = chapter.MODELS["smacker"]
    printed = fl.gam(formula, load(), **options)  # a local optimum: UBRE has a lower one
    assert printed.score == pytest.approx(-0.121088, abs=1e-6)
    assert_allclose(printed.edf, [0.9997, 2.9221, 49.707], atol=0.002)
    reml = fl.gam(formula, load(), "binomial", select=True)
    assert reml.score == pytest.approx(209.231, abs=0.001)
    assert_allclose(reml.edf, [1.470, 0.806, 27.687], atol=0.002)
