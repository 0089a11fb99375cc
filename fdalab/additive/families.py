"""Distributions for the response: variances, deviances and likelihoods."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from scipy.special import betaln, digamma, gammaln, xlogy, zeta

from fdalab.additive.links import LINKS, Link
from fdalab.core.checks import Array, check_between, check_choice

Series = list[Any]
"""A function of η in each row, then its first derivative, its second, and so on."""


def _times(a: Series, b: Series) -> Series:
    """Leibniz's rule."""
    orders = range(min(len(a), len(b)))
    return [sum(math.comb(n, j) * a[j] * b[n - j] for j in range(n + 1)) for n in orders]


def _over(a: Series, b: Series) -> Series:
    """Leibniz's rule, solved for a quotient."""
    ratio: Series = []
    for n in range(min(len(a), len(b))):
        ratio.append((a[n] - sum(math.comb(n, j) * ratio[j] * b[n - j] for j in range(n))) / b[0])
    return ratio


@dataclass(frozen=True)
class Family(ABC):
    """A distribution with variance φV(μ)/w, where V is at most quadratic, and a link."""

    link: Link
    theta: float
    """The negative binomial's size; the others ignore it."""

    name: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    """The default comes first."""
    known_scale: ClassVar[bool] = True
    mean_range: ClassVar[tuple[float, float]] = (0, np.inf)
    response_range: ClassVar[str]

    @abstractmethod
    def variance_terms(self) -> tuple[float, float, float]:
        """Return (a, b, c) in V(μ) = a + bμ + cμ²."""

    @abstractmethod
    def allows(self, y: Array) -> Any:
        """Say which responses are possible."""

    @abstractmethod
    def deviances(self, y: Array, mu: Array) -> Array:
        """Return each row's deviance at a prior weight of one."""

    @abstractmethod
    def saturated(self, y: Array, weights: Array, scale: float) -> tuple[float, float, float]:
        """Return the log likelihood at μ = y, and its first two derivatives by log φ."""

    def log_likelihood(self, y: Array, weights: Array, deviance: float, scale: float) -> float:
        """Return the log likelihood that AIC uses."""
        return self.saturated(y, weights, scale)[0] - deviance / (2 * scale)

    def first_guess(self, y: Array, weights: Array) -> Array:
        return y + 0.1

    @property
    def canonical(self) -> bool:
        return self.link.name == self.links[0] and self.name != "nb"

    @property
    def linear(self) -> bool:
        """Whether the deviance is exactly quadratic in the coefficients."""
        return (self.name, self.link.name) == ("gaussian", "identity")

    def variance(self, mu: Array) -> Array:
        a, b, c = self.variance_terms()
        return a + mu * (b + c * mu)

    def _variance_series(self, mu: Series) -> Series:
        _, b, c = self.variance_terms()
        squares = _times(mu, mu)
        return [self.variance(mu[0]), *(b * mu[j] + c * squares[j] for j in range(1, len(mu)))]

    def derivatives(self, y: Array, eta: Array, count: int) -> tuple[Array, Series, Series]:
        """Return μ, the first `count` derivatives of half the deviance, and the Fisher weight
        μ′²/V with its derivatives.

        The first derivative is (μ - y)q with q = μ′/V. A canonical link makes q constant, and
        then the second derivative is the Fisher weight.
        """
        mu = list(islice(self.link.expand(eta), count + 1))
        errors = [mu[0] - y, *mu[1:count]]
        if self.canonical:
            slopes = [-each for each in errors] if self.link.name == "inverse" else errors
            return mu[0], slopes, slopes[1:]
        q = _over(mu[1:], self._variance_series(mu[:count]))
        return mu[0], _times(errors, q), _times(mu[1:count], q)

    def pearson(self, y: Array, eta: Array) -> Series:
        """Return (y - μ)²/V and its first two derivatives."""
        mu = list(islice(self.link.expand(eta), 3))
        errors = [mu[0] - y, *mu[1:]]
        return _over(_times(errors, errors), self._variance_series(mu))


