"""How each kind of change is applied to a vector. Every method returns the change that undoes it."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import copy_state, unsigned, when_compiled

Pair = tuple[int, int]


def _reverse_by_loop(state: np.ndarray, first: int, last: int) -> None:
    for offset in range((last - first + 1) // 2):
        left, right = unsigned(first + offset), unsigned(last - offset)
        state[left], state[right] = state[right], state[left]


@when_compiled(_reverse_by_loop)
def _reverse(state: np.ndarray, first: int, last: int) -> None:
    state[first : last + 1] = state[first : last + 1][::-1]


def _shift_by_loop(state: np.ndarray, source: int, target: int) -> None:
    for position in range(source, target):
        state[unsigned(position)] = state[unsigned(position + 1)]
    for position in range(source, target, -1):
        state[unsigned(position)] = state[unsigned(position - 1)]


@when_compiled(_shift_by_loop)
def _shift(state: np.ndarray, source: int, target: int) -> None:
    if source < target:
        state[source:target] = state[source + 1 : target + 1]
    else:
        state[target + 1 : source + 1] = state[target:source]


class VectorKernel(NamedTuple):
    """Records which positions changed, so that saving the best state copies only those."""

    touched: np.ndarray
    touches: np.ndarray
    options: np.ndarray
    """One count for all positions, or one for each."""
    is_taken: np.ndarray
    """Empty unless all values must differ."""

    def admit_in_place(self, state: np.ndarray) -> bool:
        for position in range(len(state)):
            if not 0 <= state[position] < self.options[min(position, len(self.options) - 1)]:
                return False
        self.is_taken.fill(False)
        for value in state[: len(self.is_taken)]:
            self.is_taken[value] = True
        return bool(self.is_taken.all())

    def apply_swap(self, state: np.ndarray, change: Pair) -> Pair:
        first, second = change
        state[first], state[second] = state[second], state[first]
        self.touch(first)
        self.touch(second)
        return change

    def apply_reverse(self, state: np.ndarray, change: Pair) -> Pair:
        _reverse(state, change[0], change[1])
        self.refresh(state)
        return change

    def apply_insert(self, state: np.ndarray, change: Pair) -> Pair:
        source, target = change
        item = state[source]
        _shift(state, source, target)
        state[target] = item
        self.refresh(state)
        return target, source

    def apply_flip(self, state: np.ndarray, position: int) -> int:
        state[unsigned(position)] ^= 1
        self.touch(position)
        return position

    def apply_flips(self, state: np.ndarray, positions: np.ndarray) -> np.ndarray:
        for position in positions:
            self.apply_flip(state, position)
        return positions

    def apply_assign(self, state: np.ndarray, change: Pair) -> Pair:
        position, value = change
        previous = int(state[position])
        state[position] = value
        self.touch(position)
        return position, previous

    def touch(self, position: int) -> None:
        count = self.touches[0]
        if count < len(self.touched):
            self.touched[count] = position
            self.touches[0] = count + 1

    def refresh(self, state: np.ndarray) -> None:
        self.touches[0] = len(self.touched)

    def keep(self, state: np.ndarray, best: np.ndarray) -> None:
        if self.touches[0] < len(self.touched):
            for position in self.touched[: self.touches[0]]:
                best[position] = state[position]
        else:
            copy_state(state, best)
        self.touches[0] = 0


def vector_kernel(size: int, options: Any, all_differ: bool = False) -> VectorKernel:
    # With more changed positions than this, copying the whole vector is as fast.
    return VectorKernel(
        np.zeros(size // 16, np.int64),
        np.zeros(1, np.int64),
        np.atleast_1d(options),
        np.zeros(size * all_differ, bool),
    )
