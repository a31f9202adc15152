"""The layout of a state: one row of floats for each slot, which holds a hidden unit or is all 0."""

from collections.abc import Iterable

import numpy as np

from metanneal.errors import InputError, suggest
from metanneal.parts import compiled

TYPES = ("hp", "fe", "se")
EMPTY, HP, FE, SE = range(4)

MAX_TERMS = 160
"""The most weights that a unit can have. On a wide table a unit uses as many inputs as this allows."""

# The header of a row. Three sections follow it: terms, weights, and cross points or variances.
TYPE = 0
SIZE = 1
"""The number of terms."""
CANDIDATE = 2
"""1 + the unit's index in the pool, or 0 if it is not from the pool."""
MOVED = 3
"""1 if the weights differ from the candidate's."""
PAIR = 4
"""The index of the pair of classes that the unit helps to separate."""
VOTE = 5
OFFSET = 6
"""The unit adds vote * output + offset to the log odds of its pair of classes."""
PRIOR_STDS = 7
"""Three entries: the prior's standard deviation for the weights of inputs, of squares and of products."""
NEG_LOG_EVIDENCE = 10
"""The negative log evidence of the unit's pair after its last refit. `refit` gives up on much worse edits."""
HEADER = 11

INITIAL_VOTE = 2.0
MIN_PRIOR_STD, MAX_PRIOR_STD = 0.02, 10.0


def term_capacity(unit: np.ndarray) -> int:
    """The length of each of the three sections after the header."""
    return (len(unit) - HEADER) // 3


def candidate_of(unit: np.ndarray) -> int:
    """Return the position in the pool of the candidate that a unit came from, or -1."""
    return int(unit[CANDIDATE]) - 1


def terms_of(unit: np.ndarray) -> np.ndarray:
    """Return the unit's terms, each the product of two columns and coded as first * columns + second.

    Column 0 is the constant 1.
    """
    return unit[HEADER : HEADER + int(unit[SIZE])]


def weights_of(unit: np.ndarray) -> np.ndarray:
    """Return a view with the weight of each term. The first is the bias."""
    start = HEADER + term_capacity(unit)
    return unit[start : start + int(unit[SIZE])]


def positions_of(unit: np.ndarray) -> np.ndarray:
    """Where each cross point lies on its dipole, from 0 to 1."""
    return unit[HEADER + 2 * term_capacity(unit) : HEADER + 3 * term_capacity(unit)]


def variances_of(unit: np.ndarray) -> np.ndarray:
    """Return each weight's posterior variance. A refitted unit stores these in place of cross points."""
    return positions_of(unit)[: int(unit[SIZE])]


def prior_group(term: float, columns: int) -> int:
    """Return which prior a term has: 0 for an input, 1 for a square, 2 for a product, -1 for the bias."""
    first, second = divmod(int(term), columns)
    return -1 if second == 0 else 0 if first == 0 else 1 if first == second else 2


@compiled
def set_terms(unit: np.ndarray, unit_type: int, chosen: np.ndarray, has_square: np.ndarray) -> None:
    """Give a unit the terms of its type over the columns `chosen`, which are sorted and start with 0.

    Terms that the unit already had keep their weights.
    """
    old, size, at = unit.copy(), 0, 0
    old_terms, old_weights = terms_of(old), weights_of(old)
    unit[HEADER : HEADER + 3 * term_capacity(unit)].fill(0.0)
    for place in range(1 if unit_type == HP else len(chosen)):
        for second in chosen[place:]:
            if place == 0 or (has_square[second] if second == chosen[place] else unit_type == SE):
                term = chosen[place] * len(has_square) + second
                while at < len(old_terms) and old_terms[at] < term:
                    at += 1
                unit[HEADER + size] = term
                if at < len(old_terms) and old_terms[at] == term:
                    unit[HEADER + term_capacity(unit) + size] = old_weights[at]
                size += 1
    if unit[TYPE] != unit_type:
        unit[PRIOR_STDS] = max(unit[PRIOR_STDS], 0.5) if unit[TYPE] else 2.0
        unit[PRIOR_STDS + 1], unit[PRIOR_STDS + 2] = 1.0, max(min(1.0, 2.0 / len(chosen)), MIN_PRIOR_STD)
    unit[TYPE], unit[SIZE] = unit_type, size


def term_count(unit_type: int, inputs: int) -> int:
    """Return the number of terms of a unit, including its bias."""
    return 1 + inputs + inputs * (unit_type >= FE) + inputs * (inputs - 1) // 2 * (unit_type == SE)


def max_inputs(unit_type: int, inputs: int) -> int:
    count = min(inputs, MAX_TERMS - 1)
    while term_count(unit_type, count) > MAX_TERMS:
        count -= 1
    return count


def unit_width(inputs: int) -> int:
    return HEADER + 3 * min(term_count(SE, inputs), MAX_TERMS)


def checked_types(types: Iterable[str]) -> tuple[str, ...]:
    given = [str(each).lower() for each in (types if isinstance(types, list | tuple | set) else [types])]
    for name in given:
        if name not in TYPES:
            raise InputError(f"There is no type of unit {name!r}. {suggest(name, TYPES)}")
    if not given:
        raise InputError("At least one type of unit must be allowed: hp, fe or se.")
    return tuple(name for name in TYPES if name in given)
