"""Synchronises a run's chains for callbacks, swaps and the target, at steps that never depend on the clock."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from metanneal.engine.chains import results
from metanneal.engine.chains.chain import Chain, next_multiple
from metanneal.engine.chains.executors import Executor
from metanneal.engine.chains.solver_turns import SolverTurns
from metanneal.engine.loop.counters import NEVER
from metanneal.engine.objective.terms import INFEASIBLE
from metanneal.engine.problem import Problem
from metanneal.engine.result import Event, Result
from metanneal.engine.settings import Settings
from metanneal.engine.temperature.tempering import Ladder, swap_interval
from metanneal.errors import MetannealWarning, NoFiniteCostError
from metanneal.parts import Solver, clock
from metanneal.parts.schedules import Auto

Callback = Callable[[Event], Any]
_NOTICEABLE_SECONDS = 2.0


class Coordinator:
    def __init__(
        self, problem: Problem, settings: Settings, callback: Callback | None, solver: Solver | None = None
    ) -> None:
        self.began = clock()
        self.settings, self.callback = settings, callback
        self.chains = [Chain(problem, settings, number) for number in range(settings.chains)]
        self.ladder = Ladder(settings.chains, settings.seed) if settings.tempering else None
        self.turns = solver and SolverTurns(solver, self.chains)
        self.was_stopped = False
        self.resumed_at: list[int | None] = [None] * settings.chains
        self.called_at = [0] * settings.chains
        first = self.chains[0]
        self.between_swaps = swap_interval(first.kernels.size, first.budget, first.compiled)
        # With a huge budget, the callback that is meant to end the run must still be called often.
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
            self._update_ladder(self.ladder)

    def saved(self) -> dict[str, Any]:
        saved = {"seconds": clock() - self.began, "ladder": self.ladder and self.ladder.saved()}
        return saved | ({"solver": self.turns.saved()} if self.turns else {})

    def resume(self, saved: dict[str, Any]) -> None:
        self.began = clock() - saved["seconds"]
        self.resumed_at = [chain.step for chain in self.chains]
        if self.turns and "solver" in saved:
            self.turns.resume(saved["solver"])
        else:
            self.turns = None
        if self.ladder:
            for name in self.ladder.saved():
                setattr(self.ladder, name, saved["ladder"][name])

    @property
    def running(self) -> list[Chain]:
        return [] if self.was_stopped else [chain for chain in self.chains if not chain.stop_reason]

    @property
    def has_turn_left(self) -> bool:
        return bool(self.turns and not self.was_stopped and not self.turns.is_over)

    def advance(self, executor: Executor) -> None:
        """Run one short round, and no further than the next step at which the chains synchronise."""
        if self.turns and self.turns.is_due():
            return self.turns.take(self.began)
        running = self.running
        step = min(chain.step for chain in running)
        sync_steps = self._next_call(step), self._next_swap(step), self._next_target_check(step)
        until = min(*sync_steps, self.turns.next_step() if self.turns else NEVER)
        if len(self.chains) == 1:  # A single chain's time includes all that happens around it.
            running[0].seconds = clock() - self.began + (self.turns.held_back if self.turns else 0)
        executor([chain for chain in running if chain.step < until], until)
        has_synced = all(chain.step >= until for chain in self.running)
        if not self.between_calls or (has_synced and (until == sync_steps[0] or not self.running)):
            self._call_back()
        if has_synced:
            self._synchronise(is_swap=until == sync_steps[1], is_target_check=until == sync_steps[2])

    def _call_back(self) -> None:
        """Call the callback for each chain that is past calibration and has made steps since the last call."""
        for chain in self.chains:
            if self.callback and chain.step > max(
                self.called_at[chain.number], chain.temperature.calibration_end
            ):
                self.called_at[chain.number] = chain.step
                self.was_stopped |= bool(self.callback(results.event(chain)))

    def _next_call(self, step: int) -> int:
        return next_multiple(step, self.between_calls) if self.callback and self.between_calls else NEVER

    def _next_swap(self, step: int) -> int:
        if not self.ladder:
            return NEVER
        calibration_end = max(chain.temperature.calibration_end for chain in self.chains)
        return min(
            next_multiple(step, self.between_swaps), calibration_end if step < calibration_end else NEVER
        )

    def _next_target_check(self, step: int) -> int:
        """Whether a chain has met the target is checked four times in each doubling of the steps."""
        if self.settings.target is None or len(self.chains) == 1:
            return NEVER
        return next_multiple(
            step, max(1 << max(step.bit_length() - 3, 0), 4096 if self.chains[0].compiled else 64)
        )

    def _synchronise(self, is_swap: bool, is_target_check: bool) -> None:
        stopped = [chain.stop_reason for chain in self.chains if chain.stop_reason]
        # Stop all replicas when one stops.
        if (stopped and is_swap) or ("target" in stopped and is_target_check):
            for chain in self.chains:
                chain.stop_reason = chain.stop_reason or ("target" if "target" in stopped else stopped[0])
        elif self.ladder and is_swap:
            self._update_ladder(self.ladder)

    def _update_ladder(self, ladder: Ladder) -> None:
        """All chains are at the same step."""
        coolings = [chain.temperature.cooling for chain in self.chains if chain.temperature.cooling]
        if len(coolings) < len(self.chains):
            return
        if self.chains[0].objective.is_constrained:
            self._share_weights()
        if ladder.temperatures:
            costs = [chain.counters.cost for chain in self.chains]
            ladder.update(costs, self.chains[0].share_done(), may_narrow=self.settings.schedule == Auto())
        else:
            ladder.set_range([cooling.extremes() for cooling in coolings])
        for number, temperature in zip(ladder.occupants, ladder.temperatures, strict=True):
            self.chains[number].temperature.held_temperature = temperature

    def _share_weights(self) -> None:
        """A swap compares two chains' costs, which must therefore be under the same weights."""
        logarithms = [np.log(chain.objective.penalties.weights()) for chain in self.chains]
        for chain in self.chains:
            chain.objective.penalties.set_weights(np.exp(np.mean(logarithms, axis=0)))
            chain.counters.cost = chain.objective.total()

    def progress(self) -> tuple[float, str]:
        shares = [1.0 if chain.stop_reason else chain.share_done() for chain in self.chains]
        best = min(chain.counters.best for chain in self.chains)
        best = min(best, self.turns.findings.cost) if self.turns else best
        costs = self.chains[0].problem.costs
        sign = costs[0][0].sign if len(costs) == 1 else 1
        return sum(shares) / len(shares), f"best {sign * best + 0.0:.8g}" if best < INFEASIBLE else ""

    def finish(self) -> Result:
        result = self._combined([results.finished(chain) for chain in self.chains])
        if result.stop_reason == "seconds" and not result.steps and result.seconds > _NOTICEABLE_SECONDS:
            warnings.warn(
                f"Setting up took {result.seconds:.1f} s, which left none of seconds={self.settings.seconds:g} for "
                "annealing. The result is the starting state. Allow more time.",
                MetannealWarning,
                stacklevel=5,
            )
        if not math.isfinite(result.cost) and not result.violations:
            culprit = "The cost or a constraint" if self.chains[0].problem.constraints else "The cost"
            raise NoFiniteCostError(
                f"{culprit} was NaN or infinite for every state in {result.steps:,} steps. "
                "Check what it returns, or pass a start= where it is finite."
            )
        return result

    def partial_result(self, error: BaseException) -> Result:
        reason = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
        each_chain = [results.partial(chain, reason) for chain in self.chains]
        if sent_back := vars(error).pop("chain_result", None):
            each_chain[sent_back[0]] = sent_back[1]
        return attrs.evolve(self._combined(each_chain), stop_reason=reason)

    def _combined(self, each_chain: list[Result]) -> Result:
        each_chain = [
            each if step is None else attrs.evolve(each, resumed_at=step)
            for each, step in zip(each_chain, self.resumed_at, strict=True)
        ]
        best = Result.of_chains(each_chain)
        best = self.turns.joined_with(best) if self.turns else best
        was_stopped = any(each.stop_reason == "callback" for each in each_chain)
        return attrs.evolve(
            best,
            seconds=clock() - self.began,
            stop_reason="callback" if was_stopped else best.stop_reason,
            ladder=np.array(self.ladder.temperatures) if self.ladder else None,
            swap_rates=self.ladder.swap_rates if self.ladder else None,
        )
