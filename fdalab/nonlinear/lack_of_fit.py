"""A test of whether a fitted family misses something that a wavelet fit can see."""

from dataclasses import replace

import numpy as np

from fdalab.core.checks import Array
from fdalab.core.limits import blocks
from fdalab.nonlinear.fitting import CurveFit, sorted_batch
from fdalab.nonlinear.search import BRISK, descend
from fdalab.wavelets.thresholding import InvariantMethod


def lack_of_fit_p(fit: CurveFit, count: int, rng: np.random.Generator) -> float:
    """Return the parametric bootstrap's p-value.

    The wavelet fit is made to the residuals. Made to y, its own bias on a steep curve would
    swamp a modest departure. A short filter and a lowered threshold give more power, and the
    bootstrap allows for the noise that they let through.
    """
    assert fit.coordinates is not None
    if fit.sigma < 1e-7 * fit.points.y.std():
        return 1.0
    batch, _, x = sorted_batch(fit.family, fit.points)
    curve, method = fit._curve(x), InvariantMethod(x, "db2")

    def distances(residuals: Array) -> Array:
        smooth = method(residuals.T, "hard", strictness=0.8)[1].T
        sizes = [np.linalg.norm(np.interp(x, method.grid, each)) for each in smooth]
        return sizes / (np.linalg.norm(residuals, axis=1) + 1e-300)

    observed, further = distances(batch.y - curve), 0
    for block in blocks(count, max(len(x), 4 * len(method.grid))):
        rows = np.zeros(count, dtype=int)[block]
        y = curve + fit.sigma * rng.standard_normal((len(rows), len(x)))
        simulated, starts = replace(batch[rows], y=y), fit.coordinates[None][rows]
        theta = descend(simulated, starts, BRISK.tolerance, BRISK.steps)[0]
        with np.errstate(all="ignore"):
            further += int(np.sum(distances(simulated.residuals(theta)) >= observed))
    return float((1 + further) / (1 + count))
