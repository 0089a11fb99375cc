"""Turn what users pass into clean arrays, or say what is wrong with it."""

import numbers
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fdalab.core.dates import as_days, date_index, holds_dates
from fdalab.core.frames import as_pandas
from fdalab.core.misreads import check_separator, text_diagnosis, title_advice

Array = NDArray[Any]
Indices = NDArray[np.intp]

_VAST = 1e150
_TIME_ADVICE = " Give a length of time in days, and convert periods with .to_timestamp()."


def as_numbers(
    values: object, name: str, *, missing_ok: bool = False, vast_ok: bool = False
) -> Array:
    """Return `values` as floats. The result may share memory with them: never write to it."""
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame):
        check_separator(values, name)
        for position, dtype in enumerate(values.dtypes.tolist()):
            if dtype.kind not in "biuf":
                column = f"{name} (column {values.columns[position]!r})"
                as_numbers(values.iloc[:, position], column, missing_ok=True)
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        raw = np.asarray(values.array if isinstance(values, pd.Series) else values)
    except ValueError:
        raise ValueError(
            f"{name} has rows of different lengths. Pad the short ones with NaN."
        ) from None
    if raw.dtype.kind in "OUS":
        raw = _objects_as_numbers(raw.astype(object), name)
    if raw.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {raw.dtype} values.{_TIME_ADVICE}")
    array = raw.astype(float, copy=False)
    if not np.vdot(flat := array.ravel("K"), flat) < _VAST**2:
        if count := np.isinf(array).sum():
            raise ValueError(
                f"{name} has {count} infinite value(s), perhaps from log(0) or a division by "
                "zero. Correct or remove them."
            )
        if (vast := flat[np.abs(flat) > _VAST]).size and not vast_ok:
            raise ValueError(
                f"{name} has {vast.size} value(s) too large to square, such as {vast[0]:.3g}. If "
                "they mark missing values, make them NaN; otherwise change the units."
            )
        if not missing_ok and np.isnan(array).any():
            raise ValueError(
                f"{name} has {np.isnan(array).sum()} missing value(s), perhaps from empty rows in "
                "a file. Drop those rows with dropna, or fill them."
            )
    return array


def _objects_as_numbers(raw: Array, name: str) -> Array:
    if any(isinstance(item, str) for item in raw.flat):
        texts = [str(item) for item in raw[pd.notna(raw)]]
        raise ValueError(f"{name} holds text, not numbers{text_diagnosis(texts)}")
    try:
        return np.where(pd.isna(raw), np.nan, raw).astype(float)
    except (TypeError, ValueError):
        found = type(raw.flat[0]).__name__
        raise ValueError(
            f"{name} must hold real numbers, but holds a {found}.{_TIME_ADVICE}"
        ) from None


def as_times(values: ArrayLike, name: str, *, missing_ok: bool = False) -> Array:
    """Return a vector of positions on an axis. Dates become days since 1970."""
    if holds_dates(values):
        values = as_days(date_index(values, name))
    return as_vector(values, name, missing_ok=missing_ok)


def as_vector(
    values: object, name: str, *, missing_ok: bool = False, vast_ok: bool = False
) -> Array:
    """Return a one-dimensional array of floats; a single column counts as one."""
    array = np.atleast_1d(as_numbers(values, name, missing_ok=missing_ok, vast_ok=vast_ok))
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}.")
    return array


def as_count(value: object, name: str, *, least: int = 1, most: int | None = None) -> int:
    """Return a whole number within its limits."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or float(value) % 1 != 0:
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    count = int(float(value))
    if count < least:
        raise ValueError(f"{name} must be at least {least}, not {count}.")
    if most is not None and count > most:
        raise ValueError(f"{name} can be at most {most:,}, not {count:,}.")
    return count


def as_lam(value: object, rule: str) -> float | None:
    """Return a smoothing parameter, or None if `value` asks for it to be chosen by `rule`."""
    if isinstance(value, str) and value.lower() == rule:
        return None
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"lam must be {rule!r} or a finite number, zero or more, not {value!r}.")
    return float(value)


def check_choice(value: object, name: str, options: Collection[str]) -> None:
    """Refuse a value that is not among the options, and list them."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")


def check_between(value: object, name: str, low: float, high: float = np.inf) -> None:
    """Refuse anything but a number strictly between two limits."""
    if not isinstance(value, numbers.Real) or not low < float(value) < high:
        wanted = "be a positive number" if high == np.inf else f"lie between {low} and {high}"
        raise ValueError(f"{name} must {wanted}, not {value!r}.")


def column(frame: pd.DataFrame, name: object, frame_name: str = "data") -> pd.Series:
    """Return one column of a frame; if it is not there, suggest the nearest."""
    if name not in frame.columns:
        check_separator(frame, frame_name)
        advice = suggestion(name, frame.columns) + title_advice(frame)
        raise ValueError(f"{frame_name} has no column {name!r}. {advice}")
    if isinstance(found := frame[name], pd.DataFrame):
        raise ValueError(f"{frame_name} has several columns named {name!r}. Rename all but one.")
    return found


def suggestion(name: object, known: Collection[Hashable]) -> str:
    """Return a sentence that offers the known name nearest to `name`, or else lists some."""
    from difflib import get_close_matches

    by_lower_case = {str(each).lower(): each for each in known}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    listed = ", ".join(map(repr, list(known)[:12]))
    return f"Choose from {listed}{', ...' if len(known) > 12 else '.'}"
