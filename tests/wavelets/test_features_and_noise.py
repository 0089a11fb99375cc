"""`wavelet_regression` keeps spikes and jumps whole, and finds the size of awkward noise."""

import numpy as np
import pandas as pd
import pytest
import pywt
from numpy.testing import assert_allclose

import fdalab as fl

DESIGNS = {
    "even": lambda rng, n: np.arange(n),
    "jittered": lambda rng, n: np.arange(n) + rng.uniform(-0.4, 0.4, n),
    "gappy": lambda rng, n: np.sort(rng.choice(2 * n, n, replace=False)),
    "skewed": lambda rng, n: np.sort(rng.lognormal(0, 2, n)),
}
designs = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)


def rmse(fitted, truth):
    return np.sqrt(np.mean((fitted - truth) ** 2))


@designs
@pytest.mark.parametrize("n", [9, 30, 1000, 1024, 17_001])
def test_a_spike_keeps_its_height_and_spares_its_neighbours(design, n):
    rng = np.random.default_rng(n)
    x = design(rng, n)
    for at in (0, n // 7, n // 2):
        truth, y = 100.0 * (np.arange(n) == at), rng.normal(size=n)
        y[at] = 100
        fitted = fl.wavelet_regression(x, y).fitted
        assert fitted[at] == pytest.approx(100, abs=2)
        assert_allclose(fitted, truth, atol=5)


@designs
@pytest.mark.parametrize("n", [12, 777])
def test_a_jump_stays_between_its_two_points(design, n):
    rng, truth = np.random.default_rng(n), 100.0 * (np.arange(n) > n // 3)
    fit = fl.wavelet_regression(design(rng, n), truth + rng.normal(size=n))
    assert_allclose(fit.fitted, truth, atol=5)


def test_features_without_noise_come_back_exactly():
    x = np.arange(200)
    for y in (100.0 * (x == 50), 1.0 * (x > 70), 1.0 * (x // 25 % 2)):
        fit = fl.wavelet_regression(x, y)
        assert_allclose(fit.fitted, y, atol=1e-9)
        assert "No noise shows" in repr(fit)


def test_rounding_alone_is_noise():
    x = np.linspace(0, 1, 100)
    fit = fl.wavelet_regression(x, np.round(3 * np.sin(6 * x)))
    assert fit.sigma == pytest.approx(np.sqrt(1 / 12), rel=0.1)
    assert rmse(fit.fitted, 3 * np.sin(6 * x)) < fit.sigma


RESPONSES = {
    "rounded": (lambda x: 3 * np.sin(6 * x), lambda rng, f: np.round(rng.normal(f, 0.25))),
    "mostly rounding": (lambda x: 3 * np.sin(6 * x), lambda rng, f: np.round(rng.normal(f, 0.1))),
    "0 or 1": (lambda x: 0.1 + 0.1 * x, lambda rng, f: rng.binomial(1, f)),
    "rare counts": (lambda x: 0.02 + 0 * x, lambda rng, f: rng.poisson(f)),
    "growing counts": (lambda x: 9 * x**3, lambda rng, f: rng.poisson(f)),
    "unequal": (lambda x: 3 * x, lambda rng, f: rng.normal(f, 0.4 + 0.4 * f)),
}


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize(("curve", "observe"), RESPONSES.values(), ids=RESPONSES)
def test_awkward_noise_is_measured_and_removed(curve, observe, repeats):
    rng = np.random.default_rng(0)
    x = np.repeat(rng.uniform(size=1000 // repeats), repeats)
    y = observe(rng, curve(x))
    fit, noise = fl.wavelet_regression(x, 0.1 * y + 7), 0.1 * rmse(y, curve(x))
    assert fit.sigma == pytest.approx(noise, rel=0.15)
    assert rmse(fit.fitted, 0.1 * curve(x) + 7) < 0.6 * noise


def test_a_spike_among_rounded_readings_is_not_noise():
    y = np.round(np.random.default_rng(0).normal(0, 0.3, 500))
    noise, y[200] = y.std(), 100
    fit = fl.wavelet_regression(np.arange(500), y)
    assert fit.sigma == pytest.approx(noise, rel=0.15)
    assert fit.fitted[200] == pytest.approx(100, abs=2)


def test_uneven_x_does_not_turn_a_slope_into_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=500)
    fit = fl.wavelet_regression(x, np.sin(7 * x) + rng.normal(0, 0.01, 500))
    assert fit.sigma == pytest.approx(0.01, rel=0.15)
    assert rmse(fit.fitted, np.sin(7 * x)) < 0.005


@pytest.mark.parametrize("name", ["Blocks", "Bumps", "HeaviSine", "Doppler"])
def test_the_error_is_that_of_a_stationary_transform_told_the_noise(name):
    rng, signal = np.random.default_rng(0), pywt.data.demo_signal(name, 1024)
    signal *= 5 / signal.std()
    ours, theirs = [], []
    for y in signal + rng.normal(size=(5, 1024)):
        levels = pywt.swt(np.r_[y, y[::-1]], "sym4", 8, trim_approx=True)
        kept = [pywt.threshold(each, np.sqrt(2 * np.log(1024)), "hard") for each in levels[1:]]
        theirs.append(pywt.iswt([levels[0], *kept], "sym4")[:1024])
        ours.append(fl.wavelet_regression(np.arange(1024), y).fitted)
    assert rmse(ours, signal) < 1.1 * rmse(theirs, signal)


@pytest.mark.parametrize("copies", [2, 3])
def test_copies_of_the_rows_do_not_hide_the_noise(copies):
    x = np.arange(500)
    truth = np.sin(x / 40)
    y = truth + 0.3 * np.random.default_rng(0).normal(size=500)
    fit = fl.wavelet_regression(np.tile(x, copies), np.tile(y, copies))
    assert fit.sigma == pytest.approx(0.3, rel=0.15)
    assert rmse(fit.predict(x), truth) < 0.1


@pytest.mark.parametrize("places", [[30, 95, 170], [9, 40, 52, 101, 133, 180], range(5, 200, 10)])
def test_equal_spikes_without_noise_are_kept(places):
    y = 5.0 * np.isin(np.arange(200), places)
    assert_allclose(fl.wavelet_regression(np.arange(200), y).fitted, y, atol=1e-9)


STAIRS = {
    "long": np.arange(400) // 40,
    "short and equal": np.arange(200) // 4,
    "of unequal lengths": np.repeat(np.arange(8), [30, 2, 45, 12, 80, 9, 21, 33]),
    "up and down": np.repeat([0, 1, 3, 2, 5, 4, 6, 1], [9, 7, 8, 6, 9, 8, 7, 9]),
    "of unequal heights": np.repeat(np.cos(np.arange(30)), 12),
}


@pytest.mark.parametrize("y", STAIRS.values(), ids=STAIRS)
def test_a_staircase_without_noise_is_kept(y):
    assert_allclose(fl.wavelet_regression(np.arange(len(y)), y).fitted, y, atol=1e-9)


@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("fresh", [0.2, 0.5, 0.8])
def test_readings_that_were_filled_forwards_do_not_hide_the_noise(fresh, decimals):
    rng, x = np.random.default_rng(0), np.arange(2000)
    truth = 3 * np.sin(x / 200)
    y = pd.Series(rng.normal(truth)).round(decimals).where(rng.random(2000) < fresh).ffill().bfill()
    fit = fl.wavelet_regression(x, y)
    assert fit.sigma == pytest.approx(1, rel=0.15)
    assert rmse(fit.fitted, truth) < 0.3


def test_the_plot_of_a_long_fit_shows_a_spike():
    y = np.random.default_rng(0).normal(size=20_001)
    y[7777] = 100
    fit = fl.wavelet_regression(np.arange(len(y)), y)
    assert fit.plot().lines[-1].get_ydata().max() == fit.fitted.max()


def test_a_few_equal_spikes_are_kept_in_a_short_series():
    y = 5.0 * np.isin(np.arange(40), [3, 17, 22, 31])
    assert_allclose(fl.wavelet_regression(np.arange(40), y).fitted, y, atol=1e-9)


PLACES = np.arange(1000)
PEAK = 1 + 300 * np.exp(-(((PLACES - 500) / 40) ** 2))
BURSTS = {
    "a noisy stretch": lambda rng: rng.normal(PEAK, np.where(abs(PLACES - 200) < 50, 8, 1)),
    "counts": lambda rng: rng.poisson(PEAK),
    "a share of the mean": lambda rng: rng.normal(PEAK, PEAK / 10),
}


@pytest.mark.parametrize("case", BURSTS)
@pytest.mark.parametrize("seed", range(3))
def test_a_burst_of_noise_is_not_kept_as_signal(case, seed):
    y = BURSTS[case](np.random.default_rng(seed))
    fit, noise = fl.wavelet_regression(PLACES, y), rmse(y, PEAK)
    assert rmse(fit.fitted, PEAK) < noise / 2
    assert fit.sigma == pytest.approx(noise, rel=0.3)
    band, loudest = fit.band(observation=True), np.argsort(-abs(y - PEAK))[20:60]
    assert np.mean((abs(y - band["fit"]) < 2 * band["se"])[loudest]) > 0.8


@pytest.mark.parametrize("period", [3, 4, 8, 12])
def test_a_burst_of_waves_or_of_spikes_is_signal(period):
    shape = np.sin(2 * np.pi * PLACES / period) if period < 5 else PLACES % period == 0
    truth = 10 * shape * (abs(PLACES - 500) < 50)
    fit = fl.wavelet_regression(PLACES, np.random.default_rng(period).normal(truth))
    assert rmse(fit.fitted, truth) < 0.6


def test_events_that_come_in_pairs_are_noise_too():
    y = np.isin(np.arange(60), [4, 11, 12, 25, 26, 33, 48, 49]).astype(float)
    fit = fl.wavelet_regression(np.arange(60), y)
    assert fit.sigma == pytest.approx(y.std(), rel=0.3) and np.max(fit.fitted) < 0.5


def test_a_weekend_effect_is_not_taken_for_noise():
    day = np.arange(364)
    truth = (day % 7 > 4) + np.sin(day / 50)
    fit = fl.wavelet_regression(day, truth + np.random.default_rng(0).normal(0, 0.1, 364))
    assert rmse(fit.fitted, truth) < 0.1
    assert fit.sigma == pytest.approx(0.1, rel=0.3)


def test_triplicates_of_one_sample_share_its_noise():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 100).repeat(3)
    truth = np.sin(4 * x) + (x > 0.6)
    fit = fl.wavelet_regression(x, rng.normal(truth + rng.normal(0, 0.2, 100).repeat(3), 0.05))
    assert rmse(fit.fitted, truth) < 0.1
    assert fit.sigma == pytest.approx(np.hypot(0.2, 0.05), rel=0.25)


def test_many_controls_hold_the_fit_at_their_mean():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = np.append(np.zeros(200), rng.uniform(size=100))
        y = rng.normal(2 * x / (0.2 + x), 0.3)
        fit = fl.wavelet_regression(x, y)
        assert fit.predict([0])[0] == pytest.approx(y[:200].mean(), abs=0.3 / np.sqrt(200))


@pytest.mark.parametrize("months", [60, 120])
def test_a_season_that_the_repeats_agree_on_is_kept(months):
    rng, month = np.random.default_rng(0), np.arange(months).repeat(5)
    truth = rng.normal(size=12)[month % 12]
    assert rmse(fl.wavelet_regression(month, rng.normal(truth, 0.1)).fitted, truth) < 0.07
