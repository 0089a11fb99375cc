"""A prediction from a few points of a curve is less sure than one from the whole of it."""

import numpy as np
import pytest

import fdalab as fl

T, RNG = np.linspace(0, 1, 61), np.random.default_rng(0)
TRUE = RNG.normal(size=(500, 8)) / np.arange(1, 9) @ np.cos(np.pi * np.outer(range(8), T))
Y = RNG.normal(np.trapezoid(TRUE * 4 * np.sin(2 * np.pi * T), T), 0.2)
VALUES = RNG.normal(TRUE, 0.2)
CURVES = fl.smooth(T, VALUES[:100], fl.BSpline((0, 1), 15))
NEW = CURVES.smooth_new(np.where(RNG.uniform(size=(400, 61)).argsort() < 3, VALUES[100:], np.nan))


@pytest.mark.parametrize(
    "band",
    [
        lambda: fl.penalized_regression(CURVES, Y[:100]).band(NEW, observation=True),
        lambda: fl.fpc_regression(CURVES, Y[:100]).band(NEW, observation=True),
        lambda: fl.gam("y ~ lf(x)", {"y": Y[:100], "x": CURVES}).band({"x": NEW}, observation=True),
    ],
)
def test_the_band_for_an_observation_covers(band):
    limits = band()
    assert 0.9 < np.mean((limits["lower"] < Y[100:]) & (limits["upper"] > Y[100:])) < 0.99
