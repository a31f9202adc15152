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
        raise InputError(f"unit_costs must be three numbers, for HP, FE and SE units, not {costs!r:.60}.")
    checked = tuple(
        each if each == math.inf else check_number("A unit's cost", each, at_least=0) for each in costs
    )
    if min(checked) == math.inf:
        raise InputError("All unit_costs are infinite, so no type of unit is allowed. Make one finite.")
    return checked


def allowed_types(costs: Any) -> tuple[str, ...]:
    return tuple(name for name, cost in zip(TYPES, checked_unit_costs(costs), strict=True) if cost < math.inf)


def prices_by_type(costs: tuple[float, ...], prohibitive: float) -> np.ndarray:
    """Return the price of each type of unit, starting with EMPTY.

    An infinite cost becomes a large finite price. Infinite costs all rank equal, so a chain could not tell
    that removing such a unit is an improvement.
    """
    prohibitive += sum(cost for cost in costs if cost < math.inf)
    return np.array([0.0, *(min(cost, prohibitive) for cost in costs)])
