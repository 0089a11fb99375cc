"""From formulas and data to a `Design`: building the terms, and laying out their coefficients."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fdalab.core.checks import Array, Indices, as_vector, suggestion
from fdalab.core.factors import Factor
from fdalab.core.formula import Formula, orthonormaliser
from fdalab.core.limits import check_cells, check_size
from fdalab.core.matrices import ModelMatrix
from fdalab.core.syntax import Node
from fdalab.core.variables import Variables
from fdalab.terms.design import Design, Parametric
from fdalab.terms.margins import Knots
from fdalab.terms.overlaps import without_overlaps
from fdalab.terms.smooths import Smooth, Term, factor_of

MOST_PENALTIES = 600
FEWEST_FOR_BLOCKS = 100
"""With fewer coefficients than this under one factor, blocks save no time."""


def set_up(
    formulas: Sequence[Formula],
    terms: Sequence[Term],
    variables: Variables,
    knots: Mapping[str, ArrayLike] | None,
    *,
    select: bool,
    may_block: Callable[[Factor], bool],
) -> tuple[Design, ModelMatrix]:
    """Return a model's design, and its model matrix for the training data."""
    terms = [term.settled(variables) for term in terms]
    located = _located(knots, terms, variables)
    candidates = {term: _grouping(term, variables) for term in terms}
    allowed = [
        node for node in candidates.values() if node and may_block(factor_of(node, variables))
    ]
    copies = {term: term.least_size(variables) or 1 for term in terms}
    sizes = {term: copies[term] * _n_copies(term, variables) for term in terms}
    widths = {node: sum(sizes[t] for t in terms if candidates[t] == node) for node in allowed}
    blocked = max(widths, key=widths.__getitem__, default=None)
    if blocked is not None and widths[blocked] < FEWEST_FOR_BLOCKS:
        blocked = None
    in_blocks = {term for term in terms if blocked is not None and candidates[term] == blocked}
    check_size(len(variables), sum(sizes[term] for term in terms if term not in in_blocks))

    parametrics, smooths, values = [], list[Smooth](), dict[Term, Array]()
    for predictor, formula in enumerate(formulas):
        names, columns = formula.matrix(variables)
        suffix = f".{predictor}" * bool(predictor)
        names = {term + suffix: [name + suffix for name in each] for term, each in names.items()}
        mixing = orthonormaliser(columns, [name for each in names.values() for name in each])
        parametrics.append(Parametric(formula, names, mixing * np.sqrt(len(variables))))
        built: list[Smooth] = []
        for term in (each for each in terms if each.predictor == predictor):
            linked = [each for each in terms if term.id is not None and each.id == term.id]
            own, values[term] = term.smooths(variables, located, linked or [term], select=select)
            built += own
        counts = Counter(smooth.label for smooth in built)
        if twice := [label for label, count in counts.items() if count > 1]:
            raise ValueError(f"The model is not identifiable: it has {twice[0]} twice.")
        smooths += without_overlaps(built, values, formula, columns, variables)

    in_blocks -= {smooth.term for smooth in smooths if smooth.gave_way}  # its levels now differ
    blocked = blocked if in_blocks else None
    n_groups = 0 if blocked is None else len(factor_of(blocked, variables).levels)
    places, ends, width = _laid_out(parametrics, smooths, in_blocks, n_groups)
    if not places:
        raise ValueError("The formula has no terms to fit.")
    penalties = _penalties(smooths, places, ends[-1] + n_groups * width)
    layout = places, ends, blocked, (n_groups, width)
    design = Design(tuple(parametrics), tuple(smooths), *layout, *penalties)
    return design, design.matrix(variables, places, values)


def _n_copies(term: Term, variables: Variables) -> int:
    values = (variables[node] for node in (term.group, term.by) if node is not None)
    return int(np.prod([len(each.levels) for each in values if isinstance(each, Factor)]))


