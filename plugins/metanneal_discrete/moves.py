"""Moves on vectors. All are symmetric: a change and its inverse are proposed equally often."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Move, Now, Random, Setup
from metanneal_discrete.changes import Pair
from metanneal_discrete.spaces import Bits, Choices, Vector


def _two_positions(size: int, rng: Random) -> Pair:
    """Draw two positions, which differ unless the size is 1."""
    first = rng.below(size)
    second = first + 1 + rng.below(size - 1)
    return first, second - size if second >= size else second


class _AnyPair(NamedTuple):
    def propose(self, state: np.ndarray, now: Now, rng: Random) -> Pair:
        return _two_positions(len(state), rng)


class _OrderedPair(NamedTuple):
    def propose(self, state: np.ndarray, now: Now, rng: Random) -> Pair:
        first, second = _two_positions(len(state), rng)
        return min(first, second), max(first, second)


class _UnequalPair(NamedTuple):
    def propose(self, state: np.ndarray, now: Now, rng: Random) -> Pair:
        first, second = _two_positions(len(state), rng)
        # Swapping equal values wastes an evaluation. A swap keeps each value's count, so redrawing is symmetric.
        for _ in range(8):
            if state[first] != state[second]:
                break
            first, second = _two_positions(len(state), rng)
        return min(first, second), max(first, second)


class _Rearrangement(Move):
    space_type = Vector

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if isinstance(space, Choices) and not space.is_uniform:
            raise InputError(
                f"{type(self).__name__} cannot move values between positions whose options differ. "
                "Use discrete.reassign on this space."
            )


@attrs.frozen
class Swap(_Rearrangement):
    """Exchanges two positions. The change is (first, second), the lower first."""

    kind: ClassVar[str] = "swap"

    def kernel(self, setup: Setup) -> Any:
        return _UnequalPair()


@attrs.frozen
class Reverse(_Rearrangement):
    """Reverses a segment. The change is (first, last), both included."""

    kind: ClassVar[str] = "reverse"

    def kernel(self, setup: Setup) -> Any:
        return _OrderedPair()


@attrs.frozen
class Insert(_Rearrangement):
    """Moves one item elsewhere. The change is (its position before, its position after)."""

    kind: ClassVar[str] = "insert"

    def kernel(self, setup: Setup) -> Any:
        return _AnyPair()


class _AnyPosition(NamedTuple):
    def propose(self, state: np.ndarray, now: Now, rng: Random) -> int:
        return rng.below(len(state))


@attrs.frozen
class Flip(Move):
    """Inverts one bit. The change is its position."""

    kind: ClassVar[str] = "flip"
    space_type = Bits

    def kernel(self, setup: Setup) -> Any:
        return _AnyPosition()


class _AnotherOption(NamedTuple):
    options: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> Pair:
        position = rng.below(len(state))
        options = int(self.options[position])
        value = int(state[position]) + 1 + rng.below(options - 1)
        return position, value - options if value >= options else value


@attrs.frozen
class Reassign(Move):
    """Gives one position another of its options. The change is (position, new value)."""

    kind: ClassVar[str] = "assign"
    space_type = (Choices, Bits)

    def kernel(self, setup: Setup) -> Any:
        options = setup.space.options if isinstance(setup.space, Choices) else 2
        return _AnotherOption(np.full(setup.space.size, options, np.int64))
