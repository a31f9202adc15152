"""One chain: runs the loop in chunks, and between them does what is due at fixed steps."""

import numpy as np

from metanneal.compiler.layout import bounds_checked
from metanneal.engine.chains.adaptation import Adaptation
from metanneal.engine.chains.budget import chosen_budget
from metanneal.engine.chains.builder import Kernels
from metanneal.engine.chains.calibrator import Calibrator
from metanneal.engine.chains.running_cost import RunningCost
from metanneal.engine.loop.counters import NEVER
from metanneal.engine.loop.loop import COST
from metanneal.engine.problem import Problem
from metanneal.engine.settings import Settings
from metanneal.engine.temperature.control import TemperatureControl
from metanneal.engine.trace import Recorder
from metanneal.parts import clock
from metanneal.parts.schedules import progress_in_cooling

_MAX_STRETCHES = 16384


def next_multiple(step: int, interval: int) -> int:
    return (step // interval + 1) * interval


class Chain:
    STORED = ("budget", "stop_reason", "seconds", "seconds_per_step", "chunk")

    def __init__(self, problem: Problem, settings: Settings, number: int = 0) -> None:
        self.problem, self.settings, self.number = problem, settings, number
        seeds = np.random.SeedSequence(settings.seed, spawn_key=(number,))
        with bounds_checked(settings.check):
            self.kernels = kernels = Kernels(problem, settings, np.random.Generator(np.random.SFC64(seeds)))
        self.counters, self.objective = kernels.counters, kernels.objective
        self.compiled = kernels.why_interpreted is None
        self.budget, schedule = chosen_budget(kernels), kernels.schedule
        self.temperature = TemperatureControl(schedule, settings, self.budget, kernels.size)
        self.costs = RunningCost(kernels)
        self.adaptation = Adaptation(kernels)
        self.calibrator = Calibrator(kernels, self.temperature, self.costs, self.adaptation)
        stops = settings.seconds, settings.target, settings.patience, schedule.halt_at
        may_end_early = not self.compiled or any(stop is not None for stop in stops)
        self.recorder = Recorder(self.budget, settings.trace != "summary", may_end_early)
        self.stop_reason: str | None = None
        self.seconds = self.seconds_per_step = 0.0
        self.chunk = 1

    @property
    def step(self) -> int:
        return int(self.kernels.now.step)

    def begin(self) -> None:
        self.costs.evaluate_start()
        self._do_what_is_due()

    def advance(self, steps: int) -> None:
        """Take up to `steps` steps. Where a run is paused has no effect on it."""
        step, began = self.step, clock()
        ends, plan = self._plan(step, min(step + steps, self._next_due_step(step)))
        if len(ends):
            log, cost_before = np.empty((len(ends), 5)), self.counters.cost
            done = (self.kernels.run if self.temperature.cooling else self.kernels.calibrate)(ends, plan, log)
            ends, plan, log = np.minimum(ends[:done], self.step), plan[:done], log[:done]
            self.recorder.add(step, ends, plan, log)
            self.costs.observe(log[:, COST])
            if self.counters.calibrating:
                self.temperature.add_sample(cost_before, log)
            self.seconds_per_step = (clock() - began) / (self.step - step)
        else:
            self.stop_reason = "temperature"
        self._do_what_is_due()

    def share_done(self) -> float:
        by_time = self.seconds / self.settings.seconds if self.settings.seconds else 0.0
        return min(self.step / self.budget if self.budget else by_time, 1.0)

    def _expected_steps(self) -> float:
        """A short chunk's time is mostly Python's, so the whole run's speed counts where it is higher."""
        seconds_per_step = min(self.seconds_per_step, self.seconds / max(self.step, 1))
        return self.budget or max((self.settings.seconds or 0) / max(seconds_per_step, 1e-9), 1)

    def _next_due_step(self, step: int) -> int:
        return min(
            self.budget or NEVER,
            next_multiple(step, self.costs.refresh_interval),
            self.recorder.spacing(step)[1],
            self.temperature.next_change(step),
            self.calibrator.stage_end,
            max(self._next_adaptation(), step + 1),
        )

    def _next_adaptation(self) -> int:
        if not self.temperature.cooling:
            return NEVER
        return self.adaptation.next_step(self.budget, self.seconds_per_step)

    def _plan(self, step: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        stride = self.temperature.stretch_length(step, self.recorder.spacing(step)[0])
        end = min(end, step + stride * _MAX_STRETCHES)
        ends = np.minimum(np.arange(next_multiple(step, stride), end + stride, stride), end)
        return self.temperature.plan(step, ends, self.seconds, self.seconds_per_step)

    def _do_what_is_due(self) -> None:
        step, counters = self.step, self.counters
        self.costs.refresh_if_due(step)
        if step >= self._next_adaptation():
            coolings = self.temperature.coolings
            progress = float(progress_in_cooling(self.temperature.share_cooled(step, self.seconds), coolings))
            self.adaptation.adapt(step, progress, self._expected_steps() / coolings)
        elif not self.temperature.cooling:
            self.calibrator.advance(step, self.seconds, self._expected_steps())
        counters.stop_at = counters.improved_at + counters.patience
        if self.settings.target is not None and counters.best <= self.settings.target:
            self.stop_reason = "target"
        elif step >= counters.stop_at:
            self.stop_reason = "patience"
        elif self.budget is not None and step >= self.budget:
            self.stop_reason = "steps"
