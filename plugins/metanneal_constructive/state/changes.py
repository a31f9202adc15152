"""The space's kernel, which applies the two kinds of change.

A "unit" change is a row of a state followed by the index of its slot. A "units" change is an array of those.
Applying a change swaps it with the rows that it replaces, so applying it again undoes it.
"""

from typing import NamedTuple

import numpy as np

from metanneal_constructive.state.layout import EMPTY, TYPE


class Slots(NamedTuple):
    used: np.ndarray
    """The first `filled[0]` entries are the slots that hold a unit, in increasing order."""
    filled: np.ndarray

    def unit_count(self) -> int:
        return self.filled[0]

    def refresh(self, state: np.ndarray) -> None:
        count = 0
        for slot in range(len(state)):
            if state[slot, TYPE] != EMPTY:
                self.used[count] = slot
                count += 1
        self.filled[0] = count

    def first_empty(self) -> int:
        slot = 0
        while slot < self.filled[0] and self.used[slot] == slot:
            slot += 1
        return slot

    def apply_unit(self, state: np.ndarray, change: np.ndarray) -> np.ndarray:
        slot = int(change[-1])
        unit, used, count = state[slot], self.used, self.filled[0]
        if unit[TYPE] == EMPTY and change[TYPE] != EMPTY:
            place = count
            while place and used[place - 1] > slot:
                used[place] = used[place - 1]
                place -= 1
            used[place], self.filled[0] = slot, count + 1
        elif unit[TYPE] != EMPTY and change[TYPE] == EMPTY:
            for place in range(count - 1):
                if used[place] >= slot:
                    used[place] = used[place + 1]
            self.filled[0] = count - 1
        for index in range(len(unit)):
            unit[index], change[index] = change[index], unit[index]
        return change

    def apply_units(self, state: np.ndarray, change: np.ndarray) -> np.ndarray:
        for row in range(len(change)):
            self.apply_unit(state, change[row])
        return change

    def keep(self, state: np.ndarray, best: np.ndarray) -> None:
        for slot in range(len(state)):
            if state[slot, TYPE] != EMPTY or best[slot, TYPE] != EMPTY:
                copy_into(state[slot], best[slot])


def copy_into(source: np.ndarray, into: np.ndarray) -> None:
    """Copy as many entries as both arrays have. A change's row is one longer than a state's."""
    for index in range(min(len(source), len(into))):
        into[index] = source[index]


def slots_of(state: np.ndarray) -> Slots:
    slots = Slots(np.zeros(len(state), np.int64), np.zeros(1, np.int64))
    slots.refresh(state)
    return slots
