"""The model matrix of an additive model, and the map from smoothing parameters to its penalty."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from fdalab.core.checks import Array, Indices, suggestion
from fdalab.core.formula import Formula
from fdalab.core.limits import check_cells, check_size
from fdalab.core.matrices import ModelMatrix
from fdalab.core.syntax import Node
from fdalab.core.variables import Variables
from fdalab.terms.smooths import Smooth, Term, factor_of


@dataclass(frozen=True, eq=False)
class Parametric:
    """The ordinary columns of one linear predictor."""

    formula: Formula
    names: Mapping[str, list[str]]
    """The names of each term's columns."""
    mixing: Array
    """Makes the columns orthogonal, so that their units and origins do no harm."""


@dataclass(frozen=True, eq=False)
class Design:
    """What is needed to make the model matrix again, for any data."""

    parametrics: tuple[Parametric, ...]
    smooths: tuple[Smooth, ...]
    columns: Mapping[str, Indices]
    """Where each term's coefficients are."""
    ends: tuple[int, ...]
    """Where each linear predictor's shared coefficients end."""
    blocked: Node | None
    """The factor, if any, whose levels' coefficients come last, each level's together."""
    block_shape: tuple[int, int]
    """Its levels, and the coefficients of each."""
    penalties: Array
    """For each smoothing parameter, the diagonal of the penalty that it multiplies."""
    sp_names: list[str]
    sp_given: Array
    """The smoothing parameters that the formula fixes, and NaN for the others."""

    @property
    def formula(self) -> Formula:
        """That of the mean."""
        return self.parametrics[0].formula

    @cached_property
    def parametric_columns(self) -> Indices:
        labels = [label for each in self.parametrics for label in each.names]
        return np.concatenate([np.arange(0), *(self.columns[label] for label in labels)])

    @property
    def parametric_names(self) -> list[str]:
        return [name for each in self.parametrics for term in each.names.values() for name in term]

    @cached_property
    def parametric_mixing(self) -> Array:
        """Turns the coefficients at `parametric_columns` into those of the formula."""
        size = len(self.parametric_columns)
        return linalg.block_diag(*(each.mixing for each in self.parametrics)).reshape(size, size)

    @cached_property
    def ties(self) -> tuple[Indices, ...]:
        """The sets of coefficients that sum to zero."""
        tied = (each for each in self.smooths if each.term.sums_to_zero)
        return tuple(t for s in tied for t in self.columns[s.label].reshape(s.n_groups, -1).T)

    def to_standard(self) -> Array:
        """Return the matrix that turns the working coefficients into the usual ones, in order.

        Where levels sum to zero, the last is left out, since the others give it.
        """
        copies = (
            np.kron(np.eye(each.n_groups - each.term.sums_to_zero, each.n_groups), each.to_standard)
            for each in self.smooths
        )
        order = [self.parametric_columns, *(self.columns[each.label] for each in self.smooths)]
        blocks = [each for each in (self.parametric_mixing, *copies) if each.size]
        return linalg.block_diag(*blocks)[:, np.argsort(np.concatenate(order))]

    def labels(self, predictor: int) -> list[str]:
        """Return the terms of one linear predictor."""
        smooths = (each.label for each in self.smooths if each.term.predictor == predictor)
        return [*self.parametrics[predictor].names, *smooths]

    def names(self, labels: Collection[str]) -> list[str]:
        """Return the table's columns that are needed for these terms, and for their offsets."""
        terms = [each.term for each in self.smooths if each.label in labels]
        used = (p for j, p in enumerate(self.parametrics) if set(self.labels(j)) & set(labels))
        formulas = [each.formula for each in used] or [self.formula]
        return [name for each in formulas for name in each.predictors()] + [
            name for term in dict.fromkeys(terms) for name in term.names()
        ]

    def matrix(
        self,
        variables: Variables,
        labels: Collection[str],
        known: dict[Term, Array] | None = None,
    ) -> ModelMatrix:
        """Return the model matrix of the terms in `labels`, with zeros for the others.

        `known` may have the values of the terms' `functions`. It is emptied, to save memory.
        """
        n, (n_groups, size), labels = len(variables), self.block_shape, set(labels)
        check_size(n, self.ends[-1])
        check_cells("The groups' columns", n, size)
        shared, own = np.zeros((n, self.ends[-1]), order="F"), np.zeros((n, size))
        groups = np.zeros(n, dtype=np.intp)
        for part, start in zip(self.parametrics, (0, *self.ends), strict=False):
            wanted = [label in labels for label, names in part.names.items() for _ in names]
            if any(wanted):
                columns = part.formula.matrix(variables)[1]
                shared[:, start : start + len(wanted)] = columns @ (part.mixing.T * wanted).T

        members: dict[Term, list[Smooth]] = {}
        for smooth in (each for each in self.smooths if each.label in labels):
            members.setdefault(smooth.term, []).append(smooth)
        for term, smooths in members.items():
            values = known.pop(term) if known else smooths[0].basis.functions(*term.read(variables))
            if (first := self.columns[smooths[0].label][0]) < self.ends[-1]:
                for smooth in smooths:
                    _fill(shared, self.columns[smooth.label][0], smooth, values, variables)
                continue
            assert self.blocked is not None
            groups, values = (
                factor_of(self.blocked, variables).codes,
                values @ smooths[0].basis.mixing,
            )
            if term.group is None:
                values *= np.isin(groups, np.array([each.level for each in smooths]))[:, None]
            elif (by := smooths[0].multiplier(variables)) is not None:
                values *= by[:, None]
            slot = (first - self.ends[-1]) % size
            own[:, slot : slot + values.shape[1]] = values
        own[groups < 0] = 0
        return ModelMatrix(shared, own, groups.clip(0), n_groups, self.ties)

    def find(self, term: str | int) -> list[Smooth]:
        """Return the smooth with this label or position, or all the levels of a `by` smooth."""
        if not self.smooths:
            raise ValueError("The model has no smooth terms.")
        if isinstance(term, int | np.integer) and -len(self.smooths) <= term < len(self.smooths):
            return [self.smooths[term]]
        wanted = str(term).replace(" ", "")
        for name in (_own_label, _label_with_by, _term_label):
            if found := [each for each in self.smooths if name(each).replace(" ", "") == wanted]:
                return found
        labels = [each.label for each in self.smooths]
        raise ValueError(f"The model has no smooth {term!r}. {suggestion(term, labels)}")

    def terms_along(self, direction: Array, least: float = 1e-3) -> str:
        """Name the terms that take part in a direction, given on a common scale."""
        sizes, at, mixing = np.abs(direction), self.parametric_columns, self.parametric_mixing
        sizes[at] = np.abs(mixing @ direction[at] / mixing.diagonal())
        enough = least * sizes.max()
        return ", ".join(name for name, at in self.columns.items() if sizes[at].max() > enough)


def _own_label(smooth: Smooth) -> str:
    return smooth.label


def _label_with_by(smooth: Smooth) -> str:
    return f"{smooth.term.label}:{smooth.term.by.text if smooth.term.by else ''}"


def _term_label(smooth: Smooth) -> str:
    return smooth.term.label


def _fill(matrix: Array, start: int, smooth: Smooth, values: Array, variables: Variables) -> None:
    """Write a smooth's columns into a matrix, given the values of its `functions`."""
    mixing, by = smooth.basis.mixing, smooth.multiplier(variables)
    in_place = matrix.T[start : start + smooth.size] if smooth.term.group is None else None
    block = np.matmul(mixing.T, values.T, out=in_place)
    if by is not None:
        block *= by
    if smooth.term.group is not None:
        codes = factor_of(smooth.term.group, variables).codes
        places = start + codes.clip(0) * len(block) + np.arange(len(block))[:, None]
        matrix[np.arange(len(matrix)), places] = block * (codes >= 0)
