"""Distances from coordinates. Collections of instances round them differently, and their files do not say how."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError, suggest

_SAMPLED_NODES, _NEAREST_LEGS = 200, 3
_MOST_DISTORTION = 0.15
"""Published instances that are meant to be rounded have up to about half of this."""


class Rounding(NamedTuple):
    description: str
    function: Callable[[np.ndarray], np.ndarray]
    units: int = 1
    """So many of the model's make one of the file's, which keeps tenths exact."""


ROUNDINGS = {
    "none": Rounding("not rounded", np.asarray),
    "nearest": Rounding("rounded to whole numbers", lambda distance: (distance + 0.5).astype(np.int64)),
    "up": Rounding("rounded up", lambda distance: np.ceil(distance).astype(np.int64)),
    "down": Rounding("rounded down", lambda distance: distance.astype(np.int64)),
    "tenths": Rounding("cut off after one decimal", lambda distance: (10 * distance).astype(np.int64), 10),
    "thousandths": Rounding(
        "rounded to three decimals", lambda distance: np.rint(1000 * distance).astype(np.int64), 1000
    ),
}
AS_GIVEN = Rounding("as given", np.asarray)


def rounding_named(name: Any) -> Rounding:
    if not isinstance(name, str) or name not in ROUNDINGS:
        raise InputError(f"There is no rounding {name!r:.40}. {suggest(name, ROUNDINGS)}")
    return ROUNDINGS[name]


def usual_rounding(source: Any, name: str, points: np.ndarray, doubt: str | None) -> Rounding:
    """The format's own rounding, unless it matters and there is a sign, such as `doubt`, that another is meant."""
    rounding = ROUNDINGS[name]
    if not doubt and (distortion := _distortion(points, rounding)) > _MOST_DISTORTION:
        doubt = f"rounding would change the distances between neighbours by {distortion:.0%}"
    rows = (_distances_from(point, points) for point in points)
    if doubt and any((rounding.function(row) / rounding.units != row).any() for row in rows):
        raise InputError(
            f"{source}: it is unclear whether distances are to be {rounding.description}, as is usual in this "
            f"format, because {doubt}. Pass --rounding none for true distances, as the CMT, Golden and Li "
            f'instances assume, or --rounding {name}. In Python or TOML that is rounding="none".'
        )
    return rounding


def doubt_about(points: np.ndarray) -> str | None:
    return "the coordinates have fractions" if (points % 1).any() else None


def distance_matrix(points: np.ndarray, rounding: Rounding, squared_unit: int = 1) -> np.ndarray:
    distance = np.empty((len(points),) * 2, rounding.function(points[0]).dtype)
    for row, point in zip(distance, points, strict=True):  # By rows, so that only one matrix is held.
        row[:] = rounding.function(_distances_from(point, points, squared_unit))
    return distance


def _distances_from(point: np.ndarray, points: np.ndarray, squared_unit: int = 1) -> np.ndarray:
    return np.sqrt(((points - point) ** 2).sum(axis=1) / squared_unit)


def _distortion(points: np.ndarray, rounding: Rounding) -> float:
    """The mean relative error of the shortest legs, of which good routes are made."""
    rows = (_distances_from(point, points) for point in points[:: len(points) // _SAMPLED_NODES + 1])
    legs = np.concatenate([np.sort(row[row > 0])[:_NEAREST_LEGS] for row in rows])
    return float(abs(rounding.function(legs) / rounding.units / legs - 1).mean()) if len(legs) else 0
