"""Comparisons that the tests against mgcv share."""

import numpy as np
from numpy.testing import assert_allclose

from fdalab.additive.significance import parametric_df


def assert_coefficients(fit, expected):
    """Compare all but p-values that rest on few groups: there mgcv's are too small."""
    table, expected = fit.parametric.to_numpy(), np.array(expected, dtype=float)
    few = np.isfinite(parametric_df(fit._fit))
    assert_allclose(table[:, :3], expected[:, :3], rtol=0.02, atol=1e-3)
    assert_allclose(table[~few, 3], expected[~few, 3], rtol=0.02, atol=1e-3)
    assert np.all(table[few, 3] > expected[few, 3])
