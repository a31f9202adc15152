"""The periods in which machines do no work."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError
from metanneal.parts import unsigned
from metanneal_modeling.expressions.data import numbers_in

FROM, TO = range(2)


class Calendars(NamedTuple):
    """Each machine's closed periods lie apart and in order, and its last begins at infinity."""

    firsts: np.ndarray
    periods: np.ndarray

    def next_period(self, machine: int, time: float) -> int:
        """The first that is not over by then."""
        low, high = self.firsts[unsigned(machine)], self.firsts[unsigned(machine + 1)] - 1
        while low < high:
            middle = (low + high) >> 1
            if self.periods[unsigned(middle), TO] > time:
                high = middle
            else:
                low = middle + 1
        return low

    def first_span(self, machine: int, start: float, work: float, may_pause: bool) -> tuple[float, float]:
        """The earliest start and end of this much work. The start is infinite if there is no room."""
        periods, period = self.periods, self.next_period(machine, start)
        while start < math.inf and (
            start >= periods[period, FROM] if may_pause else start + work > periods[period, FROM]
        ):
            start, period = periods[period, TO], period + 1
        end = start + work
        while end < math.inf and end > periods[period, FROM]:
            end, period = periods[period, TO] + (end - periods[period, FROM]), period + 1
        return start if end < math.inf else end, end

    @property
    def closed_count(self) -> int:
        return len(self.periods) - len(self.firsts) + 1

    @property
    def finite_times(self) -> np.ndarray:
        return self.periods[np.isfinite(self.periods)]


def checked_calendars(closed: Any, machine_labels: np.ndarray) -> Calendars:
    rows = numbers_in([] if closed is None else closed).astype(float)
    rows = rows if rows.size else np.zeros((0, 3))
    if rows.ndim != 2 or rows.shape[1] != 3:
        raise InputError(
            f"closed has one row of machine, from and to for each period, not the shape {rows.shape}."
        )
    machine, begin, end = rows.T
    if (is_wrong := ~((machine >= 0) & (machine == np.floor(machine)) & (begin <= end))).any():
        raise InputError(
            f"Row {is_wrong.argmax()} of closed is {rows[is_wrong][0].tolist()}. Give a machine's number, "
            "then the time at which it closes, and then the later time at which it opens again."
        )
    rows = rows[(begin < end) & (end > 0) & np.isin(machine, machine_labels)]
    merged: list[list[float]] = []
    for label, first, last in rows[np.lexsort(rows.T[::-1])].tolist():
        if merged and merged[-1][0] == label and first <= merged[-1][2]:
            merged[-1][2] = max(merged[-1][2], last)
        else:
            merged.append([label, max(first, 0), last])
    endless = np.column_stack([machine_labels, np.full((len(machine_labels), 2), math.inf)])
    rows = np.concatenate([np.reshape(merged, (-1, 3)), endless])
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    firsts = np.append(np.searchsorted(rows[:, 0], machine_labels), len(rows))
    return Calendars(firsts, np.ascontiguousarray(rows[:, 1:]))
