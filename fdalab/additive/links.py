"""Link functions, with the derivatives of the mean that Newton's method needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from fdalab.core.checks import Array


@dataclass(frozen=True)
class Link:
    """η = g(μ)."""

    name: str
    of_mean: Callable[[Any], Array]
    expand: Callable[[Array], Iterator[Array]]
    """Yields μ, then its first four derivatives by η, each only when it is asked for."""

    def mean(self, eta: Array) -> Array:
        return next(self.expand(eta))

    def __reduce__(self) -> tuple[Callable[[str], "Link"], tuple[str]]:
        return _named, (self.name,)


def _identity(eta: Array) -> Iterator[Array]:
    yield eta
    yield np.ones_like(eta)
    yield from [np.zeros_like(eta)] * 3


def _log(eta: Array) -> Iterator[Array]:
    yield from [np.exp(eta.clip(-300, 300))] * 5


def _inverse(eta: Array) -> Iterator[Array]:
    for power, factor in enumerate([1, -1, 2, -6, 24], start=1):
        yield factor / eta**power


def _sqrt(eta: Array) -> Iterator[Array]:
    yield eta * np.abs(eta)  # a negative η has no mean, and must not pass for its opposite
    yield from (2 * each for each in _identity(eta))


def _logit(eta: Array) -> Iterator[Array]:
    yield (mu := 1 / (1 + np.exp(-eta.clip(-34, 34))))
    yield (slope := mu * (1 - mu))
    yield (bend := slope * (1 - 2 * mu))
    yield slope * (1 - 6 * slope)
    yield bend * (1 - 12 * slope)


def _probit(eta: Array) -> Iterator[Array]:
    eta = np.clip(eta, -7.9, 7.9)
    yield special.ndtr(eta)
    yield (slope := np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi))
    yield -eta * slope
    yield (eta**2 - 1) * slope
    yield (3 - eta**2) * eta * slope


def _cloglog(eta: Array) -> Iterator[Array]:
    rate = np.exp(np.clip(eta, -34, 3.5))
    yield -np.expm1(-rate)
    yield (slope := rate * np.exp(-rate))
    yield slope * (1 - rate)
    yield slope * (1 - 3 * rate + rate**2)
    yield slope * (1 - 7 * rate + 6 * rate**2 - rate**3)


def _cauchit(eta: Array) -> Iterator[Array]:
    yield np.clip(0.5 + np.arctan(eta) / np.pi, 1e-15, 1 - 1e-15)
    yield (slope := 1 / (np.pi * (spread := 1 + eta**2)))
    yield slope * -2 * eta / spread
    yield slope * (6 * eta**2 - 2) / spread**2
    yield slope * 24 * eta * (1 - eta**2) / spread**3


LINKS = {
    link.name: link
    for link in [
        Link("identity", np.positive, _identity),
        Link("log", np.log, _log),
        Link("inverse", np.reciprocal, _inverse),
        Link("sqrt", np.sqrt, _sqrt),
        Link("logit", special.logit, _logit),
        Link("probit", special.ndtri, _probit),
        Link("cloglog", lambda mu: np.log(-np.log1p(-mu)), _cloglog),
        Link("cauchit", lambda mu: np.tan(np.pi * (mu - 0.5)), _cauchit),
    ]
}


def _named(name: str) -> Link:
    return LINKS[name]
