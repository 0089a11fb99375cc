import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdalab as fl

RNG = np.random.default_rng(3)
G = np.arange(360) % 12
DATA = pd.DataFrame({"x": RNG.uniform(size=360), "z": RNG.uniform(size=360), "code": G % 3 + 1})
DATA["g"], DATA["f"] = np.array(list("abcdefghijkl"))[G], np.array(["no", "yes"])[G % 2]
DATA["h"], DATA["t"] = RNG.choice(["no", "yes"], 360), np.arange(360) // 12
MEAN = np.sin(5 * DATA["x"] + RNG.normal(0, 0.4, 12)[G]) + RNG.normal(0, 0.5, 12)[G] + G % 2
DATA["y"], DATA["count"] = MEAN + RNG.normal(0, 0.3, 360), RNG.poisson(np.exp(1 + MEAN))
AT = np.array([0.2, 0.7])


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ s(x) + s(g, bs='re') + s(g, x, bs='re') + s(h, bs='re')", {}),
        ("y ~ s(x) + s(x, g, bs='fs', k=5)", {"method": "ML"}),
        ("y ~ s(x) + s(g, bs='re')", {"correlation": "ar1(t | g)"}),
        ("count ~ s(x) + s(x, g, bs='fs', k=5)", {"family": "nb"}),
        ("count ~ g + s(x, by=g, k=5)", {"family": "poisson"}),
        ("y ~ s(x, by=g, k=5, id=1) + s(g, bs='re') + s(z, h, bs='sz', k=4)", {}),
    ],
)
def test_blocks_give_the_dense_fit(formula, options, monkeypatch):
    fits = []
    for fewest in (0, np.inf):
        monkeypatch.setattr("fdalab.terms.assembly.FEWEST_FOR_BLOCKS", fewest)
        fits.append(pickle.loads(pickle.dumps(fl.gam(formula, DATA, **options))))
    blocks, dense = fits
    assert blocks._fit.design.blocked and not dense._fit.design.blocked
    assert (blocks.score, blocks.aic) == pytest.approx((dense.score, dense.aic), abs=1e-4)
    for table in (
        lambda fit: fit.band(DATA),
        lambda fit: fit.predict_terms(),
        lambda fit: fit.smooth_terms,
        lambda fit: fit.covariance,
        lambda fit: fit.concurvity(),
        lambda fit: fit.effect(1, simultaneous=True)[["fit", "se"]],
    ):
        assert_allclose(table(blocks), table(dense), rtol=1e-3, atol=1e-4)
    assert blocks.plot().figure.axes


def test_inference_for_many_groups_is_close_to_the_exact(monkeypatch):
    rng = np.random.default_rng(0)
    g, x = np.arange(900) % 300, rng.uniform(size=900)
    data = {"g": g, "x": x, "y": np.sin(5 * x) + rng.normal(0, 0.3, 300)[g] + rng.normal(size=900)}
    exact = fl.gam("y ~ s(x) + s(factor(g), bs='re')", data)
    wanted = exact.smooth_terms, exact.aic
    monkeypatch.setattr("fdalab.engine.posterior.MOST_FOR_DENSE", 0)
    rough = fl.gam("y ~ s(x) + s(factor(g), bs='re')", data)
    assert_allclose(rough.smooth_terms, wanted[0], rtol=0.1)
    assert rough.aic == pytest.approx(wanted[1], abs=0.2)


def test_a_balanced_design_gives_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    y = rng.normal(0, 2, (8000, 1)) + rng.normal(size=(8000, 3))
    fit = fl.gam("y ~ s(factor(g), bs='re')", {"y": y.ravel(), "g": np.repeat(range(8000), 3)})
    within, between = y.var(axis=1, ddof=1).mean(), y.mean(axis=1).var(ddof=1)
    assert_allclose(fit.variance_components["sd"] ** 2, [between - within / 3, within], rtol=1e-4)
    assert fit.se.item() == pytest.approx(np.sqrt(between / 8000), rel=1e-4)
    assert "s(factor(g))" in repr(fit) and len(fit.effect()) == 8000


@pytest.mark.parametrize("term", ["s(g, bs='re')", "s(x, g, bs='fs', k=5)"])
@pytest.mark.parametrize("fewest", [0, np.inf])
def test_an_unseen_group_gets_the_population_s_curve(term, fewest, monkeypatch):
    monkeypatch.setattr("fdalab.terms.assembly.FEWEST_FOR_BLOCKS", fewest)
    fit, new = fl.gam(f"y ~ s(x) + {term}", DATA), {"x": 0.4, "g": ["new", "a"]}
    with pytest.warns(UserWarning, match="'new'"):
        band, wide = fit.band(new), fit.band(new, observation=True)
    assert_allclose(band.iloc[0], fit.band([0.4], exclude=[1]).iloc[0])
    assert_allclose(band.iloc[1], fit.band({"x": 0.4, "g": "a"}).iloc[0])
    extra = wide["se"] ** 2 - band["se"] ** 2 - fit.sigma**2
    assert extra[0] > 0.1 and extra[1] == pytest.approx(0, abs=1e-12)


