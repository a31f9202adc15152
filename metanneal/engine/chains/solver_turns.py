"""Gives an exact solver its three turns in a run, and joins its findings to the chains'."""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.engine.chains.chain import Chain
from metanneal.engine.chains.results import best_state
from metanneal.engine.loop.counters import NEVER
from metanneal.engine.result import Result
from metanneal.parts import clock
from metanneal.parts.solvers import AFTER_COOLING, AFTER_PILOT, BEFORE, Findings, Solver, Turn

_SECONDS_IN_A_STEP = 1e-6
_PILOT_SHARE = 0.1
_ENDS_AT_ONCE = "target", "proof"


class SolverTurns:
    def __init__(self, solver: Solver, chains: Sequence[Chain]) -> None:
        self.solver, self.chains, self.findings, self.moment = solver, chains, Findings(), BEFORE
        self.settings, self.budget = chains[0].settings, chains[0].budget
        self.stop_reason: str | None = None
        self.unpaid = 0.0
        """The first turn's seconds. The chains are charged them after the pilot run, which keeps its full share."""

    def saved(self) -> dict[str, Any]:
        state = self.findings.state
        found = attrs.asdict(self.findings) | {"state": None if state is None else state.tolist()}
        return {
            "moment": self.moment,
            "stop_reason": self.stop_reason,
            "unpaid": self.unpaid,
            "findings": found,
        }

    def resume(self, saved: dict[str, Any]) -> None:
        self.moment, self.stop_reason, self.unpaid = saved["moment"], saved["stop_reason"], saved["unpaid"]
        self.findings = Findings(**saved["findings"])
        if self.findings.state is not None:
            self.findings.state = self.chains[0].problem.space.validate(self.findings.state)

    @property
    def held_back(self) -> float:
        """The seconds that the chains must leave for the solver's last turn."""
        return self.findings.reserved - self.unpaid if self.budget is None else 0.0

    def next_step(self) -> int:
        """At which all chains must wait for a turn."""
        return int(_PILOT_SHARE * self.budget) if self.budget and self.moment == AFTER_PILOT else NEVER

    @property
    def is_over(self) -> bool:
        return self.moment > AFTER_COOLING or any(chain.stop_reason in _ENDS_AT_ONCE for chain in self.chains)

    def is_due(self) -> bool:
        running = [chain for chain in self.chains if not chain.stop_reason]
        return not running or (self.moment < AFTER_COOLING and all(map(self._is_ready, running)))

    def take(self, began: float) -> None:
        running = [chain for chain in self.chains if not chain.stop_reason]
        self.moment = self.moment if running else AFTER_COOLING
        turn, turn_began = self._turn(began), clock()
        if turn.seconds and turn.deadline > turn_began:
            self.solver.take_turn(turn)
        self._follow(running, clock() - turn_began)
        self.moment += 1

    def _is_ready(self, chain: Chain) -> bool:
        if self.moment == BEFORE or self.budget:
            return self.moment == BEFORE or chain.step >= self.next_step()
        return chain.temperature.cooling is not None and chain.share_done() >= _PILOT_SHARE / 2

    def _turn(self, began: float) -> Turn:
        settings, best = self.settings, min(self.chains, key=lambda chain: chain.counters.best)
        limit = math.inf if settings.seconds is None else settings.seconds
        spent = clock() - began if len(self.chains) == 1 else best.seconds - self.held_back
        return Turn(
            moment=self.moment,
            state=best_state(best),
            findings=self.findings,
            seconds=limit if self.budget is None else min(self.budget * _SECONDS_IN_A_STEP, limit),
            is_timed=self.budget is None,
            deadline=clock() + limit - spent,
            target=-math.inf if settings.target is None else settings.target,
            seed=settings.seed,
        )

    def _follow(self, running: Sequence[Chain], seconds: float) -> None:
        found, target = self.findings, self.settings.target
        # Where no state is feasible, the pilot run still finds one that breaks little.
        if found.is_optimal or (found.bound == math.inf and self.moment != BEFORE):
            self.stop_reason = "proof"
        elif target is not None and found.cost <= target:
            self.stop_reason = "target"
        seconds, self.unpaid = (0.0, seconds) if self.moment == BEFORE else (seconds + self.unpaid, 0.0)
        for chain in running:
            chain.stop_reason = self.stop_reason
            if self.moment == BEFORE:  # A good state would mislead the pilot run.
                continue
            chain.seconds += seconds + self.held_back
            if self.budget is None:
                chain.temperature.cooling_began = chain.seconds
            if found.state is not None and found.cost < chain.counters.best - 1e-9 * abs(found.cost):
                chain.costs.go_to(found.state)

    def joined_with(self, result: Result) -> Result:
        found = self.findings
        if found.state is not None and not (result.feasible and result.cost < found.cost):
            best_cost = np.append(result.trace.best_cost[:-1], [found.cost][: len(result.trace)])
            result = attrs.evolve(
                result,
                state=found.state,
                answer=self.chains[0].problem.space.decode(found.state),
                cost=found.cost,
                violations={},
                trace=attrs.evolve(result.trace, best_cost=best_cost),
            )
        bound = None if found.bound == -math.inf else found.bound
        return attrs.evolve(result, bound=bound, stop_reason=self.stop_reason or result.stop_reason)
