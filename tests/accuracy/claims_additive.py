"""The tests, bands and intervals of `gam`."""

import numpy as np
import pandas as pd
from scipy import signal

import fdalab as fl
from tests.accuracy.harness import Trial, observe

AT = np.linspace(0.05, 0.95, 19)
OWN_NOISE = ("normal",)


def within(band, truth):
    return (band["lower"].to_numpy() <= truth) & (truth <= band["upper"].to_numpy())


def curve(x):
    return np.sin(6 * x)


def gaussian(rng, n, noise):
    x, z = rng.uniform(size=(2, n))
    data = pd.DataFrame({"x": x, "z": z, "f": np.resize(list("abc"), n)})
    data["y"] = observe(rng, noise, curve(x), 0.5, x)
    fit = fl.gam("y ~ f + s(x) + s(z)", data)
    new, centred = {"x": AT, "z": 0.5, "f": "a"}, curve(AT) - curve(x).mean()
    fresh = observe(rng, noise, curve(AT), 0.5, AT)
    smaller = fl.gam("y ~ f + s(x)", data)
    nested = fit.edf_total > smaller.edf_total
    return {
        "`gam`: a null smooth is significant (5%)": fit.p_values["s(z)"] < 0.05,
        "`gam`: a null coefficient is (5%)": fit.parametric["p-value"]["fb"] < 0.05,
        "`gam`: a null factor is (5%)": fit.parametric_terms["p-value"]["f"] < 0.05,
        "`anova`: a null smooth is (5%)": nested
        and fl.anova(smaller, fit)["p-value"].iloc[1] < 0.05,
        "`gam`: `band` covers (95%)": within(fit.band(new), curve(AT)).mean(),
        "`gam`: `band` covers an observation (95%)": within(
            fit.band(new, observation=True), fresh
        ).mean(),
        "`gam`: `effect` covers (95%)": within(fit.effect(0, AT), centred).mean(),
        "`gam`: it covers the slope (95%)": within(
            fit.effect(0, AT, derivative=1), 6 * np.cos(6 * AT)
        ).mean(),
        "`gam`: it covers the whole curve, if simultaneous (95%)": within(
            fit.effect(0, AT, simultaneous=True), centred
        ).all(),
    }


def null_terms(rng, n, noise):
    x = rng.uniform(size=n)
    data = {"x": x, "y": observe(rng, noise, 0 * x, 1, x), "g": pd.Categorical(np.arange(n) % 10)}
    fit = fl.gam("y ~ s(x)", data)
    check = fit.check()
    return {
        "`gam`: a lone null smooth is significant (5%)": fit.p_values.item() < 0.05,
        "`gam`: so is one with `select=True` (5%)": fl.gam(
            "y ~ s(x)", data, select=True
        ).p_values.item()
        < 0.05,
        "`gam`: so is a null random effect (5%)": fl.gam("y ~ s(g, bs='re')", data).p_values.item()
        < 0.05,
        "`check`: an ample basis is too small (5%)": check.table["p-value"].item() < 0.05,
        "`check`: a note doubts the model (0%, but for unequal noise)": bool(check.cautions),
    }


