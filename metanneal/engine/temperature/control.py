"""One chain's source of temperatures: calibration first, and then the schedule or the tempering ladder."""

import numpy as np

from metanneal.engine.loop.loop import COST, PROPOSED
from metanneal.engine.settings import Settings
from metanneal.engine.temperature.calibration import calibration_steps, temperature_range
from metanneal.engine.temperature.cooling import Cooling, Timing, steady_plan
from metanneal.parts import Schedule
from metanneal.parts.schedules import Auto

_WARM_START_SKIPS = 0.5
_HELD_PROGRESS = 0.5
"""What moves are told under tempering, where no part of the run differs from another."""


class TemperatureControl:
    STORED = ("cooling_began", "calibration_end", "temperature_range", "held_temperature")

    def __init__(self, schedule: Schedule, settings: Settings, budget: int | None, size: int) -> None:
        self.schedule, self.settings, self.budget, self.size = schedule, settings, budget, size
        self.calibration_end = calibration_steps(size, budget) * schedule.needs_calibration()
        self.sample: list[np.ndarray] = []
        """The cost changes that calibration has seen."""
        self.temperature_range: tuple[float, float] | None = None
        self.cooling: Cooling | None = None
        """None during calibration."""
        self.cooling_began = 0.0
        self.held_temperature: float | None = None
        """Set by tempering, in place of the schedule's."""

    def add_sample(self, cost_before: float, log: np.ndarray) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            self.sample.append(log[:, PROPOSED] - np.append(cost_before, log[:-1, COST]))

    def calibration_is_over(self, step: int, seconds: float) -> bool:
        out_of_time = self.budget is None and seconds > (self.settings.seconds or 0) / 10
        return step >= self.calibration_end or out_of_time

    def start_cooling(self, step: int, seconds: float) -> Cooling:
        if self.schedule.needs_calibration():
            changes = np.concatenate([np.empty(0), *self.sample])
            self.temperature_range, self.sample = temperature_range(changes, self.size), []
        self.calibration_end, self.cooling_began = step, seconds
        self.cooling = self._new_cooling()
        return self.cooling

    def resume(self, sample: np.ndarray, budget: int | None, is_cooling: bool) -> None:
        """Call it after the `STORED` attributes were restored."""
        self.sample, self.budget = [sample], budget
        self.cooling = self._new_cooling() if is_cooling else None

    def stretch_length(self, step: int, trace_spacing: int) -> int:
        """How many steps after `step` may share one temperature and one row of the log."""
        if not self.cooling:
            return 1
        if self.held_temperature is not None:
            return trace_spacing
        return min(trace_spacing, self.cooling.plateau(step)[0])

    def next_change(self, step: int) -> int:
        """The step at which calibration ends, or the length of the plateaus changes."""
        return self.cooling.plateau(step)[1] if self.cooling else self.calibration_end

    def plan(
        self, step: int, ends: np.ndarray, seconds: float, seconds_per_step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The stretches' last steps and temperatures. There are none once the schedule has halted."""
        if not self.cooling:
            return ends, steady_plan(len(ends), 0.0, 1.0, 0.0)
        if self.held_temperature is not None:
            heat = self.held_temperature / self.cooling.first_temperature
            return ends, steady_plan(len(ends), self.held_temperature, heat, _HELD_PROGRESS)
        span = max((self.settings.seconds or 0) - self.cooling_began, 1e-9)
        timing = Timing((seconds - self.cooling_began) / span, seconds_per_step / span)
        ends, plan = self.cooling.plan(step, ends, timing)
        before_halt = self.cooling.stretches_before_halt(plan)
        return ends[:before_halt], plan[:before_halt]

    def _new_cooling(self) -> Cooling:
        schedule = (
            self.schedule.calibrated(*self.temperature_range) if self.temperature_range else self.schedule
        )
        is_warm = self.settings.start is not None and isinstance(self.settings.schedule, Auto)
        return Cooling(schedule, self.calibration_end, self.budget, _WARM_START_SKIPS * is_warm)
