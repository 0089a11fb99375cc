"""Families with parameters besides the mean and φ (Wood, Pya and Säfken 2016)."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.special import xlogy

from fdalab.core.checks import Array
from fdalab.engine.calculus import Series, chain, times
from fdalab.engine.exponential import Poisson, constants, tally, whole
from fdalab.engine.family import Family, Saturated, stirling_error
from fdalab.engine.links import LINKS


class WithTheta(Family):
    """A family whose one parameter is log θ."""

    @property
    def theta(self) -> float:
        return math.exp(self.parameters[0])

    def shown_parameters(self) -> dict[str, float]:
        return {"θ": self.theta}


class NegativeBinomial(WithTheta, Poisson):
    """Counts with the variance μ + μ²/θ."""

    name, canonical_link, if_overdispersed = "nb", None, ""
    ranges = ((-10, 14),)

    def check(self, y: Array, weights: Array, name: str) -> None:
        self._refuse(y < 0, y, name, "zero or more")
        advice = (
            "For a rate, model its count, with offset(log(exposure)) in the formula; for other "
            "amounts use family='quasipoisson', 'tw' or 'gamma'."
        )
        self._refuse(~whole(y), y, name, "counts", advice)

    def guess_parameters(self, y: Array, eta: Array, weights: Array) -> ArrayLike:
        mu = self.mean(eta)
        excess = weights @ (((y - mu) ** 2 - mu) / (1 + mu) ** 2) / (weights @ (mu / (1 + mu)) ** 2)
        return -np.log(np.clip(excess, 0.01, 100))

    def _variance_by_mean(self, eta: Array) -> Series:
        mu = self.mean(eta)
        return [mu + mu**2 / self.theta, 1 + 2 * mu / self.theta, *constants(2 / self.theta, 0)]

    def slopes(self, y: Array, eta: Array, count: int) -> Series:
        if self.link.name != "log":
            return super().slopes(y, eta, count)
        # Then μ / (μ + θ) is a logistic function of η, and all the rest are multiples of it.
        share = LINKS["logit"].expand(eta - self.parameters[0], count - 1)
        first, *rest = ((y + self.theta) * each for each in share)
        return [first - y, *rest]

    def deviances(self, y: Array, eta: Array) -> Array:
        mu, theta = self.mean(eta), self.theta
        excess = y - mu
        of_count = y * np.log1p(theta * excess / (mu * (y + theta)) + (y == 0))
        return np.where(mu > 0, 2 * (of_count - theta * np.log1p(excess / (mu + theta))), np.nan)

    def saturated(self, y: Array, weights: Array) -> Saturated:
        counts, totals = tally(y, weights)
        poisson = xlogy(counts, counts) - counts - special.gammaln(counts + 1)

        def value(parameters: Array, _: float) -> float:
            theta = np.exp(parameters[0])
            errors = stirling_error(theta + counts) - stirling_error(theta)
            return totals @ (poisson + errors - np.log1p(counts / theta) / 2)

        return value

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        return special.betainc(self.theta, np.floor(y) + 1, 1 / (1 + self.mean(eta) / self.theta))


class Beta(WithTheta):
    """Shares with the variance μ(1 - μ) / (1 + θ)."""

    name, links = "betar", ("logit", "probit", "cloglog", "cauchit")
    mean_range, ranges = (0, 1), ((-5, 18),)
    repeats_hide_noise = True

    def check(self, y: Array, weights: Array, name: str) -> None:
        advice = (
            "Divide percentages by 100. If some shares are exactly 0 or 1, use "
            "family='quasibinomial'."
        )
        self._refuse((y <= 0) | (y >= 1), y, name, "strictly between 0 and 1", advice)

    def first_guess(self, y: Array, weights: Array) -> Array:
        return self.link.of_mean(0.9 * y + 0.1 * y.mean())

    def guess_parameters(self, y: Array, eta: Array, weights: Array) -> ArrayLike:
        mu = self.mean(eta)
        ratio = weights @ (mu * (1 - mu)) / (weights @ (y - mu) ** 2 + 1e-30)
        return np.log(max(ratio - 1, 0.1))

    def _shapes(self, eta: Array) -> tuple[Array, Array]:
        return self.theta * self.mean(eta), self.theta * self.link.complement(eta)

    def losses(self, y: Array, eta: Array) -> Array:
        """Return -2 log likelihood: the deviance would need a search in every row."""
        a, b = self._shapes(eta)
        normaliser = special.gammaln(a) + special.gammaln(b) - special.gammaln(self.theta)
        return 2 * (normaliser - (a - 1) * np.log(y) - (b - 1) * np.log1p(-y))

    def _by_mean(self, eta: Array, count: int) -> Series:
        """Return the derivatives of log Γ(a) + log Γ(b) by μ, from the first on."""
        of_a, of_b = (_polygammas(each, count) for each in self._shapes(eta))
        return [self.theta ** (k + 1) * (of_a[k] - (-1) ** k * of_b[k]) for k in range(count)]

    def slopes(self, y: Array, eta: Array, count: int) -> Series:
        first, *rest = self._by_mean(eta, count)
        by_mean = [y, first - self.theta * np.log(y / (1 - y)), *rest]
        return chain(by_mean, self.link.expand(eta, count))[1:]

    def information(self, eta: Array, count: int) -> Series:
        mu = self.link.expand(eta, count)
        return times(chain(self._by_mean(eta, count + 1)[1:], mu), times(mu[1:], mu[1:]))

    def deviances(self, y: Array, eta: Array) -> Array:
        best = self.link.of_mean((self.theta * y + 0.5) / (self.theta + 1))
        for _ in range(30):
            step = self.slopes(y, best, 1)[0] / self.information(best, 1)[0]
            best = best - step.clip(-1, 1)
            if np.abs(step).max() < 1e-6:
                break
        return np.maximum(self.losses(y, eta) - self.losses(y, best), 0)

    def saturated(self, y: Array, weights: Array) -> Saturated:
        return lambda *_: 0.0

    def variance(self, eta: Array) -> Array:
        return self.mean(eta) * self.link.complement(eta) / (1 + self.theta)

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        return special.betainc(*self._shapes(eta), y)


def _polygammas(x: Array, count: int) -> Series:
    """Return ψ(x) and its derivatives, to about 1e-10. SciPy's take ten times as long.

    The recurrence ψ(x) = ψ(x + 1) - 1/x climbs to where Stirling's series is accurate.
    """
    inverses = 1 / (x + np.arange(8)[:, None])
    powers, z, series = inverses, 1 / (x + 8), [special.digamma(x)]
    for k in range(1, count):
        powers = powers * inverses
        bernoulli = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30}
        terms = [b * math.factorial(j + k - 1) / math.factorial(j) for j, b in bernoulli.items()]
        tail = z * z * np.polyval(terms[::-1], z * z) + math.factorial(k - 1)
        size = math.factorial(k) * (powers.sum(axis=0) + z**k * z / 2) + z**k * tail
        series.append((-1) ** (k + 1) * size)
    return series


class ScaledT(Family):
    """The mean plus σ times Student's t on ν > 3. The parameters are log(ν - 3) and log σ."""

    name, links = "scat", ("identity", "log")
    ranges = ((-10, 12), (-200, 200))
    repeats_hide_noise = True

    @property
    def df(self) -> float:
        return 3 + math.exp(self.parameters[0])

    @property
    def width(self) -> float:
        return math.exp(self.parameters[1])

    def shown_parameters(self) -> dict[str, float]:
        return {"ν": self.df, "σ": self.width}

    def check(self, y: Array, weights: Array, name: str) -> None:
        # Beyond ν / (ν + 1) of the rows on one value, the likelihood grows as σ shrinks to zero.
        distinct, totals = tally(y, weights)
        common = (y == distinct[totals.argmax()]) & (totals.max() >= 0.75 * totals.sum())
        self._refuse(common, y, name, "varied", "Use a family for counts or for two outcomes.")
        if not self.link.has_units:
            self._refuse((y <= 0) & (y.max() <= 0), y, name, "somewhere positive, with this link")

    def first_guess(self, y: Array, weights: Array) -> Array:
        inner = y.clip(*np.quantile(y, [0.05, 0.95]))
        return inner if self.link.has_units else np.log(np.maximum(inner, 0.01 * np.abs(y).mean()))

    def with_floor(self, y: Array, rough_fit: Callable[[], Array]) -> Self:
        return replace(self, floor=1e-7 * np.subtract(*np.quantile(y, [0.9, 0.1])))

    def guess_parameters(self, y: Array, eta: Array, weights: Array) -> ArrayLike:
        """Match two quantiles of the residuals' sizes."""
        middle, far = np.quantile(np.abs(y - self.mean(eta)), [0.6, 0.97]) + self.floor + 1e-80
        choices = np.linspace(-1.5, 3, 40)
        middles, fars = special.stdtrit(3 + np.exp(choices), [[0.8], [0.985]])
        best = np.abs(fars / middles - far / middle).argmin()
        return choices[best], np.log(middle / middles[best])

    def deviances(self, y: Array, eta: Array) -> Array:
        squares = (y - self.mean(eta)) ** 2 + self.floor**2
        return (self.df + 1) * np.log1p(squares / (self.width**2 * self.df))

    def slopes(self, y: Array, eta: Array, count: int) -> Series:
        # Half the deviance is (ν + 1) log|μ - y + iσ√ν|, plus a constant.
        mu = self.link.expand(eta, count)
        inverse = 1 / (mu[0] - y + 1j * math.hypot(self.width * math.sqrt(self.df), self.floor))
        by_mean, term = [y], (self.df + 1) * inverse
        for k in range(1, count + 1):
            by_mean.append(term.real)
            term = -k * term * inverse
        return (by_mean if self.link.has_units else chain(by_mean, mu))[1:]

    def information(self, eta: Array, count: int) -> Series:
        slope, factor = self.link.expand(eta, count)[1:], (self.df + 1) / (self.df + 3)
        return [factor * each / self.width**2 for each in times(slope, slope)]

    def saturated(self, y: Array, weights: Array) -> Saturated:
        total = weights.sum()

        def value(parameters: Array, _: float) -> float:
            half = (3 + np.exp(parameters[0])) / 2
            ratio = half * np.log1p(0.5 / half) + stirling_error(half + 0.5) - stirling_error(half)
            return total * (ratio - 0.5 - np.log(2 * np.pi) / 2 - parameters[1])

        return value

    def reach(self, eta: Array) -> Array:
        return self.width / self.link.expand(eta, 1)[1]

    def sigma(self, eta: Array, scale: float) -> float:
        return self.width

    def variance(self, eta: Array) -> Array:
        return np.full(eta.shape, self.width**2 * self.df / (self.df - 2))

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        return special.stdtr(self.df, (y - self.mean(eta)) / self.width)
