"""Part I beside R's fda, fdatools and a statsmodels loop."""

import runpy
from pathlib import Path

import fdatools
import numpy as np
from timing import in_r, report, timed

import fdalab as fl
from fdalab.functional.curves import basis_functions
from fdalab.functional.projections import draw_subsets, prune
from fdalab.functional.sample import Sample
from fdalab.functional.selection import Reduced

LOOPS = runpy.run_path(str(Path(__file__).parents[1] / "reference" / "selection_loop.py"))
R_SEARCH = """
suppressMessages(library(fda))
basis <- create.bspline.basis(c(1, 365), 65)
fit <- function(lam) smooth.basis(1:365, y, fdPar(basis, 2, lam))
search <- timed(function() min(sapply(10^(-2:8), function(lam) mean(fit(lam)$gcv))), 2)
curves <- fit(1)$fd
answer(list(search = search, pca = timed(function() pca.fd(curves, 3)$varprop, 2)))
"""


def noisy_years(n):
    rng, t = np.random.default_rng(n), np.arange(1.0, 366)
    harmonics = np.sin(np.outer([1, 2, 3, 5], t / 58) + rng.uniform(0, 6, (4, 1)))
    return t, rng.normal(size=(n, 4)) * [9, 3, 2, 1] @ harmonics + rng.normal(size=(n, 365))


def smoothing(n):
    t, values = noisy_years(n)
    ours, curves = timed(lambda: fl.smooth(t, values, fl.BSpline((1, 365), 65)))
    task, r = f"GCV smoothing, {n:,} curves", in_r(R_SEARCH, y=values.T)
    gap = r["search"]["value"] / curves.gcv.mean() - 1
    report(task, ours, "fda, 11 values of λ", r["search"]["seconds"], abs(gap))
    basis = fdatools.BSpline(domain=(1, 365), n_basis=65)
    theirs, fit = timed(lambda: fdatools.smooth(values.T, t, basis=basis, lam="gcv"), 3)
    report(task, ours, "fdatools", theirs, abs(np.mean(fit.gcv) / curves.gcv.mean() - 1))

    curves = fl.smooth(t, values, curves.basis, lam=1)
    ours, pca = timed(lambda: fl.fpca(curves).explained)
    gap = np.abs(pca - r["pca"]["value"]).max()
    report(f"FPCA, {n:,} curves", ours, "fda", r["pca"]["seconds"], gap)


def selection(rule, n_basis=11):
    sea = fl.datasets.sea_surface()
    waves = fl.cut_waves(sea["time"], sea["elevation"])
    curves, y = fl.smooth(waves.t, waves.values, fl.Fourier((0, 1), 21), 0), waves.info["energy"]
    basis = fl.Fourier((0, 1), n_basis)
    ours, _ = timed(lambda: fl.projection_regression(curves, y, basis, 2, 546, 2000, 20, rule))

    sample = Sample.of(curves, y)
    design = sample.design(basis_functions(basis))
    pool, subsets = draw_subsets(n_basis, 2, 546, 2000, 20, np.random.default_rng(0))
    kept, _ = prune(Reduced.of(design, sample.centred_y), pool, subsets, rule)
    theirs, chosen = timed(
        lambda: [LOOPS[rule](pool.combine(design.T, each).T, sample.y)[0] for each in subsets], 1
    )
    unlike = sum(np.flatnonzero(a).tolist() != b for a, b in zip(kept, chosen, strict=True))
    report(f"2,000 subsets of 20, {rule}", ours, "statsmodels loop", theirs, unlike)


if __name__ == "__main__":
    smoothing(35)
    smoothing(10_000)
    selection("significance")
    selection("backward")
