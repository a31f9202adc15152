"""Shrinks a random start where amounts drawn from their whole ranges would be many times what the rules allow.

From such a start a large model spends its calibration on becoming feasible, and learns the wrong temperatures.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from metanneal_modeling.search.editor import BIT, INDEPENDENT, REAL

_SHARES = 0.5 ** np.array([0, 2, 3, 4, 5, 6, 7])


def shrunk(space: Any, state: np.ndarray, share: float) -> np.ndarray:
    """The amounts in linear inequalities keep this share of their distance from their value nearest to 0."""
    domains = space.domains
    is_amount = (domains.traits & (BIT | INDEPENDENT) == INDEPENDENT) & (domains.low < domains.high)
    is_amount &= np.diff(space.inequalities.by_cell.starts) > 0
    origin = np.clip(0, domains.low, domains.high)
    values = origin + share * (state - origin)
    return np.where(is_amount, np.where(domains.traits & REAL, values, np.rint(values)), state).astype(
        state.dtype
    )


def least_broken_share(space: Any, evaluate: Callable[[np.ndarray], list[np.ndarray]]) -> float:
    """`evaluate` gives a state's cost, and then its arrays of rows. Each counts against its worst."""
    if space.inequalities is None:
        return 1.0
    state = space.start(np.random.default_rng(0))
    with np.errstate(all="ignore"):
        outputs = (evaluate(shrunk(space, state, share))[1:] for share in (*_SHARES, 0))
        broken = np.array([[np.maximum(rows, 0).sum() for rows in each] for each in outputs], float)
        best = np.nansum(broken / broken.max(axis=0), axis=1).argmin()
    # Where only 0 is best, the rules ask for an order among the amounts and not for a size.
    return float(_SHARES[best % len(_SHARES)])
