"""The pictures of a series split by scale."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from fdalab.core.checks import Array, Indices
from fdalab.core.drawing import axes, new_panels, plain, short_dates

_COLUMNS = 1000  # more than a figure has pixels across
_MOST_NAMES = 24  # that fit one above another


def outline(x: Array, y: Array) -> Indices:
    """Return the rows that give a long line its look: the least and greatest in each column."""
    if len(x) <= 2 * _COLUMNS:
        return np.arange(len(x))
    firsts = pd.unique(np.searchsorted(x, np.linspace(x[0], x[-1], _COLUMNS)))
    counts, shown = np.diff(firsts, append=len(x)), np.zeros(len(x), dtype=bool)
    shown[[0, -1]] = True
    for extreme in (np.minimum, np.maximum):
        matches = np.flatnonzero(y == extreme.reduceat(y, firsts).repeat(counts))
        shown[matches[np.searchsorted(matches, firsts)]] = True
    return np.flatnonzero(shown)


def plot_parts(parts: pd.DataFrame, ax: Axes | None) -> Axes:
    """Draw the sum and each part, shifted so that they do not overlap."""
    ax, series = ax or new_panels(1, 1, plt.rcParams["figure.figsize"])[0], parts.to_numpy().T
    total, places = series.sum(axis=0), np.arange(len(parts))
    times = parts.index.to_timestamp() if isinstance(parts.index, pd.PeriodIndex) else parts.index
    # Even beside flat parts, the gap must leave room for a name.
    heights = np.ptp(total) + np.ptp(series, axis=1).sum()
    gap = max(0.15 * np.ptp(total), heights / max(_MOST_NAMES - len(series), 1)) or 1
    floor, margin = 0.0, ax.get_yaxis_transform()
    for name, values in zip(["series", *parts], [total, *series], strict=True):
        shifted, shown = values - values.max() + floor, outline(places, values)
        colour = "0.3" if name == "series" else "C0"
        ax.plot(times[shown], shifted[shown], color=colour, linewidth=1)
        # A tick for each name would take twice as long to draw.
        ax.text(-0.01, shifted.mean(), name, transform=margin, ha="right", va="center")
        floor = shifted.min() - gap
    ax.set_yticks([])
    ax.set_xlabel(plain(parts.index.name or "Position"))
    short_dates(ax)
    return ax


def plot_variances(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """Draw each scale's variance and interval. Log axes make a power law a straight line."""
    ax = axes(ax)
    (line,) = ax.plot(table.index, table["variance"], "o-")
    ax.vlines(table.index, table["lower"], table["upper"], color=line.get_color())
    ax.set(xscale="log", yscale="log" if table["variance"].all() else "linear")
    ax.minorticks_off()
    ax.set_xticks(table.index, [str(scale) for scale in table.index])
    ax.yaxis.set_major_formatter("{x:g}")
    if ax.get_yscale() == "log" and np.ptp(np.log10(ax.get_ylim())) < 2:
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.set(xlabel="Scale (points)", ylabel="Wavelet variance")
    return ax
