"""The search for curves that share some parameters and not others."""

from dataclasses import replace

import numpy as np

from fdalab.core.checks import Array, Indices
from fdalab.nonlinear.custom import OwnFamily
from fdalab.nonlinear.marquardt import levenberg_marquardt, products
from fdalab.nonlinear.model import positions
from fdalab.nonlinear.observations import Observations
from fdalab.nonlinear.own_search import search_own
from fdalab.nonlinear.search import (
    PROPOSING,
    ROUGH,
    SHAPED,
    THOROUGH,
    global_search,
    screen,
)

_POOLED_STARTS = 12
_LEADERS = 4
"""This many groups each lend their own curve to all the others, as a start."""
_ROUNDS = 4
_BUDGET = 3000
"""The most that starts × parameters may be."""


@np.errstate(all="ignore")
def search_groups(own: OwnFamily, data: Observations, separate: Array) -> Array:
    """Return the best table of parameters, given each group's `separate` best.

    All the groups go downhill together, from one curve for all and from each group's own. Then,
    with the shared parameters held, each group is searched afresh, until none finds better.
    """
    model, own = own.model, own.searching(own.model.bounded, data, separate)
    shared, pooled = model.free & ~model.varies, own.batch(data.pooled)
    theta, rss = own.explore(pooled, PROPOSING if model.call.family.shape else THOROUGH)
    # Equal fits are all kept, since they may give the parameters different parts to play.
    theta = theta[0, np.argsort(rss[0])[:_POOLED_STARTS]]
    if not model.call.family.shape:  # turning a sign often makes two plateaus trade places
        theta = np.vstack([theta, theta[0] * (1 - 2 * np.eye(theta.shape[1]))])
    common = own.parameters(pooled, theta)
    leaders = separate[np.argsort(-np.bincount(data.codes), kind="stable")[:_LEADERS]]
    starts = [
        np.where(shared, each, separate)
        for each in (np.median(separate, axis=0), common[0], *leaders)
    ]
    starts += [np.broadcast_to(each, separate.shape) for each in (*leaders, *common)]

    own = replace(own, linear=own.linear & model.varies)
    table, least = _together(own, data, np.array(starts))
    for _ in range(_ROUNDS if shared.any() or model.call.family.shape else 0):
        alone = model.alone(np.where(model.varies, np.nan, table[0]))
        fresh = replace(own, model=alone, candidates=np.vstack([table, separate, own.candidates]))
        if not fresh.searched.any():
            break
        if model.call.family.shape:
            found = fresh.parameters(batch := fresh.batch(data), global_search(batch, SHAPED)[0])
        else:
            found = np.array([search_own(fresh, group) for group in data.by_group])
        batch = own.batch(data)
        before, after = (batch.rss(each[:, own.searched]) for each in (table, found))
        if not np.minimum(before, after).sum() < least * (1 - ROUGH):
            break
        table, least = _together(own, data, np.where((after < before)[:, None], found, table)[None])
    return table


def _together(own: OwnFamily, data: Observations, tables: Array) -> tuple[Array, float]:
    """Return the best table to which some tables lead, and its RSS."""
    batch, searched = own.batch(data), own.searched
    places = positions(own.model.varies[searched], tables.shape[1])
    size = places.max(initial=-1) + 1
    starts, limits = np.empty((len(tables), size)), np.empty((2, size))
    starts[:, places], limits[:, places] = tables[..., searched], np.array(batch.limits)[:, None]
    cells = np.column_stack([places, np.full(len(places), size)])

    def survey(at: Array, nudges: Array, _: Indices) -> Array:
        """A group feels only its own parameters, so one nudge of each serves all the groups."""
        by_group = products(batch.misfits, at[:, places], nudges[:, places])
        whole, starts = np.zeros((len(at), size + 1, size + 1)), np.arange(len(at))
        np.add.at(whole, (starts[:, None, None, None], cells[..., None], cells[:, None]), by_group)
        return whole

    if size:
        starts = starts.clip(*limits)
        rss = screen(batch, starts[:, places].swapaxes(0, 1)).sum(axis=0)
        starts = starts[np.argsort(rss)[: max(_BUDGET // size, 2)]]
        starts, rss = levenberg_marquardt(
            survey, starts, ROUGH, THOROUGH.early_steps, (*limits,), rivals=len(starts)
        )
        best = starts[[rss.argmin()]]
        starts = levenberg_marquardt(survey, best, THOROUGH.tolerance, THOROUGH.steps, (*limits,))[
            0
        ]
    return own.parameters(batch, starts[0, places]), batch.rss(starts[0, places]).sum()
