"""Comparing nested GAMs by their deviances."""

import warnings

import numpy as np
import pandas as pd
from scipy import special

from fdalab.additive.fitted import Fitted
from fdalab.additive.significance import joint_p_value
from fdalab.core.checks import check_choice
from fdalab.core.result import table_of


def compare(first: Fitted, second: Fitted, test: str | None) -> pd.DataFrame:
    """Test whether the second fit's extra terms lower the deviance by more than chance would."""
    fits = first, second
    family = second.family
    test = ("Chisq" if family.known_scale else "F") if test is None else test
    check_choice(test, "test", ("F", "Chisq"))
    if len(first.y) != len(second.y) or not np.allclose(
        np.sort(first.y), np.sort(second.y), atol=0
    ):
        raise ValueError(
            f"The models must have the same response and rows, but have {len(first.y)} and "
            f"{len(second.y)} rows. Drop the rows with missing values before fitting either."
        )
    if not np.allclose(np.sort(first.weights), np.sort(second.weights)):
        raise ValueError("The models must have the same weights.")
    alike = (first.family.name, first.family.link) == (family.name, family.link)
    same_parameters = alike and np.allclose(first.family.parameters, family.parameters)
    if not (same_parameters or (alike and family.estimates_parameters)):
        raise ValueError(
            "The models must have the same family and link, and any fixed θ must be the same. "
            "Otherwise compare their AIC."
        )
    deviances, scale = [fit.deviances.sum() for fit in fits], second.dispersion
    if not same_parameters or family.n_predictors > 1 or first.correlation or second.correlation:
        deviances, scale = [-2 * fit.log_likelihood for fit in fits], 1
    spare = [
        fit.df_residual
        + 2 * fit.posterior.edf.sum()
        - fit.posterior.reference_df.sum()
        - fit.edf_corrected
        for fit in fits
    ]
    if not same_parameters:
        spare[1] -= second.n_other_parameters - first.n_other_parameters
    if (first.correlation is None) != (second.correlation is None):
        if first.design.columns.keys() != second.design.columns.keys() or not second.correlation:
            raise ValueError(
                "To test for correlated errors, give the model without them first, and the same "
                "terms in both. To test terms, give both the correlation."
            )
        if first.posterior.score.name != second.posterior.score.name:
            raise ValueError("To test for correlated errors, fit both models by the same method.")
        # The curves stiffen to make room for ρ, so only the marginal likelihoods are nested.
        deviances, spare[1] = [2 * fit.posterior.score.value for fit in fits], spare[0] - 1
    df, gain = spare[0] - spare[1], deviances[0] - deviances[1]
    absorbed = _absorbed(first, second, df)
    if df < -0.5 and not absorbed:
        raise ValueError(
            f"The second model has {-df:.1f} fewer degrees of freedom than the first. Give the "
            "smaller one first; if they are not nested, compare their AIC."
        )
    statistic = max(gain, 0) / scale
    # A term that was smoothed away adds almost no df, and χ² would then magnify any gain.
    reference = max(df, 1)
    if test == "F":
        result = {
            "F": statistic / reference,
            "p-value": special.fdtrc(reference, spare[1], statistic / reference),
        }
    else:
        result = {"p-value": special.chdtrc(reference, statistic)}
    if absorbed:
        warnings.warn(
            f"In the smaller model a random term does some of the work of {', '.join(absorbed)}. "
            "So the p-value is not from the deviances, but from the larger model's coefficients.",
            stacklevel=4,
        )
        result = dict.fromkeys(result, np.nan) | {"p-value": joint_p_value(second, absorbed)}
    change = {"Df": df, "Deviance": gain, **result}
    columns = {"Resid. Df": spare, "Resid. Dev": deviances}
    columns |= {name: [np.nan, value] for name, value in change.items()}
    return table_of(columns, ["smaller", "larger"])


def _absorbed(first: Fitted, second: Fitted, df: float) -> list[str]:
    """Return the second model's extra terms, if they mostly take their df from random terms."""
    old, new = first.design, second.design
    has_random = any(each.term.random for each in old.smooths)
    added = [label for label in new.columns if label not in old.columns]
    if not (has_random and old.columns.keys() <= new.columns.keys()):
        return []
    gained = sum(second.posterior.edf[new.columns[label]].sum() for label in added)
    return added if df < gained / 2 - 0.1 else []
