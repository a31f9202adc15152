"""How a state describes hidden units: one row of floats for each slot, all 0 when the slot is empty."""

from collections.abc import Iterable

import numpy as np

from metanneal.errors import InputError, suggest

TYPES = ("hp", "fe", "se")
EMPTY, HP, FE, SE = range(4)

MOST_TERMS = 160
"""The most weights of one unit. On a wide table a unit takes as many of the inputs as this allows."""

# A row begins with these numbers.
TYPE = 0
SIZE = 1
"""The number of terms."""
CANDIDATE = 2
"""1 + the unit's place in the pool, or 0 if it is not from there."""
MOVED = 3
"""1 if the weights are no longer the candidate's own."""
CONTEST = 4
"""The pair of classes that the unit helps to tell apart."""
VOTE = 5
OFFSET = 6
"""The unit adds vote * output + offset to the log odds of its contest."""
SPREADS = 7
"""Three: the prior's standard deviation for the weights of inputs, of squares and of products."""
HEADER = 10

FIRST_VOTE = 2.0
LEAST_SPREAD, MOST_SPREAD = 0.02, 10.0


def room(unit: np.ndarray) -> int:
    """The length of each of the three sections after the header."""
    return (len(unit) - HEADER) // 3


def terms_of(unit: np.ndarray) -> np.ndarray:
    """A term is first * columns + second: the product of two columns, of which column 0 is the constant 1."""
    return unit[HEADER : HEADER + int(unit[SIZE])]


def weights_of(unit: np.ndarray) -> np.ndarray:
    start = HEADER + room(unit)
    return unit[start : start + int(unit[SIZE])]


def positions_of(unit: np.ndarray) -> np.ndarray:
    """Where each cross point lies on its dipole, from 0 to 1."""
    return unit[HEADER + 2 * room(unit) : HEADER + 3 * room(unit)]


def term_count(unit_type: int, inputs: int) -> int:
    """With the threshold."""
    return 1 + inputs + inputs * (unit_type >= FE) + inputs * (inputs - 1) // 2 * (unit_type == SE)


def most_inputs(unit_type: int, inputs: int) -> int:
    count = min(inputs, MOST_TERMS - 1)
    while term_count(unit_type, count) > MOST_TERMS:
        count -= 1
    return count


def unit_width(inputs: int) -> int:
    return HEADER + 3 * min(term_count(SE, inputs), MOST_TERMS)


def first_spread(block: int, inputs: int) -> float:
    """Block 0 is the inputs, 1 their squares and 2 their products."""
    return 2.0 if block == 0 else 1.0 if block == 1 else min(1.0, 2.0 / max(inputs, 1))


def checked_types(types: Iterable[str]) -> tuple[str, ...]:
    given = [str(each).lower() for each in (types if isinstance(types, list | tuple | set) else [types])]
    for name in given:
        if name not in TYPES:
            raise InputError(f"There is no type of unit {name!r}. {suggest(name, TYPES)}")
    if not given:
        raise InputError("At least one type of unit must be allowed: hp, fe or se.")
    return tuple(name for name in TYPES if name in given)
