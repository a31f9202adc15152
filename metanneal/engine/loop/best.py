"""Keeps the best state. It is copied only when the chain is about to leave it for a worse one."""

from typing import Any, NamedTuple

ROUNDING = 1e-13
"""A relative gain smaller than this may be the rounding of a running total, and does not reset `patience`."""


class Best(NamedTuple):
    """States are compared by `rank(cost)`, which puts every feasible state before every infeasible one."""

    copy: Any
    keep: Any
    rank: Any
    counters: Any

    def before_change(self, state: Any, proposed: float) -> float:
        rank = self.rank(proposed)
        if self.counters.unsaved:
            if rank > self.counters.best:
                self.save(state)
            # A change that is interrupted half way must not be taken for the best state.
            self.counters.unsaved = 0
        return rank

    def after_change(self, rank: float, step: int) -> None:
        counters = self.counters
        if rank <= counters.best:
            if rank + ROUNDING * abs(rank) < counters.best:
                counters.improved_at = step
                counters.stop_at = step + counters.patience
            if rank <= counters.target:
                counters.stop_at = step
            counters.best = rank
            # An equally good copy is kept, which avoids a copy at every step of a plateau.
            if rank < counters.saved:
                counters.unsaved = 1

    def save(self, state: Any) -> None:
        if self.counters.unsaved:
            self.keep(state, self.copy)
            self.counters.saved = self.counters.best
            self.counters.unsaved = 0
