"""Pictures of curves and of the fits to them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fdalab.core.bases import Basis
from fdalab.core.checks import Array
from fdalab.core.drawing import axes, plain, shade
from fdalab.functional.curves import Curves

if TYPE_CHECKING:
    from fdalab.functional.pca import FPCA

_MOST_IN_A_LEGEND = 7


def _grid(basis: Basis) -> Array:
    return np.linspace(*basis.domain, max(401, 4 * basis.n_basis))


def plot_curves(curves: Curves, ax: Axes | None, **line_style: Any) -> Axes:
    """Draw a few curves in colours, with a legend if they have labels, and many in one colour."""
    ax, grid = axes(ax), _grid(curves.basis)
    few, group_label = len(curves) <= _MOST_IN_A_LEGEND, line_style.pop("label", None)
    if not few and not {"c", "color"} & line_style.keys():
        line_style["color"] = "C0"
    if not few:
        line_style.setdefault("alpha", float(np.clip(3 / np.sqrt(len(curves)), 0.05, 0.7)))
    lines = ax.plot(curves.basis.as_axis(grid), curves(grid).T, **line_style)
    if lines and group_label is not None:
        lines[0].set_label(group_label)
    elif lines and few and curves.labels is not None:
        for line, label in zip(lines, curves.labels, strict=True):
            line.set_label(plain(label))
        ax.legend()
    ax.set_xlabel(ax.get_xlabel() or "t")
    return ax


def plot_component(fit: "FPCA", number: int, ax: Axes | None) -> Axes:
    """Draw the mean curve, and the mean with two standard deviations of a component each way."""
    ax = axes(ax)
    shift = 2 * np.sqrt(fit.variances[number - 1]) * fit.components[number - 1]
    fit.mean.plot(ax, color="0.3", label="mean")
    (fit.mean + shift).plot(ax, color="C1", linestyle="--", label="+ 2 sd")
    (fit.mean - shift).plot(ax, color="C0", linestyle=":", label="− 2 sd")
    ax.set_title(f"PC{number}: {fit.explained[number - 1]:.1%} of the variance")
    ax.legend()
    return ax


def plot_beta(beta: Curves, band: Callable[[Array], pd.DataFrame] | None, ax: Axes | None) -> Axes:
    """Draw a coefficient function, over its band if it has one."""
    ax = beta.plot(ax)
    if band is not None:
        table = band(_grid(beta.basis))
        shade(ax, table.index, table)
    ax.axhline(0, color="0.5", linewidth=0.8)
    ax.set_ylabel("β(t)")
    return ax


def plot_sizes(counts: pd.Series, ax: Axes | None) -> Axes:
    """Draw how many subsets kept each number of functions."""
    ax = axes(ax)
    ax.bar(counts.index, counts.to_numpy())
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Functions kept", ylabel="Number of subsets")
    return ax
