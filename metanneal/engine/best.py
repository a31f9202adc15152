"""Keeps the best state. It is copied only when the chain is about to leave it for a worse one."""

from typing import Any, NamedTuple

ROUNDING = 1e-13
"""A relative gain smaller than this may be the rounding of a running total, and renews no patience."""


class Best(NamedTuple):
    copy: Any
    keep: Any
    merit: Any
    tally: Any

    def before_change(self, state: Any, proposed: float) -> float:
        merit = self.merit(proposed)
        if self.tally.unsaved:
            if merit > self.tally.best:
                self.save(state)
            # A change that is interrupted half way must not pass for the best state.
            self.tally.unsaved = 0
        return merit

    def after_change(self, merit: float, step: int) -> None:
        tally = self.tally
        if merit <= tally.best:
            if merit + ROUNDING * abs(merit) < tally.best:
                tally.improved_at = step
                tally.stop_at = step + tally.patience
            if merit <= tally.target:
                tally.stop_at = step
            tally.best = merit
            # A copy that is just as good will do, which saves copying all along a plateau.
            if merit < tally.saved:
                tally.unsaved = 1

    def save(self, state: Any) -> None:
        if self.tally.unsaved:
            self.keep(state, self.copy)
            self.tally.saved = self.tally.best
            self.tally.unsaved = 0
