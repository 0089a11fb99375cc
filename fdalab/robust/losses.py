"""The losses ρ of M-estimation, as functions of u = residual / scale."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fdalab.core.checks import Array


class Loss(ABC):
    @abstractmethod
    def weights(self, u: Array) -> Array:
        """Return ψ(u) / u."""

    @abstractmethod
    def slopes(self, u: Array) -> Array:
        """Return ψ'(u)."""

    def psi(self, u: Array) -> Array:
        """Return the pull ψ = ρ'."""
        return u * self.weights(u)


class Square(Loss):
    """Least squares."""

    def weights(self, u: Array) -> Array:
        return np.ones_like(u)

    slopes = weights


class Huber(Loss):
    """The pull is capped at k."""

    k = 1.345

    def weights(self, u: Array) -> Array:
        return self.k / np.maximum(np.abs(u), self.k)

    def slopes(self, u: Array) -> Array:
        return 1.0 * (np.abs(u) <= self.k)


class Hampel(Loss):
    """The pull rises to a, is level to b, and falls to zero at c."""

    a, b, c = 2, 4, 8

    def weights(self, u: Array) -> Array:
        size = np.abs(u)
        return self.a / np.maximum(size, self.a) * ((self.c - size) / (self.c - self.b)).clip(0, 1)

    def slopes(self, u: Array) -> Array:
        size = np.abs(u)
        return (size <= self.a) - ((size > self.b) & (size <= self.c)) * self.a / (self.c - self.b)


@dataclass(frozen=True)
class Bisquare(Loss):
    """The pull falls smoothly to zero at c."""

    c: float

    def _inside(self, u: Array) -> Array:
        return np.maximum(1 - u * u / self.c**2, 0)

    def bounded_rho(self, u: Array) -> Array:
        """Return ρ, scaled by 6 / c² to rise from 0 to 1."""
        inside = self._inside(u)
        return 1 - inside * inside * inside

    def weights(self, u: Array) -> Array:
        return self._inside(u) ** 2

    def slopes(self, u: Array) -> Array:
        inside = self._inside(u)
        return inside * (5 * inside - 4)


LOSSES = {"huber": Huber(), "bisquare": Bisquare(4.685), "hampel": Hampel(), "ls": Square()}
BREAKDOWN = Bisquare(1.54764)  # the mean of its bounded ρ is ½ for normal noise
EFFICIENT = Bisquare(4.685061)  # 95% as efficient as least squares for normal noise
