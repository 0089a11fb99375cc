"""Penalised least squares: minimise ‖y - Xb‖² + λ‖Eb‖².

`factorise` solves it for one penalty. `diagonalise` builds on that to solve it for every λ at once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fdalab.core.checks import Array

_NEGLIGIBLE = 1e-8
_DEPENDENT = 1e-13


@dataclass(frozen=True, eq=False)
class Factorisation:
    """The inverse of A = X'WX + S, held as a root P with PP' = A⁻¹.

    If A is singular, P has fewer columns than rows, and PP' solves with some coefficients at zero.
    """

    root: Array
    log_determinant: float
    undetermined: Array
    """Coefficient directions, one a column, that change neither the fit nor the penalty."""

    @property
    def singular(self) -> bool:
        return self.undetermined.size > 0

    def solve(self, right: Array) -> Array:
        """Return A⁻¹ times `right`."""
        return self.root @ (self.root.T @ right)

    def shortest_root(self) -> Array:
        """Return the root whose solutions have nothing of the undetermined directions."""
        if not self.singular:
            return self.root
        directions = np.linalg.qr(self.undetermined)[0]
        return self.root - directions @ (directions.T @ self.root)


def factorise(matrix: Array) -> Factorisation:
    """Factorise the normal equations of a penalised problem, by Cholesky's method with pivots."""
    # With a unit diagonal, neither a column's units nor a vast penalty costs any accuracy.
    diagonal, size = matrix.diagonal(), len(matrix)
    scales = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    triangle, order, rank, _ = lapack.dpstrf(matrix / scales / scales[:, None], tol=_DEPENDENT)
    kept, dropped = order[:rank] - 1, order[rank:] - 1
    root, undetermined = np.zeros((size, rank)), np.zeros((size, size - rank))
    if rank:
        root[kept] = np.triu(lapack.dtrtri(triangle[:rank, :rank])[0]) / scales[kept, None]
    if rank < size:
        undetermined -= root @ triangle[:rank, rank:]
        undetermined[dropped, np.arange(size - rank)] = 1 / scales[dropped]
    log_determinant = 2 * np.log(triangle.diagonal()[:rank] * scales[kept]).sum()
    return Factorisation(root, float(log_determinant), undetermined)


@dataclass(frozen=True, eq=False)
class Smoother:
    """A penalised least-squares problem in the coordinates that make it diagonal.

    The columns of `patterns`, U, are orthonormal and span the possible fits. A fit keeps the
    share 1 / (1 + λ roughness) of the data's component along each of them, so a new λ or a new
    response costs no new factorisation. This is the Demmler-Reinsch form.
    """

    patterns: Array
    roughness: Array
    to_coefficients: Array
    unseen: Array
    """Coefficient directions that the data do not see, each with a penalty of one."""

    @property
    def rank(self) -> int:
        """The number of coefficients that the data and the penalty determine together."""
        return self.patterns.shape[1] + self.unseen.shape[1]

    def kept(self, lam: float) -> Array:
        """Return the share of each pattern that the fit keeps. They sum to its df."""
        return 1 / (1 + lam * self.roughness)

    def coefficients(self, y: Array, lam: float) -> Array:
        """Return b = (X'X + λE'E)⁻¹X'y."""
        return (y @ self.patterns * self.kept(lam)) @ self.to_coefficients.T

    def inverse_root(self, lam: float) -> Array:
        """Return a matrix P with PP' = (X'X + λE'E)⁻¹."""
        seen = self.to_coefficients * np.sqrt(self.kept(lam))
        return np.hstack([seen, self.unseen / np.sqrt(lam)]) if lam else seen


def diagonalise(design: Array, penalty_root: Array) -> Smoother:
    """Return the `Smoother` for the design X and the penalty root E, of full row rank.

    It is the generalised singular value decomposition of the pair (X, E). Directions that
    neither matrix determines get zero coefficients.
    """
    # On a common scale, the rank decisions below do not depend on the units of either matrix.
    design_size, penalty_size = np.linalg.norm(design), np.linalg.norm(penalty_root)
    balance = design_size / penalty_size if design_size and penalty_size else 1.0
    stacked = np.vstack([design, balance * penalty_root])
    stacked[:, np.linalg.norm(stacked, axis=0) < 1e-12 * design_size] = 0
    whitening = factorise(stacked.T @ stacked).shortest_root()
    # A second pass wins back the digits that forming X'X lost.
    stacked = stacked @ whitening
    polish = factorise(stacked.T @ stacked).root
    whitening, stacked, rank = whitening @ polish, stacked @ polish, polish.shape[1]
    top, bottom = stacked[: len(design)], stacked[len(design) :]

    # top'top + bottom'bottom = I, so one rotation makes the columns of both orthogonal.
    rotation = np.linalg.eigh(bottom.T @ bottom)[1]
    # Small singular values are sharp only in their own block: settle each half there.
    smooth = np.sum((bottom @ rotation) ** 2, axis=0) < 0.5
    for block, half in ((bottom, smooth), (top, ~smooth)):
        triangle = np.linalg.qr(block @ rotation[:, half], mode="r")
        rotation[:, half] = rotation[:, half] @ np.linalg.svd(triangle)[2].T
    top, bottom = top @ rotation, bottom @ rotation
    cosines, sines = np.linalg.norm(top, axis=0), np.linalg.norm(bottom, axis=0)
    sines[np.argsort(sines)[: max(rank - len(penalty_root), 0)]] = 0

    directions = whitening @ rotation
    seen = cosines > _NEGLIGIBLE
    return Smoother(
        patterns=top[:, seen] / cosines[seen],
        roughness=(sines[seen] / cosines[seen] / balance) ** 2,
        to_coefficients=directions[:, seen] / cosines[seen],
        unseen=directions[:, ~seen] * balance,
    )


def choose_lam(score: Callable[[float], float], roughness: Array, most_df: float = np.inf) -> float:
    """Return the λ of least `score`, among fits with at most `most_df` degrees of freedom.

    The range comes from `roughness`, so the chosen fit does not depend on any units. A grid
    finds the best valley, since such scores often have several, and Brent's method its floor.
    """
    from scipy.optimize import minimize_scalar

    rough = roughness[roughness > 0]
    if not rough.size:
        return 0.0
    lowest, highest = np.log(1e-4 / rough.max()), np.log(1e6 / rough.min())
    grid = np.arange(highest, lowest, -0.5)
    if np.isfinite(most_df):
        df = np.sum(1 / (1 + np.outer(np.exp(grid), roughness)), axis=1)
        grid = grid[: max(np.sum(df <= most_df), 1)]
    scores = np.array([score(np.exp(point)) for point in grid])
    # Among scores that only rounding separates, take the first, which is the smoothest.
    best = int(np.argmax(scores <= scores.min() * (1 + 1e-10)))
    if best in (0, len(grid) - 1):
        return float(np.exp(grid[best]))
    floor = minimize_scalar(
        lambda step: score(np.exp(grid[best] + step)),
        bounds=(-0.5, 0.5),
        method="bounded",
        options={"xatol": 1e-7},
    )
    return float(np.exp(grid[best] + floor.x))