def test_deviations_sum_to_zero():
    table = fl.gam("y ~ s(x) + s(x, g, bs='sz', k=5)", DATA).effect("s(x,g)", AT)
    assert len(table) == 24 and table["fit"].abs().max() > 0.3
    assert_allclose(table.groupby("x")["fit"].sum(), 0, atol=1e-9)


def test_an_ordered_by_has_no_smooth_for_its_first_level():
    data = DATA.assign(f=pd.Categorical(DATA["f"], ["yes", "no"], ordered=True))
    assert list(fl.gam("y ~ f + s(x) + s(x, by=f)", data).edf.index) == ["s(x)", "s(x):fno"]


@pytest.mark.parametrize(
    ("formula", "term"),
    [
        ("y ~ factor(f) + s(x, by=f)", "s(x)"),
        ("y ~ f + s(x, by=factor(f))", "s(x)"),
        ("y ~ I(f == 'yes') + h + s(x, by=f)", "s(x)"),
        ("y ~ relevel(f, 'yes') + s(x) + s(x, by=ordered(f))", "s(x)"),
        ("y ~ f + s(x) + s(x, by=f)", "s(x)"),
        ("y ~ f * x + s(x, by=f, m=c(2, 0))", "s(x)"),
        ("y ~ s(f, bs='re') + s(x, by=f)", "s(x)"),
        ("y ~ h + f + s(x, by=h, bs='cs') + s(x, by=f)", "s(x):fyes"),
        ("y ~ h + f + s(x, by=h, bs='cs') + s(x, by=f)", "s(x):f"),
        ("y ~ s(x) + s(x, f, bs='sz')", "s(x,f)"),
        ("y ~ s(x, f, bs='fs')", "s(x,f)"),
    ],
)
def test_a_difference_is_that_of_two_predictions(formula, term):
    fit = fl.gam(formula, DATA)
    yes, no = (fit.predict({"x": AT, "f": level, "h": "no"}) for level in ("yes", "no"))
    assert_allclose(fit.difference(term, "yes", "no", AT)["fit"], yes - no)


def test_a_difference_that_could_mean_two_things_is_refused():
    fit = fl.gam("y ~ h + f + s(x, by=h, bs='cs') + s(x, by=f)", DATA)
    with pytest.raises(ValueError, match=r"'s\(x\):h' or 's\(x\):f'"):
        fit.difference("s(x)", "yes", "no")
    with pytest.raises(ValueError, match="also depends on f:z"):
        fl.gam("y ~ f * z + s(x, by=f)", DATA).difference("s(x)", "yes", "no")


@pytest.mark.parametrize(
    ("overlapping", "same"),
    [
        ("x + s(x)", "s(x)"),
        ("scale(x) + s(x)", "s(x)"),
        ("f + s(x) + s(x, f, bs='sz')", "s(x) + s(x, f, bs='sz')"),
        ("z + s(x, by=z)", "s(x, by=z)"),
        ("x + s(x, m=c(2, 0))", "s(x)"),
        ("x * z + te(x, z)", "te(x, z)"),
    ],
)
def test_side_constraints_leave_the_fit_alone(overlapping, same):
    fits = [fl.gam(f"y ~ {each}", DATA) for each in (overlapping, same)]
    assert_allclose(fits[0].band(DATA), fits[1].band(DATA), atol=1e-4)


def test_a_term_without_degrees_of_freedom_is_not_significant():
    rng, i, vanished = np.random.default_rng(0), np.arange(200.0), []
    for _ in range(25):
        data = {
            "i": i,
            "g": np.resize(["a", "b"], 200),
            "y": np.sin(i / 40) + rng.normal(0, 0.3, 200),
        }
        fit = fl.gam("y ~ g + s(i) + s(i, by=g)", data, select=True)
        vanished += list(fit.p_values[fit.edf < 0.05])
    assert len(vanished) > 20 and min(vanished) > 0.2


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ s(x, by=code)", r"codes of groups.*factor\(code\).*I\(code\)"),
        ("y ~ s(x, code, bs='fs')", r"needs a factor.*factor\(code\)"),
        ("y ~ s(g, bs='fs')", "one factor and a number"),
        ("y ~ s(x, g, f, bs='sz')", "one factor and a number"),
        ("y ~ s(x, bs='ad')", "leaves out adaptive"),
        ("y ~ s(g, bs='mrf', xt=list(nb=n))", "leaves out Markov"),
        ("y ~ t2(x, z)", "leaves out t2"),
        ("y ~ relevel(f, ref='maybe')", "no level 'maybe'"),
    ],
)
def test_bad_terms(formula, message):
    with pytest.raises(ValueError, match=message):
        fl.gam(formula, DATA)


@pytest.mark.parametrize(("family", "noted"), [("gaussian", True), ("poisson", False)])
def test_a_random_effect_for_each_row_is_noted_only_if_it_mimics_the_noise(family, noted):
    rng = np.random.default_rng(0)
    data = {"y": rng.poisson(np.exp(rng.normal(2, 0.5, 60))), "row": [f"r{j}" for j in range(60)]}
    fit = fl.gam("y ~ s(row, bs='re')", data, family)
    assert ("one row in each group" in repr(fit)) == noted
