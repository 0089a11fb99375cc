"""The model matrix of a GAM, and the map from smoothing parameters to its penalty."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fdalab.additive.specs import Spec
from fdalab.additive.terms import Smooth, make_smooths
from fdalab.core.checks import Array, as_vector, suggestion
from fdalab.core.factors import Factor
from fdalab.core.formula import Formula, orthonormaliser
from fdalab.core.limits import check_size
from fdalab.core.syntax import Node
from fdalab.core.variables import Variables


@dataclass(frozen=True, eq=False)
class Design:
    """What is needed to make the model matrix again, for any data."""

    formula: Formula
    learned: Mapping[Node, Any]
    parametric_names: list[str]
    parametric_mixing: Array
    """Makes the parametric columns orthogonal, so that their units and origins do no harm."""
    smooths: tuple[Smooth, ...]
    columns: dict[str, slice]
    """Where each term's coefficients are, the parametric terms first."""
    penalties: Array
    """For each smoothing parameter, the diagonal of the penalty that it multiplies."""
    sp_names: list[str]
    sp_given: Array
    """The smoothing parameters that the formula fixes, and NaN for the others."""

    @property
    def n_parametric(self) -> int:
        return len(self.parametric_names)

    @property
    def to_standard(self) -> Array:
        """The matrix that turns the working coefficients into the usual ones."""
        whole = np.zeros((self.penalties.shape[1],) * 2)
        whole[: self.n_parametric, : self.n_parametric] = self.parametric_mixing
        for smooth in self.smooths:
            whole[self.columns[smooth.label], self.columns[smooth.label]] = smooth.to_standard
        return whole

    def names(self, exclude: Collection[str] = ()) -> list[str]:
        """Return the columns that prediction needs."""
        specs = [each.spec for each in self.smooths if each.label not in exclude]
        return [*self.formula.predictors(), *(name for spec in specs for name in spec.names())]

    def parametric(self, variables: Variables) -> Array:
        """Return the parametric columns as the formula writes them."""
        return self.formula.matrix(variables)[1]

    def matrix(self, variables: Variables, exclude: Collection[str] = ()) -> Array:
        """Return the model matrix, with zeros for the smooths in `exclude`."""
        check_size(len(variables), self.penalties.shape[1])
        matrix = np.zeros((len(variables), self.penalties.shape[1]), order="F")
        matrix[:, : self.n_parametric] = self.parametric(variables) @ self.parametric_mixing
        for smooth in self.smooths:
            if smooth.label not in exclude:
                matrix[:, self.columns[smooth.label]] = smooth.columns(variables)
        return matrix

    def find(self, term: str | int) -> list[Smooth]:
        """Return the smooth with this label or position, or all the levels of a `by` smooth."""
        if not self.smooths:
            raise ValueError("The model has no smooth terms.")
        if isinstance(term, int | np.integer) and -len(self.smooths) <= term < len(self.smooths):
            return [self.smooths[term]]
        wanted = str(term).replace(" ", "")
        found = [each for each in self.smooths if each.label.replace(" ", "") == wanted] or [
            each for each in self.smooths if each.spec.label.replace(" ", "") == wanted
        ]
        if not found:
            labels = [each.label for each in self.smooths]
            raise ValueError(f"The model has no smooth {term!r}. {suggestion(term, labels)}")
        return found

    def terms_along(self, direction: Array, least: float = 1e-3) -> str:
        """Name the terms that take part in a direction, given on a common scale."""
        parametric = self.parametric_mixing @ direction[: self.n_parametric]
        sizes = np.abs(
            np.r_[parametric / self.parametric_mixing.diagonal(), direction[self.n_parametric :]]
        )
        named = [
            name for name, part in self.columns.items() if sizes[part].max() > least * sizes.max()
        ]
        return ", ".join(named)


def set_up(
    formula: Formula, specs: list[Spec], variables: Variables, knots: Any, *, select: bool
) -> tuple[Design, Array]:
    """Return a model's design, and its model matrix for the training data."""
    knots = _checked_knots(knots, specs)
    terms, parametric = formula.matrix(variables)
    names = [name for each in terms.values() for name in each]
    check_size(len(variables), len(names) + sum(_least_width(s, variables) for s in specs))
    mixing = orthonormaliser(parametric, names) * np.sqrt(len(variables))

    built, widths = [], [(label, len(each)) for label, each in terms.items()]
    for smooth, values in make_smooths(specs, variables, knots, select=select):
        built.append((smooth, values))
        widths.append((smooth.label, smooth.size))
        check_size(len(variables), sum(width for _, width in widths))
    columns, size = {}, 0
    for label, width in widths:
        if label in columns:
            raise ValueError(f"The model is not identifiable: it has {label} twice.")
        columns[label], size = slice(size, size + width), size + width
    if not size:
        raise ValueError("The formula has no terms to fit.")

    smooths = tuple(smooth for smooth, _ in built)
    matrix = np.empty((len(variables), size), order="F")
    matrix[:, : len(names)] = parametric @ mixing
    while built:  # each basis is let go as soon as it is used, to keep the peak memory down
        smooth, values = built.pop()
        block = np.matmul(smooth.basis.mixing.T, values.T, out=matrix.T[columns[smooth.label]])
        if (by := smooth.multiplier(variables)) is not None:
            block *= by
    penalties = _penalties(smooths, columns, size)
    return Design(formula, variables.learned, names, mixing, smooths, columns, *penalties), matrix


def _least_width(spec: Spec, variables: Variables) -> int:
    by = None if spec.by is None else variables[spec.by]
    return spec.least_size * (len(by.levels) if isinstance(by, Factor) else 1)


def _checked_knots(knots: Any, specs: list[Spec]) -> Mapping[str, Any]:
    if knots is not None and not hasattr(knots, "keys"):
        raise ValueError("knots must map a covariate's name to values, as in {'hour': [0, 24]}.")
    knots, covariates = (
        dict({} if knots is None else knots),
        [n.text for s in specs for n in s.covariates],
    )
    for name in knots:
        if name not in covariates:
            raise ValueError(
                f"knots names {name!r}, which no smooth has. {suggestion(name, covariates)}"
            )
    return knots


def _penalties(
    smooths: tuple[Smooth, ...], columns: dict[str, slice], size: int
) -> tuple[Array, list[str], Array]:
    """Return a diagonal, a name and any fixed value for each smoothing parameter."""
    diagonals: dict[Any, Array] = {}
    names: dict[Any, str] = {}
    given: dict[Any, float] = {}
    for smooth in smooths:
        count, spec = len(smooth.penalties), smooth.spec
        sp = read_sp(spec.sp or None, count, f"sp in {spec.label}")
        for j, diagonal in enumerate(smooth.penalties):
            key = (smooth if spec.id is None else spec.id, j)
            diagonals.setdefault(key, np.zeros(size))[columns[smooth.label]] = diagonal
            names.setdefault(key, f"{smooth.label}{j + 1 if count > 1 else ''}")
            given.setdefault(key, sp[j])
    stacked = np.reshape(list(diagonals.values()), (len(diagonals), size))
    return stacked, list(names.values()), np.array(list(given.values()))


def read_sp(sp: Any, count: int, name: str) -> Array:
    """Return smoothing parameters, with NaN for any that is absent or, as in R, negative."""
    if sp is None:
        return np.full(count, np.nan)
    values = as_vector(sp, name, missing_ok=True)
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} value(s), but there are {count} penalties.")
    return np.where(values < 0, np.nan, values)
