"""Categorical variables: telling them from numbers that arrived as text, and coding them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdalab.core.checks import Array, Indices, suggestion
from fdalab.core.limits import MAX_COEFFICIENTS, check_size
from fdalab.core.misreads import DATE_PATTERN, check_distinct_labels, text_diagnosis

# Digits with any marks between them, and perhaps a sign, brackets, a currency or a per cent sign.
_LIKE_A_NUMBER = re.compile(
    r"[\s'(<>$€£¥]*[-+−–]?[\s$€£¥]*(\d[\d.,'’\s]*|[.,]\d+)([eE][-+]?\d+)?[\s%$€£¥)-]*"
)
_LIKE_A_DATE = re.compile(DATE_PATTERN + ".*")


@dataclass(frozen=True, eq=False)
class Factor:
    """A categorical variable: each row's position among the levels."""

    codes: Indices
    levels: pd.Index

    @classmethod
    def of(cls, values: Any, levels: pd.Index | None, name: str) -> "Factor":
        """Code an array by these levels, or else by its own."""
        categorical = isinstance(values, pd.Categorical)
        codes, found = pd.factorize(values if categorical else np.asarray(values))
        if levels is None and len(found) > MAX_COEFFICIENTS:
            raise ValueError(
                f"The factor {name} has {len(found):,} levels, and the limit is "
                f"{MAX_COEFFICIENTS:,} coefficients. Leave out columns that only name the rows."
            )
        found = list(pd.Index(found)) if found.dtype.kind in "mM" else found.tolist()
        if levels is None:
            check_distinct_labels(found, name)
        if levels is None and categorical:
            levels = values.categories[np.unique(values.codes)]
        elif levels is None:
            in_words = any(isinstance(each, str) for each in found)
            levels = pd.Index(sorted(found, key=_alphabetical if in_words else None))
        return cls(level_positions(found, levels, name)[codes], levels)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def names(self) -> list[str]:
        levels = self.levels.tolist()
        return [f"{each:.15g}" if isinstance(each, float) else str(each) for each in levels]

    def indicators(self) -> Array:
        """Return a column of zeros and ones for each level."""
        check_size(len(self), len(self.levels))
        return (np.arange(len(self.levels))[:, None] == self.codes).astype(float).T


def _alphabetical(level: Any) -> tuple[str, str]:
    return str(level).casefold(), str(level)


def level_positions(wanted: Any, levels: pd.Index, name: str) -> Indices:
    """Return where each of `wanted` stands among the levels of the factor `name`."""
    positions = {level: position for position, level in enumerate(levels.tolist())}
    try:
        return np.array([positions[each] for each in wanted], dtype=np.intp)
    except KeyError as unknown:
        raise ValueError(
            f"{name} has no level {unknown} in the data that were fitted. "
            f"{suggestion(unknown.args[0], positions)}"
        ) from None


def is_factor(values: Any, name: str) -> bool:
    """Say whether an array is categorical, and refuse what a misread file passes off as such."""
    if isinstance(values, pd.Categorical) or values.dtype.kind == "b":
        return True
    if values.dtype.kind in "iufc":
        return False
    codes, found = pd.factorize(np.asarray(values))
    if not any(isinstance(each, str) for each in found):
        return pd.api.types.infer_dtype(found) in ("boolean", "interval")
    texts = [str(each) for each in found[: MAX_COEFFICIENTS + 1]]
    counts = np.bincount(codes)[: len(texts)]
    for pattern, kind in ((_LIKE_A_DATE, "dates"), (_LIKE_A_NUMBER, "numbers")):
        alike = [place for place, text in enumerate(texts) if pattern.fullmatch(text)]
        if alike and (2 * counts[alike].sum() >= counts.sum() or 2 * len(alike) > len(texts)):
            raise ValueError(
                f"{name} holds {kind} as text{text_diagnosis(texts)} If they are labels, wrap "
                "the name in factor()."
            )
    return True
