"""The picture of a multiresolution analysis."""

import pandas as pd
from matplotlib.axes import Axes

from fdalab.core.drawing import axes, plain


def plot_parts(parts: pd.DataFrame, ax: Axes | None) -> Axes:
    """Draw the sum and each part, shifted so that they do not overlap."""
    ax, total = axes(ax), parts.sum(axis=1)
    times = parts.index.to_timestamp() if isinstance(parts.index, pd.PeriodIndex) else parts.index
    gap, floor, heights = 0.15 * (total.max() - total.min()) or 1, 0.0, {}
    for name, values in {"series": total, **dict(parts.items())}.items():
        shifted = values - values.max() + floor
        ax.plot(times, shifted, color="0.3" if name == "series" else "C0", linewidth=1)
        heights[name], floor = shifted.mean(), shifted.min() - gap
    ax.set_yticks(list(heights.values()), list(heights))
    ax.set_xlabel(plain(parts.index.name or "Position"))
    return ax
