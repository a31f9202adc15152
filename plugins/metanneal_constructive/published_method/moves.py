"""The paper's four moves, and the greedy search that it compares them with. Each changes one unit."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Move, Now, Random, Setup
from metanneal_constructive.pool.candidates import Candidates
from metanneal_constructive.pool.dipoles import solve_weights
from metanneal_constructive.spaces import HiddenLayer
from metanneal_constructive.state.changes import Slots, copy_into
from metanneal_constructive.state.layout import CANDIDATE, MOVED, positions_of


def _random_used_slot(slots: Slots, rng: Random) -> int:
    return slots.used[rng.below(slots.filled[0])]


def _is_active(candidate: int, slots: Slots, state: np.ndarray) -> bool:
    for place in range(slots.filled[0]):  # noqa: SIM110 (numba has no `any` of a generator)
        if state[slots.used[place], CANDIDATE] == candidate + 1:
            return True
    return False


class _ActivateKernel(NamedTuple):
    slots: Slots
    pool: np.ndarray
    change: np.ndarray
    replaces: int

    def possible(self, state: np.ndarray) -> bool:
        count = self.slots.filled[0]
        return count < len(self.pool) and (count > 0 if self.replaces else count < len(state))

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        candidate = rng.below(len(self.pool))
        while _is_active(candidate, self.slots, state):
            candidate = rng.below(len(self.pool))
        copy_into(self.pool[candidate], self.change)
        self.change[-1] = _random_used_slot(self.slots, rng) if self.replaces else self.slots.first_empty()
        return self.change


class _DeactivateKernel(NamedTuple):
    slots: Slots
    change: np.ndarray

    def possible(self, state: np.ndarray) -> bool:
        return self.slots.filled[0] > 1

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        self.change.fill(0.0)
        self.change[-1] = _random_used_slot(self.slots, rng)
        return self.change


class _CrossPointKernel(NamedTuple):
    slots: Slots
    pool: Candidates
    change: np.ndarray
    full_range_at: float

    def has_dipoles(self, state: np.ndarray, slot: int) -> bool:
        """A checkpoint can be restored without `validate`, so a stored index may lie beyond this pool."""
        return 0 < state[slot, CANDIDATE] <= len(self.pool.groups)

    def possible(self, state: np.ndarray) -> bool:
        for place in range(self.slots.filled[0]):  # noqa: SIM110
            if self.has_dipoles(state, self.slots.used[place]):
                return True
        return False

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        slot, unit = _random_used_slot(self.slots, rng), self.change[:-1]
        while not self.has_dipoles(state, slot):
            slot = _random_used_slot(self.slots, rng)
        copy_into(state[slot], unit)
        group, positions = self.pool.groups[int(unit[CANDIDATE]) - 1], positions_of(unit)
        point = rng.below(len(group))
        while group[point] < 0:
            point = rng.below(point)
        reach = now.temperature / self.full_range_at if self.full_range_at else now.heat
        low, high = max(positions[point] - reach, 0.0), min(positions[point] + reach, 1.0)
        positions[point] = low + rng.uniform() * (high - low)
        solve_weights(unit, self.pool.ends, group)
        unit[MOVED], self.change[-1] = 1, slot
        return self.change


class _SweepKernel(NamedTuple):
    slots: Slots
    pool: np.ndarray
    change: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        sweep, candidate = divmod(now.step - 1, len(self.pool))
        copy_into(self.pool[candidate], self.change)
        self.change[-1] = min(sweep, self.slots.first_empty(), len(state) - 1)
        return self.change


def _empty_change(setup: Setup) -> np.ndarray:
    return np.zeros(setup.state.shape[1] + 1)


class FromPool(Move):
    kind: ClassVar[str] = "unit"
    space_type = HiddenLayer

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if space.pool is None:
            raise InputError(f"{type(self).__name__} needs candidate units. Pass pool='constructive.pool'.")


@attrs.frozen
class Activate(FromPool):
    """Adds an inactive unit from the pool."""

    def kernel(self, setup: Setup) -> Any:
        return _ActivateKernel(setup.space_kernel, setup.space.candidates.units, _empty_change(setup), 0)


@attrs.frozen
class Deactivate(Move):
    """Removes a unit, unless it is the last."""

    kind: ClassVar[str] = "unit"
    space_type = HiddenLayer

    def kernel(self, setup: Setup) -> Any:
        return _DeactivateKernel(setup.space_kernel, _empty_change(setup))


@attrs.frozen
class Swap(FromPool):
    """Replaces a unit with an inactive one from the pool."""

    def kernel(self, setup: Setup) -> Any:
        return _ActivateKernel(setup.space_kernel, setup.space.candidates.units, _empty_change(setup), 1)


@attrs.frozen
class CrossPoint(FromPool):
    """Moves one cross point of a unit along its dipole, and solves for the weights again.

    The range of the move is the whole dipole at the first temperature, and shrinks with the temperature.
    """

    full_range_at: float = attrs.field(default=0.0, alias="_full_range_at")
    """The temperature at which the range is the whole dipole. 0 means this run's first temperature."""

    def kernel(self, setup: Setup) -> Any:
        return _CrossPointKernel(
            setup.space_kernel, setup.space.candidates, _empty_change(setup), self.full_range_at
        )


@attrs.frozen
class Sweep(FromPool):
    """Tries every candidate in the first slot, then in the second, and so on.

    Under greedy acceptance that adds the best unit each time, and never revises an earlier one.
    """

    def kernel(self, setup: Setup) -> Any:
        return _SweepKernel(setup.space_kernel, setup.space.candidates.units, _empty_change(setup))
