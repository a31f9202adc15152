"""A roster is a table with a row for each person and a column for each day."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError, suggest
from metanneal.parts import Space, as_state, check_number, whole

OFF = 0
"""The entry for a day off. Shifts count from 1."""

Assignment = tuple[int, int, int]
"""A person, a day and a shift."""
Exchange = tuple[int, int, int, int]
"""Two people, a first day, and the day after the last."""


class _RotaKernel(NamedTuple):
    def apply_assign(self, state: np.ndarray, change: Assignment) -> Assignment:
        person, day, shift = change
        previous = state[person, day]
        state[person, day] = shift
        return person, day, previous

    def apply_trade(self, state: np.ndarray, change: Exchange) -> Exchange:
        one, other, first, end = change
        for day in range(first, end):
            state[one, day], state[other, day] = state[other, day], state[one, day]
        return change


def _names(staff: Any) -> tuple[str, ...]:
    names = tuple(map(str, staff)) if isinstance(staff, list | tuple) else ()
    if not 2 <= len(names) == len(set(names)):
        raise InputError(f"staff is a list of two or more different names, not {staff!r:.60}.")
    return names


def _hours(shifts: Any) -> dict[str, tuple[float, float]]:
    if (
        not isinstance(shifts, Mapping)
        or not shifts
        or any(np.shape(each) != (2,) for each in shifts.values())
    ):
        raise InputError(
            f"shifts gives each shift's hours, such as {{'night': [22, 6]}}, not {shifts!r:.60}."
        )
    hours = {}
    for name, pair in shifts.items():
        start, end = (check_number(f"An hour of {name!r}", hour, at_least=0, below=25) for hour in pair)
        hours[name] = start, end if end > start else end + 24
    return hours


def position(name: str, names: Sequence[str], what: str) -> int:
    if name not in names:
        raise InputError(f"The rota has no {what} {name!r}. {suggest(name, names)}")
    return names.index(name)


@attrs.frozen(eq=False)
class Rota(Space):
    """One shift or a day off for each of `staff` on each day. Day 0 is a Monday.

    `shifts` maps each shift's name to the hours at which it starts and ends.
    """

    staff: tuple[str, ...] = attrs.field(converter=_names)
    days: int = attrs.field(validator=whole(1, 366))
    shifts: dict[str, tuple[float, float]] = attrs.field(converter=_hours)

    def start(self, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(0, len(self.shifts) + 1, (len(self.staff), self.days), np.int64)

    def kernel(self, state: np.ndarray) -> Any:
        return _RotaKernel()

    def validate(self, state: Any) -> np.ndarray:
        table = as_state(state, (len(self.staff), self.days), np.int64)
        if table.min() < 0 or table.max() > len(self.shifts):
            raise InputError(f"A roster holds 0 for a day off, or a shift from 1 to {len(self.shifts)}.")
        return table

    def default_moves(self) -> list[str]:
        return ["roster.reassign", "roster.trade"]

    def decode(self, state: np.ndarray) -> dict[str, list[str]]:
        names = ["off", *self.shifts]
        return {
            person: [names[shift] for shift in row] for person, row in zip(self.staff, state, strict=True)
        }
