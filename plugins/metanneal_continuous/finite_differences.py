"""Finite differences that stay inside the box, and skip points where the cost is not finite."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

_FORWARD, _CENTRAL = 1e-8, 1e-7  # Step lengths, as fractions of a variable's unit.

Variable = tuple[int, float, float, float]
"""An index, the low and the high bound, and a unit of length."""


def differences(
    fun: Callable[..., float],
    args: tuple[Any, ...],
    point: np.ndarray,
    cost: float,
    variables: list[Variable],
    is_central: bool,
) -> tuple[np.ndarray, int]:
    """Return the gradient of `fun` at `point`, per unit of each variable, and the evaluations used."""
    probe, values, share = point.copy(), point.tolist(), _CENTRAL if is_central else _FORWARD
    slope, evaluations = [], 0
    for index, low, high, unit in variables:
        value, rise, run = values[index], 0.0, 0.0
        gap = max(share * unit, 4 * math.ulp(value))
        for beside in (value + gap, value - gap):
            if low <= beside <= high and (is_central or not run):
                probe[index] = beside
                evaluations += 1
                if abs(there := fun(probe, *args)) < math.inf:
                    rise += there - cost if beside > value else cost - there
                    run += abs(beside - value)
        probe[index] = value
        slope.append(rise / (run / unit) if run else 0.0)
    return np.array(slope), evaluations
