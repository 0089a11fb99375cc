"""Other valleys of a built-in family's RSS, whose fits are nearly as good as the best.

Weibull's curve, for one, has a valley for each sign of its shape.
"""

from collections.abc import Iterator

import numpy as np

from fdalab.core.checks import Array
from fdalab.nonlinear.descent import from_start
from fdalab.nonlinear.family import Shape
from fdalab.nonlinear.optimum import Optimum
from fdalab.nonlinear.search import SHAPED, Batch, coefficients, explore, join, split

_MOST_VALLEYS = 3
_RUN_OFF = 30  # times the size of the best fit's parameter
_DISTINCT = 0.01  # the least difference between two valleys' RSS, as a share of the margin


def rivals(best: Optimum, margin: float) -> list[Optimum]:
    """Return the floors of other valleys, whose RSS is within `margin` of the best."""
    model, data, found = best.model.plain(), best.data, []
    if model.call.family.shape is None or data.is_far:
        return []
    main = Optimum(model, data, best.model.parameters(best.values))
    for table in _proposals(main, model.call.family.shape, margin):
        start = model.values(model.tidy(np.where(model.free, table, model.fixed)))
        if not _ridge_between(main, other := Optimum(model, data, start.clip(*model.limits))):
            continue
        path = from_start(lambda b: main.weighted(b) - main.y, other.values, model.limits, "lm")
        other, end = Optimum(model, data, path[-1]), model.table(path[-1])
        keeps_meanings = np.array_equal(join(model.call.family.tidy(*split(end))), end)
        if keeps_meanings and other.rss < best.rss + margin and _is_a_floor(other, main):
            found.append(other)
    return found


def _proposals(main: Optimum, shape: Shape, margin: float) -> Iterator[Array]:
    """Yield tables of parameters in which one group, or all if they share any, takes a valley."""
    model = main.model
    apart = model.varies[model.free].all()
    x, y, weights = (main.data if apart else main.data.pooled).stacked
    batch = Batch.of(shape, x, y, weights)
    for group, (ends, rss) in enumerate(zip(*explore(batch, SHAPED), strict=True)):
        order, one = np.argsort(rss), batch[group : group + 1]
        distinct = np.diff(rss[order], prepend=-np.inf) > _DISTINCT * margin
        # The user's terms have not been applied yet, so the margin is a generous one.
        theta = ends[order[distinct & (rss[order] < rss.min() + 3 * margin)][:_MOST_VALLEYS]]
        linear = coefficients(one.y, one.parts(theta), one.weights)
        for row in join(shape.to_parameters(shape.frame(x[[group]]), *split(theta), *linear)):
            table = model.table(main.values)
            table[group if apart else slice(None)] = row
            yield table


def _is_a_floor(other: Optimum, main: Optimum) -> bool:
    """Say whether a fit lies in a valley of its own, and not far out along that of `main`."""
    errors = other.errors(np.copy)
    scales = np.abs(main.values) + main.errors(np.copy)
    settled = np.all(np.maximum(np.abs(other.values), errors) < _RUN_OFF * scales)
    return bool(settled and not other.tangents.lost.any() and _ridge_between(main, other))


def _ridge_between(first: Optimum, second: Optimum) -> bool:
    middle = Optimum(first.model, first.data, (first.values + second.values) / 2)
    return middle.rss > max(first.rss, second.rss) + _DISTINCT * first.sigma**2
