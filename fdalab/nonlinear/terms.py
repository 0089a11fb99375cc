"""Reading the terms of a fit: the parameters' names, bounds, fixed values, groups and start."""

from collections.abc import Iterable, Mapping
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdalab.core.checks import Array, as_vector, suggestion
from fdalab.nonlinear.calling import Caller
from fdalab.nonlinear.family import CurveFamily
from fdalab.nonlinear.model import Model
from fdalab.nonlinear.observations import Observations

Bounds = Mapping[str, tuple[float | None, float | None]] | tuple[ArrayLike, ArrayLike]
Start = ArrayLike | Mapping[str, float]
MOST_PARAMETERS = 2000


def as_start(start: Start, family: CurveFamily) -> dict[str, float] | Array:
    """Return a start by name, or else in order. A Series with other labels is in order."""
    if isinstance(start, pd.Series) and {str(k).split("[")[0] for k in start.index} <= {
        *family.parameters
    }:
        return dict(start.items())
    return dict(start) if isinstance(start, Mapping) else as_vector(start, "start", vast_ok=True)


def parameter_names(
    family: CurveFamily, start: dict[str, float] | Array | None, *, whole: bool = True
) -> list[str]:
    """Return the names. Unless `whole`, a short start leaves the last at their defaults."""
    if names := family.parameters:
        count = len(names) if start is None or whole else len(start)
        return names[: max(count, len(names) - len(family.defaults), 1)]
    if start is None:
        raise ValueError(
            f"{family.id} must name x and each parameter, as in f(x, b1, b2), or have a start."
        )
    return list(start) if isinstance(start, dict) else [f"b{j + 1}" for j in range(len(start))]


def read_model(
    family: CurveFamily,
    names: list[str],
    data: Observations,
    bounds: Bounds | None = None,
    fixed: Mapping[str, float] | None = None,
    varying: Iterable[str] | None = None,
) -> Model:
    """Check the user's terms against each other, and against the data."""
    held, (low, high) = np.full(len(names), np.nan), _read_bounds(bounds, names)
    if not hasattr(fixed := {} if fixed is None else fixed, "items"):
        raise ValueError(f"fixed must be a dict, such as {{{names[0]!r}: 1}}.")
    for name, value in fixed.items():
        place = _place(name, "fixed", names)
        if not (isinstance(value, Real) and np.isfinite(value)):
            raise ValueError(f"fixed[{name!r}] must be a finite number, not {value!r}.")
        if not low[place] <= value <= high[place]:
            raise ValueError(f"{name} is fixed at {value}, outside its bounds. Change either.")
        held[place] = value
    if not (varies := np.isnan(held)).any():
        raise ValueError(f"Every parameter of {family.id} is fixed. Leave one free.")
    if varying is not None:
        if data.groups is None:
            raise ValueError("varying names parameters that differ by group, so give groups.")
        varies[:] = False
        for name in [varying] if isinstance(varying, str) else varying:
            if name in fixed:
                raise ValueError(f"{name} is both fixed and varying. Choose one.")
            varies[_place(name, "varying", names)] = True
    groups = data.groups.names if data.groups else []
    model = Model(Caller(family, data.predictors), names, held, low, high, varies, groups, True)
    _check_data(model, data)
    return model


def read_start(start: dict[str, float] | Array, model: Model) -> Array:
    """Return the first values. A parameter's plain name serves for every group."""
    free, labels = [model.names[j] for j in np.flatnonzero(model.free)], model.labels
    if not isinstance(start, dict):
        keys = next((each for each in (model.names, free, labels) if len(each) == len(start)), [])
        start = dict(zip(keys, start, strict=False))
    for name in start.keys() - {*labels}:
        _place(name, "start", model.names)
    plain = [start.get(model.names[j]) for j in model.owners[1]]
    found = list(map(start.get, labels, plain))
    if None in found:
        raise ValueError(f"start does not match: {model.call.family.id} needs {', '.join(free)}.")
    values, (low, high) = as_vector(found, "start", vast_ok=True), model.limits
    if (outside := (values < low) | (values > high)).any():
        raise ValueError(
            f"start puts {labels[outside.argmax()]} outside its bounds. Change either."
        )
    return values


def _place(name: str, argument: str, names: list[str]) -> int:
    if name not in names:
        raise ValueError(
            f"{argument} names {name!r}, which is not a parameter. {suggestion(name, names)}"
        )
    return names.index(name)


def _read_bounds(bounds: Bounds | None, names: list[str]) -> Array:
    """Return a row of lower bounds and one of upper, from a dict or from SciPy's forms."""
    limits = np.array([[-np.inf], [np.inf]]).repeat(len(names), axis=1)
    by_name = bounds if isinstance(bounds, Mapping) else {}
    places = [_place(name, "bounds", names) for name in by_name]
    try:
        for place, (low, high) in zip(places, by_name.values(), strict=True):
            limits[0, place] = -np.inf if low is None else low
            limits[1, place] = np.inf if high is None else high
        if bounds is not None and not isinstance(bounds, Mapping):
            limits[0], limits[1] = (bounds.lb, bounds.ub) if hasattr(bounds, "ub") else bounds  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        example = f"{{{names[0]!r}: (0, np.inf)}}"
        raise ValueError(f"bounds must give pairs of numbers, as in {example}.") from None
    for name, (low, high) in zip(names, limits.T, strict=True):
        if not low < high:
            raise ValueError(
                f"The bounds of {name}, ({low:g}, {high:g}), are infeasible: the lower must be "
                "less than the upper. To hold a parameter at one value, use fixed."
            )
    return limits


def _check_data(model: Model, data: Observations) -> None:
    family, each = model.call.family, model.varies.sum()
    count = model.free.sum() + each * max(len(model.groups) - 1, 0)
    if family.shape and family.shape.logarithmic and data.x.min() < 0:
        raise ValueError(
            f"{family.id} needs doses of zero or more, but x has {data.x.min():.4g}. If x is the "
            "logarithm of the dose, use the four-parameter logistic."
        )
    distinct = np.array([len(np.unique(data.settings if data.predictors else data.x))])
    if model.groups:
        distinct = np.bincount(data.means.codes, minlength=len(model.groups))
        if distinct.min() < max(each, 1):
            raise ValueError(
                f"The group {model.groups[distinct.argmin()]!r} is too small: it has "
                f"{distinct.min()} distinct x, too few for its {each} varying parameter(s). Drop "
                "that group, or name fewer parameters in varying."
            )
    if len(data.y) <= count or distinct.sum() < count:
        raise ValueError(
            f"{family.id} has {count} parameters, too many for {len(data.y)} points at "
            f"{distinct.sum()} distinct x."
        )
    if count > MOST_PARAMETERS:
        raise ValueError(
            f"The groups need {count:,} parameters, and the limit is {MOST_PARAMETERS:,}. Name "
            "fewer in varying, or fit the groups in parts."
        )
