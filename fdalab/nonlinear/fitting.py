"""`fit_curve`: one family fitted to one data set, with its standard errors."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fdalab.core.checks import Array, as_vector, check_choice
from fdalab.core.labels import labels_of
from fdalab.core.penalized import factorise
from fdalab.core.result import Summary, band_multiple, band_table, band_values, estimates_table
from fdalab.core.scatter import Points, ScatterFit
from fdalab.nonlinear.custom import evaluate, searchable, unaliased
from fdalab.nonlinear.descent import METHODS, differences, from_start, usable
from fdalab.nonlinear.families import CurveFamily, find_family
from fdalab.nonlinear.search import THOROUGH, Batch, Effort, frame_of, global_search
from fdalab.nonlinear.shapes import Frame


@dataclass(frozen=True, repr=False, eq=False)
class CurveFit(ScatterFit):
    """The result of `fit_curve`."""

    family: CurveFamily
    _values: Array
    _frame: Frame | None
    """With a frame, the values are the shape's coordinates and coefficients; else parameters."""
    coordinates: Array | None = None
    """Where the global search ended, in the coordinates of the family's shape."""
    _path: Array | None = None
    method: str = "global search"
    _better_rss: float | None = None

    def _at(self, x: Array, values: Array) -> Array:
        with np.errstate(all="ignore"):
            if self._frame is None or (shape := self.family.shape) is None:
                return evaluate(self.family, x, values)
            count = self._n_coordinates
            offset, columns = shape.parts(*shape.features(x, self._frame), *values[:count])
            return offset + sum(a * b for a, b in zip(values[count:], columns, strict=True))

    @property
    def _n_coordinates(self) -> int:
        return 0 if self.coordinates is None or self._frame is None else len(self.coordinates)

    def _curve(self, x: Array) -> Array:
        return self._at(x, self._values)

    def _parameters(self, values: Array) -> Array:
        if self._frame is None or self.family.to_parameters is None:
            return values
        with np.errstate(all="ignore"):
            return np.array(self.family.to_parameters(self._frame, *values), dtype=float)

    @property
    def params(self) -> pd.Series:
        """The parameters."""
        return pd.Series(self._parameters(self._values), self.family.parameters, copy=True)

    @cached_property
    def rss(self) -> float:
        """The residual sum of squares."""
        return float(np.sum((self.points.y - self._curve(self.points.x)) ** 2))

    @property
    def df_residual(self) -> int:
        return len(self.points.x) - len(self._values)

    @property
    def sigma(self) -> float:
        """The estimated standard deviation of the noise."""
        return float(np.sqrt(self.rss / self.df_residual))

    @property
    def path(self) -> pd.DataFrame:
        """The parameters and the RSS at each step from `start`."""
        if self._path is None:
            raise ValueError("Only a fit from a given start has a path.")
        rss = [np.sum((self.points.y - self._at(self.points.x, b)) ** 2) for b in self._path]
        return pd.DataFrame(self._path, columns=self.family.parameters).assign(rss=rss)

    @cached_property
    @np.errstate(all="ignore")
    def _steps(self) -> Array:
        steps = 1e-6 * np.where(np.abs(self._values) < 1e-300, 1, np.abs(self._values))
        steps[: self._n_coordinates] += 1e-6
        # A value may be tiny by chance. Its step then grows until the curve can be seen to move.
        x, visible = self.points.x, 1e-9 * np.linalg.norm(self.points.y)
        while np.any(small := steps < 1e-8):
            slopes = differences(lambda b: self._at(x, b), self._values, steps)
            if not np.any(unseen := small & (np.linalg.norm(slopes * steps, axis=0) < visible)):
                break
            steps[unseen] *= 100
        return steps

    @np.errstate(all="ignore")
    def _jacobian(self, x: Array) -> Array:
        return usable(differences(lambda b: self._at(x, b), self._values, self._steps))

    @cached_property
    def _slopes(self) -> Array:
        return self._jacobian(self.points.x)

    @cached_property
    def _normal_equations(self) -> Any:
        return factorise(self._slopes.T @ self._slopes)

    @cached_property
    def _se(self) -> Array | None:
        """The standard errors, or None if the data do not determine the parameters."""
        factors, x = self._normal_equations, self.points.x
        with np.errstate(all="ignore"):
            spread = differences(self._parameters, self._values, self._steps) @ factors.root
            errors = self.sigma * np.hypot.reduce(np.abs(spread), axis=1)  # squares could underflow
            # A coordinate that the data cannot hold within a huge range is running off to a limit.
            loose = self.sigma * np.linalg.norm(factors.root[: self._n_coordinates], axis=1)
            gap = np.abs(evaluate(self.family, x, self._parameters(self._values)) - self._curve(x))
        running = np.any(loose > 300 * (1 + np.abs(self._values[: self._n_coordinates])))
        faithful = gap.max() <= 1e-3 * self.sigma + 1e-8 * np.abs(self.points.y).max()
        sound = faithful and np.isfinite(errors).all() and not (factors.singular or running)
        return errors if sound else None

    @property
    def identifiable(self) -> bool:
        """Whether the data determine the parameters. The curve may be sound even if they do not."""
        return self._se is not None

    @property
    def se(self) -> pd.Series:
        """The parameters' standard errors; infinite if they are not identifiable."""
        return pd.Series(
            np.inf if self._se is None else self._se, self.family.parameters, copy=True
        )

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """What is wrong with the fit, if anything."""
        points, found = self.points, []
        if not self.identifiable:
            found.append(
                f"The parameters of {self.family.id} are not identifiable from these data: very "
                "different values give the same curve, or the best ones are too large to hold. "
                "Try a simpler family, or move the origin of x."
            )
        if self._frame is None:
            pull = self._slopes.T @ (points.y - self._curve(points.x))
            left = np.sum((pull @ self._normal_equations.root) ** 2)
            if (
                left > 1e-5 * self.rss + (1e-10 * np.linalg.norm(points.y)) ** 2
                and self.identifiable
            ):
                found.append(f"The fit by {self.method} did not converge.")
            between = self._curve(np.linspace(points.x.min(), points.x.max(), 20_001))
            if not np.ptp(between) <= 30 * np.ptp(np.append(points.y, 0)):
                found.append("The fitted curve has a pole, or is undefined, among the data.")
        if self._better_rss is not None:
            found.append(
                f"This is not the optimum: its RSS is {self.rss:.6g}, and {self._better_rss:.6g} "
                "is possible. Leave out start."
            )
        return tuple(found)

    def band(self, new: Any, level: float = 0.95) -> pd.DataFrame:
        """Return the curve with its pointwise band: columns fit, se, lower and upper."""
        x = self.points.locate(new)
        se = self.sigma * np.linalg.norm(self._jacobian(x) @ self._normal_equations.root, axis=1)
        values = band_values(self._curve(x), se, band_multiple(level, self.df_residual))
        return band_table(values, labels_of(new))

    def summary(self) -> Summary:
        facts = {
            "Points": len(self.points.x),
            "Method": self.method,
            "RSS": self.rss,
            "Residual sd": self.sigma,
        }
        table = estimates_table(self.family.parameters, self._parameters(self._values), self.se)
        return Summary(
            f"Nonlinear fit of {self.family}", facts, {"Parameters": table}, self.cautions
        )

    def plot(self, ax: Any = None) -> Any:
        """Draw the points, the curve and its 95% band."""
        from fdalab.core.drawing import shade

        ax = super().plot(ax)
        grid = self.points.as_axis(np.linspace(self.points.x.min(), self.points.x.max(), 400))
        shade(ax, grid, self.band(grid))
        return ax


