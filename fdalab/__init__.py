"""fdalab: regression beyond the straight line. Use it as `import fdalab as fl`."""

from fdalab import datasets
from fdalab.additive.comparison import anova
from fdalab.additive.model import gam
from fdalab.core.bases import BSpline, Fourier, Indicator
from fdalab.functional.curves import Curves
from fdalab.functional.pca import fpca
from fdalab.functional.projections import projection_regression
from fdalab.functional.regression import fpc_regression, penalized_regression
from fdalab.functional.smoothing import smooth
from fdalab.functional.sphere import cap_fraction, directions_needed, random_directions
from fdalab.functional.validation import cross_validate
from fdalab.functional.waves import cut_waves

__all__ = [
    "BSpline",
    "Curves",
    "Fourier",
    "Indicator",
    "anova",
    "cap_fraction",
    "cross_validate",
    "cut_waves",
    "datasets",
    "directions_needed",
    "fpc_regression",
    "fpca",
    "gam",
    "penalized_regression",
    "projection_regression",
    "random_directions",
    "smooth",
]
