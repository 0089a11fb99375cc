"""Small helpers for the plotting modules. Importing this module imports matplotlib."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure."""
    return plt.subplots()[1] if ax is None else ax


def plain(text: Any) -> str:
    """Return a user's label in a form that matplotlib prints as it stands."""
    escaped = str(text).replace("$", r"\$")
    # Legends leave out any label that starts with an underscore.
    return f" {escaped}" if escaped.startswith("_") else escaped
