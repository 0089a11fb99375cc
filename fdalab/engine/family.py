"""What the engine asks of a distribution."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fdalab.core.checks import Array
from fdalab.engine.calculus import Series
from fdalab.engine.links import Link

_HALF_LOG_TAU = np.log(2 * np.pi) / 2

Saturated = Callable[[Array, float], float]
"""The log likelihood at a loss of zero, as a function of a family's `parameters` and log φ."""


@dataclass(frozen=True)
class Family(ABC):
    """A distribution and a link.

    With prior weights w, the log likelihood is `saturated` - Σ w `losses` / 2φ. The loss is
    usually the deviance.
    """

    link: Link
    parameters: tuple[float, ...] = ()
    """Any besides the mean and φ, each on a scale without ends."""
    estimates_parameters: bool = False
    floor: float = 0
    """A least size for the noise, in families whose likelihood would otherwise have no top."""

    name: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    """The default comes first."""
    canonical_link: ClassVar[str | None] = None
    known_scale: ClassVar[bool] = True
    """Whether φ is 1."""
    mean_range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    ranges: ClassVar[tuple[tuple[float, float], ...]] = ()
    """How far the search may take each of the `parameters`."""
    n_predictors: ClassVar[int] = 1
    counts_trials: ClassVar[bool] = False
    """Whether the response is a share of successes, out of as many trials as its weight."""
    repeats_hide_noise: ClassVar[bool] = False
    """Whether a weight repeats its row, in a family whose users may expect it to divide φ."""
    if_overdispersed: ClassVar[str] = ""
    """What to use when the data vary more than a family without a free spread allows."""

    @abstractmethod
    def check(self, y: Array, weights: Array, name: str) -> None:
        """Refuse a response that the distribution cannot give."""

    @abstractmethod
    def first_guess(self, y: Array, weights: Array) -> Array:
        """Return an η near the data, and well inside its range."""

    @abstractmethod
    def deviances(self, y: Array, eta: Array) -> Array:
        """Return each row's deviance at a prior weight of one; NaN if its mean is impossible."""

    @abstractmethod
    def slopes(self, y: Array, eta: Array, count: int) -> Series:
        """Return the first `count` derivatives of half the loss by η."""

    @abstractmethod
    def information(self, eta: Array, count: int) -> Series:
        """Return the expected second derivative, which is Fisher's weight; then its derivatives."""

    @abstractmethod
    def saturated(self, y: Array, weights: Array) -> Saturated: ...

    @abstractmethod
    def variance(self, eta: Array) -> Array:
        """Return the variance of the response, at φ = 1 and a prior weight of one."""

    @abstractmethod
    def below(self, y: Array, eta: Array, scale: float) -> Array:
        """Return the probability of a response of at most `y`, at a prior weight of one."""

    def losses(self, y: Array, eta: Array) -> Array:
        return self.deviances(y, eta)

    def mean(self, eta: Array) -> Array:
        return self.link.mean(eta)

    def log_likelihood(self, y: Array, eta: Array, weights: Array, scale: float) -> float:
        """Return the log likelihood that AIC uses."""
        saturated = self.saturated(y, weights)(np.array(self.parameters), np.log(scale))
        return float(saturated - weights @ self.losses(y, eta) / (2 * scale))

    def dispersion(self, y: Array, eta: Array, weights: Array, df_residual: float) -> float:
        """Return the φ by which the coefficients' covariance is multiplied."""
        return 1.0

    def sigma(self, eta: Array, scale: float) -> float:
        """Return one number for the size of the noise."""
        return float(np.sqrt(scale))

    def reach(self, eta: Array) -> Array:
        """Return the change in η over which the weights change by about their own size."""
        return np.abs(eta) + (np.abs(eta).mean() / 100 if self.link.has_units else 1)

    def at_edge(self, y: Array) -> Array:
        """Say which responses the mean can reach only as η becomes infinite."""
        return np.isin(y, self.mean_range) & (not self.link.has_units)

    def at(self, parameters: ArrayLike) -> Self:
        return replace(self, parameters=tuple(np.ravel(parameters).tolist()))

    def with_floor(self, y: Array, rough_fit: Callable[[], Array]) -> Self:
        """Return the family with its `floor` set, if it needs one. `rough_fit()` gives an η."""
        return self

    def guess_parameters(self, y: Array, eta: Array, weights: Array) -> ArrayLike:
        """Return rough `parameters` for a fit."""
        return self.parameters

    def likely_scales(self, y: Array) -> list[float]:
        """Return values of φ near which the likelihood may have peaks of its own."""
        return []

    def shown_parameters(self) -> dict[str, float]:
        """Return the `parameters` by name, on their usual scales."""
        return {}

    @property
    def canonical(self) -> bool:
        """Whether Newton's weights are Fisher's."""
        return self.link.name == self.canonical_link

    @property
    def has_variance_function(self) -> bool:
        """Whether the variance is a known function of the mean, times φ."""
        return False

    @property
    def linear(self) -> bool:
        """Whether the loss is exactly quadratic in the coefficients."""
        return self.canonical and self.link.name == "identity"

    def _refuse(self, wrong: Array, y: Array, name: str, wanted: str, advice: str = "") -> None:
        if wrong.any():
            raise ValueError(
                f"The response of the {self.name} family must be {wanted}, but {name} is not in "
                f"{wrong.sum()} row(s), as in {y[wrong][0]:g}. {advice}".strip()
            )


def stirling_error(x: ArrayLike) -> Array:
    """Return log Γ(x) minus Stirling's approximation, without their difference's rounding."""
    x = np.asarray(x, dtype=float)
    inverse = 1 / x**2
    errors = np.array((1 / 12 - (1 / 360 - (1 / 1260 - inverse / 1680) * inverse) * inverse) / x)
    small = x[x < 20]
    errors[x < 20] = special.gammaln(small) - (small - 0.5) * np.log(small) + small - _HALF_LOG_TAU
    return errors
