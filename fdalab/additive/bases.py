"""The basis and penalties of a smooth, before any constraint: one margin, or a tensor product."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from fdalab.additive.specs import Margin, Spec
from fdalab.additive.splines import cubic_spline, p_spline
from fdalab.additive.thinplate import n_polynomials, thin_plate
from fdalab.core.bases import MAX_BASIS_SIZE
from fdalab.core.checks import Array, as_count, as_times
from fdalab.core.formula import as_columns, row_products
from fdalab.core.limits import check_size
from fdalab.core.variables import Value


@dataclass(frozen=True, eq=False)
class Penalised:
    """Functions of some covariates, with penalties on their coefficients."""

    functions: Callable[..., Array]
    mixing: Array
    """The basis is `functions(...) @ mixing`."""
    penalties: tuple[Array, ...]
    n_unpenalised: int
    """The dimension of the space on which every penalty is zero."""

    def __call__(self, *columns: Value) -> Array:
        return self.functions(*columns) @ self.mixing

    def mixed(self, matrix: Array) -> "Penalised":
        """Return the basis whose functions are these times `matrix`."""
        penalties = tuple(matrix.T @ penalty @ matrix for penalty in self.penalties)
        return replace(self, mixing=self.mixing @ matrix, penalties=penalties)

    def centred(self, values: Array) -> "Penalised":
        """Return the combinations that sum to zero over the rows of `values`, from `functions`."""
        totals = np.ones(len(values)) @ values @ self.mixing
        smaller = self.mixed(np.linalg.qr(totals[:, None], mode="complete")[0][:, 1:])
        return replace(smaller, n_unpenalised=max(self.n_unpenalised - 1, 0))


def build(
    spec: Spec, columns: Sequence[Value], knots: Mapping[str, Any]
) -> tuple[Penalised, Array]:
    """Return a smooth's basis for these covariates, and the values there of its `functions`."""
    if spec.function == "s":
        basis, values = _margin(spec.margins[0], columns, knots, spec.label)
    else:
        basis = _tensor(spec, columns, knots)
        values = basis.functions(*columns)
    # This scaling is mgcv's, so that a smoothing parameter means the same in both.
    size = np.max(np.abs(values) @ basis.mixing.diagonal()) ** 2
    penalties = tuple(each * size / np.linalg.norm(each, 1) for each in basis.penalties)
    return replace(basis, penalties=penalties), values


def _margin(
    margin: Margin, columns: Sequence[Any], knots: Mapping[str, Any], label: str
) -> tuple[Penalised, Array]:
    if margin.bs == "re":
        values = _interactions(*columns)
        identity = np.eye(values.shape[1])
        return Penalised(_interactions, identity, (identity,), 0), values

    names = [node.text for node in margin.covariates]
    given = [as_times(knots[name], f"knots[{name!r}]") for name in names if name in knots]
    if given and (len(given) < len(names) or len(set(map(len, given))) > 1):
        raise ValueError(f"knots for {label} must give each covariate the same number of values.")
    maker = {"tp": _thin_plate, "ts": _thin_plate, "ps": _p_spline}.get(margin.bs, _cubic)
    functions, penalty, n_unpenalised = maker(margin, columns, given, label)
    values = functions(*columns)
    basis = Penalised(functions, np.eye(len(penalty)), (penalty,), n_unpenalised)
    if margin.bs in ("tp", "ts"):
        basis = basis.mixed(np.diag(np.sqrt(len(values) / np.einsum("ij,ij->j", values, values))))
    if margin.bs in ("ts", "cs"):
        sizes, directions = np.linalg.eigh(basis.penalties[0])
        sizes[:n_unpenalised] = sizes[n_unpenalised] * (
            0.1 if margin.bs == "ts" else np.r_[0.01, 0.1]
        )
        basis = replace(basis, penalties=((directions * sizes) @ directions.T,), n_unpenalised=0)
    return basis, values


def _interactions(*columns: Value) -> Array:
    return row_products(*map(as_columns, reversed(columns)))


def _distinct(columns: Sequence[Array], k: int, least: int, label: str) -> Array:
    """Return the distinct rows, in order, if there are enough of them for `k`."""
    if k < least:
        raise ValueError(f"k={k} is too small for {label}: this basis needs at least {least}.")
    if len(columns) == 1:
        distinct = np.unique(columns[0])[:, None]
    else:
        distinct = np.unique(np.column_stack(columns), axis=0)
    if len(distinct) < k:
        remedy = f"Set k={len(distinct)} or less" if len(distinct) >= least else "Drop the smooth"
        raise ValueError(
            f"{label} has only {len(distinct)} distinct value(s), too few for k={k}. {remedy}, "
            "or enter the variable as a linear term or a factor."
        )
    return distinct


