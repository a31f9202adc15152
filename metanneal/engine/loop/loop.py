"""The one annealing loop. Python runs it as it stands, and numba compiles it with the parts inlined."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.engine.loop.best import Best
from metanneal.parts import Random

# The columns of a plan and of a log, which have one row for each stretch: a run of steps at one temperature.
TEMPERATURE, HEAT, PROGRESS, REANNEALS = range(4)
COST, BEST, ACCEPTED, PROPOSED, MOVE = range(5)


class Loop(NamedTuple):
    state: Any
    attempt: Any
    reweigh: Any
    rng: Random
    now: Any
    counters: Any

    def run(self, ends: np.ndarray, plan: np.ndarray, log: np.ndarray) -> int:
        """Anneal up to each step of `ends` in turn, and return the number of stretches begun."""
        state, now, counters = self.state, self.now, self.counters
        step, cost, proposed, move = now.step, counters.cost, math.nan, 0
        for stretch in range(len(ends)):
            self.enter(plan[stretch])
            last = int(ends[stretch])
            end = min(last, counters.stop_at)
            while step < end:
                now.step = step = step + 1
                cost = self.reweigh(cost, step)
                accepted, proposed, move = self.attempt(state, cost, now, self.rng)
                if accepted:
                    counters.uphill += proposed - cost if cost < proposed < math.inf else 0.0
                    cost = proposed
                    counters.accepted += 1
                    end = min(last, counters.stop_at)
            counters.cost = cost
            self.record(log[stretch], proposed, move)
            if step >= counters.stop_at:
                return stretch + 1
        return len(ends)

    def enter(self, planned: np.ndarray) -> None:
        now, counters = self.now, self.counters
        counters.temperature = float(planned[TEMPERATURE])
        now.is_descending = counters.calibrating
        now.temperature = 1.0 if counters.calibrating else counters.temperature
        now.heat = float(planned[HEAT])
        now.progress = float(planned[PROGRESS])
        now.reanneals = int(planned[REANNEALS])

    def record(self, row: np.ndarray, proposed: float, move: int) -> None:
        row[COST] = self.counters.cost
        row[BEST] = self.counters.best
        row[ACCEPTED] = self.counters.accepted
        row[PROPOSED] = proposed
        row[MOVE] = move


class Step(NamedTuple):
    """One move, joined to the methods of the space and the cost for its kind of change."""

    number: int
    possible: Any
    propose: Any
    declines: Any
    screened: Any
    feedback: Any
    scorer: Any
    apply: Any
    threshold: Any
    accepts: Any
    draws_first: bool
    best: Best
    counters: Any

    def attempt(self, state: Any, cost: float, now: Any, rng: Random) -> tuple[bool, float, int]:
        """Propose, score, and apply if accepted. Return whether it was, the proposed cost and the move."""
        if not self.possible(state):
            self.counters.declined += 1
            return False, math.nan, self.number
        change = self.propose(state, now, rng)
        passed_rise, rejected = self.screened()
        self.counters.declined -= rejected  # Each counts as a proposal.
        if self.declines(change):
            self.counters.declined += 1
            return False, math.nan, self.number
        temperature = self.counters.temperature
        if self.draws_first:
            limit = self.threshold(temperature, 1 - rng.uniform()) + passed_rise
            rise, proposed = self.scorer.score(
                state, change, cost, math.inf if self.counters.exact else limit
            )
            accepted = rise <= limit
        else:
            rise, proposed = self.scorer.score(state, change, cost, math.inf)
            accepted = self.accepts(rise - passed_rise, temperature, rng)
        self.feedback(change, accepted)
        if accepted:
            rank = self.best.before_change(state, proposed)
            self.scorer.commit(state, change)
            self.apply(state, change)
            self.scorer.settle(state)
            self.best.after_change(rank, now.step)
        return accepted, proposed, self.number
