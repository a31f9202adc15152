"""The parameter `unit_costs`, which both costs take: a price for each of HP, FE and SE units."""

import math
from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal.parts import check_number
from metanneal_constructive.state.layout import TYPES


def checked_unit_costs(costs: Any) -> tuple[float, ...]:
    costs = costs.tolist() if isinstance(costs, np.ndarray) else costs
    if not isinstance(costs, list | tuple) or len(costs) != 3:
        raise InputError(f"unit_costs is three numbers, for HP, FE and SE units, not {costs!r:.60}.")
    checked = tuple(
        each if each == math.inf else check_number("A unit's cost", each, at_least=0) for each in costs
    )
    if min(checked) == math.inf:
        raise InputError("Every one of unit_costs is infinite, which leaves no type of unit. Lower one.")
    return checked


def affordable_types(costs: Any) -> tuple[str, ...]:
    return tuple(name for name, cost in zip(TYPES, checked_unit_costs(costs), strict=True) if cost < math.inf)


def prices_by_type(costs: tuple[float, ...], prohibitive: float) -> np.ndarray:
    """A type that is left out gets a finite price, because among infinite costs a chain would only drift."""
    prohibitive += sum(cost for cost in costs if cost < math.inf)
    return np.array([0.0, *(min(cost, prohibitive) for cost in costs)])
