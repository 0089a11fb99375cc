"""A curve as the response: y(t) = β₀(t) + x₁ β₁(t) + x₂ β₂(t) + ... + noise(t)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdalab.core.checks import as_count
from fdalab.core.curve_column import paired
from fdalab.core.formula import Formula
from fdalab.core.labels import labels_of
from fdalab.core.result import Seed
from fdalab.core.variables import Variables, as_frame
from fdalab.functional.curves import Curves, check_curves
from fdalab.functional.measurements import coverage
from fdalab.functional.pooling import Pooled
from fdalab.functional.response_fits import Columns, LeastSquares
from fdalab.functional.response_result import FunctionOnScalar
from fdalab.functional.response_sparse import FromMeasurements
from fdalab.functional.uncertainty import Uncertainty
from fdalab.terms.reading import SMOOTHS

_MOST_PERMUTATIONS = 1_000_000
_UNEQUAL_GAPS = 0.25  # between two rows' chances of lacking some time


def function_on_scalar(
    curves: Curves,
    formula: str,
    data: pd.DataFrame | Mapping[str, ArrayLike],
    *,
    n_permutations: int = 999,
    seed: Seed = 0,
) -> FunctionOnScalar:
    """Regress curves on numbers and factors, with a function β(t) for each coefficient.

    The functions minimise Σᵢ ∫ (yᵢ(t) - Σⱼ xᵢⱼ βⱼ(t))² dt. That is least squares at every t.

    Where `smooth` chose the smoothing itself, it chose for single curves, and β must not inherit
    that shrinkage. If it would move β by half a standard error, λ is divided by the number of
    curves, and further if β is still clearly flattened. Pooled curves, and those whose gaps go
    with the predictors, are fitted by their measurements, with β's smoothness chosen by REML.

    Parameters
    ----------
    curves : Curves
    formula : str
        The right side of a formula, as in "region + age".
    data : DataFrame or dict of columns
        A row for each curve. If both have labels they are matched by label. A curve whose row has
        a missing value is dropped.
    n_permutations : int
        For each term's test. The least possible p-value is 1 / (n_permutations + 1).
    seed : int or numpy Generator

    Returns
    -------
    FunctionOnScalar
        With `beta`, its `band`, and each term's `p_values`. Bands and tests take the curves to be
        independent, and allow for any correlation along them and for unequal variances.

    References
    ----------
    Ramsay and Silverman (2005). Functional Data Analysis.

    Examples
    --------
    How much warmer is the Pacific coast than the Arctic, in January and in July?

    >>> weather = fl.datasets.canadian_weather()
    >>> curves = fl.smooth(weather.t, weather.values, fl.Fourier((0, 365), 11), lam=0)
    >>> fit = fl.function_on_scalar(curves, "region", weather.info)
    >>> fit.band([15, 196], term="regionPacific").round()
            fit   se  lower  upper
    t
    15.0   27.0  3.0   18.0   37.0
    196.0   8.0  3.0   -2.0   18.0
    """
    check_curves(curves)
    count = as_count(n_permutations, "n_permutations", most=_MOST_PERMUTATIONS)
    table, labels = _rows_for(curves, data)
    model = Formula.read_right(formula, table, SMOOTHS)
    if others := model.specials + model.offsets:
        raise ValueError(
            f"function_on_scalar takes numbers and factors, and not {others[0].text}. For a "
            "curved effect write poly(x, 3); for an offset, subtract it from the curves."
        )
    variables = Variables(table, model.predictors())
    columns, curves = Columns.of(model, variables), curves[variables.complete]
    if not np.ptp(curves.coefficients, axis=0).any():
        raise ValueError("The curves are all the same, so there is nothing to explain.")
    fit = _estimate(curves, columns)
    labels = None if labels is None else labels[variables.complete]
    return FunctionOnScalar(fit, labels, count, int(np.random.default_rng(seed).integers(2**63)))


def _estimate(curves: Curves, columns: Columns) -> LeastSquares | FromMeasurements:
    """Take the curves as they are, unless `smooth` chose for itself how far to shrink them."""
    if (origin := curves._uncertainty) is None or origin.recipe.lam is not None:
        return LeastSquares.of(curves, columns)
    if isinstance(origin.smoothing, Pooled) or _gaps_follow(columns, origin):
        return FromMeasurements.of(curves, columns, origin)
    return LeastSquares.of(curves, columns).without_bias(origin)


def _gaps_follow(columns: Columns, origin: Uncertainty) -> bool:
    """Say whether the curves' gaps go with the predictors, so that bridging them would bias β."""
    if coverage(measured := origin.measured) == 1:
        return False
    curve, t, _ = measured.points()
    missing = np.ones((measured.n_curves, len(measured.times)))
    missing[curve, np.searchsorted(measured.times, t)] = 0
    missing = missing[origin.rows]
    expected = missing - columns.hat.residuals(missing)
    return bool(np.ptp(expected, axis=0).max() > _UNEQUAL_GAPS)


def _rows_for(
    curves: Curves, data: pd.DataFrame | Mapping[str, ArrayLike]
) -> tuple[pd.DataFrame, pd.Index | None]:
    """Return a row for each curve, and the labels of either."""
    table, parts = as_frame(data, "data"), data.values() if isinstance(data, Mapping) else [data]
    if all(labels_of(each) is None for each in parts):
        paired(curves, table.index, "data")
        return table, curves.labels
    # In a table of measurements, the rows' numbers would pass for those of the subjects.
    if table.index.dtype.kind in "iu" and len(table) > max(len(curves), len(curves.source)):
        raise ValueError(
            f"data has {len(table)} rows, but there are {len(curves)} curves. Give one row for "
            "each, with its label as the index: data.loc[curves.labels], or from a table of "
            "measurements, data.groupby(<the curves' column>).first()."
        )
    table = paired(curves, table, "data")
    return table, table.index
