"""Bounds so wide that they may stand for no bounds at all. The search's steps are shares of the box."""

from contextlib import suppress

import numpy as np

from metanneal_continuous.objective import Stop
from metanneal_continuous.search import Search
from metanneal_continuous.spaces import QuietBox

_WIDE = 1e9
"""A bound is wide if it lies this many times farther away than the first guess's size, or than 1."""
_FIRST_RADIUS, _GROWTH = 10.0, 100.0
_FIRST_SHARE, _LATER_SHARE = 0.4, 0.25
"""Of the evaluations that are left."""


def search_near(search: Search, guess: np.ndarray) -> bool:
    """Search a small box around `guess`, and larger ones while the best point is near their sides.

    Return whether any bound is wide enough to call for that. The whole box remains to be searched.
    """
    objective, scale = search.objective, np.maximum(np.abs(guess), 1)
    box, budget = objective.box, objective.budget
    is_wide = np.maximum(guess / 2 - box.low / 2, box.high / 2 - guess / 2) / _WIDE > scale / 2
    if not is_wide.any():
        return False
    radius, share, point = _FIRST_RADIUS, _FIRST_SHARE, guess
    try:
        while radius < _WIDE and not objective.was_stopped:
            low = np.where(is_wide, np.maximum(box.low, guess - radius * scale * is_wide), box.low)
            high = np.where(is_wide, np.minimum(box.high, guess + radius * scale * is_wide), box.high)
            objective.box = QuietBox(np.column_stack((low, high)), box.integrality)
            objective.budget = objective.evaluations + int(share * (budget - objective.evaluations))
            with suppress(Stop):
                search.run(point, True)
            point = objective.best if objective.best_cost < np.inf else guess
            is_inside = (np.abs(point - guess) < radius * scale / 2)[is_wide].all()
            if is_inside and objective.best_cost < np.inf and radius > _FIRST_RADIUS:
                break
            radius, share = radius * _GROWTH, _LATER_SHARE
    finally:
        objective.box, objective.budget = box, budget
    return True
