import numpy as np
import pytest
from numpy.testing import assert_allclose

import fdalab as fl

T = np.linspace(1, 365, 9)


def test_pointwise_summaries_match_numpy(canada):
    curves = canada[0]
    assert_allclose(curves.mean()(T)[0], curves(T).mean(axis=0))
    assert_allclose(curves.covariance(T), np.cov(curves(T).T))
    assert_allclose(curves.correlation(T, T[:2]), np.corrcoef(curves(T).T)[:, :2])


def test_arithmetic_acts_on_values(canada):
    curves, weights = canada[0], np.arange(35.0)
    assert_allclose((1.8 * curves + 32)(T), 1.8 * curves(T) + 32)
    assert_allclose((1 - weights * curves / 2)(T), 1 - weights[:, None] * curves(T) / 2)
    assert_allclose((curves - curves[::-1])(T), 0)  # matched by label
    assert_allclose(curves.derivative().derivative()(T), curves(T, derivative=2))
    with pytest.raises(ValueError, match="share a basis"):
        curves + curves.derivative()


def test_indexing(canada, weather):
    curves = canada[0]
    assert list(curves[["Resolute", "Halifax"]].labels) == ["Resolute", "Halifax"]
    assert_allclose(curves[-1](T), curves["Resolute"](T))
    arctic = weather.info["region"][::-1] == "Arctic"
    assert list(curves[arctic].labels) == ["Iqaluit", "Inuvik", "Resolute"]
    with pytest.raises(ValueError, match="Did you mean 'Montreal'"):
        curves["Montréal"]


def test_labels_are_drawn_as_plain_text():
    ax = fl.Curves(np.eye(3), fl.Fourier((0, 1), 3), ["$\\oops$", "_b", "<c>"]).plot()
    ax.figure.canvas.draw()
    texts = [text.get_text().strip() for text in ax.get_legend().get_texts()]
    assert texts == ["\\$\\oops\\$", "_b", "<c>"]


def test_fpca_components_are_orthonormal_and_rebuild_the_curves(canada, weather):
    curves = canada[0]
    fit = fl.fpca(curves, 5)
    assert_allclose(fit.components.inner_products(), np.eye(5), atol=1e-12)
    assert_allclose(np.cov(fit.scores.T), np.diag(fit.variances), atol=1e-8)
    assert_allclose(fit.fitted(T), curves(T))
    assert_allclose(fit.predict(weather.values[:3]), fit.scores[:3])
    assert_allclose(fit.reconstruct(fit.scores.iloc[:, :2])(T), fl.fpca(curves, 2).fitted(T))


def test_fpca_signs_depend_on_the_covariance_alone(canada):
    for curves in (canada[0], canada[0].derivative()):
        expected = fl.fpca(curves, 4).components(T)
        assert_allclose(fl.fpca(-curves[::-1], 4).components(T), expected, atol=1e-10)
    assert (fl.fpca(canada[0]).components(T)[0] > 0).all()


def test_fpca_of_derivatives_matches_a_fine_grid():
    growth = fl.datasets.growth()
    speeds = fl.smooth(growth.t, growth.values, fl.BSpline((1, 18), 12)).derivative()
    midpoints = 1 + 17 * (np.arange(5000) + 0.5) / 5000
    sizes = np.linalg.svd((speeds - speeds.mean())(midpoints), compute_uv=False)
    assert_allclose(fl.fpca(speeds).variances, sizes[:3] ** 2 * 17 / 5000 / 92, rtol=1e-4)


def test_fpca_refusals(canada, weather):
    with pytest.raises(ValueError, match="only 5 direction"):
        fl.fpca(canada[0], 6)
    with pytest.raises(ValueError, match="do not vary"):
        fl.fpca(canada[0][[3, 3, 3]], 1)
    with pytest.raises(ValueError, match=r"fdalab\.smooth"):
        fl.fpca(weather.values)


def test_scores_are_matched_to_components_by_name(canada):
    fit = fl.fpca(canada[0])
    assert_allclose(fit.reconstruct(fit.scores[["PC3", "PC1", "PC2"]])(T), fit.fitted(T))


def test_an_index_selects_by_label_even_if_it_holds_integers():
    curves = fl.Curves(np.eye(3), fl.Fourier((0, 1), 3), labels=[1, 2, 3])
    assert list(curves[curves.labels[:2]].labels) == [1, 2]
