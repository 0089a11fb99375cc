"""Finding separation: data for which the best coefficients are infinite."""

import numpy as np

from fdalab.additive.design import Design
from fdalab.additive.inference import Posterior
from fdalab.additive.pirls import Problem
from fdalab.core.checks import Array
from fdalab.core.penalized import factorise


def separation(problem: Problem, design: Design, posterior: Posterior, mu: Array) -> list[str]:
    """Refuse complete separation, and return a caution if there is separation in part.

    A steep curve can fit some rows exactly too. What marks separation is an unpenalised direction
    that those rows alone determine, so that nothing stops it from running away.
    """
    family = problem.family
    exact = (np.abs(problem.y - mu) < 1e-3) & (family.variance(problem.y) == 0)
    if not family.known_scale or not exact.any():
        return []
    sizes = np.linalg.norm(problem.matrix, axis=0)
    if family.name == "binomial" and np.all(np.abs(1 - problem.y - mu) > 0.99):
        raise ValueError(
            f"Complete separation: {design.terms_along(posterior.beta * sizes, 0.1)} can split the "
            "successes from the failures perfectly, so the best coefficients are infinite. Drop "
            "or simplify the term, or add data."
        )
    free = posterior.penalty == 0
    mixing = factorise(problem.gram(np.ones(len(mu)))[np.ix_(free, free)]).root
    shares, axes = np.linalg.eigh(mixing.T @ problem.gram(1.0 - exact)[np.ix_(free, free)] @ mixing)
    if not np.any(shares < 1e-10):
        return []
    direction = np.zeros(len(free))
    direction[free] = mixing @ axes[:, 0]
    return [
        f"Separation in {design.terms_along(direction * sizes, 0.1)}: some rows are fitted "
        "exactly, as when a level has only zeros. The coefficients concerned, and their standard "
        "errors and tests, mean nothing."
    ]
