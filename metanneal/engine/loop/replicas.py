"""A step that a move's kernel makes in several replicas of the state at once."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.engine.loop.best import Best
from metanneal.parts import Random, not_inlined

_FEWEST_REVIEWS = 20
_SWEEPS_BETWEEN_REVIEWS = 4, 32
"""The least and the most. A review takes as long as two to four sweeps."""
_RESAMPLES_AFTER = 0.1
_RESAMPLES_EVERY = 0.04
"""Shares of the budget."""
_REPLACED_SHARE = 0.4
_ROUNDING = 1e-9
"""A level schedule's temperatures may differ by this share."""

NEXT_REVIEW, REVIEWED_AT = range(2)
_TEMPERATURE, _PROGRESS = range(2)


def review_interval(size: int, steps: int | None) -> int:
    least, most = (sweeps * size for sweeps in _SWEEPS_BETWEEN_REVIEWS)
    return most if steps is None else min(max(steps // _FEWEST_REVIEWS, least), most)


class Resampling(NamedTuple):
    """Replaces the worst replicas with copies of the best, as long as the temperature falls."""

    replicas: Any
    is_enabled: int
    latest: np.ndarray
    """The temperature and the progress at the latest resampling."""
    ranking: np.ndarray

    def resample_if_due(self, costs: np.ndarray, temperature: float, progress: float) -> None:
        latest = self.latest
        if not self.is_enabled or progress < latest[_PROGRESS] + _RESAMPLES_EVERY:
            return
        if progress >= _RESAMPLES_AFTER and temperature < (1 - _ROUNDING) * latest[_TEMPERATURE]:
            count = len(costs)
            for replica in range(count):
                rank = 0
                for other in range(count):
                    rank += (costs[other] < costs[replica]) | (costs[other] == costs[replica]) & (
                        other < replica
                    )
                self.ranking[rank] = replica
            self.replicas.copy(self.ranking, int(count * _REPLACED_SHARE))
        latest[_TEMPERATURE], latest[_PROGRESS] = temperature, progress


class ReplicaStep(NamedTuple):
    """The chain's own state and cost are the first replica's, as of the latest review."""

    replicas: Any
    refresh: Any
    """The space's, for a state that was overwritten."""
    evaluate: Any
    resampling: Resampling
    interval: int
    last_step: int
    steps: np.ndarray
    """Those of the next review and of the latest."""
    costs: np.ndarray
    best: Best
    counters: Any

    def attempt(self, state: np.ndarray, cost: float, now: Any, rng: Random) -> tuple[bool, float, int]:
        self.counters.accepted += self.replicas.step(self.counters.temperature, rng)
        if now.step < self.steps[NEXT_REVIEW]:
            return False, math.nan, 0
        cost = self.review(state, now.step)
        if now.step < self.last_step:
            self.resampling.resample_if_due(self.costs, self.counters.temperature, now.progress)
        # The loop takes a new cost only with an acceptance, which it counts.
        self.counters.accepted -= 1
        return True, cost, 0

    @not_inlined
    def review(self, state: np.ndarray, step: int) -> float:
        """Keep the best replica if it beats the best state, and return the cost of the first."""
        self.steps[NEXT_REVIEW], self.steps[REVIEWED_AT] = step + self.interval, step
        if step < self.last_step < step + self.interval:
            self.steps[NEXT_REVIEW] = self.last_step
        self.best.save(state)
        self.replicas.score(self.costs)
        lowest = 0
        for replica in range(len(self.costs)):
            if self.costs[replica] < self.costs[lowest]:
                lowest = replica
        if self.costs[lowest] < self.counters.best:
            self.take(lowest, state, step)
        return self.take(0, state, step)

    @not_inlined
    def take(self, replica: int, state: np.ndarray, step: int) -> float:
        self.replicas.read(replica, state)
        self.refresh(state)
        cost = self.costs[replica] if self.replicas.scores_exactly else self.evaluate(state)
        self.best.after_change(cost, step)
        self.best.save(state)
        return cost
