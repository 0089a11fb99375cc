"""F tests of a curve fit: against a larger one, and against the means of its replicates."""

import numpy as np
import pandas as pd
from scipy import special

from fdalab.core.checks import check_choice
from fdalab.core.result import table_of
from fdalab.nonlinear.observations import Observations
from fdalab.nonlinear.optimum import Optimum

_ROUNDING = 1e-24
_SLACK = 1e-3
"""In variances of the noise, by how much a larger model may miss the RSS of a smaller."""


def compare(smaller: Optimum, larger: Optimum, test: str) -> pd.DataFrame:
    check_choice(test, "test", ("F", "Chisq"))
    first, second = (np.sort([each.data.y, each.y]) for each in (smaller, larger))
    if first.shape != second.shape or not np.allclose(first, second, atol=0):
        raise ValueError("The fits must have the same response, rows and weights.")
    if smaller.df <= larger.df:
        raise ValueError(
            "The second fit must have more parameters than the first. Give the smaller one first; "
            "if they are not nested, compare their AIC."
        )
    if freer := _freer_in(smaller, larger):
        raise ValueError(
            f"The fits are not nested: the smaller lets {freer} take values that the larger does "
            "not. Compare their AIC."
        )
    if larger.rss > smaller.rss + _SLACK * larger.sigma**2 + _ROUNDING * (larger.y @ larger.y):
        raise ValueError(
            "The larger model fits worse, so it does not contain the smaller one, or is not at its "
            "optimum. Compare their AIC."
        )
    return _table(smaller, larger.df, larger.rss, ["smaller", "larger"], test)


def _freer_in(first: Optimum, second: Optimum) -> str:
    """Name the parameters that stop two fits of one function from being nested."""
    smaller, larger = first.model.plain(), second.model
    if smaller.call.family.function is not larger.call.family.function:
        return ""
    if smaller.names != larger.names:
        return ""
    freer = ~larger.free & (smaller.fixed != larger.fixed)
    table = smaller.table(first.model.parameters(first.values))
    freer |= np.any((table < larger.low) | (table > larger.high), axis=0)
    if len(smaller.groups) > 1:
        freer |= smaller.varies & ~(larger.varies & _divides(second.data, first.data))
    return ", ".join(np.array(smaller.names)[freer])


def _divides(fine: Observations, coarse: Observations) -> bool:
    """Say whether each group of `fine` lies within one of `coarse`, as far as their rows show."""
    if fine.groups is None or not np.array_equal(fine.y, coarse.y):
        return fine.groups is not None
    return np.unique([fine.codes, coarse.codes], axis=1).shape[1] == len(fine.by_group)


def against_replicates(optimum: Optimum) -> pd.DataFrame:
    data, y, means = optimum.data, optimum.y, optimum.data.means.y
    pure_error = float(np.sum((y - data.roots * means[data.settings]) ** 2))
    if not pure_error > _ROUNDING * (y @ y):
        raise ValueError("lack_of_fit needs replicates: rows with the same x, and different y.")
    if len(means) == len(optimum.values):
        raise ValueError("lack_of_fit needs more distinct x than the curve has parameters.")
    return _table(optimum, len(y) - len(means), pure_error, ["curve", "means"], "F")


@np.errstate(all="ignore")
def _table(smaller: Optimum, df: int, rss: float, rows: list[str], test: str) -> pd.DataFrame:
    extra, gain = smaller.df - df, np.maximum(smaller.rss - rss, 0)
    statistic = gain and gain / extra / (rss / df)
    result = {"F": statistic, "p-value": special.fdtrc(extra, df, statistic)}
    if test == "Chisq":
        result = {"p-value": special.chdtrc(extra, extra * statistic)}
    change = {"Df": extra, "Deviance": gain, **result}
    columns = {"Resid. Df": [smaller.df, float(df)], "Resid. Dev": [smaller.rss, rss]}
    return table_of(columns | {name: [np.nan, value] for name, value in change.items()}, rows)
