import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdalab as fl
from tests.accuracy.warped import BASIS, SHAPES, T, bump, warp_error, warped_sample
from tests.reference import from_r

CENTRES = pd.Series([0.35, 0.5, 0.56, 0.59], list("abcd"))
HEIGHTS = np.array([[1], [6], [0.3], [2]])
PEAKS = pd.DataFrame(HEIGHTS * bump(T, CENTRES.to_numpy()[:, None], 0.06), CENTRES.index)
FINE = np.linspace(0, 1, 1001)


@pytest.fixture(scope="module")
def peaks():
    return fl.smooth(T, PEAKS, BASIS, 0)


@pytest.fixture(scope="module")
def elastic(peaks):
    return fl.register(peaks)


@pytest.mark.parametrize("shape", SHAPES)
def test_known_warps_are_recovered(shape):
    curves, warps = warped_sample(np.random.default_rng(1), 12, SHAPES[shape], noise=0.01)
    unregistered = warp_error(np.tile(T, (12, 1)), warps)
    assert warp_error(fl.register(curves).warps(T), warps) < unregistered / 8


@pytest.mark.parametrize(("shape", "noise"), [("merging peaks", 0), ("two peaks", 0.05)])
def test_curves_that_differ_only_in_size_are_left_nearly_alone(shape, noise):
    rng = np.random.default_rng(2)
    aligned = fl.register(warped_sample(rng, 20, SHAPES[shape], "wavy", 0, 0.3, noise)[0])
    assert np.abs(aligned.warps(T) - T).max() < 0.01
    assert aligned.shares["timing"] < 0.05


@pytest.mark.parametrize("sizes", [[1, 1, 1], [2, -1, 0.5], [0, 0, 0], [0, 0, 1]])
def test_multiples_of_one_curve_are_not_warped(sizes):
    aligned = fl.register(fl.smooth(T, np.outer(sizes, np.sin(9 * T)) + 3, BASIS, 0))
    assert_allclose(aligned.warps(T), [T] * 3, atol=1e-12)
    assert_allclose(aligned.shares, [0, 1], atol=1e-4)


def test_peaks_of_any_height_line_up_and_keep_their_width(elastic):
    assert_allclose(elastic.curves(T) / HEIGHTS, [bump(T, 0.5, 0.06)] * 4, atol=0.03)


def test_peaks_that_do_not_overlap_are_brought_together():
    aligned = fl.register(fl.smooth(T, bump(T, np.array([[0.25], [0.75]]), 0.05), BASIS, 0))
    assert_allclose(aligned.warps(0.5).ravel(), [0.25, 0.75], atol=0.003)


def test_the_result_is_what_it_says(peaks, elastic):
    warps = elastic.warps(FINE)
    assert (elastic.warps(FINE, 1) > 0).all()
    assert_allclose(warps[:, [0, -1]], [[0, 1]] * 4, atol=1e-14)
    assert_allclose(warps.mean(axis=0), FINE, atol=1e-4)
    composed = [curve(warp)[0] for curve, warp in zip(peaks, warps, strict=True)]
    assert_allclose(elastic.curves(FINE) / HEIGHTS, composed / HEIGHTS, atol=2e-4)
    assert list(elastic.curves.labels) == list(elastic.warps.labels) == list("abcd")
    assert "timing" in repr(pickle.loads(pickle.dumps(elastic)))
    legend = elastic.plot().get_legend()
    assert [each.get_text() for each in legend.get_texts()] == ["mean before", "mean after"]


def test_row_order_units_and_dates_do_not_matter(elastic):
    dates = pd.date_range("2024-03-01", periods=101, freq="h", tz="Europe/Oslo")
    curves = fl.smooth(dates, 5e6 - 1e3 * PEAKS[::-1], fl.BSpline(dates[[0, -1]], 35), 0)
    aligned, (start, end) = fl.register(curves), curves.basis.domain
    assert_allclose(
        (aligned.warps(dates)[::-1] - start) / (end - start), elastic.warps(T), atol=1e-4
    )
    assert list(aligned.curves.to_frame(dates)) == list(dates)
    by_dates = fl.register(curves, pd.Series(dates[[35, 50, 56, 59]], list("abcd")))
    assert_allclose(by_dates.warps(dates[50]).ravel(), curves.basis.locate(dates[[59, 56, 50, 35]]))


def test_more_curves_than_the_model_is_learnt_from():
    curves, warps = warped_sample(np.random.default_rng(3), 130, SHAPES["two peaks"], size=0.2)
    assert np.abs(fl.register(curves).warps(T) - warps)[:, 20:80].max() < 0.01


@pytest.mark.parametrize("derivative", [0, 1])
def test_the_girls_spurts_line_up(derivative):
    growth = fl.datasets.growth()
    girls, basis = growth.values[growth.info["sex"] == "girl"], fl.BSpline(breaks=growth.t, order=6)
    velocities = fl.smooth(growth.t, girls, basis, 0.1, penalty_order=4).derivative()
    aligned = fl.register(velocities.derivative(derivative)).apply(velocities)
    ages = np.linspace(9, 17, 401)
    assert ages[aligned(ages).argmax(1)].std() < ages[velocities(ages).argmax(1)].std() / 4


