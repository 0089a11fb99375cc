"""Families that a variance function defines: var(y) = φ V(μ) / w."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from scipy import special
from scipy.special import gammaln, xlogy

from fdalab.core.checks import Array
from fdalab.engine.calculus import Series, chain, over, times
from fdalab.engine.family import Family, Saturated, stirling_error

TINY = 1e-200
"""A floor for a sum of squares, so that an exact fit has a logarithm."""


class Exponential(Family):
    """Half the deviance has the derivative (μ - y) μ′/V."""

    @abstractmethod
    def _variance_by_mean(self, eta: Array) -> Series:
        """Return V(μ) and its first three derivatives by μ."""

    @property
    def has_variance_function(self) -> bool:
        return not self.estimates_parameters

    def variance(self, eta: Array) -> Array:
        return self._variance_by_mean(eta)[0]

    def _ratio(self, eta: Array, mu: Series) -> Series:
        """Return μ′/V, to one order fewer than `mu`."""
        return over(mu[1:], chain(self._variance_by_mean(eta)[: len(mu) - 1], mu))

    def slopes(self, y: Array, eta: Array, count: int) -> Series:
        mu = self.link.expand(eta, count - self.canonical)
        errors = [mu[0] - y, *mu[1:count]]
        if not self.canonical:
            return times(errors, self._ratio(eta, mu))
        return [-each for each in errors] if self.link.name == "inverse" else errors

    def information(self, eta: Array, count: int) -> Series:
        if self.canonical:
            return self.slopes(eta, eta, count + 1)[1:]
        mu = self.link.expand(eta, count)
        return times(mu[1:], self._ratio(eta, mu))

    def pearson(self, y: Array, eta: Array) -> Series:
        """Return (y - μ)²/V and its first two derivatives."""
        mu = self.link.expand(eta, 2)
        errors = [mu[0] - y, *mu[1:]]
        return over(times(errors, errors), chain(self._variance_by_mean(eta)[:3], mu))

    def dispersion(self, y: Array, eta: Array, weights: Array, df_residual: float) -> float:
        """Return 1 if φ is known, and otherwise Fletcher's correction of the Pearson estimate."""
        if self.known_scale:
            return 1.0
        errors, (variance, slope, *_) = y - self.mean(eta), self._variance_by_mean(eta)
        pearson = weights @ (errors**2 / variance) / max(df_residual, 1e-8)
        return max(float(pearson / (1 + max(np.mean(slope * errors / variance), -0.9))), TINY)


def constants(*values: float) -> Series:
    return [np.array(each) for each in values]


def like_normal(weights: Array) -> Saturated:
    """Return the normal distribution's saturated log likelihood."""
    n, constant = len(weights), float(np.log(weights / (2 * np.pi)).sum())
    return lambda _, log_scale: (constant - n * log_scale) / 2


def whole(values: Array) -> Array:
    return np.abs(values - np.round(values)) <= 1e-6 * np.maximum(values, 1)


def _count(rates: Array, exposures: Array) -> Array:
    """Say which rates could be a count over its exposure, if rounded to two decimals."""
    counts = rates * exposures
    return np.abs(counts - np.round(counts)) <= 0.0051 * exposures * (exposures != 1) + 1e-6


class Gaussian(Exponential):
    name, links, canonical_link = "gaussian", ("identity", "log", "inverse", "sqrt"), "identity"
    known_scale = False

    def check(self, y: Array, weights: Array, name: str) -> None:
        if not self.linear:
            self._refuse((y <= 0) & (y.max() <= 0), y, name, "somewhere positive, with this link")

    def first_guess(self, y: Array, weights: Array) -> Array:
        return y if self.linear else self.link.of_mean(np.maximum(y, 0.01 * np.abs(y).mean()))

    def _variance_by_mean(self, eta: Array) -> Series:
        return [np.ones_like(eta), *constants(0, 0, 0)]

    def deviances(self, y: Array, eta: Array) -> Array:
        return (y - self.mean(eta)) ** 2

    def saturated(self, y: Array, weights: Array) -> Saturated:
        return like_normal(weights)

    def log_likelihood(self, y: Array, eta: Array, weights: Array, scale: float) -> float:
        greatest_at = max(weights @ self.deviances(y, eta) / len(y), TINY)
        return super().log_likelihood(y, eta, weights, greatest_at)

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        return special.ndtr((y - self.mean(eta)) / np.sqrt(scale))


