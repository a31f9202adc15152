"""Wide variables, whose bounds may stand for none at all. The size of their values is unknown, and must be searched.

Their steps follow the current value and not the range, and their leaps reach every order of magnitude.
"""

import numpy as np

_WIDE = 5000
"""Half of a wide range is at least this many times the size of its value nearest to 0, or than 1."""
_NEARBY = 5.0
_NEAR_ZERO, _NEAR_VALUE = 100.0, 1e-8
"""How far the radii of those two kinds of leap vary."""


def are_wide(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return (high / 2 - low / 2) / _WIDE >= np.maximum(np.abs(np.clip(0, low, high)), 1)


def nearby(value: float, half_range: float) -> float:
    """What stands for half the range of a wide variable at this value."""
    return _NEARBY * min(max(abs(value), 1.0), half_range / _NEARBY)


def leap_area(value: float, low: float, high: float, kind: float, depth: float) -> tuple[float, float]:
    """The centre and the radius of a leap, for two uniform draws that several variables may share."""
    smallest, half_range = min(max(0.0, low), high), high / 2 - low / 2
    size = max(abs(smallest), 1.0)
    if kind < 0.25:
        return low / 2 + high / 2, half_range
    if kind < 0.5:
        return smallest, size * (half_range / size) ** depth
    if kind < 0.7:
        return smallest, size * _NEAR_ZERO**depth
    return value, nearby(value, half_range) * _NEAR_VALUE**depth
