"""Checks on a fitted GAM: are its bases large enough, and can its terms be told apart?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdalab.additive.result import GAM
from fdalab.additive.terms import covariates_of
from fdalab.core.checks import Array, Indices
from fdalab.core.penalized import factorise
from fdalab.core.result import Reported, Summary

_SHUFFLES = 400
_MOST_ROWS = 5000


@dataclass(frozen=True, repr=False, eq=False)
class Check(Reported):
    """The result of `GAM.check`."""

    fit: GAM
    table: pd.DataFrame
    """For each smooth: its coefficients k', its edf, the k-index and its p-value."""

    def summary(self) -> Summary:
        """Return a report on convergence and on the basis sizes."""
        fit, score = self.fit, self.fit.criterion
        facts = {
            "Method": score.name,
            "Converged": "yes" if fit.converged else "no",
            "Coefficients": len(fit.posterior.beta),
        }
        advice = (
            "A low p-value (k-index < 1) may mean that k is too low, above all if edf is near k'."
        )
        return Summary("Model check", facts, {"Basis size": self.table}, (advice, *fit.cautions))

    def plot(self, axes: Any = None) -> Any:
        """Draw four views of the deviance residuals, on four axes or in a new figure."""
        from fdalab.additive.plots import plot_residuals

        return plot_residuals(self.fit, axes)


def check(fit: GAM, seed: Any) -> Check:
    """Compare the variance of residuals, as judged from neighbours, with their plain variance.

    If a smooth has missed some pattern, neighbours along its covariates have similar residuals,
    and the ratio, the k-index, falls below 1. Shuffling the residuals gives the p-value.
    """
    rng, residuals = np.random.default_rng(seed), fit.deviance_residuals.to_numpy()
    # A shuffle of the sorted rows: neither ties nor the sample then depend on the rows' order.
    rows = rng.permutation(np.argsort(residuals.round(9), kind="stable"))[:_MOST_ROWS]
    residuals = residuals[rows]
    shuffled = rng.permuted(np.tile(residuals, (_SHUFFLES, 1)), axis=1)
    table = {}
    for smooth, edf in zip(fit.design.smooths, fit.edf, strict=True):
        table[smooth.label] = {"k'": smooth.size, "edf": edf}
        if all(margin.bs != "re" for margin in smooth.spec.margins):
            points = np.column_stack(covariates_of(smooth.spec, fit.variables))[rows]
            left, right = _neighbours(points, rescale=smooth.spec.function != "s")
            observed = np.mean((residuals[left] - residuals[right]) ** 2)
            by_chance = np.array([np.mean((each[left] - each[right]) ** 2) for each in shuffled])
            table[smooth.label]["k-index"] = observed / max(2 * np.mean(residuals**2), 1e-300)
            table[smooth.label]["p-value"] = (1 + np.sum(by_chance <= observed)) / (1 + _SHUFFLES)
    columns = ["k'", "edf", "k-index", "p-value"]
    return Check(fit, pd.DataFrame(list(table.values()), list(table), columns))


def _neighbours(points: Array, *, rescale: bool) -> tuple[Indices, Indices]:
    """Return pairs of rows: successive ones along one covariate, or each with its three nearest."""
    from scipy.spatial import KDTree

    if points.shape[1] == 1:
        order = np.argsort(points[:, 0], kind="stable")
        return order[:-1], order[1:]
    points = points / np.ptp(points, axis=0) if rescale else points
    nearest = KDTree(points).query(points, k=4)[1]
    own = np.broadcast_to(np.arange(len(points))[:, None], nearest.shape)
    return own[own != nearest], nearest[own != nearest]


def concurvity(fit: GAM) -> pd.DataFrame:
    """See `GAM.concurvity`."""
    matrix, rows = fit.design.matrix(fit.variables), {}
    gram = matrix.T @ matrix
    for smooth in fit.design.smooths:
        part, rest = fit.design.columns[smooth.label], np.ones(len(gram), dtype=bool)
        rest[part] = False
        own, beta = gram[part, part], fit.posterior.beta[part]
        imitation = factorise(gram[np.ix_(rest, rest)]).root.T @ gram[rest, part]
        standard = np.linalg.inv(smooth.to_standard)
        rows[smooth.label] = [
            np.linalg.svd(imitation @ factorise(own).root, compute_uv=False).max(initial=0) ** 2,
            np.sum((imitation @ beta) ** 2) / (beta @ own @ beta + 1e-300),
            np.sum((imitation @ standard) ** 2) / np.trace(standard.T @ own @ standard),
        ]
    values = np.reshape(list(rows.values()), (-1, 3)).clip(0, 1)
    return pd.DataFrame(values, list(rows), ["worst", "observed", "estimate"])
