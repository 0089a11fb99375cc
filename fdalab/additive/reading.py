"""Reading the arguments of `gam` that describe the data: formulas, response and series."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from fdalab.core.checks import Array, as_vector
from fdalab.core.factors import Factor
from fdalab.core.formula import Formula
from fdalab.core.syntax import Node, parse
from fdalab.core.variables import Variables
from fdalab.engine.correlation import Timing
from fdalab.engine.family import Family
from fdalab.terms.reading import SMOOTHS

_FEWEST_REPEATS = 5


def read_formulas(
    formula: str | Sequence[str], table: pd.DataFrame, family: Family
) -> list[Formula]:
    """Return a formula for each linear predictor."""
    first, *others = formula if isinstance(formula, list | tuple) and formula else [formula]
    if 1 + len(others) != family.n_predictors:
        raise ValueError(
            "family='gaulss', and no other, takes a list of two formulas: one for the mean and "
            "one for the spread, as in ['y ~ s(x)', '~ s(x)']."
        )
    formulas = [Formula.read(cast(str, first), table, SMOOTHS)]
    for text in others:
        if not isinstance(text, str) or not text.strip().startswith("~"):
            raise ValueError(f"The spread's formula has no response, as in '~ s(x)', not {text!r}.")
        whole = Formula.read(f"{formulas[0].response.text} {text}", table, SMOOTHS)
        formulas.append(replace(whole, text=" ".join(text.split())))
    return formulas


def read_response(
    node: Node, variables: Variables, weights: Array, family: Family
) -> tuple[Array, Array]:
    """Return the response as numbers, and the weights, which may now count trials."""
    value, trials = variables[node], None
    if family.counts_trials and isinstance(value, Factor):
        if len(value.levels) > 2:
            raise ValueError(
                f"A binomial response has two labels, but {node.text} has {len(value.levels)}: "
                f"{', '.join(value.names[:6])}. fdalab leaves out multinomial and ordinal models."
            )
        y = value.codes.astype(float)
    elif family.counts_trials and node.calls("cbind"):
        counts = variables.numbers(node)
        if counts.min() < 0:
            raise ValueError(f"{node.text} needs counts of zero or more.")
        trials = counts.sum(axis=1)
        y = counts[:, 0] / trials
    else:
        y = as_vector(variables.numbers(node), f"The response {node.text}")
    if not np.ptp(y):
        raise ValueError(f"The response {node.text} is constant, so there is nothing to explain.")
    if family.repeats_hide_noise and weights.sum() < min(len(y), _FEWEST_REPEATS):
        raise ValueError(
            f"In the {family.name} family a weight repeats its row, and these weights add up to "
            f"only {weights.sum():.3g} row(s). Divide them by their mean."
        )
    family.check(y, weights if trials is None else trials, node.text)
    return y, weights if trials is None else weights * trials


def rows_with_trials(response: Node, table: pd.DataFrame) -> Array | bool:
    """Say which rows of cbind(successes, failures) have any trials. The rest tell us nothing."""
    if not response.calls("cbind"):
        return True
    counts = Variables(table, response.names())
    usable = counts.complete.copy()
    usable[counts.complete] = counts.numbers(response).any(axis=1)
    return usable


def _nested(node: Node) -> list[Node]:
    """Return the factors of a grouping such as site/plot."""
    if not node.calls("/", ":", "+"):
        return [node]
    return [each for part in node.arguments for each in _nested(part)]


@dataclass(frozen=True)
class Series:
    """What `correlation` asks for: the time, and what separates one series from another."""

    time: Node
    group: Node | None

    @classmethod
    def read(cls, text: str | None) -> "Series | None":
        if text is None:
            return None
        found = isinstance(text, str) and re.fullmatch(r"\s*ar1\(([^|]+)(?:\|([^|]+))?\)\s*", text)
        if not found:
            raise ValueError(f"correlation must be 'ar1(t)' or 'ar1(t | subject)', not {text!r}.")
        time, group = found.groups()
        if group is None:
            return cls(parse(time), None)
        parts = _nested(parse(group))
        function = "factor" if len(parts) == 1 else "interaction"
        return cls(parse(time), parse(f"{function}({', '.join(each.text for each in parts)})"))

    def names(self) -> list[str]:
        return self.time.names() + (self.group.names() if self.group else [])

    def timing(self, variables: Variables) -> Timing:
        times = as_vector(variables.numbers(self.time), f"The time {self.time.text}")
        group = variables[self.group] if self.group else None
        timing = Timing.of(
            times, group.codes if isinstance(group, Factor) else (0 * times).astype(int)
        )
        if (tied := timing.gaps == 0).any():
            shown = variables.axis(self.time).show(times[tied][:1])[0]
            advice = f"average them, or name their series, as in 'ar1({self.time.text} | subject)'"
            raise ValueError(
                f"{self.time.text} has tied times within a series, such as {shown}, and AR(1) "
                f"errors at one time would be equal. For such rows, {advice}."
            )
        if not timing.span:
            raise ValueError("Every series has a single row, so there is no correlation to see.")
        return timing
