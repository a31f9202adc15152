"""A run's chains, and what they do together. They meet at steps that the settings fix, never the clock."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from metanneal.engine import reports
from metanneal.engine.chain import Chain, next_multiple
from metanneal.engine.crews import Crew
from metanneal.engine.objective import INFEASIBLE
from metanneal.engine.problem import Problem
from metanneal.engine.result import Event, Result
from metanneal.engine.settings import Settings
from metanneal.engine.tally import NEVER
from metanneal.engine.tempering import Ladder, swap_interval
from metanneal.errors import MetannealWarning, NoFiniteCostError
from metanneal.parts import clock

Callback = Callable[[Event], Any]


class Ensemble:
    def __init__(self, problem: Problem, settings: Settings, callback: Callback | None) -> None:
        self.began = clock()
        self.settings, self.callback = settings, callback
        self.chains = [Chain(problem, settings, number) for number in range(settings.chains)]
        self.ladder = Ladder(settings.chains, settings.seed) if settings.tempering else None
        self.was_stopped = False
        self.resumed_at: list[int | None] = [None] * settings.chains
        self.called_at = [0] * settings.chains
        first = self.chains[0]
        self.between_swaps = swap_interval(first)
        # A budget too large ever to be spent must not starve the callback that is meant to end the run.
        calls, longest = (1000, 2**18) if len(self.chains) == 1 else (100, 2**22)
        self.between_calls = first.budget and min(
            max(first.budget // calls, 1), longest if first.compiled else longest // 256
        )
        if self.ladder:
            self.between_calls = self.between_swaps

    def begin(self) -> None:
        for chain in self.chains:
            chain.begin()
        if self.ladder:
            self.ladder.attend(self.chains)

    def saved(self) -> dict[str, Any]:
        return {"seconds": clock() - self.began, "ladder": self.ladder and self.ladder.saved()}

    def resume(self, saved: dict[str, Any]) -> None:
        self.began = clock() - saved["seconds"]
        self.resumed_at = [chain.step for chain in self.chains]
        if self.ladder:
            for name in self.ladder.saved():
                setattr(self.ladder, name, saved["ladder"][name])

    @property
    def running(self) -> list[Chain]:
        return [] if self.was_stopped else [chain for chain in self.chains if not chain.stop_reason]

    def advance(self, crew: Crew) -> None:
        """One round: a short while, and no further than the next meeting."""
        running = self.running
        step = min(chain.step for chain in running)
        meetings = self._next_call(step), self._next_swap(step), self._next_look(step)
        until = min(meetings)
        if len(self.chains) == 1:  # A lone chain's time includes all that happens around it.
            running[0].seconds = clock() - self.began
        crew([chain for chain in running if chain.step < until], until)
        has_met = all(chain.step >= until for chain in self.running)
        if not self.between_calls or (has_met and (until == meetings[0] or not self.running)):
            self._call_back()
        if has_met:
            self._settle(is_swap=until == meetings[1], is_look=until == meetings[2])

    def _call_back(self) -> None:
        """Once for each chain that is past calibration and has moved on."""
        for chain in self.chains:
            if self.callback and chain.step > max(self.called_at[chain.number], chain.calibration_end):
                self.called_at[chain.number] = chain.step
                self.was_stopped |= bool(self.callback(reports.event(chain)))

    def _next_call(self, step: int) -> int:
        return next_multiple(step, self.between_calls) if self.callback and self.between_calls else NEVER

    def _next_swap(self, step: int) -> int:
        if not self.ladder:
            return NEVER
        calibration_end = max(chain.calibration_end for chain in self.chains)
        return min(
            next_multiple(step, self.between_swaps), calibration_end if step < calibration_end else NEVER
        )

    def _next_look(self, step: int) -> int:
        """Whether a chain has met the target is looked at four times in each doubling of the steps."""
        if self.settings.target is None or len(self.chains) == 1:
            return NEVER
        return next_multiple(
            step, max(1 << max(step.bit_length() - 3, 0), 4096 if self.chains[0].compiled else 64)
        )

    def _settle(self, is_swap: bool, is_look: bool) -> None:
        stopped = [chain.stop_reason for chain in self.chains if chain.stop_reason]
        # A ladder with a rung missing is no ladder.
        if (stopped and is_swap) or ("target" in stopped and is_look):
            for chain in self.chains:
                chain.stop_reason = chain.stop_reason or ("target" if "target" in stopped else stopped[0])
        elif self.ladder and is_swap:
            self.ladder.attend(self.chains)

    def progress(self) -> tuple[float, str]:
        shares = [1.0 if chain.stop_reason else chain.share_done() for chain in self.chains]
        best = min(chain.tally.best for chain in self.chains)
        return sum(shares) / len(shares), f"best {best:.8g}" if best < INFEASIBLE else ""

    def finish(self) -> Result:
        remembered = float(self.chains[0].tally.best)
        results = [reports.finished(chain) for chain in self.chains]
        if self.resumed_at[0] is not None and remembered < INFEASIBLE:
            self._doubt_checkpoint(remembered, results[0].cost)
        result = self._combined(results)
        if not math.isfinite(result.cost):
            culprit = "The cost or a constraint" if self.chains[0].problem.constraints else "The cost"
            raise NoFiniteCostError(
                f"{culprit} was NaN or infinite for every state in {result.steps:,} steps. "
                "Check what it returns, or pass a start= where it is finite."
            )
        return result

    def _doubt_checkpoint(self, remembered: float, fresh: float) -> None:
        """A function's globals are no part of a run's identity. This only warns, since a cost may be noisy."""
        if not self.chains[0].is_same_cost(remembered, fresh):
            warnings.warn(
                f"The resumed run's best state cost {remembered:.8g}, but now costs {fresh:.8g}. If the cost or "
                "its data have changed since the checkpoint was written, delete that file and run again.",
                MetannealWarning,
                stacklevel=4,
            )

    def salvage(self, error: BaseException) -> Result:
        reason = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
        results = [reports.salvaged(chain, reason) for chain in self.chains]
        if sent_back := vars(error).pop("chain_result", None):
            results[sent_back[0]] = sent_back[1]
        return attrs.evolve(self._combined(results), stop_reason=reason)

    def _combined(self, results: list[Result]) -> Result:
        results = [
            each if step is None else attrs.evolve(each, resumed_at=step)
            for each, step in zip(results, self.resumed_at, strict=True)
        ]
        best = Result.of_chains(results)
        was_stopped = any(each.stop_reason == "callback" for each in results)
        return attrs.evolve(
            best,
            seconds=clock() - self.began,
            stop_reason="callback" if was_stopped else best.stop_reason,
            ladder=np.array(self.ladder.temperatures) if self.ladder else None,
            swap_rates=self.ladder.swap_rates if self.ladder else None,
        )
