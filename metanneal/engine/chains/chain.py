"""One chain: runs the loop in chunks, and between them does what is due at fixed steps."""

import numpy as np

from metanneal.engine.chains.adaptation import Adaptation
from metanneal.engine.chains.builder import Kernels
from metanneal.engine.chains.defaults import chosen_budget, chosen_schedule
from metanneal.engine.chains.running_cost import RunningCost
from metanneal.engine.loop.counters import NEVER
from metanneal.engine.loop.loop import COST
from metanneal.engine.problem import Problem
from metanneal.engine.settings import Settings
from metanneal.engine.temperature.control import TemperatureControl
from metanneal.engine.trace import Recorder
from metanneal.parts import clock

_MAX_STRETCHES = 16384


def next_multiple(step: int, interval: int) -> int:
    return (step // interval + 1) * interval


class Chain:
    STORED = ("budget", "stop_reason", "seconds", "seconds_per_step", "chunk")

    def __init__(self, problem: Problem, settings: Settings, number: int = 0) -> None:
        self.problem, self.settings, self.number = problem, settings, number
        seeds = np.random.SeedSequence(settings.seed, spawn_key=(number,))
        self.kernels = kernels = Kernels(problem, settings, np.random.Generator(np.random.SFC64(seeds)))
        self.counters, self.objective = kernels.counters, kernels.objective
        self.compiled = kernels.why_interpreted is None
        self.budget, schedule = chosen_budget(kernels), chosen_schedule(kernels)
        self.temperature = TemperatureControl(schedule, settings, self.budget, kernels.size)
        self.costs = RunningCost(kernels)
        self.adaptation = Adaptation(kernels)
        stops = settings.seconds, settings.target, settings.patience, schedule.halt_at
        may_end_early = not self.compiled or any(stop is not None for stop in stops)
        self.recorder = Recorder(self.budget, settings.trace != "summary", may_end_early)
        self.stop_reason: str | None = None
        self.seconds = self.seconds_per_step = 0.0
        self.chunk = 1
        self.counters.calibrating = self.counters.exact = 1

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
            done = self.kernels.run(ends, plan, log)
            ends, plan, log = np.minimum(ends[:done], self.step), plan[:done], log[:done]
            self.recorder.add(step, ends, plan, log)
            self.costs.observe(log[:, COST])
            if not self.temperature.cooling:
                self.temperature.add_sample(cost_before, log)
            self.seconds_per_step = (clock() - began) / (self.step - step)
        else:
            self.stop_reason = "temperature"
        self._do_what_is_due()

    def share_done(self) -> float:
        by_time = self.seconds / self.settings.seconds if self.settings.seconds else 0.0
        return min(self.step / self.budget if self.budget else by_time, 1.0)

    def _expected_steps(self) -> float:
        return self.budget or max((self.settings.seconds or 0) / max(self.seconds_per_step, 1e-9), 1)

    def _next_due_step(self, step: int) -> int:
        return min(
            self.budget or NEVER,
            next_multiple(step, self.costs.refresh_interval),
            self.recorder.spacing(step)[1],
            self.temperature.next_change(step),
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
            self.adaptation.adapt(step, counters.temperature, self.share_done(), self._expected_steps())
        elif not self.temperature.cooling and self.temperature.calibration_is_over(step, self.seconds):
            self._start_cooling()
        counters.stop_at = counters.improved_at + counters.patience
        if self.settings.target is not None and counters.best <= self.settings.target:
            self.stop_reason = "target"
        elif step >= counters.stop_at:
            self.stop_reason = "patience"
        elif self.budget is not None and step >= self.budget:
            self.stop_reason = "steps"

    def _start_cooling(self) -> None:
        counters = self.counters
        cooling = self.temperature.start_cooling(self.step, self.seconds)
        if (
            self.temperature.temperature_range
            and self.objective.is_constrained
            and self.settings.start is not None
        ):
            self.costs.return_to_start()  # Calibration ignores constraints, and will have broken them.
        counters.calibrating, counters.exact = 0, int(self.recorder.every_proposal)
        counters.improved_at, counters.patience = self.step, self.settings.patience or NEVER
        self.adaptation.adapt(
            self.step, cooling.first_temperature, 0.0, self._expected_steps(), is_first=True
        )
