"""A normal response whose standard deviation has a linear predictor of its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np
from scipy import special

from fdalab.core.checks import Array
from fdalab.engine.calculus import Series
from fdalab.engine.family import Family, Saturated


class GaussianLocationScale(Family):
    """η has two rows: the mean μ, and log σ.

    No residual counts as smaller than the `floor`, or σ could vanish where μ meets a lone point.
    """

    name, links, n_predictors = "gaulss", ("identity",), 2
    repeats_hide_noise = True

    def check(self, y: Array, weights: Array, name: str) -> None:
        """Any response will do."""

    def first_guess(self, y: Array, weights: Array) -> Array:
        return np.array([y, np.full(len(y), np.log(y.std()))])

    def with_floor(self, y: Array, rough_fit: Callable[[], Array]) -> Self:
        typical = np.median(np.abs(y - rough_fit()[0]))
        return replace(self, floor=max(0.02 * typical, 1e-6 * y.std()))

    def mean(self, eta: Array) -> Array:
        return eta[0]

    def variance(self, eta: Array) -> Array:
        return np.exp(2 * eta[1].clip(-150, 150))

    def sigma(self, eta: Array, scale: float) -> float:
        return float(np.sqrt(self.variance(eta).mean()))

    def deviances(self, y: Array, eta: Array) -> Array:
        return (y - eta[0]) ** 2 / self.variance(eta)

    def losses(self, y: Array, eta: Array) -> Array:
        return ((y - eta[0]) ** 2 + self.floor**2) / self.variance(eta) + 2 * eta[1]

    def slopes(self, y: Array, eta: Array, count: int) -> Series:
        """The derivative of order k has k axes, each of which picks μ or log σ."""
        errors, precision = eta[0] - y, 1 / self.variance(eta)
        by_mean = precision * np.array(
            [(errors**2 + self.floor**2) / 2, errors, 1 + 0 * y, 0 * y, 0 * y]
        )
        series = []
        for order in range(1, count + 1):
            by_spread = np.indices((2,) * order).sum(axis=0)
            series.append(by_mean[order - by_spread] * (-2.0) ** by_spread[..., None])
        series[0][1] += 1
        return series

    def information(self, eta: Array, count: int) -> Series:
        zeros = np.zeros(eta.shape[1])
        return [np.array([[1 / self.variance(eta), zeros], [zeros, zeros + 2]])]

    def saturated(self, y: Array, weights: Array) -> Saturated:
        value = -weights.sum() * np.log(2 * np.pi) / 2
        return lambda *_: value

    def reach(self, eta: Array) -> Array:
        return np.array([np.exp(eta[1]), np.ones(eta.shape[1])])

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        return special.ndtr((y - eta[0]) * np.exp(-eta[1]))
