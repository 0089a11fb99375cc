"""`gam` beside mgcv's gam() and bam(), and pyGAM."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pygam
from harness import Task, drawn, in_python, printed, table
from r_session import RSession

import fdalab as fl

CHAPTER = runpy.run_path(str(Path(__file__).parents[1] / "reference" / "chapter.py"))["MODELS"]
r = RSession("mgcv")


def simulated(n, family):
    rng = np.random.default_rng(n)
    a, b, c, d = rng.uniform(size=(4, n))
    eta = np.sin(7 * a) + np.exp(b) + 2 * np.exp(-40 * (c - 0.3) ** 2) + 0.3 * d**2 - 2.5
    y = {
        "gaussian": eta + rng.normal(size=n),
        "binomial": rng.binomial(1, 1 / (1 + np.exp(-eta))),
        "poisson": rng.poisson(np.exp(eta)),
        "nb": rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
    }[family]
    return pd.DataFrame({"y": y, "a": a, "b": b, "c": c, "d": d})


def four_smooths(bs):
    return "y ~ " + " + ".join(f"s({name}, bs = '{bs}')" for name in "abcd")


def fitting(name, formula, n, family, in_pygam=False):
    data = simulated(n, family)
    r.assign(d=data)
    peers = {"bam": r.peer(f"fitted(bam({formula}, {family}(), d, discrete = TRUE))")}
    if n < 100_000:
        peers["gam"] = r.peer(f"fitted(gam({formula}, {family}(), d, method = 'REML'))")
    else:
        peers["exact bam"] = r.peer(f"fitted(bam({formula}, {family}(), d))")
    if in_pygam:
        x, model = data[list("abcd")].to_numpy(), pygam.LinearGAM
        peers["pyGAM"] = in_python(
            lambda: model(n_splines=10).gridsearch(x, data["y"], progress=False).predict_mu(x)
        )
    # bam rounds the covariates and approximates the score; pyGAM tries 11 values of a single λ.
    rough = ("bam", "exact bam", "pyGAM")
    if "s(a, b)" in formula and n > 2000:  # the two programs draw different knots
        rough += ("gam",)
    return Task(f"`gam`, {name}", lambda: fl.gam(formula, data, family).fitted, peers, 0.01, rough)


def every_task(n):
    yield fitting("Gaussian, `tp`", four_smooths("tp"), n, "gaussian")
    yield fitting("Gaussian, `ps`", four_smooths("ps"), n, "gaussian", in_pygam=True)
    yield fitting("binomial, `cr`", four_smooths("cr"), n, "binomial")
    yield fitting("Poisson, `cr`", four_smooths("cr"), n, "poisson")
    yield fitting("negative binomial, `cr`", four_smooths("cr"), n, "nb")
    yield fitting("`te(a, b) + s(c)`", "y ~ te(a, b) + s(c)", n, "gaussian")
    yield fitting("`s(a, b) + s(c)`", "y ~ s(a, b) + s(c)", n, "gaussian")

    data, formula = simulated(n, "gaussian"), four_smooths("cr")
    fit, line = fl.gam(formula, data), fl.gam("y ~ a + b + c + d", data)
    r.assign(d=data)
    r.run(f"fit <- gam({formula}, data = d, method = 'REML')")
    r.run("line <- gam(y ~ a + b + c + d, data = d, method = 'REML')")
    for name, ours, theirs in [
        ("predict", lambda: fit.predict(data), "predict(fit, d)"),
        ("band", lambda: fit.band(data)["se"], "predict(fit, d, se.fit = TRUE)$se.fit"),
        (
            "predict_terms",
            lambda: fit.predict_terms(data)["se", "s(a)"],
            "predict(fit, d, 'terms', se.fit = TRUE)$se.fit[, 1]",
        ),
        ("summary", lambda: printed(fit), "printed(summary(fit))"),
        ("check", lambda: fit.check().table["edf"], "k.check(fit)[, 'edf']"),
        ("concurvity", lambda: fit.concurvity()["worst"], "concurvity(fit)['worst', -1]"),
        ("plot", lambda: drawn(fit.plot), "drawn(plot(fit, pages = 1, shade = TRUE))"),
    ]:
        yield Task(f"GAM: `{name}`", ours, {"mgcv": r.peer(theirs)}, 0.01)
    yield Task("GAM: `effect`, simultaneous", lambda: fit.effect(0, simultaneous=True))
    by = fl.gam("y ~ g + s(a, by=g)", data.assign(g=data["b"] > 0.5))
    yield Task("GAM: `difference`", lambda: by.difference("s(a)", True, False))
    peers = {"mgcv": r.peer("anova(line, fit, test = 'F')$F[2]")}
    yield Task("`anova`", lambda: fl.anova(line, fit)["F"].iloc[1], peers, 0.01)


def many_rows(n):
    for family in ("gaussian", "binomial"):
        for bs in ("cr", "tp"):
            task = fitting(f"{family}, `{bs}`", four_smooths(bs), n, family)
            if n > 200_000:  # exact bam would take minutes
                del task.peers["exact bam"]
            yield task


def chapter(_):
    for name, (formula, load, options) in CHAPTER.items():
        r.assign(d=(data := load()))
        family, method = options.get("family", "gaussian"), options.get("method", "REML")
        select = str(options.get("select", False)).upper()
        call = f"fitted(gam({formula}, {family}, d, method = '{method}', select = {select}))"
        ours = lambda f=formula, d=data, o=options: fl.gam(f, d, **o).fitted  # noqa: E731
        yield Task(name, ours, {"gam": r.peer(call)}, 1e-3)


if __name__ == "__main__":
    table("n rows", every_task, (200, 2000, 20_000))
    table("n rows", many_rows, (200_000, 1_000_000))
    table("The chapter's model", chapter, (0,))
