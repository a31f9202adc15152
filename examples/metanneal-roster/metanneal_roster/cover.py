"""Enough people on every shift. Head counts are cached, so a delta reads two numbers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Cost, Setup, check_whole
from metanneal_roster.spaces import Assignment, Exchange, Rota, position


class _CoverKernel(NamedTuple):
    needed: np.ndarray
    spare: np.ndarray
    """The people present less those needed, by day and shift."""

    def shortfall(self, state: np.ndarray, spare: np.ndarray) -> float:
        missing = 0.0
        for day in range(len(spare)):
            for shift in range(spare.shape[1]):
                spare[day, shift] = -self.needed[day, shift]
            for person in range(len(state)):
                spare[day, state[person, day]] += 1
            for shift in range(spare.shape[1]):
                missing += max(-spare[day, shift], 0)
        return missing

    def evaluate(self, state: np.ndarray) -> float:
        return self.shortfall(state, np.empty_like(self.spare))

    def refresh(self, state: np.ndarray) -> float:
        return self.shortfall(state, self.spare)

    def delta_assign(self, state: np.ndarray, change: Assignment) -> int:
        person, day, shift = change
        if shift == state[person, day]:
            return 0
        return int(self.spare[day, state[person, day]] <= 0) - int(self.spare[day, shift] < 0)

    def commit_assign(self, state: np.ndarray, change: Assignment) -> None:
        person, day, shift = change
        self.spare[day, state[person, day]] -= 1
        self.spare[day, shift] += 1

    def delta_trade(self, state: np.ndarray, change: Exchange) -> int:
        return 0


@attrs.frozen(eq=False)
class Cover(Cost):
    """The number of places left unfilled.

    `needed` maps a shift to its head count: one number, or a list for the days in turn, which repeats.
    """

    needed: Mapping[str, Any] = attrs.field(converter=dict)

    space_type = Rota

    def kernel(self, setup: Setup) -> Any:
        rota = setup.space
        needed = np.zeros((rota.days, len(rota.shifts) + 1), np.int64)
        for name, given in self.needed.items():
            counts = [check_whole(f"A head count of {name!r}", count) for count in np.ravel(given).tolist()]
            if not counts:
                raise InputError(f"The shift {name!r} has no head count. Give one, or leave the shift out.")
            needed[:, 1 + position(name, list(rota.shifts), "shift")] = np.resize(counts, rota.days)
        return _CoverKernel(needed, np.zeros_like(needed))
