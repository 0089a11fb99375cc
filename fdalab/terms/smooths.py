"""Smooth terms: as a formula writes them, and as they are fitted."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fdalab.core.checks import Array, Indices, as_vector
from fdalab.core.factors import Factor
from fdalab.core.syntax import Literal, Node
from fdalab.core.variables import Value, Variables
from fdalab.terms.margins import Knots, Margin
from fdalab.terms.penalised import Penalised
from fdalab.terms.tensor import tensor_product


@dataclass(frozen=True)
class Term:
    """s(): a function of numeric covariates. The other kinds of term change parts of this."""

    label: str
    covariates: tuple[Node, ...]
    margins: tuple[Margin, ...]
    by: Node | None
    id: Hashable
    sp: tuple[Literal, ...]
    unpenalised: bool
    predictor: int
    """The linear predictor that it belongs to."""
    group: Node | None = None
    """A factor among the covariates, each of whose levels has a copy of the basis."""

    random: ClassVar[bool] = False
    """Whether its groups are a sample from a population."""
    sums_to_zero: ClassVar[bool] = False
    """Whether its groups' copies are constrained to."""
    same_units: ClassVar[bool] = True
    pointwise: ClassVar[bool] = True
    """Whether each row of the data lies at one point of its function."""

    @classmethod
    def covariates_of(cls, call: Node) -> tuple[Node, ...]:
        """Return the covariates of a call in a formula."""
        if not call.arguments or not all(node.names() for node in call.arguments):
            raise ValueError(
                f"{call.text} must list columns, then named options, as in s(x, k=10)."
            )
        if len(set(call.arguments)) < len(call.arguments):
            raise ValueError(f"{call.text} names a covariate twice.")
        return call.arguments

    @property
    def continuous(self) -> bool:
        """Whether each copy is a curve or a surface."""
        return all(margin.continuous for margin in self.margins)

    @property
    def arguments(self) -> tuple[Node, ...]:
        """The covariates that the basis is a function of."""
        return tuple(node for margin in self.margins for node in margin.covariates)

    @property
    def sampled(self) -> tuple[Node, ...]:
        """The covariates that, if they are factors, have levels drawn from a population."""
        independent = (margin for margin in self.margins if not margin.continuous)
        own = (self.group,) if self.random and self.group else ()
        return (*own, *(node for margin in independent for node in margin.covariates))

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.covariates if self.by is None else (*self.covariates, self.by)

    def names(self) -> list[str]:
        """Return the columns that the term uses."""
        return [name for node in self.nodes for name in node.names()]

    def settled(self, variables: Variables) -> "Term":
        """Return the term once it has seen which of its covariates are factors."""
        return self

    def read(self, variables: Variables) -> list[Value]:
        """Return the values of the `arguments`."""
        return [each for margin in self.margins for each in margin.read(variables)]

    def least_size(self, variables: Variables) -> int:
        """Return a lower limit on the coefficients of one copy, known before any is made."""
        return math.prod(each.least_size(variables) for each in self.margins) - 1

    def observed(self, node: Node, variables: Variables) -> Value:
        """Return the values of a covariate over which the term was fitted."""
        return variables[node]

    def unknown_part(self, smooth: "Smooth", beta: Array, variables: Variables) -> Array:
        """Return the variance of a smooth's value in each row, from doubt about its covariates."""
        return np.zeros(len(variables))

    def grid(self, observed: Array, size: int) -> Array:
        """Return the values of a numeric covariate at which to tabulate the term."""
        return np.linspace(observed.min(), observed.max(), size)

    def basis(self, columns: Sequence[Value], knots: Knots) -> tuple[Penalised, Array]:
        """Return the unconstrained basis, and the values of its `functions` at the `columns`."""
        return self.margins[0].build(columns, knots)

    def constrained(self, basis: Penalised, values: Array, by: Value | None) -> Penalised:
        # A varying numeric `by` keeps the smooth's constant apart from the intercept.
        return basis if isinstance(by, np.ndarray) and np.ptp(by) else basis.centred(values)

    def penalties_of_copies(self, diagonals: Array, n_groups: int) -> Array:
        """Return the penalties of all the groups' coefficients, given those of one group."""
        return np.tile(diagonals, n_groups)

    def smooths(
        self, variables: Variables, knots: Knots, linked: Sequence["Term"], *, select: bool
    ) -> tuple[list["Smooth"], Array]:
        """Return a smooth, or one for each level of `by`; and the values of their `functions`.

        The terms in `linked` share one basis, which is made from all their covariates.
        """
        columns, by = self.read(variables), self._read_by(variables)
        basis, pooled = linked[0].basis(_pooled(linked, variables), knots)
        values = basis.functions(*columns) if len(linked) > 1 else pooled
        basis = self.constrained(basis.rescaled(pooled), pooled, by)
        size = basis.mixing.shape[1]
        to_standard, diagonals = np.eye(size), np.empty((0, size))
        if not self.unpenalised:
            to_standard, diagonals = basis.diagonal_form(self.label)
        n_groups = 1 if self.group is None else len(factor_of(self.group, variables).levels)
        penalties = self.penalties_of_copies(diagonals, n_groups)
        if select and len(penalties) and not penalties.any(axis=0).all():
            penalties = np.vstack([penalties, ~penalties.any(axis=0)])
        basis = replace(basis, mixing=basis.mixing @ to_standard, penalties=())

        label = self.label if self.by is None else f"{self.label}:{self.by.text}"
        smooth = Smooth(label, self, basis, to_standard, penalties, n_groups)
        if not isinstance(by, Factor):
            return [smooth], values
        # The smooths of an ordered factor are differences from its first level.
        levels = list(enumerate(by.names))[by.ordered :]
        return [replace(smooth, label=label + name, level=j) for j, name in levels], values

    def _read_by(self, variables: Variables) -> Value | None:
        if self.by is None:
            return None
        if isinstance(by := variables[self.by], Factor):
            return by
        by = as_vector(by, self.by.text)
        if self.by.kind == "name" and _looks_like_codes(by):
            raise ValueError(
                f"by={self.by.text} in {self.label} holds the numbers {by.min():g} to "
                f"{by.max():g}, which look like codes of groups. For a curve for each, write "
                f"by=factor({self.by.text}); to multiply one curve by them, by=I({self.by.text})."
            )
        return by