class Gaussian(Family):
    name, links = "gaussian", ("identity", "log", "inverse", "sqrt")
    known_scale, mean_range, response_range = False, (-np.inf, np.inf), "finite"

    def variance_terms(self) -> tuple[float, float, float]:
        return 1, 0, 0

    def allows(self, y: Array) -> Any:
        return np.isfinite(y)

    def first_guess(self, y: Array, weights: Array) -> Array:
        return y if self.linear else np.maximum(y, 0.01 * np.abs(y).mean())

    def deviances(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2

    def log_likelihood(self, y: Array, weights: Array, deviance: float, scale: float) -> float:
        return super().log_likelihood(y, weights, deviance, max(deviance / len(y), 1e-200))

    def saturated(self, y: Array, weights: Array, scale: float) -> tuple[float, float, float]:
        return (np.log(weights).sum() - len(y) * np.log(2 * np.pi * scale)) / 2, -len(y) / 2, 0


class Binomial(Family):
    name, links = "binomial", ("logit", "probit", "cloglog", "cauchit", "log")
    mean_range, response_range = (
        (0, 1),
        "between 0 and 1 (for counts, give proportions and weights)",
    )

    def variance_terms(self) -> tuple[float, float, float]:
        return 0, 1, -1

    def allows(self, y: Array) -> Any:
        return (y >= 0) & (y <= 1)

    def first_guess(self, y: Array, weights: Array) -> Array:
        return (weights * y + 0.5) / (weights + 1)

    def deviances(self, y: Array, mu: Array) -> Array:
        if not np.any(y * (1 - y)):  # zeros and ones need a quarter of the logarithms
            return -2 * np.log(np.abs(1 - y - mu))
        return 2 * (xlogy(y, y / mu) + xlogy(1 - y, (1 - y) / (1 - mu)))

    def saturated(self, y: Array, weights: Array, scale: float) -> tuple[float, float, float]:
        mixed = (y > 0) & (y < 1)
        n, p = weights[mixed], y[mixed]
        ways = gammaln(n + 1) - gammaln(n * p + 1) - gammaln(n * (1 - p) + 1)
        return np.sum(ways + n * (p * np.log(p) + (1 - p) * np.log1p(-p))), 0, 0


class Poisson(Family):
    name, links, response_range = "poisson", ("log", "identity", "sqrt"), "zero or more"

    def variance_terms(self) -> tuple[float, float, float]:
        return 0, 1, 0

    def allows(self, y: Array) -> Any:
        return y >= 0

    def deviances(self, y: Array, mu: Array) -> Array:
        return 2 * (y * np.log(y / mu + (y == 0)) - (y - mu))

    def saturated(self, y: Array, weights: Array, scale: float) -> tuple[float, float, float]:
        return float(weights @ (xlogy(y, y) - y - gammaln(y + 1))), 0, 0


class Gamma(Family):
    name, links = "gamma", ("inverse", "log", "identity")
    known_scale, response_range = False, "positive"

    def variance_terms(self) -> tuple[float, float, float]:
        return 0, 0, 1

    def allows(self, y: Array) -> Any:
        return y > 0

    def first_guess(self, y: Array, weights: Array) -> Array:
        return y

    def deviances(self, y: Array, mu: Array) -> Array:
        return 2 * ((y - mu) / mu - np.log(y / mu))

    def log_likelihood(self, y: Array, weights: Array, deviance: float, scale: float) -> float:
        # R counts a weight here as so many repeats of the row.
        at_one = self.saturated(np.ones(1), np.ones(1), scale)[0]
        return float(weights @ (at_one - np.log(y))) - deviance / (2 * scale)

    def saturated(self, y: Array, weights: Array, scale: float) -> tuple[float, float, float]:
        distinct, counts = np.unique(weights, return_counts=True)
        shape = distinct / scale
        value = counts @ (shape * np.log(shape) - shape - gammaln(shape)) - np.log(y).sum()
        slopes = shape * (digamma(shape) - np.log(shape))
        return value, counts @ slopes, counts @ (shape - slopes - shape**2 * zeta(2, shape))


class NegativeBinomial(Poisson):
    name = "nb"

    def variance_terms(self) -> tuple[float, float, float]:
        return 0, 1, 1 / self.theta

    def derivatives(self, y: Array, eta: Array, count: int) -> tuple[Array, Series, Series]:
        if self.link.name != "log":
            return super().derivatives(y, eta, count)
        # Then μ / (μ + θ) is a logistic function of η, and all the rest are multiples of it.
        share = list(islice(LINKS["logit"].expand(eta - np.log(self.theta)), count))
        slopes = [(y + self.theta) * each for each in share]
        fisher = [self.theta * each for each in share[:-1]]
        return self.link.mean(eta), [slopes[0] - y, *slopes[1:]], fisher

    def deviances(self, y: Array, mu: Array) -> Array:
        pooled = (y + self.theta) * np.log1p((y - mu) / (mu + self.theta))
        return 2 * (y * np.log(y / mu + (y == 0)) - pooled)

    def saturated(self, y: Array, weights: Array, scale: float) -> tuple[float, float, float]:
        counts, position = np.unique(y, return_inverse=True)
        theta = self.theta
        ways = -betaln(theta, counts + 1) - np.log(counts + theta)
        values = ways + xlogy(counts, counts / (counts + theta)) - theta * np.log1p(counts / theta)
        return float(weights @ values[position]), 0, 0


FAMILIES: dict[str, type[Family]] = {
    each.name: each for each in (Gaussian, Binomial, Poisson, Gamma, NegativeBinomial)
}


def make_family(name: str, link: str | None, theta: float | None) -> Family:
    """Return the family of that name, with its default link unless another is named."""
    name = name.lower() if isinstance(name, str) else name
    check_choice(name, "family", FAMILIES)
    kind = FAMILIES[name]
    link = kind.links[0] if link is None else link
    check_choice(link, f"link, for the {name} family,", kind.links)
    if theta is not None:
        check_between(theta, "theta", 0)
        if name != "nb":
            raise ValueError("theta is only for family='nb'.")
    return kind(LINKS[link], 1.0 if theta is None else float(theta))
