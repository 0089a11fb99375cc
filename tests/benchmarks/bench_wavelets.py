"""The wavelet functions beside R's wavethresh.

RSCRIPT_WAVETHRESH names an Rscript that has wavethresh, if the one on the path does not.
"""

import os

import numpy as np
from harness import Task, drawn, printed, table
from r_session import RSession

import fdalab as fl

r = RSession("wavethresh", rscript=os.environ.get("RSCRIPT_WAVETHRESH", "Rscript"))
r.run("""
wavelet <- function(x, y) {
  coefficients <- irregwd(makegrid((x - min(x)) / diff(range(x)), y))
  wr(threshold(coefficients, policy = "universal", type = "hard", dev = madmad))
}
parts <- function(y) {
  whole <- wd(y, 1, "DaubExPhase")
  levels <- seq_len(nlevelsWT(whole)) - 1
  sapply(rev(levels), function(level) wr(nullevels(whole, setdiff(levels, level))) - mean(y))
}
""")


def every_task(n):
    rng = np.random.default_rng(n)
    x, new = rng.uniform(size=(2, n))
    y = np.sin(9 * x) + rng.normal(size=n)
    fit = fl.kovac_silverman(x, y)
    r.assign(x=x, y=y, new=new, grid=fit.grid_x, smooth=fit.grid_fitted)
    peers = {"wavethresh": r.peer("wavelet(x, y)")}
    yield Task("`kovac_silverman`", lambda: fl.kovac_silverman(x, y).grid_fitted, peers)
    yield Task("`wavelet_regression`", lambda: fl.wavelet_regression(x, y))
    peers = {"R": r.peer("approx(grid, smooth, new, rule = 2)$y")}
    yield Task("wavelet fit: `predict`", lambda: fit.predict(new), peers)
    yield Task("wavelet fit: `summary`", lambda: printed(fit))
    peers = {"R": r.peer("drawn({plot(x, y, pch = 20); lines(grid, smooth)})")}
    yield Task("wavelet fit: `plot`", lambda: drawn(fit.plot), peers)

    peers = {"wavethresh": r.peer("parts(y)")}
    yield Task("`multiresolution`", lambda: fl.multiresolution(y, "haar").parts["detail 1"], peers)
    parts = fl.multiresolution(y)
    yield Task("parts: `summary`", lambda: printed(parts))
    yield Task("parts: `plot`", lambda: drawn(parts.plot))
    yield Task("`scaling_function`", lambda: fl.scaling_function(3 * x))
    yield Task("`wavelet_function`", lambda: fl.wavelet_function(3 * x))


if __name__ == "__main__":
    table("n points", every_task, (128, 1024, 16_384))
