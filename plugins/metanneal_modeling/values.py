"""Draws and checks a variable's values, by its bounds, its traits and its own rules."""

import math
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.variables import VariableKind


def random_cells(variable: VariableKind, rng: np.random.Generator, reach: float = math.inf) -> np.ndarray:
    """Independent quantities are drawn within `reach` of their value nearest to 0."""
    if variable.is_quantity and variable.is_independent and reach < math.inf:
        low, high = variable.low, variable.high
        origin = np.clip(0, low, high)
        low, high = (np.clip(origin + way * reach, low, high).astype(low.dtype) for way in (-1, 1))
        variable = attrs.evolve(variable, low=low, high=high)
    return checked_cells(variable, f"{type(variable).__name__}.random_values", variable.random_values(rng))


def checked_cells(variable: VariableKind, what: str, values: Any) -> np.ndarray:
    """The values of all its elements as a vector, or `InputError`. `what` says where they came from."""
    cells = np.ravel(values)
    if len(cells) != variable.size:
        raise InputError(f"{what} gives {len(cells):,} values, but {variable.name} has {variable.size:,}.")
    check_elements(variable, what, cells, np.arange(variable.size))
    try:
        variable.check(cells.reshape(variable.shape).astype(np.float64 if variable.is_real else np.int64))
    except InputError as error:
        raise InputError(f"{what} does not fit {variable.name}. {error}") from None
    return cells


def check_elements(variable: VariableKind, what: str, values: np.ndarray, elements: np.ndarray) -> None:
    """Raise `InputError` unless the bounds and traits let these elements take these values together."""
    low, high = (bound[elements] for bound in variable.flat_bounds())
    is_valid = (low <= values) & (values <= high) & (variable.is_real or values == np.floor(values))
    if not is_valid.all():
        at, number = is_valid.argmin(), "number" if variable.is_real else "whole number"
        raise InputError(
            f"{what} gives {variable.label(elements[at])} the value {values[at]:g}, but it must be a "
            f"{number} from {low[at]:g} to {high[at]:g}."
        )
    if variable.allowed is not None:
        is_allowed = variable.allowed[elements, values.astype(np.int64)]
        if not is_allowed.all():
            at = is_allowed.argmin()
            raise InputError(
                f"{what} gives {variable.label(elements[at])} the option {values[at]:g}, which `allowed` rules out."
            )
    if variable.is_distinct and len(twice := repeated(values)):
        raise InputError(f"{what} has {twice[0]:g} twice in {variable.name}, whose elements must all differ.")


def repeated(values: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts > 1]