def groups(rng, n, noise):
    x, g = rng.uniform(size=n), np.arange(n) % (n // 8)
    mean = curve(x) + (g % 2) * x + rng.normal(0, 0.5, n // 8)[g]
    data = {"x": x, "g": pd.Categorical(g), "f": g % 2 == 1, "y": observe(rng, noise, mean, 0.5, x)}
    fit = fl.gam("y ~ f + s(x, by=f) + s(g, bs='re')", data)
    return {
        "`gam`: `difference` covers (95%)": within(
            fit.difference("s(x)", True, False, AT), AT
        ).mean(),
        "`gam`: the limits of a group's sd cover (95%)": within(fit.variance_components, 0.5)[0],
    }


def few_groups(rng, n, noise):
    """Here n counts the groups, which have 8 to 24 rows each."""
    g = np.repeat(np.arange(n), rng.integers(8, 25, n))
    x, z, levels = rng.uniform(size=len(g)), rng.uniform(size=n)[g], rng.normal(0, 0.7, n)[g]
    data = {"x": x, "z": z, "g": pd.Categorical(g), "f": g % 2 == 1}
    data["y"] = observe(rng, noise, curve(x) + levels, 0.5, x)
    fit, new = fl.gam("y ~ f + s(x) + s(g, bs='re')", data), {"x": AT, "f": False, "g": n}
    fresh = observe(rng, noise, curve(AT) + rng.normal(0, 0.7, len(AT)), 0.5, AT)
    between = fl.gam("y ~ s(x) + s(z, k=4) + s(g, bs='re')", data)
    return {
        "`gam`, n groups: a null treatment is significant (5%)": fit.parametric["p-value"].iloc[1]
        < 0.05,
        "`gam`, n groups: so is a null smooth of a trait of theirs (5%)": between.p_values["s(z)"]
        < 0.05,
        "`gam`, n groups: `band` covers the population's curve (95%)": within(
            fit.band(new, exclude=["s(g)"]), curve(AT)
        ).mean(),
        "`gam`, n groups: it covers a new group's observation (95%)": within(
            fit.band(new, observation=True), fresh
        ).mean(),
    }


def memory(rng, n, noise):
    t = np.arange(n) / n
    innovations = observe(rng, noise, np.zeros(n), 0.4, t)
    data = {"t": t, "y": curve(t) + signal.lfilter([1], [1, -0.6], innovations)}
    fit = fl.gam("y ~ s(t)", data, correlation="ar1(t)")
    return {
        "`gam`, AR(1) with ρ = 0.6: `band` covers (95%)": within(fit.band(AT), curve(AT)).mean()
    }


def other_errors(rng, n, noise):
    x = rng.uniform(size=n)
    data, fresh = (
        {"x": x, "y": observe(rng, noise, curve(x), 0.5, x)},
        observe(rng, noise, curve(AT), 0.5, AT),
    )
    results = {}
    for family, formula in [("scat", "y ~ s(x)"), ("gaulss", ["y ~ s(x)", "~ s(x)"])]:
        fit = fl.gam(formula, data, family)
        results[f"`{family}`: `band` covers (95%)"] = within(fit.band(AT), curve(AT)).mean()
        results[f"`{family}`: it covers an observation (95%)"] = within(
            fit.band(AT, observation=True), fresh
        ).mean()
    return results


DRAWS = {
    "binomial": lambda rng, mu: rng.binomial(1, mu / (1 + mu)),
    "quasibinomial": lambda rng, mu: (
        rng.binomial(10, rng.beta(5 * mu / (1 + mu), 5 / (1 + mu))) / 10
    ),
    "betar": lambda rng, mu: rng.beta(8 * mu / (1 + mu), 8 / (1 + mu)),
    "poisson": lambda rng, mu: rng.poisson(mu),
    "quasipoisson": lambda rng, mu: rng.negative_binomial(mu, 0.5),
    "nb": lambda rng, mu: rng.negative_binomial(2, 2 / (2 + mu)),
    "gamma": lambda rng, mu: rng.gamma(3, mu / 3),
    "tw": lambda rng, mu: rng.gamma(rng.poisson(2 * mu**0.5), mu**0.5 / 2),
}


def families(rng, n, _):
    (x, z), results = rng.uniform(size=(2, n)), {}
    for family, draw in DRAWS.items():
        data = {"x": x, "z": z, "y": draw(rng, np.exp(curve(x)))}
        fit = fl.gam("y ~ s(x) + s(z)", data, family, "log" if family == "gamma" else None)
        band = fit.band({"x": AT, "z": 0.5}, on="link")
        results[f"`{family}`: a null smooth is significant (5%)"] = fit.p_values["s(z)"] < 0.05
        results[f"`{family}`: `band` covers (95%)"] = within(band, curve(AT)).mean()
    return results


def sparse_counts(rng, n, _):
    x, g = rng.uniform(size=n), pd.Categorical(rng.integers(30, size=n))
    mean, claims = 0.06 * np.exp(np.sin(3 * x)), {}
    counts = {"Poisson": rng.poisson(mean), "φ = 5": rng.negative_binomial(mean / 4, 0.2)}
    for family, kind in [("quasipoisson", "Poisson"), ("quasipoisson", "φ = 5"), ("nb", "φ = 5")]:
        fit = fl.gam("y ~ s(x) + s(g, bs='re')", {"x": x, "g": g, "y": counts[kind]}, family)
        claim = f"`{family}`, mean 0.1, {kind}: a null random effect is significant (5%)"
        claims[claim] = fit.p_values["s(g)"] < 0.05
    return claims


TRIALS = [
    Trial(gaussian, (50, 500), 150),
    Trial(null_terms, (40, 400), 200),
    Trial(groups, (80, 400), 100),
    Trial(few_groups, (6, 16), 300),
    Trial(memory, (100, 400), 40),
    Trial(other_errors, (60, 400), 30),
    Trial(families, (100, 500), 100, OWN_NOISE),
    Trial(sparse_counts, (1000, 5000), 100, OWN_NOISE),
]
