"""Tidy tables of a smooth, of its derivative, and of the difference between two levels."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fdalab.additive.fitted import Fitted
from fdalab.additive.indirect import rough_posterior
from fdalab.core.arrows import Inverse
from fdalab.core.checks import Array, as_count, column
from fdalab.core.factors import Factor, level_positions
from fdalab.core.formula import label
from fdalab.core.frames import is_table
from fdalab.core.limits import check_cells
from fdalab.core.matrices import ModelMatrix
from fdalab.core.result import Seed, band_multiple, band_table, band_values
from fdalab.core.rough_prior import stretched
from fdalab.core.syntax import Node
from fdalab.core.variables import Value, as_frame
from fdalab.terms.smooths import Smooth, Term, factor_of

_GRID_SIZES = (200, 50, 12, 6)
_DRAWS = 10_000

Points = dict[Node, Value]


@dataclass(frozen=True)
class Coverage:
    """What a band should cover, and how often."""

    level: float = 0.95
    simultaneous: bool = False
    seed: Seed = 0

    def multiple(self, spread: Array) -> float:
        """Return the band's half-width in standard errors, for errors `spread` @ N(0, I)."""
        pointwise, se = band_multiple(self.level), np.linalg.norm(spread, axis=1)
        if not self.simultaneous or not se.any():
            return pointwise
        axes, sizes, _ = np.linalg.svd(spread[se > 0] / se[se > 0, None], full_matrices=False)
        # The signs depend on the library. Settled, they let a seed give one band everywhere.
        shapes = (axes * np.copysign(sizes, axes[0]))[:, sizes > 1e-6]
        draws = np.random.default_rng(self.seed).standard_normal(
            (20, shapes.shape[1], _DRAWS // 20)
        )
        worst = np.concatenate([np.abs(shapes @ batch).max(axis=0) for batch in draws])
        return max(float(np.quantile(worst, self.level)), pointwise)


def effect(
    fit: Fitted,
    smooth: Smooth,
    points: Points,
    derivative: int,
    with_mean: bool,
    coverage: Coverage,
) -> pd.DataFrame:
    """See `GAM.effect`."""
    term, derivative = smooth.term, as_count(derivative, "derivative", least=0, most=2)
    matrix = _derivative(fit, smooth, points, derivative)
    values = matrix.times(fit.posterior.beta)
    if with_mean and not derivative and term.group is None and term.pointwise:
        others = set(fit.design.labels(term.predictor)) - {smooth.label}
        matrix = replace(matrix, shared=matrix.shared + fit.matrix(others).shared.mean(axis=0))
    if coverage.simultaneous:
        spread = np.sqrt(fit.dispersion) * _spread(fit.posterior.inverse, [matrix])
        se, multiple = np.linalg.norm(spread, axis=1), coverage.multiple(spread)
    else:
        se, multiple = fit.standard_errors(matrix), band_multiple(coverage.level)
    table = _table(fit, points, values, se, fit.few_groups.widened(multiple, se, matrix.variances))
    if not term.pointwise:
        _allow_for_bias(table, fit, [(smooth, matrix, 1)], coverage)
    if term.by is not None and smooth.level is not None:
        table.insert(0, term.by.text, factor_of(term.by, fit.variables).levels[smooth.level])
    return table


def difference(
    fit: Fitted, name: str, levels: list[Hashable], at: object, coverage: Coverage
) -> pd.DataFrame:
    """See `GAM.difference`."""
    term, node = _compared(fit, name, levels)
    points = points_of(fit, term, at, without=node)
    # The gap is that of two predictions, from every term in the factor and these covariates.
    design, source = fit.design, set(node.names())
    part = design.parametrics[term.predictor]
    uses = dict(zip(part.names, part.formula.terms, strict=True))
    uses |= {s.label: s.term.nodes for s in design.smooths if s.term.predictor == term.predictor}
    if not term.pointwise:  # a function of time is no part of a prediction, so it stands alone
        uses = {each: nodes for each, nodes in uses.items() if points.keys() <= set(nodes)}
    labels = []
    for each, nodes in uses.items():
        if any(source & set(node.names()) for node in nodes):
            if all(node in points or set(node.names()) <= source for node in nodes):
                labels.append(each)
            elif each in part.names:
                raise ValueError(
                    f"The gap between levels of {node.text} also depends on {label(nodes)}. "
                    "Compare two calls of predict instead."
                )
    factor = factor_of(node, fit.variables)
    rows = [np.argmax(factor.codes == j) for j in level_positions(levels, factor.levels, node.text)]
    first, second = (
        design.matrix(fit.variables.like_row(int(row), points), labels) for row in rows
    )
    spread = np.sqrt(fit.dispersion) * _spread(fit.posterior.inverse, [first, second])
    se = np.linalg.norm(spread, axis=1)
    multiples = fit.few_groups.widened(
        coverage.multiple(spread), se, lambda v: np.sum(_spread(v, [first, second]) ** 2, axis=1)
    )
    values = first.times(fit.posterior.beta) - second.times(fit.posterior.beta)
    table = _table(fit, points, values, se, multiples)
    if not term.pointwise:
        sides = zip(rows, (first, second), (1, -1), strict=True)
        parts = [
            (smooth, matrix, sign)
            for row, matrix, sign in sides
            for smooth in design.smooths
            if smooth.label in labels and smooth.level == factor.codes[row]
        ]
        _allow_for_bias(table, fit, parts, coverage)
    return table


def _allow_for_bias(
    table: pd.DataFrame, fit: Fitted, parts: list[tuple[Smooth, ModelMatrix, int]], band: Coverage
) -> None:
    """Give a signed sum of functions, which the data see only through integrals, a wider band.

    The penalty that predicts best leaves such a function far too stiff, and its own band misses
    it. A smoothness that the user has fixed is taken on trust.
    """
    if not any(fit.posterior.parts[:, fit.design.columns[each.label]].any() for each, *_ in parts):
        return
    values = [sign * matrix.times(rough_posterior(fit, smooth)) for smooth, matrix, sign in parts]
    centre = np.sum([each[0] for each in values], axis=0)
    spread = np.hstack([each[1:].T for each in values])
    reach = band.multiple(spread) * np.linalg.norm(spread, axis=1)
    table["lower"], table["upper"] = stretched(table["fit"].to_numpy(), centre, reach)


def _compared(fit: Fitted, name: str, levels: list[Hashable]) -> tuple[Term, Node]:
    """Return the term that `name` means, and the factor that has these levels."""
    named = {each.term for each in fit.design.find(name)}
    terms = [each.term for each in fit.design.smooths]
    if not any(term.by or term.group for term in named):  # s(x) stands for s(x, by=f) beside it
        named = {term for term in terms if term.label in {each.label for each in named}}
    factors = {
        node: term
        for term in dict.fromkeys(terms)
        if term in named and term.continuous
        for node in (term.by or term.group,)
        if node is not None and isinstance(fit.variables[node], Factor)
    }
    if not factors:
        raise ValueError(
            f"{name} has no factor as its by variable, so it has no levels to compare."
        )
    fitting = [n for n in factors if set(levels) <= set(factor_of(n, fit.variables).levels)]
    if len(fitting) > 1:
        choices = " or ".join(f"'{factors[node].label}:{node.text}'" for node in fitting)
        raise ValueError(f"Several factors of {name} have those levels. Ask for {choices}.")
    node = next(iter(fitting or factors))
    return factors[node], node


def points_of(fit: Fitted, term: Term, at: object, without: Node | None = None) -> Points:
    """Return the covariates' values from `at`, or else a grid over the data.

    If `at` does not give the groups, each of its rows is repeated for every group.
    """
    observed = {n: term.observed(n, fit.variables) for n in term.covariates if n != without}
    given: Points = {}
    if at is not None:
        first = next((node for node in observed if node != term.group), term.group)
        assert first is not None
        table = as_frame(at if is_table(at) else {first.text: at}, "at")
        for node, seen in observed.items():
            if node == term.group and node.text not in table and len(observed) > 1:
                continue
            values = column(table, node.text, "at")
            if isinstance(seen, Factor):
                given[node] = level_positions(values.tolist(), seen.levels, node.text)
            else:
                given[node] = fit.variables.axis(node).locate(values, "at")
    size = _GRID_SIZES[min(len(observed), len(_GRID_SIZES)) - 1]
    axes = {
        node: np.arange(len(seen.levels)) if isinstance(seen, Factor) else term.grid(seen, size)
        for node, seen in observed.items()
        if node not in given
    }
    shape = *map(len, axes.values()), len(table) if given else 1
    check_cells(f"The table of {term.label}", math.prod(shape), 10)
    *places, rows = np.indices(shape).reshape(len(shape), -1)
    columns = {node: axis[place] for (node, axis), place in zip(axes.items(), places, strict=True)}
    columns |= {node: np.asarray(values)[rows] for node, values in given.items()}
    return {
        node: Factor(columns[node], seen.levels) if isinstance(seen, Factor) else columns[node]
        for node, seen in observed.items()
    }


def alone(fit: Fitted, smooth: Smooth, points: Points) -> ModelMatrix:
    """Return the model matrix of one smooth, with any numeric `by` at one."""
    by, n = smooth.term.by, len(next(iter(points.values())))
    if by is not None and smooth.level is None:
        points = {by: np.ones(n)} | points
    row = int(smooth.rows(fit.variables)[0])
    return fit.design.matrix(fit.variables.like_row(row, points), [smooth.label])


def _derivative(fit: Fitted, smooth: Smooth, points: Points, order: int) -> ModelMatrix:
    """Return a derivative of a smooth's columns, by central differences."""
    middle = alone(fit, smooth, points)
    if not order:
        return middle
    if len(smooth.term.arguments) > 1 or not smooth.term.continuous:
        raise ValueError(f"{smooth.label} has no derivative: it is not a curve in one covariate.")
    (node,) = smooth.term.arguments
    observed = np.asarray(smooth.term.observed(node, fit.variables))
    low, high = np.quantile(np.unique(observed), [0.25, 0.75])
    x, step = np.asarray(points[node]), (high - low) * (1e-5, 1e-3)[order - 1]
    below, above = (alone(fit, smooth, points | {node: each}) for each in (x - step, x + step))
    run = ((x + step) - (x - step))[:, None]

    def slope(down: Array, here: Array, up: Array) -> Array:
        return (up - down) / run if order == 1 else (up + down - 2 * here) / (run / 2) ** 2

    shared, own = (
        slope(below.shared, middle.shared, above.shared),
        slope(below.own, middle.own, above.own),
    )
    return replace(middle, shared=shared, own=own)


def _spread(inverse: Inverse, matrices: list[ModelMatrix]) -> Array:
    """Return a root of XVX', where X is the first matrix less any second."""
    groups = np.unique([each.groups for each in matrices])
    width = len(groups) * matrices[0].own.shape[1]
    check_cells("A simultaneous band", 20 * len(matrices[0].groups), width, remedy="Use at=.")
    first, *second = (each.spread(inverse, groups) for each in matrices)
    return first - sum(second)


def as_shown(fit: Fitted, points: Points) -> pd.DataFrame:
    """Return covariates by name, as levels, dates or numbers."""
    shown = {
        node.text: values.levels[values.codes]
        if isinstance(values, Factor)
        else fit.variables.axis(node).show(values)
        for node, values in points.items()
    }
    return pd.DataFrame(shown)


def _table(fit: Fitted, points: Points, values: Array, se: Array, multiple: Array) -> pd.DataFrame:
    return pd.concat([as_shown(fit, points), band_table(band_values(values, se, multiple))], axis=1)