def _grouping(term: Term, variables: Variables) -> Node | None:
    """Return the one factor, if there is one, whose levels all have a free copy of the term."""
    by = None if term.by is None else variables[term.by]
    if not isinstance(by, Factor):
        return None if term.sums_to_zero else term.group
    return term.by if term.group is None and not by.ordered else None


def _laid_out(
    parametrics: list[Parametric], smooths: list[Smooth], in_blocks: set[Term], n_groups: int
) -> tuple[dict[str, Indices], tuple[int, ...], int]:
    """Return each term's coefficients, each predictor's end, and the width of a block."""
    places, ends, size = dict[str, Indices](), [], 0
    for predictor, parametric in enumerate(parametrics):
        widths = {label: len(names) for label, names in parametric.names.items()}
        for smooth in (each for each in smooths if each.term.predictor == predictor):
            widths[smooth.label] = smooth.size * (smooth.term not in in_blocks)
        for label, width in widths.items():
            places[label], size = size + np.arange(width), size + width
        ends.append(size)

    slots, width = dict[Term, Indices](), 0
    grouped = [each for each in smooths if each.term in in_blocks]
    for term, count in {each.term: len(each.to_standard) for each in grouped}.items():
        slots[term], width = width + np.arange(count), width + count
    check_cells("The groups' cross-products", n_groups, width, size + width)
    for smooth in grouped:
        groups = np.arange(n_groups) if smooth.level is None else np.array([smooth.level])
        places[smooth.label] = np.ravel(size + groups[:, None] * width + slots[smooth.term])
    return places, tuple(ends), width


def _located(
    knots: Mapping[str, ArrayLike] | None, terms: Sequence[Term], variables: Variables
) -> Knots:
    if knots is not None and not hasattr(knots, "keys"):
        raise ValueError("knots must map a covariate's name to values, as in {'hour': [0, 24]}.")
    nodes = {node.text: node for term in terms if term.pointwise for node in term.covariates}
    located = {}
    for name, given in dict({} if knots is None else knots).items():
        if name not in nodes:
            raise ValueError(
                f"knots names {name!r}, which no smooth has. {suggestion(name, nodes)}"
            )
        variables[nodes[name]]  # reading it settles whether it holds dates
        located[name] = variables.axis(nodes[name]).locate(given, f"knots[{name!r}]")
    return located


def _penalties(
    smooths: list[Smooth], places: Mapping[str, Indices], size: int
) -> tuple[Array, list[str], Array]:
    """Return a diagonal, a name and any fixed value for each smoothing parameter."""
    count = sum(len(each.penalties) for each in smooths if each.term.id is None)
    remedy = "Give the levels one smoothing parameter, with id=1 or bs='fs'."
    if count > MOST_PENALTIES:
        raise ValueError(
            f"The model has {count:,} smoothing parameters, and the limit is {MOST_PENALTIES}. "
            + remedy
        )
    diagonals: dict[Hashable, Array] = {}
    names: dict[Hashable, str] = {}
    given: dict[Hashable, float] = {}
    for smooth in smooths:
        count, term = len(smooth.penalties), smooth.term
        sp = read_sp(term.sp or None, count, f"sp in {term.label}")
        for j, diagonal in enumerate(smooth.penalties):
            key = (smooth if term.id is None else term.id, j)
            if key not in diagonals:
                diagonals[key], given[key] = np.zeros(size), sp[j]
                names[key] = f"{smooth.label}{j + 1 if count > 1 else ''}"
            diagonals[key][places[smooth.label]] = diagonal
    stacked = np.reshape(list(diagonals.values()), (len(diagonals), size))
    return stacked, list(names.values()), np.array(list(given.values()))


def read_sp(sp: ArrayLike | Sequence[object] | None, count: int, name: str) -> Array:
    """Return smoothing parameters, with NaN for any that is absent or, as in R, negative."""
    if sp is None:
        return np.full(count, np.nan)
    values = as_vector(sp, name, missing_ok=True, vast_ok=True)
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} value(s), but there are {count} penalties.")
    return np.where(values < 0, np.nan, values)
