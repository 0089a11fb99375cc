"""Part III beside MASS, robustbase and statsmodels, formula included."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from harness import Task, drawn, in_python, printed, table
from r_session import RSession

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
    yield Task("rlm: `plot`", lambda: drawn(fit.plot))
    peers = {"MASS": r.peer("drawn({par(mfrow = c(2, 2)); plot(fit)})")}
    yield Task("rlm: `plot_diagnostics`", lambda: drawn(fit.plot_diagnostics), peers)

    peers = {"MASS": r.peer("b <- coef(rlm(d$y ~ d$x)); c(-b[1], 1) / b[2]")}
    ours = lambda: fl.inverse_regression(data["y"], data["x"]).params  # noqa: E731
    yield Task("`inverse_regression`", ours, peers, 1e-3)
    yield Task("`noise.AR1`", lambda: fl.noise.AR1(0.5)(n))
    yield Task("`attenuation`", lambda: fl.attenuation(1, data["z"]))


if __name__ == "__main__":
    table("n rows", every_task, (60, 600, 6000))
    table("n rows", fits, (60_000, 600_000))
