"""Curves as a column of a table, so that pandas pairs, selects and drops them like any other."""

from collections.abc import Mapping, Sequence, Sized
from typing import Protocol, TypeVar, runtime_checkable

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take
from pandas.api.types import is_list_like

from fdalab.core.bases import Basis
from fdalab.core.checks import Array, Indices
from fdalab.core.labels import aligned

Values = TypeVar("Values")


@runtime_checkable
class InBasis(Protocol):
    """What a formula needs of `Curves`."""

    @property
    def coefficients(self) -> Array: ...

    @property
    def basis(self) -> Basis: ...

    @property
    def labels(self) -> pd.Index | None: ...

    @property
    def derivative_order(self) -> int: ...

    def _unknown_part(self, weights: Array) -> Array: ...


class _CurveType(ExtensionDtype):
    name, type = "curves", object

    @classmethod
    def construct_array_type(cls) -> "type[CurveColumn]":  # type: ignore[valid-type]
        return CurveColumn


class CurveColumn(ExtensionArray):
    """Some of the `curves`, by position; -1 is a missing one."""

    dtype = _CurveType()

    def __init__(self, curves: InBasis, rows: Indices) -> None:
        self.curves, self.rows = curves, rows

    @staticmethod
    def of(values: object, name: str) -> "CurveColumn":
        """Return a column that has to hold curves."""
        if not isinstance(values, CurveColumn):
            raise ValueError(
                f"lf({name}) needs curves, but {name!r} is an ordinary column, for which write "
                f"{name} or s({name}). Make curves with fdalab.smooth, and give the data as a "
                f"dict, as in {{**table, {name!r}: curves}}."
            )
        return values

    @property
    def coefficients(self) -> Array:
        return self.curves.coefficients[self.rows]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: int | slice | Array) -> "CurveColumn | InBasis":
        rows = self.rows[key]
        return CurveColumn(self.curves, rows) if rows.ndim else self.curves

    def isna(self) -> Array:
        return self.rows < 0

    def copy(self) -> "CurveColumn":
        return CurveColumn(self.curves, self.rows)

    def take(self, indices: Sequence[int], **options: object) -> "CurveColumn":
        return CurveColumn(self.curves, take(self.rows, indices, allow_fill=True, fill_value=-1))


def as_columns_of(data: Mapping[str, object], name: str) -> dict[str, object]:
    """Return the entries of a dict as columns. Curves keep any labels, to be paired by them."""
    columns = dict(data)
    for key, each in data.items():
        if isinstance(each, InBasis):
            column = CurveColumn(each, np.arange(len(each.coefficients)))
            columns[key] = column if each.labels is None else pd.Series(column, each.labels)
        elif isinstance(each, np.ndarray | pd.DataFrame) and each.shape[1:] not in [(), (1,)]:
            raise ValueError(
                f"{key!r} in {name} has shape {each.shape}, but must be one column. If its rows "
                "are measurements of curves, make them curves with fdalab.smooth(t, values, basis)."
            )
    plain = [key for key, each in columns.items() if not isinstance(each, pd.Series)]
    sized = {key: each for key, each in columns.items() if isinstance(each, Sized)}
    lengths = {key: len(each) for key, each in sized.items() if is_list_like(each)}
    if plain and len(set(lengths.values())) > 1:
        listed = ", ".join(f"{key!r} has {length}" for key, length in lengths.items())
        raise ValueError(f"The columns of {name} must all be of the same length, but {listed}.")
    return columns


def not_curves(values: Values, name: str) -> Values:
    """Return a column that has to hold numbers, dates or labels."""
    if isinstance(values, CurveColumn):
        raise ValueError(
            f"{name!r} holds curves. As a predictor in gam, write lf({name}); for curves as the "
            "response, use fdalab.function_on_scalar."
        )
    return values


def paired(curves: InBasis, values: Values, name: str) -> Values:
    """Return a row of `values` for each curve: by label if both have labels, or else in order."""
    values = aligned(values, curves.labels, f"The curves and {name}", extra_ok=True)
    count, n = len(values) if isinstance(values, Sized) else 1, len(curves.coefficients)
    if count != n:
        raise ValueError(
            f"{name} has {count} values, but there are {n} curves. Give one for each curve; if "
            "the curves were passed in columns, smooth values.T instead."
        )
    return values
