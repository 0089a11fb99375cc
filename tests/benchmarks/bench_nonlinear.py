"""Part II beside wavethresh, the thesis's procedure in R, and a loop over SciPy's curve_fit.

RSCRIPT_WAVETHRESH names an Rscript that has wavethresh, if the one on the path does not.
"""

import contextlib
import inspect
import os
import warnings

import numpy as np
from scipy.optimize import curve_fit
from timing import in_r, report, timed

import fdalab as fl
from fdalab.core.tables import read_table
from fdalab.nonlinear.families import FAMILIES
from fdalab.studies.families import DESIGN, RELATIONS

RSCRIPT = os.environ.get("RSCRIPT_WAVETHRESH", "Rscript")
R_WAVELET = """
suppressMessages(library(wavethresh))
wavelet <- function(x, y) {
  coefficients <- irregwd(makegrid((x - min(x)) / diff(range(x)), y))
  wr(threshold(coefficients, policy = "universal", type = "hard", dev = madmad))
}
"""


def wavelet(n):
    rng = np.random.default_rng(n)
    x = rng.uniform(size=n)
    y = np.sin(9 * x) + rng.normal(size=n)
    ours, fit = timed(lambda: fl.kovac_silverman(x, y), 9)
    r = in_r(R_WAVELET + "answer(timed(function() wavelet(x[, 1], y[, 1]), 9))", RSCRIPT, x=x, y=y)
    report(
        f"kovac_silverman, {n:,} points",
        ours,
        "wavethresh",
        r["seconds"],
        np.abs(fit.grid_fitted - r["value"]).max(),
    )


def twelve_starts(x, y):
    rng, best = np.random.default_rng(0), {}
    for key, family in FAMILIES.items():
        for start in rng.normal(size=(12, len(family.parameters))) * 3:
            with contextlib.suppress(RuntimeError):
                found = curve_fit(family.function, x, y, start)[0]
                best[key] = np.fmin(best.get(key, np.inf), np.sum((y - family(x, *found)) ** 2))
    return best


def identify(n):
    x, y = fl.studies.simulate_scenario("f3", "moderate", n, seed=n)
    ours, result = timed(lambda: fl.identify(x, y), 3)
    with warnings.catch_warnings(action="ignore"):
        theirs, best = timed(lambda: twelve_starts(x, y), 1)
    report(
        f"identify, {n:,} points",
        ours,
        "curve_fit, 12 starts",
        theirs,
        abs(best["f3"] / result.fits["f3"].rss - 1),
    )


def as_r(family):
    """Return the family as an R function of x and a vector b."""
    source = inspect.getsource(family.function)
    body = source.split("return" if source.startswith("def") else ":", 1)[1].strip().rstrip(",")
    for j in range(1, 5):
        body = body.replace(f"b{j}", f"b[{j}]")
    return f"function(x, b) ({body})"


def study(sample=4):
    """Time the whole study; and the thesis's procedure for a few replicates of each scenario."""
    ours, _ = timed(lambda: fl.studies.identification(1000, progress=False), 1)
    functions = ", ".join(as_r(family) for family in list(FAMILIES.values())[:25])
    code = f"""{R_WAVELET}
    families <- list({functions})
    once <- function(x, y) {{
      smooth <- wavelet(x, y)[rank(x)]
      sapply(1:25, function(j) {{
        range <- starts[starts$family == paste0("f", j), ]
        rss <- function(b) sum((y - families[[j]](x, b))^2)
        end <- try(optim(runif(nrow(range), range$low, range$high), rss, method = "CG")$par, TRUE)
        if (is.numeric(end)) mean((smooth - families[[j]](x, end))^2) else Inf
      }})
    }}
    answer(timed(function() for (i in seq_len(nrow(x))) once(x[i, ], y[i, ]), 1)$seconds)"""
    theirs, starts = 0, read_table("published/ferreira_starts")
    for n in (128, 256, 512):
        data = [
            fl.studies.simulate_scenario(t, r, n, count=sample) for t in DESIGN for r in RELATIONS
        ]
        x, y = map(np.vstack, zip(*data, strict=True))
        theirs += in_r(code, RSCRIPT, x=x, y=y, starts=starts) * 1000 / sample
    report("The study, 36 × 1,000 data sets", ours, "R, scaled up", theirs, np.nan)


if __name__ == "__main__":
    wavelet(128)
    wavelet(16_384)
    identify(128)
    identify(20_000)
    study()
