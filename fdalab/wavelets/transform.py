"""The periodic wavelet transform of gridded data g = Ry, and each coefficient's variance.

Arrays have shape (series, positions, columns). With `every_shift`, each step keeps both the even
and the odd positions, as two series.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fdalab.core.checks import Array

_WIDEST_BAND = 40
_BLOCK = 2**22

THRESHOLDS = {
    "hard": lambda detail, limit: np.where(np.abs(detail) > limit, detail, 0),
    "soft": lambda detail, limit: np.sign(detail) * np.maximum(np.abs(detail) - limit, 0),
}


@dataclass(frozen=True, eq=False)
class Transform:
    """The steps that reduce series of `length`, a power of two, to 8 positions."""

    h: Array
    g: Array
    length: int
    every_shift: bool

    @property
    def n_levels(self) -> int:
        return self.length.bit_length() - 4

    def _windows(self, values: Array) -> list[Array]:
        """Return the values that each tap of a filter meets, at the positions that are kept."""
        length, taps = values.shape[1], len(self.h)
        wrapped = np.hstack([values, values[:, np.arange(taps) % length]])
        if self.every_shift:
            wrapped = np.concatenate([wrapped[:, :-1], wrapped[:, 1:]])
        return [wrapped[:, tap : tap + length : 2] for tap in range(taps)]

    def analyse(self, series: Array) -> tuple[Array, list[Array]]:
        """Return the coarsest series, and the details of each level, finest first."""
        details = []
        for _ in range(self.n_levels):
            windows = np.array(self._windows(series))
            series, detail = (
                np.array([self.h, self.g]) @ windows.reshape(len(self.h), -1)
            ).reshape(2, *windows.shape[1:])
            details.append(detail)
        return series, details

    def synthesise(self, series: Array, details: list[Array]) -> Array:
        """Undo `analyse`. Where every shift was kept, this averages over the shifts."""
        for detail in details[::-1]:
            count, half, columns = series.shape
            pairs = len(self.h) // 2
            both = np.array([series, detail])
            both = np.concatenate([both[:, :, np.arange(1 - pairs, 0) % half], both], axis=2)
            earlier = np.array(
                [both[:, :, start : start + half] for start in reversed(range(pairs))]
            )
            taps = np.stack([self.h.reshape(-1, 2), self.g.reshape(-1, 2)], axis=1).reshape(-1, 2)
            finer = (taps.T @ earlier.reshape(2 * pairs, -1)).reshape(2, count, half, columns)
            series = finer.transpose(1, 2, 0, 3).reshape(count, 2 * half, columns)
            if self.every_shift:
                series = (series[: count // 2] + np.roll(series[count // 2 :], 1, axis=1)) / 2
        return series

    def variances(self, gridding: sparse.csr_array) -> list[Array]:
        """Return the details' variances, for data of variance one. The rows may hold many series.

        Kovac and Silverman's observation is that the covariance RR' is banded, and that each
        step keeps it so. All the variances then cost O(n).
        """
        # A point beside a long gap would widen the whole band: transform its column instead.
        wide = np.bincount(gridding.indices, minlength=gridding.shape[1]) > _WIDEST_BAND
        narrow = gridding[:, ~wide] if wide.any() else gridding
        covariance = (narrow @ narrow.T).tocoo()
        lags = np.abs(covariance.col - covariance.row)
        band = np.zeros((gridding.shape[0], lags.max(initial=0) + 1))
        band[np.minimum(covariance.row, covariance.col), lags] = covariance.data
        band, variances = band.reshape(-1, self.length, band.shape[1]), []
        for _ in range(self.n_levels):
            half, windows = band.shape[1] // 2, self._windows(band)
            smoothing, differencing = (_band_step(taps, band.shape[2]) for taps in (self.h, self.g))
            # A lag of a whole period, either way, leads back to the same coefficient.
            own = 2 * differencing[..., ::half].sum(axis=2, keepdims=True) - differencing[..., :1]
            steps = np.concatenate([own, smoothing], axis=2)
            both = windows[0] @ steps[0]
            for window, matrix in zip(windows[1:], steps[1:], strict=True):
                both += window @ matrix
            variances.append(both[..., :1])
            band = both[..., 1:]
        columns, step = np.flatnonzero(wide), max(_BLOCK // gridding.shape[0], 1)
        for start in range(0, len(columns), step):
            block = gridding[:, columns[start : start + step]].toarray()
            for total, detail in zip(
                variances,
                self.analyse(block.reshape(-1, self.length, block.shape[1]))[1],
                strict=True,
            ):
                total += np.sum(detail**2, axis=2, keepdims=True)
        return [np.maximum(each, 0) for each in variances]

    def mirror_factors(self) -> Iterator[Array]:
        """Yield what a detail's variance is multiplied by if the series's halves are mirror images.

        A wavelet ψ that straddles an end meets the same noise twice. For even noise the factor is
        exactly 1 + ψ·(ψ reflected). This is for one series, with every shift.
        """
        h, g = (
            np.fft.fft(np.bincount(np.arange(len(f)) % self.length, f, self.length))
            for f in (self.h, self.g)
        )
        below, offsets = np.ones(self.length), np.zeros(1, dtype=int)
        for level in range(self.n_levels):
            stretched = np.arange(self.length) * 2**level % self.length
            overlaps = np.fft.ifft((below * g[stretched]) ** 2).real
            below, offsets = below * h[stretched], np.concatenate([offsets, offsets + 2**level])
            positions = offsets[:, None] + np.arange(0, self.length, 2 ** (level + 1))
            yield np.maximum(1 + overlaps[(-1 - 2 * positions) % self.length, None], 0)


def _band_step(taps: Array, width: int) -> Array:
    """Return M, for which the filtered band's row k is Σₒ (row 2k + o of the band) @ M[o]."""
    size, new_width = len(taps), (width + len(taps)) // 2
    first, second, lag = np.indices((size, size, new_width)).reshape(3, -1)
    distance = np.abs(2 * lag + second - first)
    cell = (np.minimum(first, 2 * lag + second) * width + distance) * new_width + lag
    products = (taps[first] * taps[second])[distance < width]
    return np.bincount(cell[distance < width], products, size * width * new_width).reshape(
        size, width, -1
    )
