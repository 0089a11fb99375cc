"""`rlm`: robust linear regression from a formula."""

import warnings
from typing import Any

import numpy as np

from fdalab.core.checks import Array, as_count, as_vector, check_choice
from fdalab.core.formula import Formula, orthonormaliser
from fdalab.core.variables import Variables, as_frame
from fdalab.robust.irls import irls
from fdalab.robust.losses import EFFICIENT, LOSSES
from fdalab.robust.mm import MAX_TERMS, mm_estimate, remoteness
from fdalab.robust.result import NOT_CONVERGED, RobustFit


def rlm(
    formula: str,
    data: Any,
    loss: str | None = None,
    *,
    method: str = "M",
    lags: int | str | None = None,
    seed: Any = 0,
) -> RobustFit:
    """Fit a linear model that outliers do not rule: minimise Σ ρ(residual / scale).

    Parameters
    ----------
    formula : str
        In R's syntax, as in "y ~ x + site".
    data : DataFrame or dict of columns
        Rows with a missing value in any column that the model uses are dropped.
    loss : "huber", "bisquare", "hampel" or "ls"
        By default Huber's, or for MM the bisquare. "ls" is least squares.
    method : "M" or "MM"
        M starts from least squares, as R's MASS::rlm does, and resists outliers in y only. MM is
        robustbase's lmrob: it resists outliers in x too, up to half the rows.
    lags : int or "auto", optional
        Let the standard errors allow for autocorrelation up to this lag (Newey and West). The
        rows must then be in time order. "auto" is usually the better choice.
    seed : int or numpy Generator
        For MM's random subsets.

    Examples
    --------
    >>> data = {"x": [1, 2, 3, 4, 5, 6, 7], "y": [3, 5, 7, 9, 11, 13, 99]}
    >>> rlm("y ~ x", data, method="MM").params.round(6).tolist()
    [1.0, 2.0]
    """
    check_choice(method, "method", ("M", "MM"))
    if method == "MM" and loss not in (None, "bisquare"):
        raise ValueError(f"method='MM' uses the bisquare loss, not {loss!r}. Leave out loss.")
    loss = ("huber" if method == "M" else "bisquare") if loss is None else loss
    check_choice(loss, "loss", LOSSES)
    rho = LOSSES[loss] if method == "M" else EFFICIENT

    table = as_frame(data, "data")
    parsed = Formula.read(formula, table)
    variables = Variables(table, [*parsed.response.names(), *parsed.predictors()])
    if lags not in (None, "auto"):
        lags = as_count(lags, "lags (or 'auto')", least=0, most=len(variables) - 1)
    response = as_vector(variables.numbers(parsed.response), parsed.response.text)
    terms, columns = parsed.matrix(variables)
    if not (names := [name for each in terms.values() for name in each]):
        raise ValueError("The formula has no terms to fit.")
    if method == "MM":
        as_count(len(names), "For method='MM', the number of coefficients", most=MAX_TERMS)
    offset = parsed.offset(variables)
    y, start = response - offset, None

    def working_design(rows: Array) -> tuple[Array, Array]:
        mixing = orthonormaliser(rows, names) * np.sqrt(len(y))
        return mixing, mixing.T @ columns.T

    if method == "MM":
        # The rows that the fit keeps must set the scale of the columns, or their digits are lost.
        far = remoteness(columns)
        for rows in [columns / far[:, None], columns] if far.max() > 1 else [columns]:
            mixing, design = working_design(rows)
            iterations, start = mm_estimate(design, y, np.random.default_rng(seed))
            errors = y - iterations.beta[0] @ design
            if not np.any(rho.weights(errors / iterations.scale)[far > 1e3]):
                break
    else:
        mixing, design = working_design(columns)
        iterations = irls(design[None], y[None], rho)
    if not iterations.converged[0]:
        warnings.warn(NOT_CONVERGED, stacklevel=2)
    return RobustFit(
        formula=parsed,
        variables=variables,
        method=method,
        loss=loss,
        converged=bool(iterations.converged[0]),
        _rho=rho,
        _lags=lags,
        _names=names,
        _mixing=mixing,
        _design=design,
        _y=response,
        _fitted=iterations.beta[0] @ design + offset,
        _beta=iterations.beta[0],
        _scale=iterations.scale[0],
        _history=iterations.history,
        _start=start,
        _offset=offset,
    )
