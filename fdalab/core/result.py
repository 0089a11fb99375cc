"""The result type that every fit shares, and its summary."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from fdalab.core.checks import Array, check_between

if TYPE_CHECKING:
    from fdalab.core.drawing import Axes

Seed = int | np.random.Generator | None
BAND = pd.Index(["fit", "se", "lower", "upper"])
_SPACED = 'style="margin: 0.6em 0 0.2em; white-space: pre-wrap"'


def _show(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):  # a cell that does not apply
        return ""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"


def _show_p_value(p: float) -> str:
    return "" if np.isnan(p) else "<2e-16" if p < 2e-16 else f"{p:.3g}"


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    cells = table.to_numpy(object, copy=True)
    for name, column in zip(table.columns, cells.T, strict=True):
        column[:] = [*map(_show_p_value if name == "p-value" else _show, column)]
    return pd.DataFrame(cells, table.index, table.columns, dtype=object)


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """A fit's report: plain text in a terminal, and tables in a notebook."""

    title: str
    facts: Mapping[str, object]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        width = max(map(len, self.facts), default=0)
        lines = [self.title, *(f"  {k:<{width}}  {_show(v)}" for k, v in self.facts.items())]
        for heading, table in self.tables.items():
            lines += ["", heading, _as_text(table).to_string()]
        return "\n".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th style="text-align:left">{escape(name)}</th>'
            f'<td style="text-align:left">{escape(_show(value))}</td></tr>'
            for name, value in self.facts.items()
        )
        parts = [f"<p><b>{escape(self.title)}</b></p>", f'<table class="dataframe">{rows}</table>']
        for heading, table in self.tables.items():
            parts += [
                f"<p {_SPACED}><b>{escape(heading)}</b></p>",
                _as_text(table).to_html(border=0),
            ]
        parts += [f"<p {_SPACED}>{escape(note)}</p>" for note in self.notes]
        # The two classes stop MathJax from reading a "$" in a user's label as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


@dataclass(frozen=True, repr=False, eq=False)
class Frozen:
    """A record whose fields, arrays included, cannot be changed."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False


class Reported(Frozen, ABC):
    """A result that shows itself as its summary."""

    @abstractmethod
    def summary(self) -> Summary:
        """Return a report."""

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


class Fit(Reported):
    """What every regression fit offers. Results carry pandas labels if the data did.

    A fit with a band also has `band(new=None, level=0.95, *, observation=False)`, which returns
    `predict` as the column fit, beside se, lower and upper. A fit with coefficients also has
    `params`, `se` and `covariance`.

    Attributes
    ----------
    converged : bool
        Whether the iterations settled. It is true of a fit that needs none.
    cautions : tuple of str
        What is wrong with the fit, if anything. The summary prints them too.
    """

    if TYPE_CHECKING:  # at run time, a property here would stop a dataclass from having the field

        @property
        def converged(self) -> bool: ...

        @property
        def cautions(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def fitted(self) -> Array | pd.Series:
        """The model's values at the data."""

    @property
    @abstractmethod
    def residuals(self) -> Array | pd.Series:
        """The data minus `fitted`."""

    @property
    @abstractmethod
    def sigma(self) -> float:
        """The estimated standard deviation of the noise."""

    @property
    @abstractmethod
    def df_residual(self) -> float:
        """The number of observations, less the degrees of freedom that the fit has used."""

    @abstractmethod
    def predict(self, new: Any = None) -> Array | pd.Series:
        """Return the model's values at new data, or else `fitted`. A missing value gives NaN."""

    @abstractmethod
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the fit on the matplotlib axes `ax`, or on new ones, and return them."""


def table_of(columns: Mapping[str, ArrayLike], index: Sequence[str] | pd.Index) -> pd.DataFrame:
    """Return columns of numbers as a table."""
    return pd.DataFrame(np.array([*columns.values()], dtype=float).T, index, list(columns))


def estimates_table(
    names: Sequence[str] | pd.Index, estimates: ArrayLike, se: ArrayLike, ratio: str = ""
) -> pd.DataFrame:
    """Return estimates with their standard errors, and with their quotient if it is named."""
    table = pd.DataFrame({"Estimate": estimates, "Std. Error": se}, names)
    return table.assign(**{ratio: table["Estimate"] / table["Std. Error"]}) if ratio else table


def band_multiple(level: float, df: float = np.inf) -> float:
    """Return how many standard errors a pointwise band reaches each way."""
    check_between(level, "level", 0, 1)
    return float(special.stdtrit(df, (1 + level) / 2))


def band_values(fit: Array, se: Array, multiple: Array | float) -> Array:
    """Return estimates with a band, as the columns that `BAND` names."""
    return np.array([fit, se, fit - multiple * se, fit + multiple * se]).T


def band_table(values: Array, index: pd.Index | None = None) -> pd.DataFrame:
    """Label the result of `band_values`."""
    return pd.DataFrame(values, index, BAND.copy(), copy=False)
