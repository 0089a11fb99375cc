"""Simulated data from every family of curves, in varied units."""

import numpy as np

import fdalab as fl

# Parameters that give a clear shape for x between about 0 and 4.
TYPICAL = {
    "f1": (20, 15, 2), "f2": (0.3, 1.2), "f3": (0.7, 5), "f4": (2, -1), "f5": (3, 2, 0.6),
    "f6": (4, 1.1), "f7": (3, 0.7), "f8": (-4, 2.2, 0.2), "f9": (4, -2), "f10": (0.9,),
    "f11": (0.2, 0.2, 0.3), "f12": (0.15, 0.3), "f13": (0.1, 0.1, 0.03, 0.01), "f14": (0.5, 0.7),
    "f15": (4, 1), "f16": (3, 1.5, 1.1), "f17": (-5, 0.8), "f18": (3, 2, 0.5),
    "f19": (1, 3, -0.6, 0.5), "f20": (2, 1, -1, 0.7), "f21": (2, -0.2, 0.4), "f22": (5, 2.5, 1.6),
    "f23": (5, 4, 2), "f24": (0.4, 0.6), "f25": (2, -1.2, 0.4), "f26": (5, -3, 0.5),
}  # fmt: skip
NEED_THEIR_UNITS = {"f2", "f4", "f8", "f9", "f10", "f11", "f12", "f13", "f20"}


def simulate(key, rng):
    """Return x, y, and the RSS of the curve that made them."""
    n = int(rng.choice([25, 60, 200]))
    x = rng.uniform(0, 0.3) + rng.uniform(3, 5) * rng.uniform(size=n) ** rng.choice([1, 2])
    curve = fl.find_family(key)(x, *(TYPICAL[key] * rng.uniform(0.75, 1.3, len(TYPICAL[key]))))
    noise = rng.normal(0, curve.std() * 10 ** rng.uniform(-2, -0.5), n)
    x_unit, y_unit = (1, 1) if key in NEED_THEIR_UNITS else 10 ** rng.uniform(-3, 3, 2)
    return x * x_unit, (curve + noise) * y_unit, np.sum((noise * y_unit) ** 2)