def fit_curve(family: Any, x: Any, y: Any, start: Any = None, *, method: str = "lm") -> CurveFit:
    """Fit a family of curves by least squares. No starting values are needed.

    For a built-in family, the search covers every curve with no pole among the data, in any
    units. For your own function it tries a wide range of values; with more than three or so
    parameters that act nonlinearly, give a `start`.

    Parameters
    ----------
    family : id, name or function
        As in "f3", "Gompertz", or f(x, b1, b2, ...). See `curve_families`.
    x, y : sequences
    start : sequence, optional
        Go downhill from these parameters instead of searching. The result has a `path`.
    method : "lm", "cg" or "bfgs"
        How to go downhill: Levenberg-Marquardt, conjugate gradients or BFGS.

    Examples
    --------
    >>> import fdalab as fl
    >>> rabbits = fl.datasets.rabbits()
    >>> fl.fit_curve("f5", rabbits["age"], np.log(rabbits["weight"])).params.round(2).tolist()
    [5.64, 130.58, 37.6]
    """
    family = find_family(family)
    check_choice(method, "method", METHODS)
    points = Points.of(x, y, least=2)
    if start is None and method != "lm":
        raise ValueError(f"method={method!r} goes downhill from a start, so give start too.")
    fit = best_fit(family, points) if start is None else _local_fit(family, points, start, method)
    for caution in fit.cautions:
        warnings.warn(caution, stacklevel=2)
    return fit