def test_noise_alone_gets_a_caution():
    noise = np.random.default_rng(4).normal(size=(15, 101))
    assert "may mean little" in fl.register(fl.smooth(T, noise, BASIS, 1e-6)).cautions[0]


def test_landmarks_go_to_their_means_on_warps_that_rise(peaks):
    landmarks = np.array(
        [[0.01, 0.02, 0.99], [0.5, 0.97, 0.98], [0.3, 0.31, 0.32], [0.2, 0.5, 0.8]]
    )
    warps = fl.register(peaks, landmarks).warps
    assert_allclose(warps(landmarks.mean(axis=0)), landmarks)
    assert (warps(FINE, 1) > 0).all()
    with_ends = np.pad(landmarks, ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1)))
    assert_allclose(fl.register(peaks, with_ends).warps(T), warps(T))


def test_landmarks_and_related_curves_are_paired_by_label(peaks):
    aligned = fl.register(peaks, CENTRES[::-1])
    assert_allclose(aligned.curves(0.5), HEIGHTS, rtol=1e-3)
    clocks = fl.Curves(pd.DataFrame([[0, 1], [0, 1]], ["d", "a"]), fl.BSpline((0, 1), 2, order=2))
    assert_allclose(aligned.apply(clocks)(T), aligned.warps[["d", "a"]](T), atol=2e-4)


def test_the_share_of_timing_is_near_that_of_r():
    t = np.linspace(0, 1, 201)
    warps = t + np.linspace(-0.5, 0.5, 21)[:, None] * t * (1 - t)
    clocks = np.array([np.interp(t, warp, t) for warp in warps])
    shapes = bump(clocks, 0.3, 0.1 / np.sqrt(2)) + bump(clocks, 0.7, 0.1 / np.sqrt(2))
    sizes = 1 + 0.3 * np.sin(np.arange(1, 22))[:, None]
    curves = fl.smooth(t, sizes * shapes, fl.BSpline((0, 1), 50), 0)
    share = fl.register(curves).shares["timing"]
    assert share == pytest.approx(from_r("timing")["timing_share"], abs=0.01)
    assert fl.register(curves + 273).shares["timing"] == pytest.approx(share, abs=1e-4)


@pytest.mark.parametrize(
    ("landmarks", "message"),
    [
        ([[0.2, 0.4], [0.2, 0.4], [0.5, 0.4], [0.2, 0.4]], "curve 'c' are out of order"),
        ([0.2, 0.3, 0.4, 1.5], "outside the basis's domain"),
        ([0.2, 0.3, 0.4, 1], "curve 'd' is at an end"),
        ([0.2, np.nan, 0.4, 0.5], "missing value for curve 'b'"),
        ([0.2, 0.3], "each of the 4 curves"),
        (0.5, "each of the 4 curves"),
        ([[0.2], [0.3, 0.4], [0.4], [0.5]], "same number in every row"),
        (np.full((2, 4), 0.5), "transpose"),
        (CENTRES.rename({"a": "z"}), "labels do not match"),
        (list("wxyz"), "text"),
        (pd.date_range("2020", periods=4), "dates"),
    ],
)
def test_bad_landmarks(peaks, landmarks, message):
    with pytest.raises(ValueError, match=message):
        fl.register(peaks, landmarks)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda aligned: fl.register(PEAKS), "must be curves"),
        (lambda aligned: fl.register(aligned.curves[0]), "at least two"),
        (lambda aligned: aligned.apply(fl.Curves(np.eye(4), fl.BSpline((0, 2), 4))), "domains"),
        (lambda aligned: aligned.apply(fl.Curves(np.eye(35), BASIS)), "35 curve"),
        (lambda aligned: aligned.apply(fl.Curves(np.ones(35), BASIS, ["z"])), "lacks 'z'"),
    ],
)
def test_bad_curves(elastic, call, message):
    with pytest.raises(ValueError, match=message):
        call(elastic)


def test_wet_winters_matched_with_wet_summers_get_a_caution():
    rain = fl.datasets.canadian_weather("precipitation")
    stations = ["Victoria", "Vancouver", "Winnipeg", "Regina", "Edmonton", "Calgary"]
    seasons = fl.smooth(rain.t, rain.values.loc[stations], fl.Fourier((1, 365), 5), lam=0)
    assert "unlike features" in fl.register(seasons).cautions[0]
    assert not fl.register(seasons[2:]).cautions


def test_peaks_on_steep_baselines_of_their_own_are_aligned():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 101)
    middles = rng.normal(0.5, 0.04, 20)
    values = np.exp(-200 * (t - middles[:, None]) ** 2) + np.outer(rng.normal(0, 5, 20), t)
    warps = fl.register(fl.smooth(t, rng.normal(values, 0.02), fl.BSpline((0, 1), 30))).warps
    assert np.std(warps([middles.mean()])[:, 0] - middles) < 0.004
