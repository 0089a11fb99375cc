"""Predictions from a GAM, for the rows of a table."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from fdalab.additive.families import Family
from fdalab.core.checks import check_choice, check_level
from fdalab.core.formula import INTERCEPT
from fdalab.core.result import band_table

if TYPE_CHECKING:
    from fdalab.additive.result import GAM


def band(
    fit: "GAM", new: Any, on: str, level: float | None, exclude: Iterable[str]
) -> pd.DataFrame:
    """Return predictions with their band, or without it if `level` is None."""
    check_choice(on, "on", ("response", "link"))
    terms = [exclude] if isinstance(exclude, str) else exclude
    left_out = [smooth.label for term in terms for smooth in fit.design.find(term)]
    variables = fit.variables.for_new(new, fit.design.names(left_out))
    matrix = fit.design.matrix(variables, left_out)
    eta = matrix @ fit.posterior.beta + fit.design.formula.offset(variables)
    if level is None:
        table = pd.DataFrame({"fit": eta})
    else:
        check_level(level)
        se = np.sqrt(fit.dispersion) * np.linalg.norm(matrix @ fit.posterior.root, axis=1)
        table = band_table(eta, se, special.ndtri((1 + level) / 2), None)
    if on == "response":
        table = _as_means(table, fit.distribution)
    return variables.with_gaps(table)


def _as_means(table: pd.DataFrame, family: Family) -> pd.DataFrame:
    """Carry a table from the link scale to that of the response, and keep it within range."""
    eta, link, (low, high) = table["fit"].to_numpy(), family.link, family.mean_range
    mean, slope, *_ = link.expand(eta)
    table = table.assign(fit=mean)
    if "se" in table:
        ends = table[["lower", "upper"]].to_numpy()
        means = link.mean(ends)
        if link.name == "inverse":  # the mean passes through infinity where η is zero
            means = np.where(ends * eta[:, None] > 0, means, np.copysign(np.inf, eta)[:, None])
        table["se"] *= np.abs(slope)
        table[["lower", "upper"]] = np.sort(means, axis=1).clip(low, high)
    if (impossible := (mean < low) | (mean > high)).any():
        warnings.warn(
            f"In {impossible.sum()} row(s) the {link.name} link gives a mean outside the "
            f"{family.name} family's range, so the prediction is NaN. Try another link.",
            stacklevel=4,
        )
        table.loc[impossible] = np.nan
    return table


def by_term(fit: "GAM", new: Any) -> pd.DataFrame:
    """Return each term's part of the linear predictor, and its standard error."""
    design, size = fit.design, fit.design.n_parametric
    variables = fit.variables.for_new(new, design.names())
    matrix = design.matrix(variables)
    # Undo the mixing of the parametric columns, which blurs one term into the next.
    matrix[:, :size] = design.parametric(variables)
    both = np.column_stack([fit.posterior.beta, np.sqrt(fit.dispersion) * fit.posterior.root])
    both[:size] = design.parametric_mixing @ both[:size]
    fits, errors = {}, {}
    for label, part in design.columns.items():
        if label != INTERCEPT:
            values = matrix[:, part] @ both[part]
            fits["fit", label], errors["se", label] = (
                values[:, 0],
                np.linalg.norm(values[:, 1:], axis=1),
            )
    return variables.with_gaps(pd.DataFrame(fits | errors, index=range(len(matrix))))