def _check_enough(family: CurveFamily, points: Points) -> None:
    count, distinct = len(family.parameters), len(np.unique(points.x))
    if len(points.x) <= count or distinct < count:
        raise ValueError(
            f"{family.id} has {count} parameters, too many for {len(points.x)} points at "
            f"{distinct} distinct x."
        )


def sorted_batch(family: CurveFamily, points: Points) -> tuple[Batch, Any, Array]:
    """Return the points as a batch of one, the map to parameters, and the sorted x."""
    order = np.lexsort((points.y, points.x))
    x, y = points.x[order], points.y[order]
    shape, to_parameters = searchable(family, x, y)
    return Batch.of(shape, x[None], y[None]), to_parameters, x


def best_fit(family: CurveFamily, points: Points, effort: Effort = THOROUGH) -> CurveFit:
    """Return the least-squares fit, without any warning."""
    _check_enough(family, points)
    batch, to_parameters, x = sorted_batch(family, points)
    theta, rss = global_search(batch, effort if family.shape else THOROUGH)
    if not np.isfinite(rss[0]):
        raise ValueError(
            f"{family.id} overflowed or was undefined at every value tried. Give a start."
        )
    if family.shape is None:
        theta = unaliased(batch, theta, rss[0])
    with np.errstate(all="ignore"):
        offset, columns = batch.parts(theta)
    design = np.reshape([np.broadcast_to(each, batch.y.shape) for each in columns], (-1, len(x))).T
    lengths = np.linalg.norm(design, axis=0) + 1e-300
    values = np.append(theta, np.linalg.lstsq(design / lengths, (batch.y - offset)[0])[0] / lengths)
    if family.shape is None:
        return CurveFit(points, family, np.array(to_parameters(None, *values)), None, theta[0])
    frame = frame_of(x)
    return CurveFit(points, family, values, Frame(frame.centre[0], frame.half[0]), theta[0])


def _local_fit(family: CurveFamily, points: Points, start: Any, method: str) -> CurveFit:
    _check_enough(family, points)
    names = family.parameters
    if hasattr(start, "keys") and set(start.keys()) == set(names):
        start = [start[name] for name in names]
    if isinstance(start, dict):
        raise ValueError(f"start names {list(start)}, but {family.id} needs {', '.join(names)}.")
    first = as_vector(start, "start").copy()
    if len(first) != len(names):
        raise ValueError(
            f"start has {len(first)} values, but {family.id} needs {', '.join(names)}."
        )
    with np.errstate(all="ignore"):
        if not np.isfinite(evaluate(family, points.x, first)).all():
            raise ValueError(f"{family.id} is infinite or undefined at start. Choose another.")
        path = np.array(
            from_start(lambda b: evaluate(family, points.x, b) - points.y, first, method)
        )
    fit = CurveFit(points, family, path[-1], None, None, path, METHODS[method])
    if family.shape is not None:
        best = best_fit(family, points).rss
        if best < 0.999 * fit.rss - (1e-8 * np.linalg.norm(points.y)) ** 2:
            return replace(fit, _better_rss=best)
    return fit
