import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fdalab.core.penalized import choose_lam, diagonalise


@given(st.integers(3, 30), st.integers(3, 12), st.floats(-4, 4), st.integers(0, 1000))
def test_matches_the_normal_equations(n, p, log_lam, seed):
    rng, lam = np.random.default_rng(seed), 10**log_lam
    x, y, root = rng.normal(size=(n, p)), rng.normal(size=n), np.diff(np.eye(p), 2, axis=0)
    inverse = np.linalg.inv(x.T @ x + lam * root.T @ root)
    smoother = diagonalise(x, root)
    assert_allclose(smoother.coefficients(y, lam), inverse @ x.T @ y, rtol=1e-6, atol=1e-8)
    assert smoother.kept(lam).sum() == pytest.approx(np.trace(x @ inverse @ x.T))
    spread = smoother.inverse_root(lam)
    assert_allclose(spread @ spread.T, inverse, rtol=1e-6, atol=1e-8)


def test_an_undetermined_direction_gets_the_shortest_solution():
    x, y = np.ones((4, 2)), np.arange(4.0)
    smoother = diagonalise(x, np.empty((0, 2)))
    assert smoother.rank == 1
    assert_allclose(smoother.coefficients(y, 0), [0.75, 0.75])


def test_choose_lam_takes_the_deeper_of_two_valleys():
    def score(lam):
        return min((np.log(lam) - 5) ** 2 + 2, (np.log(lam) + 3.3) ** 2 + 1)

    assert np.log(choose_lam(score, np.array([0, 1e-2, 1e2]))) == pytest.approx(-3.3, abs=1e-5)
