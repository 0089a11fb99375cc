"""Part III beside MASS, robustbase, statsmodels and scikit-learn, formula included."""

from dataclasses import replace

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from harness import Task, in_python, plot_task, printed, table
from r_session import RSession
from sklearn.covariance import MinCovDet

import fdalab as fl

FORMULA = "y ~ x + z + f"
r = RSession("MASS", "robustbase")


def simulated(n):
    rng = np.random.default_rng(n)
    data = pd.DataFrame(
        {"x": rng.normal(size=n), "z": rng.uniform(size=n), "f": rng.choice(list("abc"), n)}
    )
    return data.assign(y=1 + 2 * data["x"] + (data["f"] == "b") + rng.standard_t(2, n))


def fits(n):
    data = simulated(n)
    r.assign(d=data)
    for formula in ("y ~ x", FORMULA):
        peers = {
            "MASS": r.peer(f"fitted(rlm({formula}, d))"),
            "statsmodels": in_python(lambda f=formula: smf.rlm(f, data).fit().fittedvalues),
        }
        yield Task(f"`rlm`, `{formula}`", lambda f=formula: fl.rlm(f, data).fitted, peers, 1e-3)
    peers = {"robustbase": r.peer(f"fitted(lmrob({FORMULA}, d))")}
    yield Task("`rlm`, MM", lambda: fl.rlm(FORMULA, data, method="MM").fitted, peers, 1e-3)

    fit = fl.rlm(FORMULA, data, "ls")
    mcd = "m <- covMcd(d[c('x', 'z')]); sqrt(mahalanobis(d[c('x', 'z')], m$center, m$cov))"
    peers = {"robustbase": r.peer(mcd)}
    if n <= 6000:  # beyond that it takes many seconds
        peers["scikit-learn"] = in_python(lambda: by_scikit_learn(data[["x", "z"]]))
    rougher = ("scikit-learn",)  # it has no factor for small samples
    yield Task("rlm: `distances`", lambda: replace(fit).distances, peers, 0.05, rougher)


def by_scikit_learn(x):
    return np.sqrt(MinCovDet(random_state=0).fit(x).dist_)


def many_levels(levels):
    rng, g = np.random.default_rng(levels), np.arange(10 * levels) // 10
    data = pd.DataFrame({"x": rng.normal(size=len(g)), "g": [f"g{each}" for each in g]})
    data["y"] = 2 * data["x"] + rng.normal(0, 3, levels)[g] + rng.standard_t(2, len(g))
    r.assign(d=data)
    # lmrob stops at a larger scale, so the answers differ. At 400 levels it takes minutes.
    # On some of its random subsets it fails, hence the seed.
    call = "{set.seed(1); lmrob(y ~ x + g, d)$scale}"
    peers = {"robustbase": r.peer(call)} if levels < 400 else {}

    def ours():
        fl.rlm("y ~ x + g", data, method="MM")

    yield Task("`rlm`, MM, ten rows a level", ours, peers)


def every_task(n):
    yield from fits(n)
    data = simulated(n)
    fit, other = fl.rlm(FORMULA, data), smf.rlm(FORMULA, data).fit()
    r.run(f"fit <- rlm({FORMULA}, d)")
    peers = {
        "MASS": r.peer("predict(fit, d)"),
        "statsmodels": in_python(lambda: other.predict(data)),
    }
    yield Task("rlm: `predict`", lambda: fit.predict(data), peers, 1e-3)
    peers = {"MASS": r.peer("predict(fit, d, interval = 'confidence')[, 1]")}
    yield Task("rlm: `band`", lambda: fit.band(data)["fit"], peers, 1e-3)
    yield Task("rlm: `summary`", lambda: printed(fit), {"MASS": r.peer("printed(summary(fit))")})
    yield plot_task("rlm: `plot`", fit.plot)
    yield plot_task("rlm: `plot_diagnostics`", fit.plot_diagnostics)
    mm = fl.rlm(FORMULA, data, method="MM")
    yield plot_task("rlm, MM: `plot_diagnostics`", lambda: replace(mm).plot_diagnostics())
    yield plot_task("rlm: `plot_outlier_map`", lambda: replace(mm).plot_outlier_map())

    peers = {"MASS": r.peer("b <- coef(rlm(d$y ~ d$x)); c(-b[1], 1) / b[2]")}
    ours = lambda: fl.inverse_regression(data["y"], data["x"]).params  # noqa: E731
    yield Task("`inverse_regression`", ours, peers, 1e-3)
    yield Task("`noise.AR1`", lambda: fl.noise.AR1(0.5)(n))
    yield Task("`attenuation`", lambda: fl.attenuation(1, data["z"]))


if __name__ == "__main__":
    table("n rows", every_task, (60, 600, 6000))
    table("n rows", fits, (60_000, 600_000))
    table("Levels", many_levels, (40, 100, 400))
