"""The `Result` of a run, and the `Event` that a callback receives."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.engine.trace import Trace, joined

_STOPS = {
    "steps": "the budget of steps was spent",
    "seconds": "the time was up",
    "target": "the target was reached",
    "patience": "the best cost had stopped improving",
    "temperature": "the final temperature was reached",
    "proof": "no state can be better",
    "callback": "the callback asked for it",
    "interrupted": "it was interrupted",
    "error": "an exception was raised",
}
_ADVICE = (
    "Try a larger budget, moves that keep these constraints, or amounts that fall as a state comes closer to "
    "meeting them. If the same ones stay broken, they may contradict each other."
)


@attrs.frozen(eq=False)
class Event:
    """What a callback sees. The states are copies."""

    chain: int
    """Its number, from 0."""
    step: int
    temperature: float
    cost: float
    best_cost: float
    state: Any
    best_state: Any
    """A copy, as is `state`."""


class MoveCounts(NamedTuple):
    name: str
    tried: int
    accepted: int


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Result:
    """The outcome of `anneal`. Print it for a summary. With several chains it is the best one's."""

    state: Any
    """The best state seen."""
    answer: Any
    """The same in the problem's own terms, such as a graph's node labels."""
    cost: float
    """Of `state`, evaluated afresh and without penalties."""
    violations: dict[str, float]
    """The constraints that `state` does not meet, and by how much."""
    steps: int
    """Calibration included."""
    seconds: float
    """Without compilation."""
    stop_reason: str
    """steps, seconds, target, patience, temperature, proof, callback, interrupted or error."""
    why_interpreted: str | None
    """None if the run was compiled."""
    seed: int
    """Pass it to `anneal` to repeat a run that was given none."""
    trace: Trace
    """Temperatures and costs along the run."""
    moves: tuple[MoveCounts, ...]
    """For each move its `name`, and how often it was `tried` and `accepted`."""
    resumed_at: int | None = None
    """The step at which the run resumed from a checkpoint."""
    ladder: np.ndarray | None = None
    """With tempering, the temperatures from the hottest."""
    swap_rates: np.ndarray | None = None
    """With tempering, how often each pair of neighbours on the ladder traded places."""
    constraint_weights: dict[str, np.ndarray] = attrs.Factory(dict)
    """Each constraint's final weights, one for each row. `Problem` takes them, to hold them fixed."""
    replicas: np.ndarray | None = None
    """Where the chain ran as replicas, a row with the last state of each."""
    bound: float | None = None
    """Where an exact solver has proved one, a cost below which no feasible state lies. It is infinite if none does."""
    _others: tuple["Result", ...] = ()
    _drawing: Callable[[Any, Any], None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in attrs.fields(Result)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Estimators that earlier releases pickled hold results without these fields."""
        for name, value in {"constraint_weights": {}, "replicas": None, "bound": None, **state}.items():
            object.__setattr__(self, name, value)

    @property
    def compiled(self) -> bool:
        """Whether the loop ran as machine code. If not, `why_interpreted` says why."""
        return self.why_interpreted is None

    @property
    def feasible(self) -> bool:
        """Whether the state meets every constraint."""
        return not self.violations

    @property
    def chains(self) -> tuple["Result", ...]:
        """One result for each chain."""
        return self._others or (self,)

    @staticmethod
    def of_chains(chains: Sequence["Result"], *, seed: int | None = None) -> "Result":
        """The best of independent runs, with all of them as its `chains`, and the `seed` behind them all."""
        best = min(chains, key=_rank)
        others = tuple(chains) if len(chains) > 1 else ()
        return attrs.evolve(best, others=others, seed=best.seed if seed is None else seed)

    @staticmethod
    def of_stages(stages: Sequence["Result"], *, same_cost: bool = True) -> "Result":
        """Runs that followed one another, as one: their steps, times, traces and moves are added up.

        The state is the best stage's. Unless they had the `same_cost`, it is the last one's.
        """
        steps = list(accumulate((each.steps for each in stages), initial=0))
        trace = joined([each.trace for each in stages], steps)
        if same_cost:
            trace = attrs.evolve(trace, best_cost=np.minimum.accumulate(trace.best_cost))
        moves: dict[str, MoveCounts] = {}
        for name, tried, accepted in (counts for each in stages for counts in each.moves):
            before = moves.get(name, MoveCounts(name, 0, 0))
            moves[name] = MoveCounts(name, before.tried + tried, before.accepted + accepted)
        return attrs.evolve(
            min(stages, key=_rank) if same_cost else stages[-1],
            steps=steps[-1],
            seconds=sum(each.seconds for each in stages),
            stop_reason=stages[-1].stop_reason,
            trace=trace,
            moves=tuple(moves.values()),
        )

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of the answer, if it can be drawn, and of the run. A path saves it as well."""
        from metanneal.engine.plots import plot

        return plot(self, self._drawing, path)

    def summary(self) -> str:
        """A few lines on the cost, the effort, why the run stopped and whether it was compiled."""
        lines = [
            f"Cost {self.cost:.10g} after {self.steps:,} steps in {self.seconds:.3g} s (seed {self.seed}).",
            f"Stopped because {_STOPS[self.stop_reason]}.",
            "Ran compiled." if self.compiled else f"Ran interpreted: {self.why_interpreted}.",
        ]
        if self.stop_reason == "seconds" and not self.steps:
            lines.append("Setting up took all of the time, so this is the starting state.")
        if self.replicas is not None:
            lines.append(f"Each step was made in {len(self.replicas)} replicas at once.")
        if len(self.chains) > 1:
            costs = [chain.cost for chain in self.chains]
            lines.insert(
                1,
                f"The best of {len(costs)} chains, which reached from {min(costs):.10g} to {max(costs):.10g}.",
            )
        if self.swap_rates is not None and len(self.swap_rates):
            lines.insert(
                2,
                f"Tempering swapped {self.swap_rates.min():.0%} to {self.swap_rates.max():.0%} of the time.",
            )
        if self.resumed_at is not None:
            state = "finished" if self.resumed_at == self.steps else f"at step {self.resumed_at:,}"
            lines.append(f"The checkpoint held this run, {state}. Delete it to start afresh.")
        if self.violations:
            broken = ", ".join(f"{name} (by {amount:.6g})" for name, amount in self.violations.items())
            lines[1:1] = [f"Not feasible: it breaks {broken}.", _ADVICE]
        return "\n".join(lines)

    __repr__ = summary


def _rank(result: Result) -> tuple[bool, float, float]:
    return result.cost == math.inf, sum(result.violations.values()), result.cost
