"""A small change that can reach any roster, and a larger one that leaves the cover as it is."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, whole
from metanneal_roster.spaces import Assignment, Exchange, Rota


def _another(current: int, count: int, rng: Random) -> int:
    return (current + 1 + rng.below(count - 1)) % count


class _ReassignKernel(NamedTuple):
    options: int

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> Assignment:
        person, day = rng.below(state.shape[0]), rng.below(state.shape[1])
        return person, day, _another(state[person, day], self.options, rng)


@attrs.frozen
class Reassign(Move):
    """Gives one person another shift, or none, on one day."""

    kind: ClassVar[str] = "assign"
    space_type = Rota

    def kernel(self, setup: Setup) -> Any:
        return _ReassignKernel(len(setup.space.shifts) + 1)


class _TradeKernel(NamedTuple):
    longest: int

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> Exchange:
        people, days = state.shape
        one, first = rng.below(people), rng.below(days)
        return one, _another(one, people, rng), first, min(first + 1 + rng.below(self.longest), days)


@attrs.frozen
class Trade(Move):
    """Lets two people trade their shifts for up to `longest` days in a row."""

    longest: int = attrs.field(default=7, validator=whole(1))

    kind: ClassVar[str] = "trade"
    space_type = Rota

    def kernel(self, setup: Setup) -> Any:
        return _TradeKernel(self.longest)
