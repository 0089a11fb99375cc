"""The GAM chapter's five models: formula, data and options."""

import numpy as np

import fdalab as fl

SMACKER = "Presence ~ s(ldepth) + s(Temperature) + s(smack.long, smack.lat, k = 60)"


def fossil():
    shells = fl.datasets.fossil()
    return shells.assign(X=shells["age"], Y=10_000 * shells["strontium.ratio"])


def smacker():
    eggs = fl.datasets.smacker()
    eggs["smack.long"] *= -1
    return eggs.assign(Presence=(eggs["Density"] > 0) * 1, ldepth=np.log(eggs["smack.depth"]))


MODELS = {
    "fossil": ('Y ~ s(X, k = 25, bs = "ps")', fossil, {"select": True}),
    "airquality": (
        'log(Ozone) ~ s(Wind, bs = "ps", k = 10) + s(Temp, bs = "ps", k = 10)'
        ' + s(Solar.R, bs = "ps", k = 20)',
        fl.datasets.airquality,
        {"select": True},
    ),
    "onions": (
        'log(yield) ~ location + s(dens, k = 20, bs = "ps")',
        fl.datasets.onions,
        {"select": True},
    ),
    "onions-by": (
        'log(yield) ~ location + s(dens, k = 20, bs = "ps", by = location)',
        fl.datasets.onions,
        {},
    ),
    "smacker": (SMACKER, smacker, {"family": "binomial", "select": True, "method": "GCV.Cp"}),
}
