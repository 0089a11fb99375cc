"""Pictures of a GAM's smooths and residuals."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.spatial import KDTree

from fdalab.additive.effects import as_shown
from fdalab.additive.result import GAM
from fdalab.additive.terms import Smooth, covariates_of
from fdalab.core.drawing import axes, four_axes, normal_plot, plain, shade

_MOST_POINTS = 5000


def plot_smooths(fit: GAM, ax: Axes | None, term: str | int | None, **options: Any) -> Axes:
    """Draw one term, or each term in a panel of its own. The levels of a `by` share a panel."""
    if not fit.design.smooths and term is None:
        return _response_against_fit(fit, axes(ax))
    smooths = fit.design.smooths if term is None else fit.design.find(term)
    panels: dict[Any, list[Smooth]] = {}
    for smooth in smooths:
        is_curve = len(smooth.spec.covariates) == 1 and not smooth.spec.random
        panels.setdefault(smooth.spec if is_curve else smooth, []).append(smooth)
    if ax is not None or len(panels) == 1:
        grid = [axes(ax)]
    else:
        across = 2 if len(panels) == 4 else min(len(panels), 3)
        down = -(-len(panels) // across)
        figure = plt.figure(figsize=(min(4.2 * across, 9.5), 3.1 * down), layout="constrained")
        grid = [figure.add_subplot(down, across, place + 1) for place in range(len(panels))]
    for panel, members in zip(grid, panels.values(), strict=False):
        if any(margin.bs == "re" for margin in members[0].spec.margins):
            normal_plot(fit.effect(members[0].label)["fit"], panel, plain(members[0].label))
        elif len(members[0].spec.covariates) == 1:
            _curves(fit, members, panel, **options)
        else:
            _surface(fit, members[0], panel, **options)
    return grid[0]


def _sample(rows: Any) -> Any:
    return rows[:: -(-len(rows) // _MOST_POINTS)]


def _curves(
    fit: GAM, smooths: list[Smooth], ax: Axes, *, residuals: bool, rug: bool, band: Any, **_: Any
) -> None:
    first, order = smooths[0], band.get("derivative", 0)
    covariate = covariates_of(first.spec, fit.variables)
    ((name, x),) = as_shown(fit, first, covariate).items()
    for smooth in smooths:
        table, by = fit.effect(smooth.label, **band), smooth.multiplier(fit.variables)
        label = None if smooth.level is None else plain(table.iloc[0, 0])
        colour = ax.plot(table[name], table["fit"], label=label)[0].get_color()
        shade(ax, table[name], table)
        rows = _sample(np.arange(fit.n) if smooth.level is None else np.flatnonzero(by))
        if residuals and not order and (by is None or smooth.level is not None):
            slope = list(fit.distribution.link.expand(fit.linear_predictor.to_numpy()[rows]))[1]
            partial = (
                fit.effect(smooth.label, x[rows])["fit"] + fit.residuals.to_numpy()[rows] / slope
            )
            ax.plot(x[rows], partial, ".", color=colour, alpha=0.5, markersize=3)
        if rug:
            at_the_foot = ax.get_xaxis_transform()
            ax.plot(
                x[rows],
                np.full(len(rows), 0.015),
                "|",
                color=colour,
                alpha=0.5,
                transform=at_the_foot,
            )
    title = first.label if len(smooths) == 1 else first.spec.label
    ax.set(xlabel=plain(name), ylabel=("", "Slope of ", "Curvature of ")[order] + plain(title))
    if len(smooths) > 1:
        ax.legend()


def _surface(fit: GAM, smooth: Smooth, ax: Axes, *, rug: bool, too_far: float, **_: Any) -> None:
    """Draw contours over the first two covariates, with any others at their medians."""
    observed = np.column_stack(covariates_of(smooth.spec, fit.variables))
    if smooth.level is not None:
        observed = observed[smooth.multiplier(fit.variables)]
    low, span = observed[:, :2].min(axis=0), np.ptp(observed[:, :2], axis=0)
    unit = np.stack(np.meshgrid(*[np.linspace(0, 1, 80)] * 2), axis=-1).reshape(-1, 2)
    points = np.tile(np.median(observed, axis=0), (len(unit), 1))
    points[:, :2] = low + span * unit
    heights = smooth.basis(*points.T) @ fit.posterior.beta[fit.design.columns[smooth.label]]
    far = KDTree((observed[:, :2] - low) / span).query(unit)[0] > too_far

    (x_name, x), (y_name, y), *others = as_shown(fit, smooth, list(points.T)).items()
    surface = np.ma.array(heights, mask=far).reshape(80, 80)
    limit = np.abs(surface).max() or 1
    levels = MaxNLocator(12, symmetric=True).tick_values(-limit, limit)
    filled = ax.contourf(np.asarray(x)[:80], np.asarray(y)[::80], surface, levels, cmap="RdBu_r")
    ax.figure.colorbar(filled, ax=ax, label=plain(smooth.label))
    if rug:
        x, y, *_rest = as_shown(fit, smooth, list(_sample(observed).T)).values()
        ax.plot(x, y, ".", color="k", markersize=1.5, alpha=0.5)
    held = ", ".join(name for name, _ in others)
    ax.set(
        xlabel=plain(x_name),
        ylabel=plain(y_name),
        title=plain(f"At the median {held}") * bool(held),
    )


def _response_against_fit(fit: GAM, ax: Axes) -> Axes:
    ax.plot(_sample(fit.fitted.to_numpy()), _sample(fit.y.to_numpy()), ".")
    ax.axline((fit.fitted.mean(),) * 2, slope=1, color="0.5", linewidth=0.8)
    ax.set(xlabel="Fitted value", ylabel=plain(fit.design.formula.response.text))
    return ax


def plot_residuals(fit: GAM, grid: Any) -> Any:
    """Draw a normal plot, residuals against η, a histogram, and the response against the fit."""
    grid = four_axes(grid)
    normal, spread, histogram, response = np.ravel(grid)
    residuals, label = fit.deviance_residuals, "Deviance residual"
    normal_plot(residuals, normal, label)
    spread.plot(_sample(fit.linear_predictor.to_numpy()), _sample(residuals.to_numpy()), ".")
    spread.axhline(0, color="0.5", linewidth=0.8)
    spread.set(xlabel="Linear predictor", ylabel=label)
    histogram.hist(residuals, bins="sturges", edgecolor="white")
    histogram.set(xlabel=label, ylabel="Rows")
    _response_against_fit(fit, response)
    return grid
