"""Matches the units of a stored state to the candidates of a pool that was built afresh.

Another processor rounds differently, so its pool may differ in the last bits of the weights, in order and
in size. The moves need a unit's candidate only to find its dipoles, and to avoid activating it twice.
"""

import numpy as np

from metanneal_constructive.pool.candidates import Candidates
from metanneal_constructive.pool.dipoles import solve_weights
from metanneal_constructive.state.layout import CANDIDATE, MOVED, SIZE, terms_of, weights_of

_TOLERANCE = 1e-3
"""Relative to a unit's largest weight. It is loose because the weights solve an ill-conditioned system."""


def match_to_pool(state: np.ndarray, pool: Candidates | None) -> None:
    """Correct each unit's CANDIDATE and MOVED in place. Its terms and weights never change.

    A unit that matches no candidate stays in the layer, like one that `refit` made.
    """
    for slot in np.flatnonzero(state[:, CANDIDATE]):
        unit = state[slot]
        index = None if pool is None else _find_candidate(unit, pool)
        if pool is None or index is None:
            unit[CANDIDATE] = unit[MOVED] = 0
        else:
            unit[CANDIDATE] = index + 1
            unit[MOVED] = unit[MOVED] or not np.array_equal(weights_of(unit), weights_of(pool.units[index]))


def _find_candidate(unit: np.ndarray, pool: Candidates) -> int | None:
    """Return the index of the unit's candidate. The index that the unit stores is tried first."""
    stored = int(unit[CANDIDATE]) - 1
    if stored < len(pool.units) and _matches(unit, pool, stored):
        return stored
    same_size = np.flatnonzero(pool.units[:, SIZE] == unit[SIZE]).tolist()
    return next((index for index in same_size if _matches(unit, pool, index)), None)


def _matches(unit: np.ndarray, pool: Candidates, index: int) -> bool:
    """Whether the candidate's dipoles, crossed at the unit's cross points, give the unit's weights."""
    expected, weights = pool.units[index], weights_of(unit)
    if not np.array_equal(terms_of(unit), terms_of(expected)):
        return False
    if unit[MOVED]:
        expected = unit.copy()
        solve_weights(expected, pool.ends, pool.groups[index])
    return bool(np.abs(weights_of(expected) - weights).max() <= _TOLERANCE * np.abs(weights).max())
