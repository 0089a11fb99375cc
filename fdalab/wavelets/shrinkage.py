"""`wavelet_regression` on bare arrays: measure the noise, choose a wavelet, and shrink."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from fdalab.core.checks import Array
from fdalab.wavelets.correlation import Spectrum, noise_spectra
from fdalab.wavelets.jumps import find_jumps
from fdalab.wavelets.noise import (
    LEAST_FOR_TONES,
    between_tones,
    burst_factors,
    differences,
    noise_variances,
    rounding_variance,
    shared_by_repeats,
    squares_between,
)
from fdalab.wavelets.readings import are_stairs, reading_step
from fdalab.wavelets.rules import THRESHOLDS, posterior_means, share_removed, sure_threshold
from fdalab.wavelets.spinning import LONG, Spinner

RULES = ("wiener", "universal", "sure", "bayes")
NOISES = ("auto", "independent", "correlated")
WAVELETS = ("haar", "db2", "db3", "sym8")
_CLOSE = 30  # a difference in cost that makes a wavelet count e times less
_LEAST_WEIGHT = 0.1
_HEAVY = 6  # times the usual count of readings
_CLEAR_GAIN = 6  # in cost, before noise is taken to be correlated
_LEAST_VARIANCE = 1e-30  # where y has a range of one
_CHARGE = 1.4  # for keeping a detail, times the log of the number in its level
# The squared size, in noise variances, at which each pass halves a detail. The pilot's is a
# multiple of the charge.
_PILOT, _WIENER, _POLISH = 1.2, 1.4, 0.5
_POLISHING = (
    16  # passes times the filter's length: the shorter it is, the longer it goes on gaining
)
_DOUBTFUL = 0.1  # the same, for a detail of the fit to count half in the band


@dataclass(frozen=True, eq=False)
class Series:
    """The mean response at each distinct x, and what is known of its noise."""

    x: Array
    means: Array
    counts: Array
    """How many independent readings each mean is worth."""
    variance: float
    """Of one reading on average, were the noise independent."""
    local_variances: Array
    step: float
    """That of rounded readings or counts, or else zero."""
    bursts: Array | float = 1.0
    """How many times larger the variance is than `local_variances`, at each x."""
    repeats: str = "independent"
    """Whether the readings of one x have "shared" noise, or that is "doubtful"."""
    spectrum: Spectrum | None = None
    in_doubt: bool = False
    """Whether the noise, taken to be independent, shows signs of correlation."""

    @classmethod
    def of(cls, x: Array, y: Array, noise: str) -> "Series":
        """Take rows in the order of x, with y centred and of a range of about one."""
        firsts = np.flatnonzero(np.append(True, x[1:] != x[:-1]))
        counts = np.diff(firsts, append=len(x))
        x, means = x[firsts], np.add.reduceat(y, firsts) / counts
        if len(x) == len(y) and are_stairs(y):
            return cls(x, y, counts, _LEAST_VARIANCE, np.full(len(x), _LEAST_VARIANCE), 0)
        step, repeats = reading_step(y, len(x)), "independent"
        if len(y) >= 2 * len(x):  # enough repeats to show the noise by themselves
            squares, df = np.add.reduceat((y - means.repeat(counts)) ** 2, firsts), counts - 1
            within, may_burst = squares.sum() / df.sum(), False
            shared = noise != "independent" and shared_by_repeats(x, means, counts, within, step)
            if shared and len(x) < LEAST_FOR_TONES:  # too few to tell it from a rough curve
                repeats = "doubtful"
            elif shared:
                repeats = "shared"
                squares = squares + shared * df
                counts = (shared + within) / (shared + within / counts)
        else:
            threes, fives = (differences(x, means, counts, width) for width in (3, 5))
            squares, df = squares_between(threes, fives, step)
            seen = squares.sum() / df.sum()
            quiet = seen if noise == "correlated" else between_tones(means, counts, seen)
            squares, may_burst = (squares, True) if quiet == seen else (quiet * df, False)
        floor = max(rounding_variance(y, step), _LEAST_VARIANCE)
        variance, local = noise_variances(squares, df, floor)
        if variance == _LEAST_VARIANCE:
            return cls(x, means, counts, variance, local, step)
        bursts = burst_factors(x, means, counts, fives, local + step**2) if may_burst else 1.0
        variance += float(np.mean(local * (bursts - 1)))
        series = cls(x, means, counts, variance, local, step, bursts, repeats)
        if noise == "independent":
            return series
        auto = noise == "auto"
        spectra = noise_spectra(x, means, local, series.precisions, only_if_rising=auto)
        if not spectra:
            return series
        options = [replace(series, spectrum=each) for each in spectra]
        correlated = min(options, key=lambda each: min(each.costs()))
        # Crowded features raise the levels too, but are described more briefly as features.
        if auto and min(correlated.costs()) > min(series.costs()) - _CLEAR_GAIN:
            return replace(series, in_doubt=True)
        return correlated

    @property
    def precisions(self) -> Array:
        """How many readings of the local variance each mean is worth."""
        return self.counts / self.bursts

    @property
    def inflation(self) -> float:
        """The noise's variance, over what the differences between neighbours suggest."""
        return self.spectrum.variance if self.spectrum else 1.0

    @cached_property
    def _jumps(self) -> tuple[Array, int]:
        if self.spectrum or self.step:  # such noise makes jumps of its own
            return np.zeros(len(self.x)), 0
        return find_jumps(self.x, self.means, self.local_variances / self.precisions)

    def costs(self, rule: str = "universal") -> list[float]:
        """Return how briefly each of `WAVELETS` describes the series."""
        rest = replace(self, means=self.means - self._jumps[0]) if rule == "wiener" else self
        return [Shrinker(rest, Spinner(self.x, each, 1)).cost for each in WAVELETS]

    def best_wavelets(self, rule: str) -> dict[str, float]:
        """Return the briefest wavelet with its weight, and the next if it comes close."""
        costs = self.costs(rule)
        first, second = np.argsort(costs, kind="stable")[:2]
        weight = float(special.expit((costs[first] - costs[second]) / _CLOSE))
        if weight < _LEAST_WEIGHT or len(self.x) >= LONG:
            return {WAVELETS[first]: 1.0}
        return {WAVELETS[first]: 1 - weight, WAVELETS[second]: weight}

    def shrinker(self, wavelet: str) -> "Shrinker":
        return Shrinker(self, Spinner(self.x, wavelet, 5 if len(self.x) < LONG else 3))

    def anchored(self, fitted: Array) -> Array:
        """Draw a fit back to any mean of many readings that it clearly misses, such as controls.

        The transform gives each distinct x the same say, however well it was measured.
        """
        gaps, heavy = self.means - fitted, self.counts >= _HEAVY * np.median(self.counts)
        return fitted + heavy * gaps**3 / (gaps**2 + self.local_variances / self.precisions)

    def fit(self, wavelet: str, rule: str, threshold: str | None) -> tuple[Array, Array, int]:
        """Return the estimate, the share of each level that it keeps, and its number of jumps."""
        if rule != "wiener" or wavelet in ("haar", "db1"):  # Haar's wavelet needs no help
            return *self.shrinker(wavelet).fit(rule, threshold), 0
        jumps, count = self._jumps
        rest = replace(self, means=self.means - jumps)
        fitted, kept = rest.shrinker(wavelet).fit(rule, threshold)
        return fitted + jumps, kept, count