def _thin_plate(margin: Margin, columns: Sequence[Array], given: list[Array], label: str) -> Any:
    d = len(columns)
    m = margin.m[0] if margin.m else (d + 1) // 2 + 1
    if 2 * m <= d or len(margin.m) > 1:
        raise ValueError(
            f"m in {label} must be one number above {d / 2:g} for a thin plate spline."
        )
    n_unpenalised = n_polynomials(d, m)
    k = margin.k or n_unpenalised + (8, 27, 100)[min(d, 3) - 1]
    as_count(k, f"k in {label}", most=MAX_BASIS_SIZE)
    distinct = _distinct(given or columns, k, n_unpenalised + 1, "knots for " * bool(given) + label)
    if not all(map(np.ptp, columns)):
        raise ValueError(f"A covariate of {label} is constant. Leave it out.")
    centre = np.array([each.mean() for each in columns])
    return *thin_plate(distinct, centre, k, m), n_unpenalised


def _cubic(margin: Margin, columns: Sequence[Array], given: list[Array], label: str) -> Any:
    periodic, k = margin.bs == "cc", margin.k or 10
    if given and periodic and len(given[0]) == 2:
        columns, given = [np.concatenate([columns[0], given[0]])], []
    if given and len(given[0]) != k:
        raise ValueError(f"{label} has k={k} but {len(given[0])} knots. Make them equal.")
    distinct = _distinct(given or columns, k, 3 + periodic, "knots for " * bool(given) + label)[
        :, 0
    ]
    # Quantiles of the distinct values.
    positions = np.linspace(0, len(distinct) - 1, k)
    below = np.minimum(positions.astype(int), len(distinct) - 2)
    knots = distinct[below] + (positions - below) * (distinct[below + 1] - distinct[below])
    return *cubic_spline(knots, periodic=periodic), 1 if periodic else 2


def _p_spline(margin: Margin, columns: Sequence[Array], given: list[Array], label: str) -> Any:
    m = margin.m or (2,)
    order, differences, k = m[0] + 2, m[-1], margin.k or 10
    distinct = _distinct(columns, k, max(order, differences + 1), label)
    knots = np.unique(given[0]) if given else distinct[[0, -1], 0]
    if len(knots) == 2:
        start, end = knots + 0.001 * np.ptp(knots) * np.array([-1, 1])
        knots = start + (end - start) * np.arange(1 - order, k + 1) / (k - order + 1)
    if len(knots) != k + order:
        raise ValueError(f"knots for {label} must be the 2 ends of its range, or all {k + order}.")
    if distinct[0, 0] < knots[order - 1] or distinct[-1, 0] > knots[k]:
        raise ValueError(f"The knots for {label} do not cover its data. Widen them.")
    return *p_spline(knots, order, differences), differences


@dataclass(frozen=True, eq=False)
class _Products:
    margins: tuple[Penalised, ...]
    parts: tuple[slice, ...]

    def __call__(self, *columns: Value) -> Array:
        pairs = zip(self.margins, self.parts, strict=True)
        return row_products(*(margin(*columns[part]) for margin, part in pairs))


def _tensor(spec: Spec, columns: Sequence[Any], knots: Mapping[str, Any]) -> Penalised:
    """Return all products of the margins' functions, with a penalty along each margin."""
    margins: list[Penalised] = []
    parts: list[slice] = []
    for margin in spec.margins:
        start = parts[-1].stop if parts else 0
        parts.append(slice(start, start + len(margin.covariates)))
        basis, values = _margin(margin, columns[parts[-1]], knots, spec.label)
        if spec.function == "ti":
            basis = basis.centred(values)
        if margin.bs in ("tp", "ts", "ps") and len(margin.covariates) == 1:
            # Coefficients become values on a grid, so that the penalty sums along grid lines.
            x = columns[start]
            on_grid = basis(np.linspace(x.min(), x.max(), basis.mixing.shape[1]))
            if np.linalg.cond(on_grid) < 1e10:
                basis = basis.mixed(np.linalg.inv(on_grid))
        margins.append(basis)

    sizes = [each.mixing.shape[1] for each in margins]
    check_size(len(columns[0]), math.prod(sizes))
    identities = [np.eye(size) for size in sizes]
    penalties = tuple(
        reduce(np.kron, [*identities[:j], margin.penalties[0], *identities[j + 1 :]])
        for j, margin in enumerate(margins)
    )
    n_unpenalised = math.prod(each.n_unpenalised for each in margins)
    products = _Products(tuple(margins), tuple(parts))
    return Penalised(products, np.eye(math.prod(sizes)), penalties, n_unpenalised)
