"""The constant data of `Lists.times`, checked."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.kinds.lists.operations.legs import Places
from metanneal_modeling.kinds.lists.variable import ListsVariable
from metanneal_modeling.labels.meaning import Time, listed
from metanneal_modeling.labels.times import time_as_text
from metanneal_modeling.notation.expression import owner_of

EARLIEST, LATEST, SERVICE, RELEASE = range(4)
"""The columns of `Hours.by_place`. A break has the first three."""
_MOST_BREAKS = 20
_ROUNDING = 2.0**-44
_EXACT = 2.0**53


class Hours(NamedTuple):
    travel: np.ndarray
    profiles: np.ndarray
    depots: np.ndarray
    ends: np.ndarray
    by_place: np.ndarray
    is_item: np.ndarray
    breaks: np.ndarray
    """Lists by breaks, in the order in which they are taken."""
    tolerance: float
    """A time is late if it exceeds this multiple of its limit. With whole numbers it is 1."""
    horizon: float
    """No time is later."""
    ready: np.ndarray
    """For each list, when its depot is open and its shift has begun."""


def checked_hours(
    variable: ListsVariable,
    travel: np.ndarray,
    profiles: np.ndarray,
    places: Places,
    given: dict[str, Any],
    breaks: np.ndarray,
    shifts: np.ndarray,
    names: Any,
    time: Time | None,
) -> Hours:
    """`given` has earliest, latest, service and release."""
    side = max(int(np.max(places)), int(variable.reloads[-1])) + 1
    is_item = np.isin(np.arange(side), variable.items)
    columns = [_by_place(name, values, side) for name, values in given.items()]
    by_place = np.column_stack(np.broadcast_arrays(*columns, is_item)[:-1]).astype(float)
    if not columns[SERVICE].ndim:
        by_place[~is_item, SERVICE] = 0
    depots, ends = (each[variable.numbers :].astype(np.int64) for each in places)
    is_used = is_item | np.isin(np.arange(side), np.concatenate([variable.reloads, depots, ends]))
    by_place[~is_used] = 0, math.inf, 0, 0
    for place in np.flatnonzero(by_place[:, EARLIEST] > by_place[:, LATEST]):
        name = f"Number {place}" if names is None else listed([names[place]])
        opens, closes = (time_as_text(by_place[place, each], time) for each in (EARLIEST, LATEST))
        raise InputError(
            f"{name} opens at {opens}, after it closes at {closes}. Give the earliest and the latest start of service."
        )
    if (shortest := travel.min()) < 0:
        raise InputError(f"travel has {shortest:g}, but times must not be negative. np.inf closes a road.")
    stops = len(variable.items) * (1 + variable.has_reloads) + 1
    horizon = (
        stops * (float(travel.max()) + by_place[:, SERVICE].max()) + breaks[..., SERVICE].sum(axis=1).max()
    )
    ready = np.maximum(by_place[depots, EARLIEST], shifts[:, 0])
    horizon += max(by_place[:, [EARLIEST, RELEASE]].max(), breaks[..., EARLIEST].max(initial=0), ready.max())
    numbers = np.concatenate([by_place.ravel(), breaks.ravel(), ready])
    is_whole = travel.dtype.kind == "i" and horizon < _EXACT and not (numbers[numbers < math.inf] % 1).any()
    tolerance = 1.0 if is_whole else 1 + _ROUNDING
    return Hours(travel, profiles, depots, ends, by_place, is_item, breaks, tolerance, float(horizon), ready)


def _constant(name: str, given: Any) -> np.ndarray:
    if owner_of(given):
        raise InputTypeError(
            f"{name} must be constant. Times that depend on a variable can be stated by scan."
        )
    return numbers_in(given.node.data if hasattr(given, "node") else given).astype(float)


def _by_place(name: str, given: Any, side: int) -> np.ndarray:
    values = _constant(name, given)
    if values.ndim > 1 or (values.ndim and len(values) < side):
        raise InputError(
            f"{name} is one number, or has one for each number up to {side - 1}, not the shape {values.shape}. "
            "Give depots an entry too."
        )
    values = values[:side] if values.ndim else values
    if (is_wrong := (values < 0) | ((values == math.inf) & (name != "latest"))).any():
        raise InputError(
            f"{name} has {values[is_wrong][0]:g}. Count times from 0 up; only latest may be np.inf."
        )
    return values


def checked_shifts(given: Any, count: int) -> np.ndarray:
    """For each list, the earliest time to leave and the latest to be back."""
    rows = _constant("shifts", [0, math.inf] if given is None else given)
    if rows.shape not in ((2,), (1, 2), (count, 2)):
        raise InputError(
            f"shifts has a row of start and end for each of the {count:,} lists, not the shape {rows.shape}."
        )
    rows = np.broadcast_to(rows, (count, 2))
    if (is_wrong := (rows[:, 0] < 0) | (rows[:, 0] > rows[:, 1]) | (rows[:, 0] == math.inf)).any():
        raise InputError(f"Shift {is_wrong.argmax() + 1} must start at 0 or later, and not end before that.")
    return rows


def checked_breaks(given: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each list its breaks in the order of time, and the place there of each given one."""
    rows = _constant("breaks", [] if given is None else given)
    rows = rows.reshape(-1, 3) if rows.shape in ((0,), (3,)) else rows
    if rows.shape[-1:] != (3,) or rows.shape[:-2] not in ((), (count,)) or rows.shape[-2] > _MOST_BREAKS:
        raise InputError(
            f"breaks has up to {_MOST_BREAKS} rows of earliest start, latest start and duration, or as many such rows "
            f"for each of the {count:,} lists, not the shape {rows.shape}."
        )
    rows = np.broadcast_to(rows, (count, *rows.shape[-2:])).copy()
    earliest, latest, length = np.moveaxis(rows, 2, 0)
    is_right = (earliest >= 0) & (earliest <= latest) & (length >= 0) & (earliest + length < math.inf)
    for row in rows[~is_right]:
        raise InputError(
            f"The break {row.tolist()} is not an earliest start, a later or equal latest start, and a duration."
        )
    rows[length == 0] = 0, math.inf, 0
    order = np.lexsort([latest, earliest])
    rows, rested = np.take_along_axis(rows, order[..., None], 1), np.zeros(count)
    for column in np.moveaxis(rows, 1, 0):
        for row in column[rested > column[:, LATEST]]:
            raise InputError(
                f"The break {row.tolist()} must start before an earlier one can be over. Widen its window."
            )
        rested = np.maximum(rested, column[:, EARLIEST]) + column[:, SERVICE]
    return np.ascontiguousarray(rows), np.argsort(order, axis=1)
