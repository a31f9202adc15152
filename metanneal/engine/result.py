"""What a run gives back, at its end and along the way."""

from collections.abc import Callable
from typing import Any, NamedTuple

import attrs

from metanneal.engine.trace import Trace

_STOPS = {
    "steps": "the budget of steps was spent",
    "seconds": "the time was up",
    "target": "the target was reached",
    "patience": "the best cost had stopped improving",
    "temperature": "the final temperature was reached",
    "callback": "the callback asked for it",
    "interrupted": "it was interrupted",
    "error": "an exception was raised",
}


@attrs.frozen(eq=False)
class Event:
    """What a callback sees. The states are copies."""

    step: int
    temperature: float
    cost: float
    best_cost: float
    state: Any
    best_state: Any


class MoveCounts(NamedTuple):
    name: str
    tried: int
    accepted: int


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Result:
    """The outcome of `anneal`. Print it for a summary."""

    state: Any
    """The best state seen."""
    answer: Any
    """The same in the problem's own terms, such as a graph's node labels."""
    cost: float
    violations: dict[str, float]
    """The constraints that `state` does not meet, and by how much."""
    steps: int
    seconds: float
    """Without compilation."""
    stop_reason: str
    """steps, seconds, target, patience, temperature, callback, interrupted or error."""
    why_interpreted: str | None
    seed: int
    """Pass it to `anneal` to repeat a run that was given none."""
    trace: Trace
    moves: tuple[MoveCounts, ...]
    _drawing: Callable[[Any, Any], None] | None = None

    @property
    def compiled(self) -> bool:
        return self.why_interpreted is None

    @property
    def feasible(self) -> bool:
        return not self.violations

    @property
    def chains(self) -> tuple["Result", ...]:
        """One result for each chain."""
        return (self,)

    def summary(self) -> str:
        """A few lines on the cost, the effort, why the run stopped and which path it took."""
        lines = [
            f"Cost {self.cost:.10g} after {self.steps:,} steps in {self.seconds:.3g} s (seed {self.seed}).",
            f"Stopped because {_STOPS[self.stop_reason]}.",
            "Ran compiled." if self.compiled else f"Ran interpreted: {self.why_interpreted}.",
        ]
        if self.violations:
            broken = ", ".join(f"{name} (by {amount:.6g})" for name, amount in self.violations.items())
            lines.insert(1, f"Not feasible: it breaks {broken}.")
        return "\n".join(lines)

    __repr__ = summary
