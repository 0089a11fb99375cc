"""NIST's Statistical Reference Datasets for nonlinear regression (public domain)."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy import cos, exp, pi, sin
from numpy.testing import assert_allclose

import fdalab as fl


def gauss(x, a, b, c, d, e, f, g, h):
    return a * exp(-b * x) + c * exp(-((x - d) ** 2) / e**2) + f * exp(-((x - g) ** 2) / h**2)


def lanczos(x, a, b, c, d, e, f):
    return a * exp(-b * x) + c * exp(-d * x) + e * exp(-f * x)


def cubics(x, a, b, c, d, e, f, g):
    return np.polyval([d, c, b, a], x) / np.polyval([g, f, e, 1], x)


def enso(x, a, b, c, d, e, f, g, h, i):
    cycles = [(12, b, c), (d, e, f), (g, h, i)]
    return a + sum(u * cos(2 * pi * x / p) + v * sin(2 * pi * x / p) for p, u, v in cycles)


MODELS = {
    "Bennett5": lambda x, a, b, c: a * (b + x) ** (-1 / c),
    "BoxBOD": "f15",
    "Chwirut1": lambda x, a, b, c: exp(-a * x) / (b + c * x),
    "Chwirut2": lambda x, a, b, c: exp(-a * x) / (b + c * x),
    "DanWood": lambda x, a, b: a * x**b,
    "ENSO": enso,
    "Eckerle4": lambda x, a, b, c: a / b * exp(-0.5 * ((x - c) / b) ** 2),
    **dict.fromkeys(["Gauss1", "Gauss2", "Gauss3"], gauss),
    **dict.fromkeys(["Hahn1", "Thurber"], cubics),
    "Kirby2": lambda x, a, b, c, d, e: (a + b * x + c * x**2) / (1 + d * x + e * x**2),
    **dict.fromkeys(["Lanczos1", "Lanczos2", "Lanczos3"], lanczos),
    "MGH09": lambda x, a, b, c, d: a * (x**2 + b * x) / (x**2 + c * x + d),
    "MGH10": lambda x, a, b, c: a * exp(b / (x + c)),
    "MGH17": lambda x, a, b, c, d, e: a + b * exp(-d * x) + c * exp(-e * x),
    "Misra1a": "f15",
    "Misra1b": lambda x, a, b: a * (1 - (1 + b * x / 2) ** -2),
    "Misra1c": lambda x, a, b: a * (1 - (1 + 2 * b * x) ** -0.5),
    "Misra1d": lambda x, a, b: a * b * x / (1 + b * x),
    "Rat42": "f23",
    "Rat43": lambda x, a, b, c, d: a / (1 + exp(b - c * x)) ** (1 / d),
    "Roszman1": lambda x, a, b, c, d: a - b * x - np.arctan(c / (x - d)) / pi,
}


def load(name):
    """Return x, y, the second start, and the certified values and standard errors."""
    path = Path(__file__).parents[1] / "reference" / "nist" / f"{name}.dat"
    table = np.loadtxt(re.findall(r"^\s*b\d+ =(.*)$", path.read_text(), flags=re.MULTILINE))
    y, x = np.loadtxt(path, skiprows=60).T
    return x, y, *table.T[1:]


@pytest.mark.parametrize("name", MODELS)
def test_from_the_second_start(name):
    x, y, start, certified, errors = load(name)
    fit = fl.fit_curve(MODELS[name], x, y, start)
    assert_allclose(fit.params, certified, rtol=1e-4)
    if name != "Lanczos1":  # its residuals are rounding error
        assert_allclose(fit.se, errors, rtol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "BoxBOD",
        "Misra1a",
        "Rat42",
        "Chwirut2",
        "DanWood",
        "Eckerle4",
        "MGH09",
        "MGH17",
        "Misra1c",
        "Rat43",
    ],
)
def test_with_no_start(name):
    x, y, _, certified, errors = load(name)
    model = fl.find_family(MODELS[name])
    fit = fl.fit_curve(model, x, y)
    assert fit.rss == pytest.approx(np.sum((y - model(x, *certified)) ** 2), rel=1e-6)
    assert_allclose(np.sort(fit.se), np.sort(errors), rtol=1e-2)
