"""Smooth terms: a basis with its constraint, its `by` variable and diagonal penalties."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fdalab.additive.bases import Penalised, build
from fdalab.additive.specs import Spec
from fdalab.core.checks import Array, as_vector
from fdalab.core.factors import Factor
from fdalab.core.variables import Value, Variables


@dataclass(frozen=True, eq=False)
class Smooth:
    """One smooth of a model. A factor `by` gives one for each level.

    Its functions are mixed so that every penalty is a weighted sum of squared coefficients. Then
    a smoothing parameter can be vast without harming the rest of the fit.
    """

    label: str
    spec: Spec
    basis: Penalised
    to_standard: Array
    """Turns these coefficients into those of the basis as it is usually written."""
    penalties: Array
    """The diagonal of each penalty, one a row."""
    level: int | None

    @property
    def size(self) -> int:
        return len(self.to_standard)

    def multiplier(self, variables: Variables) -> Any:
        """Return what the smooth is multiplied by in each row, or None."""
        if self.spec.by is None:
            return None
        by = variables[self.spec.by]
        return (
            by.codes == self.level if isinstance(by, Factor) else as_vector(by, self.spec.by.text)
        )

    def columns(self, variables: Variables) -> Array:
        values, by = self.basis(*covariates_of(self.spec, variables)), self.multiplier(variables)
        return values if by is None else values * by[:, None]


def covariates_of(spec: Spec, variables: Variables) -> list[Any]:
    """Return a smooth's covariates. Only a random effect may have factors among them."""
    columns: list[Value] = []
    for margin in spec.margins:
        for node in margin.covariates:
            value = variables[node]
            if isinstance(value, Factor) and margin.bs != "re":
                raise ValueError(
                    f"{node.text} in {spec.label} is a factor, but a smooth needs numbers. Use "
                    f"s(x, by={node.text}) for a curve a level, bs='re' for a random effect, or "
                    "pandas.to_datetime if it holds dates."
                )
            columns.append(value if isinstance(value, Factor) else as_vector(value, node.text))
    return columns


def make_smooths(
    specs: Sequence[Spec], variables: Variables, knots: Mapping[str, Any], *, select: bool
) -> Iterator[tuple[Smooth, Array]]:
    """Yield each smooth, with the values at the data of its basis's unmixed `functions`."""
    for spec in specs:
        columns = covariates_of(spec, variables)
        if spec.random and not any(isinstance(each, Factor) for each in columns):
            raise ValueError(
                f"{spec.label} with bs='re' needs a factor for its groups. If they are numbered, "
                f"write factor({spec.covariates[0].text})."
            )
        linked = [each for each in specs if spec.id is not None and each.id == spec.id]
        if len(linked) > 1:
            basis, pooled = build(linked[0], _pooled(linked, variables), knots)
            values = basis.functions(*columns)
        else:
            basis, values = build(spec, columns, knots)
            pooled = values

        by = None if spec.by is None else variables[spec.by]
        # A varying numeric `by` keeps the smooth's constant apart from the intercept.
        varies = isinstance(by, np.ndarray) and np.ptp(by) > 0
        if not (varies or spec.random or spec.function == "ti"):
            basis = basis.centred(pooled)
        to_standard, penalties = _diagonal_form(basis, spec, select=select)
        basis = replace(basis, mixing=basis.mixing @ to_standard, penalties=())

        label = spec.label if spec.by is None else f"{spec.label}:{spec.by.text}"
        levels = enumerate(by.names) if isinstance(by, Factor) else [(None, "")]
        for level, name in levels:
            yield Smooth(label + name, spec, basis, to_standard, penalties, level), values


def _pooled(linked: list[Spec], variables: Variables) -> list[Value]:
    """Return the covariates of all the smooths that share an id, end to end."""
    columns = [covariates_of(spec, variables) for spec in linked]
    shapes = {(spec.function, len(spec.covariates)) for spec in linked}
    if len(shapes) > 1 or any(isinstance(each, Factor) for group in columns for each in group):
        raise ValueError(
            f"{' and '.join(spec.label for spec in linked)} share an id, so they must be the same "
            "kind of smooth, of the same number of numeric covariates."
        )
    return [np.concatenate(group) for group in zip(*columns, strict=True)]


def _diagonal_form(basis: Penalised, spec: Spec, *, select: bool) -> tuple[Array, Array]:
    """Return T that makes T'ST diagonal for every penalty S, and those diagonals."""
    size, free = basis.mixing.shape[1], basis.n_unpenalised
    if spec.unpenalised:
        return np.eye(size), np.empty((0, size))
    stack = np.array(basis.penalties)
    sizes, transform = np.linalg.eigh(stack.sum(axis=0))
    sizes = np.maximum(sizes[free:], 1e-16 * sizes[-1])
    diagonals = np.zeros((len(stack), size))
    diagonals[0, free:] = sizes
    if len(stack) > 1:
        # Once their sum is the identity, a tensor product's penalties commute. Then the
        # eigenvectors of any generic blend of them are eigenvectors of each.
        whitening = transform[:, free:] / np.sqrt(sizes)
        whitened = whitening.T @ stack @ whitening
        rotation = np.linalg.eigh(np.tensordot(np.log(2 + np.arange(len(stack))), whitened, 1))[1]
        transform[:, free:], rotated = whitening @ rotation, rotation.T @ whitened @ rotation
        shares = np.diagonal(rotated, axis1=1, axis2=2)
        if np.abs(rotated - shares[:, None] * np.eye(size - free)).max() > 1e-4:
            raise ValueError(
                f"{spec.label} combines three or more margins with a shrinkage or random one. Use "
                "ordinary margins and select=True."
            )
        diagonals[:, free:] = np.where(shares > 1e-11, shares, 0)
    if select and free:
        diagonals = np.vstack([diagonals, np.arange(size) < free])
    return transform, diagonals