class Binomial(Exponential):
    name, links = "binomial", ("logit", "probit", "cloglog", "cauchit", "log")
    canonical_link, mean_range, counts_trials = "logit", (0, 1), True
    if_overdispersed = "family='quasibinomial'"

    def check(self, y: Array, weights: Array, name: str) -> None:
        advice = "For counts, write cbind(successes, failures)."
        self._refuse((y < 0) | (y > 1), y, name, "between 0 and 1", advice)
        if self.known_scale:
            advice = (
                "Give the number of trials behind each as weights; if there were no trials, use "
                "family='betar' or 'quasibinomial'."
            )
            self._refuse(
                ~whole(y) & ~_count(y, weights), y, name, "a share of whole trials", advice
            )

    def first_guess(self, y: Array, weights: Array) -> Array:
        return self.link.of_mean((weights * y + 0.5) / (weights + 1))

    def _variance_by_mean(self, eta: Array) -> Series:
        mu = self.mean(eta)
        return [mu * self.link.complement(eta), 1 - 2 * mu, *constants(-2, 0)]

    def deviances(self, y: Array, eta: Array) -> Array:
        if self.link.symmetric and not np.any(y * (1 - y)):  # one logarithm a row, and not four
            return -2 * np.log(self.mean((2 * y - 1) * eta))
        mu, rest = self.mean(eta), self.link.complement(eta)
        deviances = 2 * (
            y * np.log(y / mu + (y == 0)) + (1 - y) * np.log((1 - y) / rest + (y == 1))
        )
        return np.where(rest > 0, deviances, np.nan)

    def saturated(self, y: Array, weights: Array) -> Saturated:
        mixed = (y > 0) & (y < 1)
        n, p = weights[mixed], y[mixed]
        ways = gammaln(n + 1) - gammaln(n * p + 1) - gammaln(n * (1 - p) + 1)
        value = float(np.sum(ways + n * (p * np.log(p) + (1 - p) * np.log1p(-p))))
        return lambda *_: value

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        return np.where(y >= 1, 1, (y >= 0) * self.link.complement(eta))


class Poisson(Exponential):
    name, links = "poisson", ("log", "identity", "sqrt")
    canonical_link: ClassVar[str | None] = "log"
    mean_range, if_overdispersed = (0, np.inf), "family='nb' or 'quasipoisson'"

    def check(self, y: Array, weights: Array, name: str) -> None:
        self._refuse(y < 0, y, name, "zero or more")
        if self.known_scale and not whole(y).all():
            advice = (
                "Give a rate its exposure as weights; for other amounts use "
                "family='quasipoisson', 'tw' or 'gamma'."
            )
            self._refuse(~_count(y, weights), y, name, "counts", advice)

    def first_guess(self, y: Array, weights: Array) -> Array:
        return self.link.of_mean(y + 0.1 * min(y[y > 0].min(), 1))

    def _variance_by_mean(self, eta: Array) -> Series:
        return [self.mean(eta), *constants(1, 0, 0)]

    def deviances(self, y: Array, eta: Array) -> Array:
        mu = self.mean(eta)
        deviances = 2 * (y * np.log1p((y - mu) / mu + (y == 0)) - (y - mu))
        return np.where(mu > 0, deviances, np.nan) if self.link.has_units else deviances

    def saturated(self, y: Array, weights: Array) -> Saturated:
        if not whole(y).all():  # a rate: its weight is the exposure that makes it a count
            y, weights = y * weights, np.ones(len(y))
        counts, totals = tally(y, weights)
        value = float(totals @ (xlogy(counts, counts) - counts - gammaln(counts + 1)))
        return lambda *_: value

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        return special.gammaincc(np.floor(y) + 1, self.mean(eta))


def tally(values: Array, weights: Array) -> tuple[Array, Array]:
    """Return the distinct values, and the total weight of each."""
    distinct, positions = np.unique(values, return_inverse=True)
    return distinct, np.bincount(positions, weights)


class Quasi(Exponential):
    """A variance function with a free φ. Its score is an extended quasi-likelihood."""

    known_scale, if_overdispersed = False, ""

    def saturated(self, y: Array, weights: Array) -> Saturated:
        return like_normal(2 * np.pi * weights)

    def log_likelihood(self, y: Array, eta: Array, weights: Array, scale: float) -> float:
        return np.nan

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        raise ValueError(
            f"The {self.name} family has a mean and a variance but no distribution, so it has no "
            "band for an observation. Use family='nb', 'tw' or 'betar'."
        )


class QuasiPoisson(Quasi, Poisson):
    name = "quasipoisson"


class QuasiBinomial(Quasi, Binomial):
    name = "quasibinomial"


class Gamma(Exponential):
    name, links, canonical_link = "gamma", ("inverse", "log", "identity"), "inverse"
    known_scale, mean_range = False, (0, np.inf)

    def check(self, y: Array, weights: Array, name: str) -> None:
        self._refuse(y <= 0, y, name, "positive", "For amounts with zeros, use family='tw'.")

    def first_guess(self, y: Array, weights: Array) -> Array:
        return self.link.of_mean(y)

    def _variance_by_mean(self, eta: Array) -> Series:
        mu = self.mean(eta)
        return [mu**2, 2 * mu, *constants(2, 0)]

    def deviances(self, y: Array, eta: Array) -> Array:
        ratio = y / self.mean(eta)
        return 2 * (ratio - 1 - np.log(ratio))

    def saturated(self, y: Array, weights: Array) -> Saturated:
        distinct, counts = np.unique(weights, return_counts=True)
        constant = np.log(y).sum()

        def value(_: Array, log_scale: float) -> float:
            shape = distinct * np.exp(-log_scale)
            return counts @ (np.log(shape / (2 * np.pi)) / 2 - stirling_error(shape)) - constant

        return value

    def log_likelihood(self, y: Array, eta: Array, weights: Array, scale: float) -> float:
        # R counts a weight here as so many repeats of the row.
        at_one = self.saturated(np.ones(1), np.ones(1))(np.empty(0), np.log(scale))
        return float(weights @ (at_one - np.log(y) - self.deviances(y, eta) / (2 * scale)))

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        return special.gammainc(1 / scale, y / (scale * self.mean(eta)))
