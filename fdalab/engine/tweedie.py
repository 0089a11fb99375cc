"""Tweedie's family: a Poisson number of gamma amounts, so positive or exactly zero."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fdalab.core.checks import Array
from fdalab.engine.calculus import Series
from fdalab.engine.exponential import Exponential, tally
from fdalab.engine.family import Saturated, stirling_error

_NODES = 300  # beyond this many distinct responses, their densities are interpolated


def _power(parameter: float) -> float:
    return float(1.01 + 0.98 * special.expit(parameter))


class Tweedie(Exponential):
    """The variance is φμᵖ. The parameter is the logit of p's place between 1.01 and 1.99."""

    name, links, known_scale = "tw", ("log",), False
    mean_range, ranges = (0, np.inf), ((-12, 12),)
    repeats_hide_noise = True

    @property
    def power(self) -> float:
        return _power(self.parameters[0])

    def shown_parameters(self) -> dict[str, float]:
        return {"p": self.power}

    def check(self, y: Array, weights: Array, name: str) -> None:
        self._refuse(y < 0, y, name, "zero or more")

    def first_guess(self, y: Array, weights: Array) -> Array:
        return np.log(y + 0.1 * y.mean())

    def guess_parameters(self, y: Array, eta: Array, weights: Array) -> ArrayLike:
        return 0

    def likely_scales(self, y: Array) -> list[float]:
        """Near p = 1 the amounts are all alike, and a common response may be just one of them."""
        p = self.power
        return list(np.quantile(y[y > 0], [0.05, 0.5]) ** (2 - p) / (2 - p)) if p < 1.2 else []

    def _variance_by_mean(self, eta: Array) -> Series:
        p, mu = self.power, self.mean(eta)
        return [special.poch(p - k + 1, k) * mu ** (p - k) for k in range(3)]

    def deviances(self, y: Array, eta: Array) -> Array:
        p, unit = self.power, y + (y == 0)
        miss = (eta - np.log(unit)).clip(*self.link.limits)
        rising = np.where(y > 0, np.expm1((2 - p) * miss), np.exp((2 - p) * miss)) / (2 - p)
        return 2 * unit ** (2 - p) * (rising - (y > 0) * np.expm1((1 - p) * miss) / (1 - p))

    def slopes(self, y: Array, eta: Array, count: int) -> Series:
        p, eta = self.power, eta.clip(*self.link.limits)
        rising, falling = np.exp((2 - p) * eta), y * np.exp((1 - p) * eta)
        return [(2 - p) ** k * rising - (1 - p) ** k * falling for k in range(count)]

    def saturated(self, y: Array, weights: Array) -> Saturated:
        from scipy.interpolate import CubicSpline

        logs, totals = tally(np.log(y[y > 0]), weights[y > 0])  # at μ = 0, a zero is certain
        nodes = logs if len(logs) <= _NODES else np.linspace(logs[0], logs[-1], _NODES)

        def value(parameters: Array, log_scale: float) -> float:
            p = _power(parameters[0])
            log_rates = (2 - p) * nodes - log_scale - np.log(2 - p)
            densities = _log_density_at_mean(log_rates[:, None], (2 - p) / (p - 1))
            if nodes is not logs:
                densities = CubicSpline(nodes, densities)(logs)
            return totals @ (densities - logs)

        return value

    def below(self, y: Array, eta: Array, scale: float) -> Array:
        p, mu = self.power, self.mean(eta)[..., None]
        rates = mu ** (2 - p) / (scale * (2 - p))
        counts, step = _likely_counts(rates, np.sqrt(rates))
        chances = step * np.exp(counts * np.log(rates) - rates - special.gammaln(counts + 1))
        amounts = y[..., None] / (scale * (p - 1) * mu ** (p - 1))
        within = special.gammainc(counts * (2 - p) / (p - 1), amounts)
        return np.exp(-rates[..., 0]) + np.sum(chances * within, axis=-1)


def _likely_counts(centres: Array, spreads: Array) -> tuple[Array, Array]:
    """Return the counts that matter in a bell-shaped series, and their spacing.

    A wide bell needs only every few of its terms, each standing for its neighbours.
    """
    step = np.maximum(spreads / 4, 1)
    first = np.maximum(np.floor(centres - 7 * spreads), 1)
    needed = np.nanmax((np.minimum(centres, 7 * spreads) + 7 * spreads + 9) / step, initial=1)
    return first + step * np.arange(needed), step


def _log_density_at_mean(log_rates: Array, shape: float) -> Array:
    """Return log(y f(y)) at μ = y, by summing over the number of amounts."""
    # From a million amounts on, their total is normal, and its density grows as their root.
    beyond, log_rates = np.maximum(log_rates[:, 0] - 14, 0), np.minimum(log_rates, 14)
    rates = np.exp(log_rates)
    counts, step = _likely_counts(rates, np.sqrt(rates / (1 + shape)))
    # In this form no two large numbers cancel.
    terms = (1 + shape) * (counts - rates - counts * np.log1p((counts - rates) / rates))
    terms += np.log(step * np.sqrt(shape) / (2 * np.pi))
    terms -= stirling_error(counts) + stirling_error(shape * counts)
    top = terms.max(axis=1)
    return beyond / 2 + top + np.log(np.exp(terms - top[:, None]).sum(axis=1))
