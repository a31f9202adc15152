"""Chooses among several moves, and shifts their probabilities towards those that change the cost most."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.engine.loop.loop import Step
from metanneal.errors import InputError
from metanneal.parts import Alike, Move, Random, check_whole

_FLOOR = 0.1
_MEMORY = 0.7


class _Counts(NamedTuple):
    bounds: np.ndarray
    tried: np.ndarray
    accepted: np.ndarray
    distance: np.ndarray
    work: np.ndarray

    def count_try(self, move: int, accepted: bool, rise: float) -> None:
        self.tried[move] += 1
        if accepted:
            self.accepted[move] += 1
            if abs(rise) < math.inf:
                self.distance[move] += abs(rise)


class _Either(NamedTuple):
    first: Step
    rest: Any
    bounds: np.ndarray

    def pick(self, draw: float, state: Any, cost: float, now: Any, rng: Random) -> tuple[bool, float, int]:
        if draw < self.bounds[self.first.number]:
            return self.first.attempt(state, cost, now, rng)
        return self.rest.pick(draw, state, cost, now, rng)


class _Last(NamedTuple):
    step: Step

    def pick(self, draw: float, state: Any, cost: float, now: Any, rng: Random) -> tuple[bool, float, int]:
        return self.step.attempt(state, cost, now, rng)


class _Choice(NamedTuple):
    options: Any
    draws: bool
    counts: _Counts
    counts_work: bool
    last_work: Any

    def attempt(self, state: Any, cost: float, now: Any, rng: Random) -> tuple[bool, float, int]:
        draw = rng.uniform() if self.draws else 0.0
        accepted, proposed, move = self.options.pick(draw, state, cost, now, rng)
        self.counts.count_try(move, accepted, proposed - cost)
        if self.counts_work:
            self.counts.work[move] += self.last_work()
        return accepted, proposed, move


class _AmongAlike(NamedTuple):
    """Chooses as `_Choice` does, but its type says nothing of the moves, not even how many there are."""

    steps: Alike
    counts: _Counts
    last_work: Any

    def attempt(self, state: Any, cost: float, now: Any, rng: Random) -> tuple[bool, float, int]:
        move, last = 0, len(self.steps) - 1
        if last:
            draw = rng.uniform()
            for earlier in range(last):
                move += draw >= self.counts.bounds[earlier]
        accepted, proposed, _ = self.steps[move].attempt(state, cost, now, rng)
        if last:
            self.counts.count_try(move, accepted, proposed - cost)
            self.counts.work[move] += self.last_work()
        return accepted, proposed, move


class _Periodic(NamedTuple):
    step: Step
    every: int
    otherwise: Any

    def pick(self, draw: float, state: Any, cost: float, now: Any, rng: Random) -> tuple[bool, float, int]:
        if now.step % self.every == 0:
            return self.step.attempt(state, cost, now, rng)
        return self.otherwise.pick(draw, state, cost, now, rng)


def _no_work() -> float:
    return 0.0


class MoveSelection:
    """A move's weight is its share of the work, not of the steps. Work is counted, since time would not repeat."""

    def __init__(
        self, weighted_moves: Sequence[tuple[Move, float]], fixed_work: np.ndarray, last_work: Any
    ) -> None:
        self.fixed_work, self.last_work = fixed_work, last_work
        self.periods = [
            0 if move.every is None else check_whole("A move's every", move.every, 1)
            for move, _ in weighted_moves
        ]
        self.weights = np.array([weight * (move.every is None) for move, weight in weighted_moves], float)
        if not self.weights.any():
            raise InputError("Every move is periodic. Add one without `every`, for the steps in between.")
        self.has_choice = self.periods.count(0) > 1
        self.counts = _Counts(*(np.zeros(len(self.weights)) for _ in _Counts._fields))
        self.recent_tries = np.zeros(len(self.weights))
        self.tries_seen = np.zeros(len(self.weights))
        self._set_probabilities(self.weights / fixed_work)

    def attempt_method(self, steps: Sequence[Step], are_alike: bool) -> Any:
        """A kernel's method that attempts one of `steps`. A random number is drawn only if there is a choice."""
        if are_alike:
            return _AmongAlike(Alike(steps), self.counts, self.last_work or _no_work).attempt
        if len(steps) == 1:
            return steps[0].attempt
        *drawn, last = (step for step, every in zip(steps, self.periods, strict=True) if not every)
        options: Any = _Last(last)
        for step in reversed(drawn):
            options = _Either(step, options, self.counts.bounds)
        for step, every in zip(steps[::-1], self.periods[::-1], strict=True):
            options = _Periodic(step, every, options) if every else options
        return _Choice(
            options, self.has_choice, self.counts, bool(self.last_work), self.last_work or _no_work
        ).attempt

    def adapt(self) -> None:
        """Favour the moves whose recent tries changed the cost most, up or down, for their work."""
        counts = self.counts
        self.recent_tries += counts.tried - self.tries_seen
        self.tries_seen[:] = counts.tried
        tries = np.maximum(self.recent_tries, 1)
        work = self.fixed_work + counts.work / tries
        efficiency = counts.distance / tries / work * (self.weights > 0)
        if 0 < efficiency.max() < math.inf:
            floor = _FLOOR * work.min() / work
            self._set_probabilities(self.weights * (floor + efficiency / efficiency.max()) / work)
        for recent in (self.recent_tries, counts.distance, counts.work):
            recent *= _MEMORY

    def _set_probabilities(self, odds: np.ndarray) -> None:
        self.counts.bounds[:] = np.cumsum(odds) / odds.sum()
