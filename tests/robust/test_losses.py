import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.robust import norms

from fdalab.robust.losses import LOSSES

THEIRS = [norms.HuberT(), norms.TukeyBiweight(), norms.Hampel(), norms.LeastSquares()]


@pytest.mark.parametrize(("loss", "theirs"), list(zip(LOSSES.values(), THEIRS, strict=True)))
def test_losses_match_statsmodels(loss, theirs):
    u = np.linspace(-10, 10, 400)
    assert_allclose(loss.weights(u), theirs.weights(u), atol=1e-12)
    assert_allclose(loss.psi(u), theirs.psi(u), atol=1e-12)
    assert_allclose(loss.slopes(u), theirs.psi_deriv(u), atol=1e-12)
