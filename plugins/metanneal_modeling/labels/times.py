"""Dates and durations, which a model counts in minutes."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.labels.meaning import Time

DURATION = Time()
_KEEP_THEIR_KIND = "minimum", "maximum", "where", "concatenate"


def kind_of(array: np.ndarray) -> str | None:
    """NumPy's letter for moments, "M", or for durations, "m", if it holds such."""
    if array.dtype.kind in "mM":
        return array.dtype.kind
    for value in array.flat if array.dtype == object else ():
        if value == value and value is not None and not (isinstance(value, float) and value == np.inf):
            is_moment = isinstance(value, datetime.date | np.datetime64)
            return (
                "M" if is_moment else "m" if isinstance(value, datetime.timedelta | np.timedelta64) else None
            )
    return None


def _is_never(array: np.ndarray) -> np.ndarray:
    """Among times, `np.inf` stands for no limit."""
    if array.dtype != object:
        return np.zeros(array.shape, bool)
    return np.reshape([isinstance(each, float) and each == np.inf for each in array.flat], array.shape)


def _as_index(array: np.ndarray) -> Any:
    import pandas as pd

    if (is_never := _is_never(array)).any():
        array = np.where(is_never, np.array(None), array)
    try:
        return (pd.DatetimeIndex if kind_of(array) == "M" else pd.TimedeltaIndex)(array.ravel())
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"These times are not all of one kind and time zone: {error}") from None


def first_moment(arrays: Sequence[np.ndarray]) -> Any:
    """None if they hold no moment."""
    firsts = [first for each in arrays if kind_of(each) == "M" and (first := _as_index(each).min()) == first]
    return _as_index(np.array(firsts, object)).min() if firsts else None


def minutes_in(array: np.ndarray, origin: Any, missing: float = np.nan) -> np.ndarray:
    """Whole numbers where they all are."""
    index = _as_index(array)
    if kind_of(array) == "M":
        if origin is None:
            raise InputError(
                "A date meets a number that is counted from no date. Give the schedule's release, or the routes' "
                "earliest, as dates too. Or subtract the date at which the plan begins."
            )
        try:
            index = index - origin
        except TypeError:
            raise InputTypeError(
                "Some of the dates have a time zone and others none. Use tz_localize."
            ) from None
    minutes = np.where(index.isna(), missing, index / np.timedelta64(1, "m")).reshape(array.shape)
    minutes = np.where(_is_never(array), np.inf, minutes)
    return minutes.astype(np.int64) if np.isfinite(minutes).all() and not (minutes % 1).any() else minutes


def times_from(minutes: np.ndarray, time: Time) -> Any:
    """A flat index of them. Infinite ones are missing."""
    import pandas as pd

    microseconds = np.rint(np.where(np.isfinite(minutes), minutes, np.nan).ravel() * 6e7)
    durations = pd.to_timedelta(microseconds, unit="us")
    return durations if time.origin is None else time.origin + durations


def time_as_text(minutes: float, time: Time | None) -> str:
    return f"{minutes:g}" if time is None else str(times_from(np.array(minutes), time)[0])


def time_of_result(name: str, times: Sequence[Time | None], are_zero: Sequence[bool]) -> Time | None:
    """What an elementwise function makes of operands whose moments have one origin. Beside plain numbers it is none."""
    given = [each for each, is_zero in zip(times, are_zero, strict=True) if each or not is_zero]
    moments = [each for each in given if each and each.origin is not None]
    if name == "subtract" and len(moments) == 2:
        return DURATION
    is_shifted = len(moments) == 1 and (name == "add" or (name == "subtract" and times[0] is moments[0]))
    if is_shifted or (name in _KEEP_THEIR_KIND and moments):
        return moments[0]
    if name in (*_KEEP_THEIR_KIND, "add", "subtract", "absolute", "negative", "remainder") and not moments:
        return DURATION if all(given) else None
    if name == "multiply" or (name in ("divide", "floor_divide") and not times[1]):
        return DURATION if not moments and sum(map(bool, times)) == 1 else None
    return None


def one_unit_of(name: str, tables: Sequence[Any], kinds: Sequence[Time | None]) -> Time | None:
    """For an argument that has several tables."""
    names = [f"Table {number} of {name}" for number in range(1, len(tables) + 1)]
    check_one_unit(dict(zip(names, kinds, strict=True)), dict(zip(names, tables, strict=True)))
    return next(filter(None, kinds), None)


def check_one_unit(kinds: Mapping[str, Time | None], values: Mapping[str, Any]) -> None:
    """Beside pandas's times, a plain number could be in any unit, unless it is 0 or infinite."""
    for name in (
        each for each, kind in kinds.items() if any(kinds.values()) and not kind and values[each] is not None
    ):
        node = getattr(values[name], "node", None)
        if (node and not node.is_constant) or not np.isin(
            node.data if node else values[name], [0, np.inf]
        ).all():
            raise InputTypeError(
                f"{name} has plain numbers, but {next(filter(kinds.get, kinds))} has dates or durations. Give the "
                'unit, as with pd.to_timedelta(values, unit="min").'
            )
