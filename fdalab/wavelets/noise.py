"""The size of the noise about a curve that may have jumps and spikes."""

from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, special

from fdalab.core.checks import Array

MAD_TO_SD = 1.4826
CUTOFF = 3  # a difference of more standard deviations is taken for signal
# The variance of a standard normal within the cutoff
TRIMMED_VARIANCE = special.chdtr(3, CUTOFF**2) / special.chdtr(1, CUTOFF**2)
_LEAST_IN_A_WINDOW = 64
_BURST, _LOUD = 48, 2  # the least length of a burst, and its sd over that allowed for
_ALIKE = 1.8  # the ratio of two measures of one burst's sd
_SPIKY = 1.5  # the ratio of a root mean square to the sd that a median suggests
LEAST_FOR_TONES, _LEAST_FOR_SHARING = 96, 24  # distinct x
_TONAL = 3  # the ratio of two measures of the variance, beyond chance or a negative correlation
_CHANCE_RANGE = 8  # of the log of local variances that are truly equal, times the root of their df


def rounding_variance(y: Array, step: float) -> float:
    """Return the variance that rounding adds to readings that sweep through several steps.

    Neighbours on a slow curve share their rounding error, so differences would miss it.
    """
    return step**2 / 12 if step and np.ptp(np.quantile(y, [0.25, 0.75])) > 1.5 * step else 0.0


def squares_between(threes: Array, fives: Array, step: float) -> tuple[Array, Array]:
    """Return a square of noise at each distinct x, and its degrees of freedom: 0 if it is signal.

    Differences of three points suffer less from jumps, and those of five from bends. Either can
    only add to the noise, so the smaller wins.
    """
    both = (_trimmed(np.abs(each), step, len(threes) + 2) for each in (threes, fives))
    return min(both, key=lambda pair: pair[0].sum() / pair[1].sum())


