"""The two kinds of change. Each trades places with what it replaces, and so becomes its own undoing.

A "unit" is a row of a state followed by the number of its slot. "units" is an array of those.
"""

from typing import NamedTuple

import numpy as np

from metanneal_constructive.state.layout import EMPTY, TYPE


class Slots(NamedTuple):
    used: np.ndarray
    """The slots that hold a unit, in order, up to `filled`."""
    filled: np.ndarray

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
                put(state[slot], best[slot])


def put(unit: np.ndarray, into: np.ndarray) -> None:
    """Copy a unit between a state and a change, whose row is longer by one."""
    for index in range(min(len(unit), len(into))):
        into[index] = unit[index]


def slots_of(state: np.ndarray) -> Slots:
    slots = Slots(np.zeros(len(state), np.int64), np.zeros(1, np.int64))
    slots.refresh(state)
    return slots
