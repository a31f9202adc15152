"""Chooses among several moves, and shifts their odds towards those that get somewhere."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.engine.loop import Step
from metanneal.parts import Random

_FLOOR = 0.1
_MEMORY = 0.7


class _Counts(NamedTuple):
    bounds: np.ndarray
    tried: np.ndarray
    accepted: np.ndarray
    distance: np.ndarray

    def note(self, move: int, accepted: bool, rise: float) -> None:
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
    options: _Either
    counts: _Counts

    def attempt(self, state: Any, cost: float, now: Any, rng: Random) -> tuple[bool, float, int]:
        accepted, proposed, move = self.options.pick(rng.uniform(), state, cost, now, rng)
        self.counts.note(move, accepted, proposed - cost)
        return accepted, proposed, move


class Mix:
    def __init__(self, weights: Sequence[float]) -> None:
        self.weights = np.array(weights, float)
        self.counts = _Counts(*(np.zeros(len(weights)) for _ in _Counts._fields))
        self.recent_tries = np.zeros(len(weights))
        self.tries_seen = np.zeros(len(weights))
        self._set_odds(self.weights)

    def attempting(self, steps: Sequence[Step]) -> Any:
        """A kernel's method that attempts one of `steps`. A lone move costs no draw."""
        if len(steps) == 1:
            return steps[0].attempt
        options: Any = _Last(steps[-1])
        for step in steps[-2::-1]:
            options = _Either(step, options, self.counts.bounds)
        return _Choice(options, self.counts).attempt

    def adapt(self) -> None:
        """Favour the moves whose recent tries changed the cost most, up or down.

        Time per move plays no part, because a result must not depend on the clock.
        """
        counts = self.counts
        self.recent_tries += counts.tried - self.tries_seen
        self.tries_seen[:] = counts.tried
        reach = counts.distance / np.maximum(self.recent_tries, 1)
        if 0 < reach.max() < math.inf:
            self._set_odds(self.weights * (_FLOOR + reach / reach.max()))
        self.recent_tries *= _MEMORY
        counts.distance[:] *= _MEMORY

    def _set_odds(self, odds: np.ndarray) -> None:
        self.counts.bounds[:] = np.cumsum(odds) / odds.sum()
