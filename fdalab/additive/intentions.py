"""Requests that are valid, but seldom mean what the user thinks."""

import numpy as np

from fdalab.additive.fitted import Fitted
from fdalab.core.factors import Factor

_USUAL_WEIGHT = 2  # a mean weight within this factor of 1 does little harm, whatever was meant


def doubtful_requests(fit: Fitted) -> list[str]:
    return [*_weights_as_repeats(fit), *_first_level_left_flat(fit)]


def _weights_as_repeats(fit: Fitted) -> list[str]:
    if not fit.family.repeats_hide_noise or abs(np.log(fit.weights.mean())) < np.log(_USUAL_WEIGHT):
        return []
    return [
        f"In the {fit.family.name} family a weight repeats its row, so these {len(fit.y):,} rows "
        f"count as {fit.weights.sum():,.0f}. If the weights are precisions or exposures, the "
        "errors and p-values are wrong: divide the weights by their mean."
    ]


def _first_level_left_flat(fit: Fitted) -> list[str]:
    """`pd.cut` orders its levels unasked, unlike R's `cut`."""
    terms, notes = dict.fromkeys(each.term for each in fit.design.smooths), []
    common = {name for term in terms if term.by is None for name in term.names()}
    common |= set(fit.design.formula.predictors())
    for term in terms:
        own = {name for node in term.covariates for name in node.names()}
        if term.by is None or term.by.kind != "name" or own <= common:
            continue
        if isinstance(by := fit.variables[term.by], Factor) and by.ordered:
            notes.append(
                f"{term.by.text} is an ordered factor, so {term.label} gives its first level, "
                f"{by.names[0]}, no curve. Add {term.label} without by for that level, or make the "
                "column unordered with .cat.as_unordered()."
            )
    return notes
