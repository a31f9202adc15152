"""Checks a state that comes from outside: a checkpoint, or a user's `start`.

A state holds its units' terms and weights in full, so nothing here depends on the pool of candidates.
"""

from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal.parts import as_state
from metanneal_constructive.state.layout import (
    CANDIDATE,
    EMPTY,
    HP,
    MIN_PRIOR_STD,
    MOVED,
    PAIR,
    PRIOR_STDS,
    SE,
    SIZE,
    TYPE,
    term_capacity,
    terms_of,
)


def checked_state(state: Any, shape: tuple[int, int], inputs: int, class_pairs: int) -> np.ndarray:
    """Return a copy of the state in this shape, or raise `InputError`.

    The state may have any number of slots. By default there is one for each candidate in the pool, and
    another processor may build a pool of another size.
    """
    slots, width = shape
    has_rows = isinstance(state, list | tuple) or getattr(state, "ndim", 0) == 2
    layer = as_state(state, (len(state) if has_rows else slots, width), np.float64)
    layer[layer[:, TYPE] == EMPTY] = 0
    used = np.flatnonzero(layer[:, TYPE])
    for slot in used:
        if not _is_unit(layer[slot], inputs, class_pairs):
            raise InputError(
                f"Row {slot} of the state is not a valid unit for this table. "
                "Use an unedited state that was annealed on a table with the same columns and classes."
            )
    if len(layer) == slots:
        return layer
    if len(used) > slots:
        raise InputError(
            f"The state has {len(used)} units, but this space holds at most {slots}. Raise max_units."
        )
    resized = np.zeros(shape)
    resized[: len(used)] = layer[used]
    return resized


def _is_unit(unit: np.ndarray, inputs: int, class_pairs: int) -> bool:
    """Whether compiled code can index with the unit's whole numbers, and divide by its priors."""
    counts = unit[[TYPE, SIZE, CANDIDATE, MOVED, PAIR]]
    if not _all_whole(counts, [HP, 1, 0, 0, 0], [SE, term_capacity(unit), np.inf, 1, class_pairs - 1]):
        return False
    first, second = np.divmod(terms_of(unit), inputs + 1)
    if not _all_whole(first, 0, second) or not _all_whole(second, 0, inputs):
        return False
    return bool(unit[PRIOR_STDS : PRIOR_STDS + 3].min() >= MIN_PRIOR_STD)


def _all_whole(values: np.ndarray, least: Any, most: Any) -> bool:
    return bool(((values == values.round()) & (values >= least) & (values <= most)).all())
