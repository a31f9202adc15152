"""How a state describes hidden units: one row of floats for each slot, all 0 when the slot is empty."""

from collections.abc import Iterable

import numpy as np

from metanneal.errors import InputError, suggest
from metanneal.parts import compiled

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
MISFIT = 10
"""How badly the contest was described when `refit` last left it, which tells that move when to give up."""
HEADER = 11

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


def variances_of(unit: np.ndarray) -> np.ndarray:
    """A refitted unit has no cross points. In their place it keeps how uncertain each weight is."""
    return positions_of(unit)[: int(unit[SIZE])]


def block_of(term: float, columns: int) -> int:
    """0 for an input, 1 for a square, 2 for a product and -1 for the threshold."""
    first, second = divmod(int(term), columns)
    return -1 if second == 0 else 0 if first == 0 else 1 if first == second else 2


@compiled
def lay_out(unit: np.ndarray, unit_type: int, chosen: np.ndarray, has_square: np.ndarray) -> None:
    """Give a unit a type's terms over the columns `chosen`, rising from 0. Old terms keep their weights."""
    old, size, at = unit.copy(), 0, 0
    old_terms, old_weights = terms_of(old), weights_of(old)
    unit[HEADER : HEADER + 3 * room(unit)].fill(0.0)
    for place in range(1 if unit_type == HP else len(chosen)):
        for second in chosen[place:]:
            if place == 0 or (has_square[second] if second == chosen[place] else unit_type == SE):
                term = chosen[place] * len(has_square) + second
                while at < len(old_terms) and old_terms[at] < term:
                    at += 1
                unit[HEADER + size] = term
                if at < len(old_terms) and old_terms[at] == term:
                    unit[HEADER + room(unit) + size] = old_weights[at]
                size += 1
    if unit[TYPE] != unit_type:
        unit[SPREADS] = max(unit[SPREADS], 0.5) if unit[TYPE] else 2.0
        unit[SPREADS + 1], unit[SPREADS + 2] = 1.0, max(min(1.0, 2.0 / len(chosen)), LEAST_SPREAD)
    unit[TYPE], unit[SIZE] = unit_type, size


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


def checked_types(types: Iterable[str]) -> tuple[str, ...]:
    given = [str(each).lower() for each in (types if isinstance(types, list | tuple | set) else [types])]
    for name in given:
        if name not in TYPES:
            raise InputError(f"There is no type of unit {name!r}. {suggest(name, TYPES)}")
    if not given:
        raise InputError("At least one type of unit must be allowed: hp, fe or se.")
    return tuple(name for name in TYPES if name in given)