def between_tones(means: Array, counts: Array, variance: float) -> float:
    """Return the noise's variance, if a quick cycle has made the differences' `variance` too large.

    A weekly pattern is in most of the differences, but in only a few of the highest frequencies.
    """
    power = np.abs(fft.rfft(means)[len(means) // 4 :]) ** 2 / np.sum(1 / counts)
    quiet = float(np.median(power) / np.log(2))
    return quiet if len(means) >= LEAST_FOR_TONES and _TONAL * quiet < variance else variance


def shared_by_repeats(x: Array, means: Array, counts: Array, within: float, step: float) -> float:
    """Return the variance of noise that the readings of one x share, or zero if none is clear.

    Readings of one sample, taken in triplicate, agree far better than neighbouring samples do.
    """
    if len(x) < _LEAST_FOR_SHARING:
        return 0.0
    even = np.ones(len(x))
    threes, fives = (differences(x, means, even, width) for width in (3, 5))
    squares, df = squares_between(threes, fives, step)
    seen, expected = squares.sum() / df.sum(), within * np.mean(1 / counts)
    is_clear = seen > expected * np.exp(_CHANCE_RANGE / np.sqrt(len(x)))
    is_clear &= between_tones(means, even, seen) == seen
    return float(seen - expected) if is_clear and _is_white(x, means, even) else 0.0


def differences(x: Array, means: Array, counts: Array, width: int) -> Array:
    """Return divided differences of `width` points, scaled to the variance of one reading."""
    xs, ys, shares = (sliding_window_view(v, len(x) - width + 1) for v in (x, means, 1 / counts))
    span, products = xs[-1] - xs[0], np.ones(xs.shape)
    for first, second in combinations(range(width), 2):
        gap = (xs[second] - xs[first]) / span
        products[first] *= -gap
        products[second] *= gap
    weights = np.reciprocal(products, out=products)
    variances = np.einsum("ij,ij,ij->j", weights, weights, shares)
    return np.einsum("ij,ij->j", weights, ys) / np.sqrt(variances)


def _trimmed(sizes: Array, step: float, length: int) -> tuple[Array, Array]:
    """Return the squares of the differences that are noise, and ones that mark them.

    The median only says which are too large to be noise. It would not do as the estimate: with
    rounded readings it is often zero.
    """
    typical = np.maximum(np.median(sizes), _local_median(sizes))
    # A median of few differences is itself unsure, so the cutoff widens as Student's t does.
    cutoff = special.stdtrit(len(sizes) / 2, special.ndtr(CUTOFF))
    small = sizes <= cutoff * MAD_TO_SD * typical + 2 * step
    # A jump also touches the differences to each side of those that give it away.
    clear = small & np.append(small[1:], True) & np.append(True, small[:-1])
    both = np.zeros((2, length))
    squares, df = both[:, (length - len(sizes)) // 2 :][:, : len(sizes)]
    df[:] = clear if clear.any() else small
    squares[:] = df * sizes**2 / TRIMMED_VARIANCE
    return both[0], both[1]


def _local_median(sizes: Array) -> Array:
    """Return the median of the nearest quarter, interpolated between six windows."""
    width = min(max(len(sizes) // 4, _LEAST_IN_A_WINDOW), len(sizes))
    windows = sliding_window_view(sizes, width)
    early = np.arange(3) * (len(windows) - 1) // 5
    starts = np.append(early, len(windows) - 1 - early[::-1])
    medians = np.sort(windows[starts])[:, width // 2]
    return np.interp(np.arange(len(sizes)), starts + (width - 1) / 2, medians)


def noise_variances(squares: Array, df: Array, floor: float) -> tuple[float, Array]:
    """Return the noise's mean variance, and the variance to allow for at each point.

    The second is that of the nearest quarter, if those differ by more than chance. It is never
    below the first: a local estimate that fell short would let noise through.
    """
    overall = max(squares.sum() / df.sum(), floor)
    width = max(len(df) // 4, int(_LEAST_IN_A_WINDOW / max(df.mean(), 1))) | 1
    if width >= len(df):
        return overall, np.full(len(df), overall)
    sums = np.cumsum([np.append(0, squares), np.append(0, df)], axis=1)
    local_squares, local_df = sums[:, width:] - sums[:, :-width]
    local = np.maximum(local_squares / np.maximum(local_df, 1), floor)
    if local.max() < local.min() * np.exp(_CHANCE_RANGE / np.sqrt(local_df.mean())):
        return overall, np.full(len(df), overall)
    return overall, np.pad(np.maximum(overall, local), width // 2, "edge")


def burst_factors(x: Array, means: Array, counts: Array, fives: Array, allowed: Array) -> Array:
    """Return by how much the noise's variance exceeds that `allowed`: 1, except in a burst.

    A burst is a loud stretch that looks like noise, and is too short to set its quarter's variance.
    `fives` are the differences of five points.
    """
    squares = np.pad(fives**2, 2, "reflect") / allowed
    loud = ndimage.uniform_filter1d(1.0 * (squares > (_LOUD / MAD_TO_SD) ** 2), _BURST // 2 | 1)
    # A lull does not end a burst.
    stretches = ndimage.label(ndimage.maximum_filter1d(loud > 0.5, _BURST // 4 | 1))[0]
    factors = np.ones(len(x))
    for (rows,) in ndimage.find_objects(stretches):
        if len(x[rows]) >= _BURST and _is_white(x[rows], means[rows], counts[rows]):
            factors[rows] = ndimage.uniform_filter1d(squares[rows], _BURST | 1)
    return np.maximum(factors, 1)


def _is_white(x: Array, means: Array, counts: Array) -> bool:
    """Say whether differences are alike at gaps of 1 to 3, unlike a wave's, and none is a spike."""
    by_gap = [
        np.hstack([differences(x[k::gap], means[k::gap], counts[k::gap], 5) for k in range(gap)])
        for gap in (1, 2, 3)
    ]
    sizes = [np.sqrt(np.mean(each**2)) for each in by_gap]
    squares = differences(x, means, counts, 3) ** 2
    nearby = ndimage.uniform_filter1d(squares, _BURST // 2 | 1)
    is_spiky = np.mean((_SPIKY * MAD_TO_SD) ** 2 * squares <= nearby) > 0.5
    return bool(max(sizes) < _ALIKE * min(sizes) and not is_spiky)
