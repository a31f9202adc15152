"""One chain: runs the loop in chunks, and between them does what falls due at fixed steps."""

import math
import warnings
from typing import Any

import numpy as np

from metanneal.engine.assembly import Assembly
from metanneal.engine.calibration import calibration_steps, temperature_range
from metanneal.engine.cooling import Cooling, Timing, steady_plan
from metanneal.engine.defaults import chosen_budget, chosen_schedule
from metanneal.engine.loop import COST, PROPOSED
from metanneal.engine.problem import Problem
from metanneal.engine.settings import Settings
from metanneal.engine.tally import NEVER
from metanneal.engine.trace import Recorder
from metanneal.errors import MetannealWarning
from metanneal.parts import clock
from metanneal.parts.schedules import Auto

_MOST_STRETCHES = 16384
_ADAPTATIONS = 200
_WARM_START_SKIPS = 0.5
_HELD_PROGRESS = 0.5
"""What moves are told under tempering, where no part of the run differs from another."""


def next_multiple(step: int, interval: int) -> int:
    return (step // interval + 1) * interval


class Chain:
    def __init__(self, problem: Problem, settings: Settings, number: int = 0) -> None:
        self.problem, self.settings, self.number = problem, settings, number
        seeds = np.random.SeedSequence(settings.seed, spawn_key=(number,))
        self.parts = parts = Assembly(problem, settings, np.random.Generator(np.random.SFC64(seeds)))
        self.tally, self.objective = parts.tally, parts.objective
        self.compiled = parts.why_interpreted is None
        self.budget, self.schedule = chosen_budget(parts), chosen_schedule(parts)
        stops = settings.seconds, settings.target, settings.patience, self.schedule.halt_at
        may_end_early = not self.compiled or any(stop is not None for stop in stops)
        self.recorder = Recorder(self.budget, settings.trace != "summary", may_end_early)
        self.refresh_interval = max(2**16, 4096 * parts.size) if self.objective.uses_deltas else NEVER
        self.adapts_mix = settings.adapt and parts.mix.has_choice
        self.stop_reason: str | None = None
        self.seconds = self.cooling_began = self.seconds_per_step = 0.0
        self.adapted_at = 0
        self.chunk = 1
        self.first_cost = self.largest_cost = 0.0
        self.first_terms: list[float] = []
        self.has_drifted = False

        self.cooling: Cooling | None = None
        self.temperature_range: tuple[float, float] | None = None
        self.held_temperature: float | None = None
        """Set by tempering, in place of the schedule's."""
        self.sample: list[np.ndarray] = []
        self.calibration_end = calibration_steps(parts.size, self.budget) * self.schedule.needs_calibration()
        self.tally.calibrating = self.tally.exact = 1

    @property
    def step(self) -> int:
        return int(self.parts.now.step)

    def begin(self) -> None:
        """Evaluate the start."""
        self.tally.cost = self._measure(self.parts.state)
        self.tally.best = self.tally.saved = self.objective.merit(self.tally.cost)
        self.first_cost, self.first_terms = self.largest_cost, self.objective.terms.current.tolist()
        self._aim()
        self._attend()

    def advance(self, steps: int) -> None:
        """Take up to `steps` steps. Where a run is paused has no effect on it."""
        step, began = self.step, clock()
        ends, plan = self._plan(step, min(step + steps, self._next_duty(step)))
        if len(ends):
            log, cost_before = np.empty((len(ends), 5)), self.tally.cost
            done = self.parts.run(ends, plan, log)
            ends, plan, log = np.minimum(ends[:done], self.step), plan[:done], log[:done]
            self.recorder.add(step, ends, plan, log)
            self.largest_cost = max(
                self.largest_cost, np.abs(log[:, COST]).max(initial=0, where=log[:, COST] < np.inf)
            )
            if not self.cooling:
                with np.errstate(invalid="ignore", over="ignore"):
                    self.sample.append(log[:, PROPOSED] - np.append(cost_before, log[:-1, COST]))
            self.seconds_per_step = (clock() - began) / (self.step - step)
        self._attend()

    def share_done(self) -> float:
        by_time = self.seconds / self.settings.seconds if self.settings.seconds else 0.0
        return min(self.step / self.budget if self.budget else by_time, 1.0)

    def measure_best(self) -> float:
        """Evaluate the best state afresh, which leaves the caches unfit for further steps."""
        self.parts.best.save(self.parts.state)
        if self.objective.uses_deltas:
            self._correct_drift()
        return self._measure(self.parts.best_copy)

    def is_same_cost(self, stored: float, fresh: float) -> bool:
        """Up to rounding, also on another processor."""
        scale = max(self.largest_cost, self.tally.temperature)
        return fresh == stored or abs(fresh - stored) <= max(self.objective.precision, 1e-6) * scale

    def _adaptation_interval(self) -> int:
        if not self.adapts_mix and not self.problem.constraints:
            return NEVER
        least = 1000 if self.compiled and self.budget is None else 10 * len(self.parts.moves)
        if self.budget is not None:
            return max(self.budget // _ADAPTATIONS, least)
        assert self.settings.seconds is not None
        return max(int(self.settings.seconds / _ADAPTATIONS / max(self.seconds_per_step, 1e-9)), least)

    def _next_duty(self, step: int) -> int:
        duties = [
            self.budget or NEVER,
            next_multiple(step, self.refresh_interval),
            self.recorder.spacing(step)[1],
        ]
        if not self.cooling:
            return min(*duties, self.calibration_end)
        adaptation = max(self.adapted_at + self._adaptation_interval(), step + 1)
        return min(*duties, adaptation, self.cooling.plateau(step)[1])

    def _plan(self, step: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        stride = self.recorder.spacing(step)[0] if self.cooling else 1
        if self.cooling and self.held_temperature is None:
            stride = min(stride, self.cooling.plateau(step)[0])
        end = min(end, step + stride * _MOST_STRETCHES)
        ends = np.minimum(np.arange(next_multiple(step, stride), end + stride, stride), end)
        if not self.cooling:
            return ends, steady_plan(len(ends), 0.0, 1.0, 0.0)
        if self.held_temperature is not None:
            heat = self.held_temperature / self.cooling.first_temperature
            return ends, steady_plan(len(ends), self.held_temperature, heat, _HELD_PROGRESS)
        span = max((self.settings.seconds or 0) - self.cooling_began, 1e-9)
        timing = Timing((self.seconds - self.cooling_began) / span, self.seconds_per_step / span)
        ends, plan = self.cooling.plan(step, ends, timing)
        warm = self.cooling.stretches_before_halt(plan)
        if not warm:
            self.stop_reason = "temperature"
        return ends[:warm], plan[:warm]

    def _attend(self) -> None:
        """Do whatever is due at this step."""
        step, tally, seconds = self.step, self.tally, self.settings.seconds
        reached = tally.best <= tally.target
        if self.objective.uses_deltas and step and (reached or step % self.refresh_interval == 0):
            self._refresh()
        if not self.cooling:
            out_of_time = self.budget is None and self.seconds > (seconds or 0) / 10
            if step >= self.calibration_end or out_of_time:
                self._start_cooling()
        elif step >= self.adapted_at + self._adaptation_interval():
            self._adapt(tally.temperature)
        tally.stop_at = tally.improved_at + tally.patience
        if self.settings.target is not None and tally.best <= self.settings.target:
            self.stop_reason = "target"
        elif self.step >= tally.stop_at:
            self.stop_reason = "patience"
        elif self.budget is not None and self.step >= self.budget:
            self.stop_reason = "steps"

    def _aim(self) -> None:
        """A running total may miss the target by its rounding, so the loop stops to look when it is near."""
        target = self.settings.target
        if target is not None:
            slack = 1e-12 * max(self.first_cost, abs(target)) * self.objective.uses_deltas
            self.tally.target = target + min(slack, max(self.tally.best - target, 0) / 2)

    def new_cooling(self) -> Cooling:
        schedule = (
            self.schedule.calibrated(*self.temperature_range) if self.temperature_range else self.schedule
        )
        is_warm = self.settings.start is not None and isinstance(self.settings.schedule, Auto)
        return Cooling(schedule, self.calibration_end, self.budget, _WARM_START_SKIPS * is_warm)

    def _start_cooling(self) -> None:
        if self.schedule.needs_calibration():
            changes = np.concatenate([np.empty(0), *self.sample])
            self.temperature_range, self.sample = temperature_range(changes, self.parts.size), []
            if self.problem.constraints and self.settings.start is not None:
                self._return_to_start()  # Calibration ignores constraints, and will have strayed.
        self.calibration_end = self.step
        self.cooling = self.new_cooling()
        self.cooling_began = self.seconds
        self.tally.calibrating, self.tally.exact = 0, int(self.recorder.every_proposal)
        self.tally.improved_at, self.tally.patience = self.step, self.settings.patience or NEVER
        self._adapt(self.cooling.first_temperature)

    def _return_to_start(self) -> None:
        parts, terms = self.parts, self.objective.terms
        parts.best.save(parts.state)
        parts.applying("replace")(parts.state, self.problem.space.validate(self.settings.start))
        if self.objective.uses_deltas:
            parts.measure(parts.state)  # Rebuilds the caches. A plain function is spared the call.
        terms.current[:] = terms.pending[:] = self.first_terms

    def _adapt(self, temperature: float) -> None:
        if self.adapts_mix and self.step > self.calibration_end:
            self.parts.mix.adapt()
        if self.problem.constraints:
            self.objective.penalties.adapt(self.step - self.adapted_at, temperature)
            self.tally.cost = float(self.objective.terms.total())
        self.adapted_at = self.step

    def _measure(self, state: Any) -> float:
        cost = self.parts.cost_of(state)
        self.largest_cost = max(self.largest_cost, abs(cost) if cost < math.inf else 0)
        return cost

    def _refresh(self) -> None:
        """Replace running totals with full evaluations, and rebuild the caches."""
        parts, tally = self.parts, self.tally
        parts.best.save(parts.state)
        tally.best = tally.saved = self.objective.merit(self._measure(parts.best_copy))
        self._correct_drift()
        if (merit := self.objective.merit(tally.cost)) < tally.best:
            tally.best, tally.unsaved = merit, 1
        self._aim()

    def _correct_drift(self) -> None:
        running, true = self.tally.cost, self._measure(self.parts.state)
        self.tally.cost = true
        scale = max(self.largest_cost, self.tally.temperature)
        if (
            running != true
            and abs(running - true) > self.objective.precision * scale
            and not self.has_drifted
        ):
            self.has_drifted = True
            warnings.warn(
                f"The cost's deltas have drifted from its full evaluation: they add up to {running:.12g}, "
                f"but the cost is {true:.12g}. Pass check=True to find the part at fault.",
                MetannealWarning,
                stacklevel=2,
            )