@dataclass(frozen=True, eq=False)
class Shrinker:
    """A series in one wavelet."""

    series: Series
    spinner: Spinner

    @cached_property
    def variances(self) -> Array:
        """The variance of the noise in each detail."""
        series, spinner = self.series, self.spinner
        variances = spinner.variances(series.local_variances, series.precisions)
        if series.spectrum:
            variances *= self._factors(series.spectrum)
        if series.step:
            # Rare counts are far from normal: a detail must exceed what two of them could make.
            two = 2 * series.step / np.median(series.counts) * max(np.abs(spinner.wavelet.dec_hi))
            variances += two**2 / spinner.scale / self._limits
        return variances

    def _factors(self, spectrum: Spectrum) -> Array:
        spinner = self.spinner
        return spectrum.by_level(spinner.wavelet.name, len(spinner.scales)).repeat(spinner.sizes)

    @cached_property
    def _limits(self) -> Array:
        """The squared size, in noise variances, from which a detail is worth keeping."""
        return _CHARGE * np.log(2 * len(self.series.x) / self.spinner.scale)

    @property
    def cost(self) -> float:
        """The squared error of a hard threshold, plus charges for what it keeps and for noise."""
        squares = self.spinner.bends(self.series.means, self.variances) ** 2 / self.variances
        charges = np.minimum(squares, self._limits)
        if self.series.spectrum:
            charges += np.log(self._factors(self.series.spectrum))
        return float(np.vdot(charges, self.spinner.inside) / len(squares))

    def fit(self, rule: str, threshold: str | None) -> tuple[Array, Array]:
        """Return the estimate, and the share of each level that it keeps."""
        return self._wiener(threshold) if rule == "wiener" else self._by_level(rule, threshold)

    def _wiener(self, threshold: str | None) -> tuple[Array, Array]:
        """Shrink each detail by how large it is in a pilot fit, and then polish the result."""
        spinner, means, variances = self.spinner, self.series.means, self.variances
        details = spinner.details(means)
        pilot = self._by_level("universal", threshold)[0] if threshold else self._pilot(details)
        bends = spinner.details(pilot)
        slopes = spinner.of_slopes(pilot, bends, variances)
        bends -= slopes
        details -= slopes
        details *= (removed := share_removed(bends, variances, _WIENER))
        fitted, kept = means - spinner.series(details), 1 - spinner.level_means(removed)
        del details, removed, bends  # a long series is quicker if their memory can be used again

        # An average over shifts has small details of its own, where the copies disagreed.
        for _ in range(max(_POLISHING // spinner.wavelet.dec_len, 1)):
            bends = spinner.details(fitted)
            bends -= slopes
            bends *= share_removed(bends, variances, _POLISH)
            fitted -= spinner.series(bends)
        return fitted, kept

    def _pilot(self, details: Array) -> Array:
        """Return the fit of a nearly hard threshold."""
        spinner, means, variances = self.spinner, self.series.means, self.variances
        bends = details - spinner.of_slopes(means, details, variances)
        bends *= share_removed(bends, variances, _PILOT * self._limits, steep=True)
        return means - spinner.series(bends)

    def _by_level(self, rule: str, threshold: str | None) -> tuple[Array, Array]:
        """Apply a classical rule to each level."""
        spinner, means, sd = self.spinner, self.series.means, np.sqrt(self.variances)
        bends = spinner.bends(means, self.variances) / sd
        shrink = THRESHOLDS[threshold or "hard"]
        levels = []
        for level, inside, scale in zip(
            spinner.levels(bends), spinner.levels(spinner.inside), spinner.scales, strict=True
        ):
            if rule == "bayes":
                levels.append(posterior_means(level, inside, 1 / len(means)))
            elif rule == "sure":
                levels.append(shrink(level, sure_threshold(level[inside], len(means) / scale / 2)))
            else:
                levels.append(shrink(level, np.sqrt(2 * np.log(len(means)))))
        kept = np.hstack(levels)
        shares = kept != 0 if rule != "bayes" else kept / np.where(bends == 0, 1, bends)
        return means - spinner.series((bends - kept) * sd), spinner.level_means(shares)

    def squared_errors(self, fitted: Array) -> Array:
        """Return the expected squared error of a fit at each x.

        A detail that shows in the fit, however faintly, brings its noise and what was shrunk away.
        """
        spinner, variances = self.spinner, self.variances
        squares = spinner.bends(fitted, variances) ** 2
        shrunk_away = spinner.details(self.series.means - fitted) ** 2
        errors = squares / (squares + _DOUBTFUL * variances) * (variances + shrunk_away)
        # The coarse part has as many values as the last level, and keeps all their noise.
        spinner.levels(errors)[-1][:] += spinner.levels(variances)[-1]
        return spinner.series(errors, squared=True)
