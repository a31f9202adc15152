"""Turns a schedule and a budget into the temperatures of the next chunk of steps."""

from typing import NamedTuple

import numpy as np

from metanneal.engine.loop.counters import NEVER
from metanneal.engine.loop.loop import HEAT, PROGRESS, REANNEALS, TEMPERATURE
from metanneal.errors import InputError
from metanneal.parts import Schedule

_LONGEST_PLATEAU = 1024
_EXACT_STEPS = 2**17
"""Later than this, a stepwise schedule changes so little that steps can share a temperature."""


class Timing(NamedTuple):
    """Where a chunk lies in a time budget, in shares of it."""

    spent: float
    per_step: float


def steady_plan(stretches: int, temperature: float, heat: float, progress: float) -> np.ndarray:
    plan = np.zeros((stretches, 4))
    plan[:, TEMPERATURE], plan[:, HEAT], plan[:, PROGRESS] = temperature, heat, progress
    return plan


def _plateau(length: int) -> int:
    return 1 << (min(max(length, 1), _LONGEST_PLATEAU).bit_length() - 1)


class Cooling:
    """With a budget of steps, a temperature depends on the step alone, wherever chunks begin and end."""

    def __init__(self, schedule: Schedule, first_step: int, budget: int | None, skipped: float) -> None:
        self.schedule = schedule
        self.first_step = first_step
        self.budget = budget
        self.skipped = skipped
        self.cycle = schedule.reanneal_every or (budget and budget - first_step)
        self.first_temperature = float(self._temperatures(np.ones(1), np.zeros(1))[0])

    def extremes(self) -> tuple[float, float]:
        """The first and the last temperature."""
        last = self._temperatures(np.array([float(self.cycle or 1e6)]), np.ones(1))
        return self.first_temperature, getattr(self.schedule, "end", None) or float(last[0])

    def plateau(self, step: int) -> tuple[int, int]:
        """How many steps share a temperature after `step`, and up to which step that holds."""
        if not self.schedule.stepwise:
            return _plateau((self.cycle or step) // 1000), NEVER
        if self.schedule.reanneal_every:
            return 1, NEVER
        return _plateau(step // _EXACT_STEPS), max(_EXACT_STEPS, 1 << step.bit_length())

    def plan(self, step: int, ends: np.ndarray, timing: Timing) -> tuple[np.ndarray, np.ndarray]:
        """Plan the stretches from `step` to each of `ends`, splitting them where the schedule restarts."""
        every, plateau = self.schedule.reanneal_every, self.plateau(step)[0]
        if every:
            restart = step + every - (step - self.first_step) % every
            ends = np.union1d(ends, np.arange(restart, ends[-1], every))
        starts = np.concatenate(([step], ends[:-1]))
        reanneals, done = np.divmod(starts - self.first_step, every or NEVER)
        done = np.maximum(done - starts % plateau, 0)
        if self.budget is None:
            progress = np.minimum(timing.spent + timing.per_step * (starts - step), 1)
        else:
            progress = (reanneals * (every or 0) + done) / max(self.budget - self.first_step, 1)
        cooled = np.minimum(done / max(self.cycle - plateau, 1), 1) if self.cycle else progress
        plan = np.empty((len(ends), 4))
        plan[:, TEMPERATURE] = self._temperatures(done + 1.0, self.skipped + (1 - self.skipped) * cooled)
        with np.errstate(over="ignore"):  # A schedule can rise from next to zero.
            plan[:, HEAT] = plan[:, TEMPERATURE] / self.first_temperature if self.first_temperature else 1
        plan[:, PROGRESS] = progress
        plan[:, REANNEALS] = reanneals
        return ends, plan

    def stretches_before_halt(self, plan: np.ndarray) -> int:
        if self.schedule.halt_at is not None:
            (cold,) = np.nonzero(plan[:, TEMPERATURE] <= self.schedule.halt_at)
            if len(cold):
                return int(cold[0])
        return len(plan)

    def _temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        temperatures = np.full(step.shape, self.schedule.temperatures(step, progress))
        if not 0 <= temperatures.min() <= temperatures.max() < np.inf:
            raise InputError(f"{self.schedule!r} gave a temperature that is negative or not finite.")
        return temperatures
