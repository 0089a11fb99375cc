"""fdalab: regression beyond the straight line. Use it as `import fdalab as fl`."""

from fdalab import datasets, studies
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
from fdalab.nonlinear.families import CurveFamily, curve_families, find_family
from fdalab.nonlinear.fitting import fit_curve
from fdalab.nonlinear.identification import identify
from fdalab.robust import noise
from fdalab.robust.calibration import attenuation, inverse_regression
from fdalab.robust.model import rlm
from fdalab.wavelets.functions import scaling_function, wavelet_function
from fdalab.wavelets.multiresolution import multiresolution
from fdalab.wavelets.regression import kovac_silverman, wavelet_regression

__all__ = [
    "BSpline",
    "CurveFamily",
    "Curves",
    "Fourier",
    "Indicator",
    "anova",
    "attenuation",
    "cap_fraction",
    "cross_validate",
    "curve_families",
    "cut_waves",
    "datasets",
    "directions_needed",
    "find_family",
    "fit_curve",
    "fpc_regression",
    "fpca",
    "gam",
    "identify",
    "inverse_regression",
    "kovac_silverman",
    "multiresolution",
    "noise",
    "penalized_regression",
    "projection_regression",
    "random_directions",
    "rlm",
    "scaling_function",
    "smooth",
    "studies",
    "wavelet_function",
    "wavelet_regression",
]
