"""Errors and bands of `rlm` and `inverse_regression`.

An error "covers" if the estimate is within t standard errors of the truth, with the t of `band`.
"""

import numpy as np
import pandas as pd
from scipy import signal, stats

import fdalab as fl
from tests.accuracy.harness import Trial, observe

KINDS = {"huber": {}, "ls": {"loss": "ls"}, "MM": {"method": "MM"}}
LEVELS = {"one": 1, "two": 2, "three": 3, "five": 5}


def covers(fit, name, truth, df=None):
    reach = stats.t.ppf(0.975, df or fit.df_residual) * fit.se[name]
    return abs(fit.params[name] - truth) < reach


def inside(band, truth):
    return np.mean((band["lower"] < truth) & (truth < band["upper"]))


def plane(rng, n, noise, kinds):
    x, z = rng.uniform(size=n), rng.normal(size=n)
    mean = 1 + 6 * x + z
    data = pd.DataFrame({"x": x, "z": z, "y": observe(rng, noise, mean, 1, x)})
    later, claims = observe(rng, noise, mean, 1, x), {}
    for name, kind in kinds.items():
        fit = fl.rlm("y ~ x + z", data, **kind)
        claims |= {
            f"`rlm`, {name}: a slope's error covers (95%)": covers(fit, "x", 6),
            f"`rlm`, {name}: `band` covers (95%)": inside(fit.band(), mean),
            f"`rlm`, {name}: `band` covers an observation (95%)": inside(
                fit.band(observation=True), later
            ),
        }
    return claims


def losses(rng, n, noise):
    names = ("huber", "bisquare", "hampel", "ls")
    return plane(rng, n, noise, {name: {"loss": name} for name in names})


def mm(rng, n, noise):
    return plane(rng, n, noise, {"MM": {"method": "MM"}})


def small_levels(rng, n, noise):
    g = np.repeat(["a", *LEVELS], [n - sum(LEVELS.values()), *LEVELS.values()])
    x = rng.uniform(size=n)
    data = {"g": g, "x": x, "y": observe(rng, noise, 6 * x, 1, x)}
    fits = {method: fl.rlm("y ~ x + g", data, method=method) for method in ("M", "MM")}
    return {
        f"`rlm`, {method}: the error of a level of {rows} covers (95%)": covers(fit, f"g{name}", 0)
        for method, fit in fits.items()
        for name, rows in LEVELS.items()
    }


def fanning(rng, n, noise):
    """The noise's sd grows as x², for x uniform and for x normal."""
    claims = {}
    for shape, x in {"uniform": rng.uniform(size=n), "normal": rng.normal(size=n)}.items():
        data = {"x": x, "y": x + x**2 * observe(rng, noise, np.zeros(n), 1, x)}
        for name, kind in KINDS.items():
            fit = fl.rlm("y ~ x", data, errors="sandwich", **kind)
            claim = f"`rlm`, {name}, sandwich, sd ∝ x², x {shape}: the slope's error covers (95%)"
            claims[claim] = covers(fit, "x", 1)
    return claims


def five_points(rng, n, noise):
    x = rng.uniform(size=n)
    fit = fl.rlm("y ~ x", {"x": x, "y": observe(rng, noise, 6 * x, 1, x)}, method="MM")
    return {"`rlm`, MM, a few points: the slope's error covers (95%)": covers(fit, "x", 6)}


def idle_factor(rng, n, noise):
    """A factor with no effect, and five rows a level. Unequal noise differs between levels."""
    x, g = rng.normal(size=n), np.arange(n) // 5
    data = {"x": x, "g": pd.Categorical(g), "y": observe(rng, noise, x, 1, g)}
    kinds = {"M": {}, "M, sandwich": {"errors": "sandwich"}, "MM": {"method": "MM"}}
    return {
        f"`rlm`, {name}: the test of a factor, five rows a level, rejects (5%)": (
            fl.rlm("y ~ x + g", data, **kind).term_tests["p-value"]["g"] < 0.05
        )
        for name, kind in kinds.items()
    }


def idle_terms(rng, n, noise):
    data = pd.DataFrame(rng.uniform(size=(n, 4)), columns=list("xabc"))
    data["y"] = observe(rng, noise, 6 * data["x"], 1, data["a"])
    claims = {}
    for name, kind in {"M": {}, "M, sandwich": {"errors": "sandwich"}}.items():
        smaller, larger = (fl.rlm(formula, data, **kind) for formula in ("y ~ x", "y ~ ."))
        claims |= {
            f"`rlm`, {name}: `anova` of three terms rejects (5%)": (
                fl.anova(smaller, larger)["p-value"]["larger"] < 0.05
            ),
            f"`rlm`, {name}: `p_values` rejects (5%)": larger.p_values["a"] < 0.05,
        }
    return claims


