"""One chain's source of temperatures: calibration first, and then the schedule or the tempering ladder."""

import copy
import math
from typing import Any

import attrs
import numpy as np

from metanneal.engine.loop.loop import COST, PROPOSED
from metanneal.engine.settings import Settings
from metanneal.engine.temperature.calibration import calibration_steps, changes_in
from metanneal.engine.temperature.cooling import Cooling, Timing, steady_plan
from metanneal.engine.temperature.pilot import Pilot
from metanneal.parts import Schedule
from metanneal.parts.schedules import Auto

_WARM_START_SKIPS = 0.5
_SWEEPS_FOR_ONE_COOLING = 1e5
"""With more steps than this for each variable, a second try tends to gain more than slower cooling."""
_MAX_COOLINGS = 10
_SWEEPS_FOR_A_TRY, _TRIES = 1000, 4
"""With constraints alone, a cooling that is trapped near a feasible state is worth nothing, and another may not be."""
_HELD_PROGRESS = 0.5
"""What moves are told under tempering, where no part of the run differs from another."""


class TemperatureControl:
    STORED = (
        "cooling_began",
        "calibration_end",
        "temperature_range",
        "held_temperature",
        "pilot_fields",
        "quench",
        "coolings",
        "finer",
    )

    def __init__(self, schedule: Schedule, settings: Settings, budget: int | None, size: int) -> None:
        self.schedule, self.settings, self.budget, self.size = schedule, settings, budget, size
        self.calibration_end = calibration_steps(size, budget) * schedule.needs_calibration()
        self.sample: list[np.ndarray] = []
        """The cost changes that calibration has seen."""
        self.temperature_range: tuple[float, float] | None = None
        self.pilot: Pilot | None = None
        self.quench: list[float] | None = None
        """After a pilot run, the share of a cooling that goes below the useful range, and by what factor."""
        self.finer: list[float] | None = None
        """Where huge changes come first, the share of a cooling that is for the ordinary ones, and their range."""
        self.coolings = 1
        self.cooling: Cooling | None = None
        """None during calibration."""
        self.cooling_began = 0.0
        self.held_temperature: float | None = None
        """Set by tempering, in place of the schedule's."""

    def add_sample(self, cost_before: float, log: np.ndarray) -> None:
        self.sample.append(changes_in(cost_before, log[:, COST], log[:, PROPOSED]))

    def is_out_of_time(self, seconds: float, share: float) -> bool:
        """Whether this share of a budget in seconds is spent."""
        return self.budget is None and seconds > (self.settings.seconds or 0) * share

    def share_cooled(self, step: int, seconds: float) -> float:
        """Of the budget that calibration left."""
        if self.budget is None:
            return min((seconds - self.cooling_began) / self._cooling_seconds(), 1)
        return (step - self.calibration_end) / max(self.budget - self.calibration_end, 1)

    def _cooling_seconds(self) -> float:
        return max((self.settings.seconds or 0) - self.cooling_began, 1e-9)

    def first_temperature(self) -> float:
        return self._new_cooling().first_temperature

    def follow(
        self, useful_range: tuple[float, float], quench: list[float], expected_steps: float, has_cost: bool
    ) -> None:
        """Cool through the range that the pilot run found, several times if the budget is long."""
        self.temperature_range, self.quench = useful_range, quench
        if self.schedule.reanneal_every is None and self.schedule.halt_at is None:
            coolings = math.sqrt(expected_steps / self.size / _SWEEPS_FOR_ONE_COOLING)
            if not has_cost:
                coolings = max(coolings, min(expected_steps / self.size / _SWEEPS_FOR_A_TRY, _TRIES))
            self.coolings = min(max(round(coolings), 1), _MAX_COOLINGS)

    def start_cooling(self, step: int, seconds: float) -> Cooling:
        self.calibration_end, self.cooling_began, self.pilot = step, seconds, None
        self.cooling = self._new_cooling()
        return self.cooling

    @property
    def pilot_fields(self) -> dict[str, Any] | None:
        return attrs.asdict(self.pilot) if self.pilot else None

    @pilot_fields.setter
    def pilot_fields(self, fields: dict[str, Any] | None) -> None:
        self.pilot = Pilot(**copy.deepcopy(fields)) if fields else None

    def resume(self, sample: np.ndarray, budget: int | None, is_cooling: bool) -> None:
        """Call it after the `STORED` attributes were restored."""
        self.sample, self.budget = [sample], budget
        self.cooling = self._new_cooling() if is_cooling else None

    def stretch_length(self, step: int, trace_spacing: int) -> int:
        """How many steps after `step` may share one temperature and one row of the log."""
        if not self.cooling:
            return trace_spacing if self.pilot else 1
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
        if self.pilot:
            temperature = self.pilot.temperature
            return ends, steady_plan(len(ends), temperature, temperature / self.pilot.hot, 0.0)
        if not self.cooling:
            return ends, steady_plan(len(ends), 0.0, 1.0, 0.0)
        if self.held_temperature is not None:
            heat = self.held_temperature / self.cooling.first_temperature
            return ends, steady_plan(len(ends), self.held_temperature, heat, _HELD_PROGRESS)
        span = self._cooling_seconds()
        timing = Timing((seconds - self.cooling_began) / span, seconds_per_step / span)
        ends, plan = self.cooling.plan(step, ends, timing)
        before_halt = self.cooling.stretches_before_halt(plan)
        return ends[:before_halt], plan[:before_halt]

    def _new_cooling(self) -> Cooling:
        schedule = (
            self.schedule.calibrated(*self.temperature_range) if self.temperature_range else self.schedule
        )
        if self.quench:
            shape: Any = dict(zip(("last_share", "last_factor", "plunge"), self.quench, strict=False))
            shape["coolings"] = self.coolings
            schedule = attrs.evolve(schedule, **shape)
        if self.finer:
            shape = {"finer": tuple(self.finer)}
            schedule = attrs.evolve(schedule, **shape)
        is_warm = self.settings.start is not None and isinstance(self.settings.schedule, Auto)
        return Cooling(schedule, self.calibration_end, self.budget, _WARM_START_SKIPS * is_warm)
