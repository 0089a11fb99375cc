"""Pictures of a linear fit and of its residuals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fdalab.core.drawing import axes, four_axes, normal_plot, plain, shade
from fdalab.robust.result import RobustFit


def plot_fit(fit: RobustFit, ax: Axes | None) -> Axes:
    """Draw the data and the fit."""
    ax, names = axes(ax), set(fit.formula.predictors()) & set(fit.variables.columns)
    x = pd.Series(fit.variables.columns[min(names)], name=min(names)) if len(names) == 1 else None
    if x is not None and x.dtype.kind in "iufM":
        grid = pd.Series(x.sort_values().iloc[[0, -1]].quantile(np.linspace(0, 1, 200)).array)
        band = (
            fit.band(grid)
            if x.nunique() > 20
            else fit.band(grid := x.drop_duplicates().sort_values())
        )
        ax.plot(grid, band["fit"], zorder=3)
        shade(ax, grid, band)
    else:
        x = fit.fitted.rename("Fitted value")
        ax.axline((x.mean(),) * 2, slope=1, zorder=3)
    y, low = (fit.fitted + fit.residuals).to_numpy(), fit.robust_weights.to_numpy() < 0.5
    ax.plot(x[~low], y[~low], ".", color="0.55")
    if low.any():
        ax.plot(x[low], y[low], "x", color="C1", label="weight under ½")
        ax.legend()
    ax.set(xlabel=plain(x.name), ylabel=plain(fit.formula.response.text))
    return ax


def plot_diagnostics(fit: RobustFit, grid: Any) -> Any:
    """Draw residuals against the fit, a normal plot, their size against the fit, and leverage."""
    grid = four_axes(grid)
    pattern, normal, spread, pull = np.ravel(grid)
    table, label = fit.influence, "Std. residual"
    dots = {"marker": ".", "linestyle": "", "markersize": 2 if len(table) > 500 else 5}
    pattern.plot(fit.fitted, fit.residuals, **dots)
    pattern.axhline(0, color="0.5", linewidth=0.8)
    pattern.set(xlabel="Fitted value", ylabel="Residual")
    normal_plot(table["standardised"], normal, label)
    spread.plot(fit.fitted, np.sqrt(table["standardised"].abs()), **dots)
    spread.set(xlabel="Fitted value", ylabel="√|Std. residual|")
    pull.plot(table["leverage"], table["standardised"], **dots)
    pull.set(xlabel="Leverage", ylabel=label, xlim=pull.get_xlim(), ylim=pull.get_ylim())
    pull.locator_params("x", nbins=2)
    # Beyond the dashed lines, a row of full weight has a Cook's distance above a half.
    leverage = np.linspace(0, table["leverage"].max(), 200)[1:]
    edge = np.sqrt(0.5 * len(fit.params) * np.maximum(1 - leverage, 0) / leverage)
    pull.plot(leverage, np.column_stack([edge, -edge]), "--", color="C1", linewidth=0.8)
    return grid
