"""Backward elimination in thousands of small regressions at once.

The predictor with the largest p-value is also the one whose removal raises the residual sum of
squares least. So both of the thesis's rules drop predictors in the same order, and differ only
in where they stop. Arrays here have the regressions along their last axis.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fdalab.core.checks import Array, Indices

RULES = ("significance", "backward")
SIGNIFICANCE_LEVEL = 0.05
_ALIASED = 1e-7  # the tolerance of R's lm


@dataclass(frozen=True, eq=False)
class Reduced:
    """A regression of centred y on centred Z, turned so that it has rank(Z) rows, not n.

    Any combination of the columns of `design` fits `y` exactly as the same combination of the
    columns of Z fits the original, but for the constant `unreachable` in the sum of squares.
    """

    design: Array
    y: Array
    unreachable: float
    n: int

    @classmethod
    def of(cls, design: Array, y: Array) -> "Reduced":
        left, sizes, right = np.linalg.svd(design, full_matrices=False)
        rank = int(np.sum(sizes > 1e-11 * sizes[0]))
        turned, amplitudes = sizes[:rank, None] * right[:rank], y @ left[:, :rank]
        turned[:, np.linalg.norm(turned, axis=0) < 1e-11 * sizes[0]] = 0
        # The floor keeps the tests meaningful when some model fits exactly.
        unreachable = max(np.sum((y - left[:, :rank] @ amplitudes) ** 2), 1e-20 * (y @ y))
        return cls(turned, amplitudes, float(unreachable), len(y))


def select(problem: Reduced, columns: Array, rule: str) -> tuple[NDArray[np.bool_], Array]:
    """Choose predictors in each regression, by Algorithm 2 ("backward") or 3 ("significance").

    `columns` has shape (predictors, rank, regressions), in the coordinates of `problem`.
    Returns which predictors each regression keeps, a regression a row, and its adjusted R².
    """
    triangle, amplitudes, rss, names = _orthogonalise(problem, columns)
    rss_by_size, names_by_size = _eliminate(_invert(triangle), amplitudes, rss, names)

    sizes = np.arange(len(rss_by_size))[:, None]
    variances = rss_by_size / (problem.n - 1 - sizes)
    possible = sizes <= np.sum(names >= 0, axis=0)
    if rule == "backward":
        chosen = np.argmin(np.where(possible, variances, np.inf), axis=0)
    else:
        t_squared = -np.diff(rss_by_size, axis=0) / variances[1:]
        critical = special.stdtrit(problem.n - 1 - sizes[1:], 1 - SIGNIFICANCE_LEVEL / 2)
        chosen = np.max(sizes[1:] * (possible[1:] & (t_squared >= critical**2)), axis=0)

    kept = np.zeros((len(rss), len(columns)), dtype=bool)
    slots, regressions = np.nonzero(sizes[1:] <= chosen)
    kept[regressions, names_by_size[slots, regressions]] = True
    return kept, 1 - variances[chosen, np.arange(len(rss))] / variances[0]


def _orthogonalise(problem: Reduced, columns: Array) -> tuple[Array, Array, Array, Indices]:
    """Run Gram-Schmidt from left to right, skipping columns that earlier ones determine.

    Returns the triangular factor T of the surviving columns, y's coordinates along them, the
    residual sums of squares, and the survivors' positions. Spare slots hold position -1 and a
    column of the identity that explains nothing.
    """
    n_columns, rank, count = columns.shape
    size, everyone = min(n_columns, rank), np.arange(count)
    axes = np.zeros((size, rank, count))
    triangle = np.repeat(np.eye(size)[:, :, None], count, axis=2)
    names, filled = np.full((size, count), -1), np.zeros(count, dtype=int)
    active = everyone
    for position, column in enumerate(columns):
        # Once most regressions have filled their slots, go on with the others alone.
        among = slice(None) if len(active) == count else active
        earlier, column = axes[:position, :, among], column[:, among]
        loadings = np.einsum("krs,rs->ks", earlier, column)
        rest = column - np.einsum("krs,ks->rs", earlier, loadings)
        # A second pass restores the orthogonality that rounding takes from the first.
        rest -= np.einsum("krs,ks->rs", earlier, np.einsum("krs,rs->ks", earlier, rest))
        length = np.linalg.norm(rest, axis=0)
        new = length > _ALIASED * np.linalg.norm(column, axis=0)
        who = active[new]
        slot = filled[who]
        axes[slot, :, who] = (rest[:, new] / length[new]).T
        triangle[: len(loadings), slot, who] = loadings[:, new]
        triangle[slot, slot, who], names[slot, who] = length[new], position
        filled[who] += 1
        active = everyone[filled < size]
        if not active.size:
            break
    amplitudes = np.einsum("krs,r->ks", axes, problem.y)
    rest = problem.y[:, None] - np.einsum("krs,ks->rs", axes, amplitudes)
    return triangle, amplitudes, problem.unreachable + np.sum(rest**2, axis=0), names


def _invert(triangle: Array) -> Array:
    """Return T⁻¹ by back substitution."""
    inverse = np.zeros_like(triangle)
    for row in reversed(range(len(triangle))):
        later = slice(row + 1, None)
        inverse[row, row] = 1
        inverse[row, later] = -np.einsum("ks,kjs->js", triangle[row, later], inverse[later, later])
        inverse[row] /= triangle[row, row]
    return inverse


def _eliminate(root: Array, amplitudes: Array, rss: Array, names: Indices) -> tuple[Array, Indices]:
    """Drop the least useful predictor until none is left.

    With W = `root` and z = `amplitudes`, the coefficients are Wz and WW' = (Z'Z)⁻¹, so dropping
    predictor j costs (Wⱼ·z)² / ‖Wⱼ‖². Returns the residual sum of squares of the model of each
    size from 0 up, and the predictor that each size has beyond the size below.
    """
    size, everyone, names = len(root), np.arange(len(rss)), names.copy()
    rss_by_size = np.empty((size + 1, len(rss)))
    rss_by_size[size] = rss
    for last in reversed(range(size)):
        lengths = np.einsum("jks,jks->js", root, root)
        costs = np.einsum("jks,ks->js", root, amplitudes) ** 2 / lengths
        dropped = np.argmin(np.where(names[: last + 1] < 0, -1, costs), axis=0)
        rss_by_size[last] = rss_by_size[last + 1] + costs[dropped, everyone]

        # Swap the dropped row to the end, reflect it onto the last axis, and cut both off.
        mirror = np.ascontiguousarray(root[dropped, :, everyone].T)
        root[dropped, :, everyone] = root[last].T
        names[dropped, everyone], names[last] = names[last].copy(), names[dropped, everyone]
        mirror[last] += np.copysign(np.sqrt(lengths[dropped, everyone]), mirror[last])
        mirror *= np.sqrt(2 / np.sum(mirror**2, axis=0))
        along = np.einsum("jks,ks->js", root[:last], mirror)
        root = root[:last, :last]
        root -= along[:, None] * mirror[:last]
        amplitudes = (amplitudes - np.sum(amplitudes * mirror, axis=0) * mirror)[:last]
    return rss_by_size, names