def far_rows(rng, n, noise):
    data = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("yabc"))
    fit = fl.rlm("y ~ .", data, "ls")
    far = np.mean(fit.distances > fit.distance_cutoff)
    return {"`rlm`: a row of three normal predictors is past `distance_cutoff` (2.5%)": far}


def tied(rng, n, noise):
    x = rng.normal(size=n)
    responses = {
        "ratings, 60% alike": (rng.choice(5, n, p=[0.03, 0.07, 0.15, 0.6, 0.15]), 0),
        "counts, 70% zeros": (rng.poisson(3, n) * (rng.random(n) < 0.3), 0),
        "readings, 60% rounded alike": (np.round(0.4 * x + rng.normal(0, 0.45, n)), 0.4),
    }
    return {
        f"`rlm`, {method}, {name}: the slope's error covers (95%)": covers(
            fl.rlm("y ~ x", {"x": x, "y": y}, method=method), "x", slope
        )
        for method in ("M", "MM")
        for name, (y, slope) in responses.items()
    }


def trend(rng, n, noise, rho):
    t, run_in = np.linspace(0, 1, n), 50
    along = np.pad(t, (run_in, 0))
    shocks = observe(rng, noise.replace("rounded", "normal"), 0 * along, np.sqrt(1 - rho**2), along)
    y = 6 * t + signal.lfilter([1], [1, -rho], shocks)[run_in:]
    y = 2 * np.round(y / 2) if noise == "rounded" else y
    fit, name = fl.rlm("y ~ t", {"t": t, "y": y}, lags="auto"), f'`rlm`, `lags="auto"`, ρ = {rho}'
    return {
        f"{name}: a trend's error covers (95%)": covers(fit, "t", 6),
        f"{name}: `band` covers (95%)": inside(fit.band(), 6 * t),
    }


def mild_autocorrelation(rng, n, noise):
    return trend(rng, n, noise, 0.5)


def strong_autocorrelation(rng, n, noise):
    return trend(rng, n, noise, 0.8)


def faint_drift(rng, n, _):
    drift = signal.lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], rng.normal(size=n + 100))[100:]
    data = {"t": np.arange(n), "y": rng.normal(np.sqrt(0.3) * drift, np.sqrt(0.7))}
    claim = '`rlm`, `lags="auto"`, 30% of the variance with ρ = 0.95: the error covers (95%)'
    return {claim: covers(fl.rlm("y ~ t", data, lags="auto"), "t", 0)}


def inverse(rng, n, noise):
    y = np.linspace(0, 10, n)
    fit = fl.inverse_regression(observe(rng, noise, 1 + 2 * y, 1, y), y)
    return {
        f"`inverse_regression`: the {label}'s error covers (95%)": covers(fit, name, truth, n - 2)
        for label, name, truth in [("intercept", "(Intercept)", -0.5), ("slope", "x", 0.5)]
    }


def inverse_bands(rng, n, noise):
    y = np.linspace(0, 10, n)
    x, again = observe(rng, noise, np.tile(1 + 2 * y, (2, 1)), 1, y)
    fit, name = fl.inverse_regression(x, y), "`inverse_regression`: `band` covers"
    return {
        f"{name} (95%)": inside(fit.band(1 + 2 * y), y),
        f"{name} the y of a new reading (95%)": inside(fit.band(again, observation=True), y),
    }


TRIALS = [
    Trial(losses, (20, 500), 300),
    Trial(mm, (20, 200), 150),
    Trial(small_levels, (40, 200), 150),
    Trial(fanning, (20, 200), 400, ("normal",)),
    Trial(five_points, (5, 7), 200, ("normal",)),
    Trial(idle_factor, (30, 400), 100),
    Trial(idle_terms, (25, 300), 200),
    Trial(far_rows, (50, 500), 100, ("normal",)),
    Trial(tied, (30, 300), 150, ("normal",)),
    Trial(mild_autocorrelation, (50, 500)),
    Trial(strong_autocorrelation, (200, 1000)),
    Trial(faint_drift, (500, 2000), 400, ("normal",)),
    Trial(inverse, (15, 500)),
    Trial(inverse_bands, (15, 500), 200),
]
