"""Scores for choosing among fitted families. Lower is better in all of them."""

from dataclasses import replace

import numpy as np

from fdalab.core.checks import Array
from fdalab.nonlinear.search import BRISK, Batch, descend

CRITERIA = ("bic", "aicc", "cv", "wavelet_rmse", "wavelet_median")
PLAUSIBLE = 6
_FOLDS = 10


def information(rss: Array, y: Array, n_parameters: int) -> dict[str, Array]:
    """Return BIC and AICc, counting the noise variance as a parameter."""
    n, k = y.shape[-1], n_parameters + 1
    # Below this floor, differences among exact fits are only rounding.
    fit = n * np.log(np.maximum(rss / n, 1e-16 * y.var(axis=-1) + 1e-300))
    return {
        "bic": fit + k * np.log(n),
        "aicc": fit + (2 * k * n / (n - k - 1) if n > k + 1 else np.inf),
    }


def wavelet_distances(fitted: Array, wavelet_fit: Array) -> dict[str, Array]:
    """Return the thesis's two distances between a family's fit and the wavelet fit."""
    gaps = np.sort(np.abs(fitted - wavelet_fit), axis=-1)
    n = gaps.shape[-1]
    return {
        "wavelet_rmse": np.sqrt(np.vecdot(gaps, gaps) / n),
        "wavelet_median": (gaps[..., (n - 1) // 2] + gaps[..., n // 2]) / 2,
    }


def cross_validation(batch: Batch, theta: Array) -> Array:
    """Return the root mean squared error on every tenth point, refitting without it.

    The points are sorted, so the folds need no seed. Each refit starts from the full fit.
    """
    count, n = batch.y.shape
    folds = min(_FOLDS, n)
    rows = np.repeat(np.arange(count), folds)
    held_out = np.tile(np.arange(n) % folds == np.arange(folds)[:, None], (count, 1))
    masked = replace(batch[rows], mask=1.0 - held_out)
    with np.errstate(all="ignore"):
        errors = masked.residuals(descend(masked, theta[rows], 1e-7, BRISK.steps)[0])
        return np.fmin(np.sqrt(np.mean(errors[held_out].reshape(count, n) ** 2, axis=1)), np.inf)


def winners(scores: Array, sizes: Array, criterion: str) -> Array:
    """Return the best column of each row. Ties go to fewer parameters, then to the earlier."""
    scores = np.fmin(scores, np.inf)
    least = scores.min(axis=-1, keepdims=True)
    tied = scores <= (least + 1e-3 if criterion in ("bic", "aicc") else least * (1 + 1e-5))
    return np.argmin(np.where(tied, sizes, np.inf), axis=-1)
