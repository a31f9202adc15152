"""How `minimize` searches a box with wide variables. Its runs and gradients need a box of the answer's own size."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

import metanneal as ma
from metanneal_continuous.moves import Coordinate
from metanneal_continuous.objective import Objective, Stop
from metanneal_continuous.search import Search
from metanneal_continuous.spaces import Box

_RADIUS = 10.0
"""Of a box around a point, in multiples of each value's size."""
# Shares of the evaluations that are left.
_AROUND_GUESS, _SCAN, _DESCENT, _AROUND_BEST, _WHOLE_BOX = 0.3, 0.2, 0.2, 0.5, 0.35
_LEAST_SIZES = 10.0 ** -np.arange(0, 300, 6)


def search_wide(search: Search, guess: np.ndarray) -> None:
    """Search around the guess, then around the best values of any size, and then everywhere."""
    objective = search.objective
    objective.best = guess
    with _limited(objective, _AROUND_GUESS, np.maximum(np.abs(guess), 1)):
        search.run(guess, True)
    with _limited(objective, _SCAN):
        _scan(objective)
    _descend(search, _DESCENT)
    is_at_side = True
    while is_at_side and objective.left > 2:
        centre, sizes = objective.best, np.maximum(np.abs(objective.best), 1)
        with _limited(objective, _AROUND_BEST, sizes):
            search.run(centre, True)
        moved = np.abs(objective.best / 2 - centre / 2) / _RADIUS
        is_at_side = bool((moved > sizes / 4)[objective.box.is_wide].any())
    if (np.abs(objective.best[objective.box.is_wide]) > _RADIUS).any():
        with _limited(objective, _AROUND_BEST, 1.0):  # Far from 0, details may still be of ordinary size.
            search.run(objective.best, True)
    with _limited(objective, _WHOLE_BOX):
        search.run(objective.best, True)
    _refine(search)
    _descend(search, 1)


def _scan(objective: Objective) -> None:
    """Try each wide variable at every size. From near 0, the way to a far minimum is lost in the cost's rounding."""
    box = objective.box
    for size in 1 / _LEAST_SIZES[1:]:
        for index, value in itertools.product(np.flatnonzero(box.is_wide), (size, -size)):
            if box.low[index] <= value <= box.high[index]:
                point = objective.best.copy()
                point[index] = value
                objective(box.admit(point))


def _descend(search: Search, share: float) -> None:
    objective, greedy = search.objective, ma.use("constant", temperature=0)
    move = Coordinate(visiting=search.visiting, _leaps=0.5)
    objective.anneal(move, objective.best, int(share * objective.left), schedule=greedy, seed=search.rng)


def _refine(search: Search) -> None:
    """Local searches in ever smaller boxes, for as long as some wide variable's value is smaller still."""
    objective = search.objective
    for least_size in _LEAST_SIZES:
        with _limited(objective, 1, np.maximum(np.abs(objective.best), least_size)):
            search.refined(objective.best, objective.best_cost, objective.left)
        if (np.abs(objective.best[objective.box.is_wide]) >= least_size).all():
            return


@contextmanager
def _limited(objective: Objective, share: float, sizes: Any = None) -> Iterator[None]:
    """Allow a share of the evaluations that are left. With `sizes`, keep wide variables near the best point."""
    box, budget, centre = objective.box, objective.budget, objective.best
    if sizes is not None:
        with np.errstate(over="ignore"):
            radius = np.where(box.is_wide, _RADIUS * sizes, np.inf)
            bounds = np.maximum(box.low, centre - radius), np.minimum(box.high, centre + radius)
        objective.box = Box(np.column_stack(bounds), box.integrality)
    objective.budget = objective.evaluations + math.ceil(share * objective.left)
    objective.min_curvature = 0.0  # It is in units of the box.
    try:
        with suppress(Stop):
            yield
    finally:
        objective.box, objective.budget = box, budget
