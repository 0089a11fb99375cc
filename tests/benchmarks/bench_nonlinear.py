"""Fitting families of curves, beside SciPy's curve_fit and R's nls."""

import contextlib

import numpy as np
from harness import Task, drawn, in_python, printed, table
from r_session import RSession
from scipy.optimize import curve_fit

import fdalab as fl
from fdalab.nonlinear.families import FAMILIES

r = RSession()


def twelve_starts(function, count, x, y):
    """Return the least RSS that curve_fit finds from random starts."""
    best = np.inf
    for start in np.random.default_rng(0).normal(size=(12, count)) * 3:
        with contextlib.suppress(RuntimeError):
            found = curve_fit(function, x, y, start)[0]
            best = np.fmin(best, np.sum((y - function(x, *found)) ** 2))
    return best


def decay(x, size, rate, floor):
    return floor + size * np.exp(-rate * x)


def every_task(n):
    rng = np.random.default_rng(n)
    x = rng.uniform(0, 6, n)
    y, start = 5 * np.exp(-np.exp(1.5 - x)) + rng.normal(0, 0.3, n), [4, 1, 0.8]
    fit, gompertz = fl.fit_curve("f22", x, y), FAMILIES["f22"].function
    r.assign(x=x, y=y)
    r.run("local <- function() nls(y ~ a * exp(-exp(b - c * x)), start = c(a = 4, b = 1, c = 0.8))")
    r.run("fit <- local()")

    peers = {"SciPy": in_python(lambda: twelve_starts(gompertz, 3, x, y))}
    yield Task("`fit_curve`, no start", lambda: fl.fit_curve("f22", x, y).rss, peers)
    peers = {"SciPy": in_python(lambda: twelve_starts(decay, 3, x, y))}
    yield Task("`fit_curve`, own function, no start", lambda: fl.fit_curve(decay, x, y).rss, peers)
    peers = {
        "SciPy": in_python(lambda: curve_fit(gompertz, x, y, start)[0]),
        "nls": r.peer("coef(local())"),
    }
    ours = lambda: fl.fit_curve(gompertz, x, y, start).params  # noqa: E731
    yield Task("`fit_curve`, own function and start", ours, peers, 1e-4)
    peers = {"nls": r.peer("predict(fit, list(x = x))")}
    yield Task("curve fit: `predict`", lambda: fit.predict(x), peers, 1e-4)
    yield Task("curve fit: `band`", lambda: fit.band(x))
    yield Task(
        "curve fit: `summary`", lambda: printed(fit), {"nls": r.peer("printed(summary(fit))")}
    )
    yield Task("curve fit: `plot`", lambda: drawn(fit.plot))

    def every_family():
        best = {
            key: twelve_starts(family.function, len(family.parameters), x, y)
            for key, family in FAMILIES.items()
        }
        return best["f22"]

    peers = {"SciPy": in_python(every_family)}
    yield Task("`identify`", lambda: fl.identify(x, y).fits["f22"].rss, peers)
    yield Task("`identify`, lack of fit", lambda: fl.identify(x, y, lack_of_fit=True))
    ranking = fl.identify(x, y)
    yield Task("ranking: `summary`", lambda: printed(ranking))
    yield Task("ranking: `plot`", lambda: drawn(ranking.plot))
    yield Task("`simulate_scenario`", lambda: fl.studies.simulate_scenario("f1", "weak", n))
    yield Task(
        "`curve_families`, `find_family`",
        lambda: list(map(fl.find_family, fl.curve_families().index)),
    )


if __name__ == "__main__":
    table("n points", every_task, (128, 1280, 12_800))
