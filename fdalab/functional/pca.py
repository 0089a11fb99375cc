"""Functional principal components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdalab.core.checks import Array, as_count, as_numbers, labels_of
from fdalab.core.result import Fit, Summary, labelled
from fdalab.functional.curves import Curves, check_curves
from fdalab.functional.smoothing import as_curves_like


@dataclass(frozen=True, repr=False, eq=False)
class FPCA(Fit):
    """The result of `fpca`."""

    curves: Curves
    components: Curves
    """The principal components ξₖ(t): orthonormal curves."""
    variances: Array
    """The variance of each component's scores, with divisor n - 1."""
    explained: Array
    """Each component's share of the total variance."""

    @property
    def mean(self) -> Curves:
        """The mean curve."""
        return self.curves.mean()

    @property
    def scores(self) -> Any:
        """∫ (xᵢ - mean) ξₖ dt: a curve a row, a component a column."""
        return self.predict(self.curves)

    @property
    def fitted(self) -> Curves:
        """The curves, rebuilt from the components."""
        return self.reconstruct(self.scores)

    @property
    def residuals(self) -> Curves:
        """What the components leave out of each curve."""
        return self.curves - self.fitted

    def predict(self, new: Any) -> Any:
        """Return the scores of new curves, or of raw measurements on the original grid."""
        new = as_curves_like(new, self.curves)
        scores = new.inner_products(self.components) - self.mean.inner_products(self.components)
        return labelled(scores, new.labels, self.components.labels)

    def reconstruct(self, scores: Any) -> Curves:
        """Return mean + Σₖ scoreₖ ξₖ for each row.

        Scores labelled "PC1", "PC2" and so on are matched by name. Otherwise they belong to the
        leading components.
        """
        weights = np.atleast_2d(as_numbers(scores, "scores"))
        count = as_count(weights.shape[1], "The number of scores", most=len(self.components))
        names = scores.columns if isinstance(scores, pd.DataFrame) else labels_of(scores)
        named = names is not None and names.inferred_type == "string"
        components = self.components[names] if named else self.components[:count]
        coefficients = self.mean.coefficients + weights @ components.coefficients
        labels = scores.index if isinstance(scores, pd.DataFrame) else None
        return self.curves.with_coefficients(coefficients, labels)

    def summary(self) -> Summary:
        table = pd.DataFrame(
            {
                "variance": self.variances,
                "proportion": self.explained,
                "cumulative": self.explained.cumsum(),
            },
            index=self.components.labels,
        )
        facts = {"Curves": len(self.curves), "Basis": self.curves.basis}
        return Summary("Functional principal components", facts, {"Variance explained": table})

    def plot(self, ax: Any = None, *, component: int = 1) -> Any:
        """Draw the mean, plus and minus two standard deviations of a component (1 is the first)."""
        from fdalab.functional.plots import plot_component

        number = as_count(component, "component", most=len(self.components))
        return plot_component(self, number, ax)


def fpca(curves: Curves, n_components: int = 3) -> FPCA:
    """Find the directions in which curves vary most.

    The components solve ∫ C(s, t) ξ(t) dt = v ξ(s), where C is the curves' covariance. Each is
    signed so that its integral is positive or, if that is zero, so that it starts out positive.

    Examples
    --------
    >>> import fdalab as fl
    >>> weather = fl.datasets.canadian_weather()
    >>> curves = fl.smooth(weather.t, weather.values, fl.Fourier((1, 365), 5), lam=0)
    >>> fl.fpca(curves, n_components=3).explained.round(3)
    array([0.892, 0.085, 0.018])
    """
    count = as_count(n_components, "n_components")
    every = all_components(curves)
    if count > len(every.components):
        raise ValueError(
            f"n_components is {count}, but these {len(curves)} curves vary in only "
            f"{len(every.components)} direction(s). Ask for no more than that."
        )
    return FPCA(curves, every.components[:count], every.variances[:count], every.explained[:count])


def all_components(curves: Curves) -> FPCA:
    """Return every component that has any variance."""
    check_curves(curves)
    # With the Gram matrix W = LL', the rows of CL have the same geometry as the curves.
    order = curves.derivative_order
    root = curves.basis.penalty_root(order).T
    coordinates = curves.coefficients @ root
    triangle = np.linalg.qr(coordinates - coordinates.mean(axis=0), mode="r")
    _, sizes, directions = np.linalg.svd(triangle, full_matrices=False)
    rank = int(np.sum(sizes > 1e-11 * np.linalg.norm(coordinates)))
    if not rank:
        raise ValueError("The curves do not vary: at least two different curves are needed.")
    # The columns of L are orthogonal, so dividing by their squared lengths inverts it.
    coefficients = directions[:rank] @ (root / np.sum(root**2, axis=0)).T
    names = [f"PC{number}" for number in range(1, rank + 1)]
    components = curves.with_coefficients(coefficients, names)
    variances = sizes[:rank] ** 2 / (len(curves) - 1)
    return FPCA(curves, components * _signs(components), variances, variances / variances.sum())


def _signs(components: Curves) -> Array:
    basis = components.basis
    start, end = basis.domain
    integrals = components.inner_products(Curves(basis.constant(), basis))[:, 0]
    values = components(np.linspace(start, end, 2 * basis.n_basis + 1))
    clear = np.abs(values) > 0.01 * np.abs(values).max(axis=1, keepdims=True)
    openings = values[np.arange(len(values)), clear.argmax(axis=1)]
    return np.sign(np.where(np.abs(integrals) > 1e-6 * np.sqrt(end - start), integrals, openings))