class Tensor(Term):
    """te(): a surface in covariates of any units."""

    same_units = False
    main_effects: ClassVar[bool] = True

    def least_size(self, variables: Variables) -> int:
        return math.prod(max(each.least_size(variables) - 1, 1) for each in self.margins)

    def basis(self, columns: Sequence[Value], knots: Knots) -> tuple[Penalised, Array]:
        basis = tensor_product(self.margins, columns, knots, main_effects=self.main_effects)
        return basis, basis.functions(*columns)


class Interaction(Tensor):
    """ti(): a surface without its main effects."""

    main_effects = False


@dataclass(frozen=True, eq=False)
class Smooth:
    """One row of a summary's table of smooths. A factor `by` gives one for each level.

    Its functions are mixed so that every penalty is a weighted sum of squared coefficients. Then
    a smoothing parameter can be vast without harming the rest of the fit.
    """

    label: str
    term: Term
    basis: Penalised
    to_standard: Array
    """Turns one group's coefficients into those of the basis as it is usually written."""
    penalties: Array
    """The diagonal of each penalty, one a row, for one group after another."""
    n_groups: int
    level: int | None = None
    gave_way: bool = False
    """Whether a side constraint took from it what other terms hold."""

    @property
    def size(self) -> int:
        return self.penalties.shape[1]

    def rows(self, variables: Variables) -> Indices:
        """Return the rows of its level, or else all."""
        own = None if self.level is None else self.multiplier(variables)
        return np.arange(len(variables)) if own is None else np.flatnonzero(own)

    def multiplier(self, variables: Variables) -> Array | None:
        """Return what the smooth is multiplied by in each row, if anything."""
        if self.term.by is None:
            return None
        by = variables[self.term.by]
        return by.codes == self.level if isinstance(by, Factor) else as_vector(by, "by")


def factor_of(node: Node, variables: Variables) -> Factor:
    """Return a variable that is known to be a factor."""
    factor = variables[node]
    assert isinstance(factor, Factor)
    return factor


def _looks_like_codes(values: Array) -> bool:
    """Say whether these are 1, 2, ... or 0, 1, 2, ..., each several times. A dummy is not."""
    if values.min() not in (0, 1) or not 2 <= values.max() <= len(values) / 5:
        return False
    return np.array_equal(np.unique(values), np.arange(values.min(), values.max() + 1))


def _pooled(linked: Sequence[Term], variables: Variables) -> list[Value]:
    """Return the covariates of all the terms that share an id, end to end."""
    columns = [term.read(variables) for term in linked]
    if len(linked) == 1:
        return columns[0]
    shapes = {(type(term), len(term.arguments)) for term in linked}
    if len(shapes) > 1 or not all(term.continuous for term in linked):
        raise ValueError(
            f"{' and '.join(term.label for term in linked)} share an id, so they must be the same "
            "kind of smooth, of the same number of numeric covariates."
        )
    return [np.concatenate(np.asarray(group)) for group in zip(*columns, strict=True)]
