"""Leads a chain through calibration, stage by stage, and then starts its cooling.

1. Under constraints, a greedy descent without penalties measures how much moves change each row.
2. A greedy descent samples the rises in cost, which gives a wide range of temperatures.
3. If the automatic schedule has the budget for it, a pilot run narrows that range.
4. If some rows could have rounded penalties, a second pilot run tries them.

Some changes may be huge beside the others, as for a forbidden choice or an objective above its tie-break. Then steps 3
and 4 deal with the huge ones. If that clears them out of the cost, they are repeated for the ordinary ones alone.
Otherwise the run cools through both ranges in turn.
"""

from typing import Any

import attrs
import numpy as np

from metanneal.engine.chains.adaptation import Adaptation
from metanneal.engine.chains.builder import Kernels
from metanneal.engine.chains.running_cost import RunningCost
from metanneal.engine.loop.counters import NEVER
from metanneal.engine.objective.terms import INFEASIBLE
from metanneal.engine.temperature.calibration import temperature_range
from metanneal.engine.temperature.control import TemperatureControl
from metanneal.engine.temperature.pilot import (
    FEASIBILITY_RATES,
    LEVELS,
    PENALISED_RATES,
    PLAIN_RATES,
    SHORTEST_LEVEL,
    Pilot,
)
from metanneal.parts import HugeNumbers
from metanneal.parts.schedules import Auto

_PILOT_SHARE = 0.08
_CALIBRATION_SHARE = 0.1
_ORDINARY_SHARE, _ORDINARY_SHARE_AFTER_NO_GAIN = 0.35, 0.7
"""Of a cooling through two ranges. The second holds where the pilot run did no better than the greedy descent."""
_SHORTEST_DESCENT = 10
_AS_IF_CONTINUOUS = 10**7
"""Whole numbers above this are cooled as reals are."""
_LATE_FALL, _LATE_FALL_WITH_PENALTIES = 0.09, 0.3
"""The most of a pilot run's fall in cost that may come below the range. Changing weights make the cost noisy."""
_GUIDED_SPAN = 30
"""Guided moves do their useful work within this factor of the calibrated first temperature."""
# The share of a cooling that goes below the useful range, and by what factor. Continuous variables have ever
# finer rises, so they end with a plunge. With constraints alone,
# the last broken row matters as much as all the others.
_DISCRETE_QUENCH, _CONTINUOUS_QUENCH, _FEASIBILITY_QUENCH = [0.05, 0.1], [0.25, 1e-7, 1e-25], [0.5, 0.4]


class Calibrator:
    STORED = ("stage", "stage_end", "sharp_outcome", "ordinary", "pilot_share")

    def __init__(
        self, kernels: Kernels, temperature: TemperatureControl, costs: RunningCost, adaptation: Adaptation
    ) -> None:
        self.kernels, self.temperature, self.costs, self.adaptation = kernels, temperature, costs, adaptation
        self.counters, self.is_constrained = kernels.counters, kernels.objective.is_constrained
        self.stage, self.stage_end = "sampling", NEVER
        if self.is_constrained and temperature.calibration_end >= 2 * _SHORTEST_DESCENT:
            self.stage, self.stage_end = "measuring", temperature.calibration_end // 4
        self.sharp_outcome: list[Any] | None = None
        """The first pilot's best rank and its fields, while the second runs."""
        self.ordinary: dict[str, Any] | None = None
        """What is known of the ordinary changes, while huge ones set the temperatures."""
        self.pilot_share = _PILOT_SHARE
        self.counters.calibrating = self.counters.exact = 1

    def advance(self, step: int, seconds: float, expected_steps: float) -> None:
        """Go on to the next stage or level, if this one is over."""
        temperature = self.temperature
        is_late = temperature.is_out_of_time(seconds, _CALIBRATION_SHARE * (2 if temperature.pilot else 1))
        if self.stage == "measuring" and (
            step >= self.stage_end or temperature.is_out_of_time(seconds, 0.02)
        ):
            self._start_penalised_descent(step)
        if step < temperature.calibration_end and not is_late:
            return
        if temperature.pilot:
            self._end_level(temperature.pilot, step, seconds, expected_steps, is_late)
        else:
            self._end_sampling(step, seconds, expected_steps)

    def _start_penalised_descent(self, step: int) -> None:
        penalties = self.kernels.objective.penalties
        self._look_for_huge_changes()
        penalties.set_first_weights(step, penalties.typical_cost_change() or 1.0)
        self.adaptation.adapt(step, 1.0, self.temperature.calibration_end - step, adapts_moves=False)
        self.stage, self.stage_end, self.temperature.sample = "sampling", NEVER, []

    def _look_for_huge_changes(self) -> None:
        changes = np.concatenate([np.empty(0), *self.temperature.sample])
        if huge := HugeNumbers.among_changes(changes):
            changes = changes[(abs(changes) < huge.unit) & (changes != 0)]
            mean = float(abs(changes).mean())
            self.ordinary = {"huge": huge.unit, "mean": mean, "range": self._range_for(changes, mean)}

    def _range_for(self, changes: np.ndarray, typical_cost_change: float) -> tuple[float, float]:
        hot, cold = temperature_range(changes, self.kernels.size)
        # While no state is feasible, penalty weights grow without end, so their rises must not set the scale.
        hot = min(hot, typical_cost_change if self.is_constrained and typical_cost_change else hot)
        cold = min(cold, hot / 10)
        return hot, max(cold, hot / _GUIDED_SPAN) if self.kernels.problem.has_guided_moves() else cold

    def _end_sampling(self, step: int, seconds: float, expected_steps: float) -> None:
        temperature, penalties = self.temperature, self.kernels.objective.penalties
        if temperature.schedule.needs_calibration():
            if not self.is_constrained:
                self._look_for_huge_changes()
            changes = np.concatenate([np.empty(0), *temperature.sample])
            if self.ordinary:
                is_huge = abs(changes) >= self.ordinary["huge"] / 2
                changes = changes[is_huge] if is_huge.any() else np.array([self.ordinary["huge"]])
                self.ordinary["greedy"], self.pilot_share = float(self.counters.best), _PILOT_SHARE / 2
            temperature.temperature_range = self._range_for(changes, penalties.typical_cost_change())
            temperature.sample = []
        self._start_pilots(step, seconds, expected_steps)

    def _chooses_range(self) -> bool:
        """Whether both ends of the cooling are left to the engine."""
        schedule = self.temperature.schedule
        is_automatic = isinstance(schedule, Auto) and (schedule.start, schedule.end) == (None, None)
        return is_automatic and not self.kernels.settings.tempering

    def _start_pilots(self, step: int, seconds: float, expected_steps: float) -> None:
        temperature, pilots = self.temperature, 1
        if self.is_constrained and step:
            pilots += self.kernels.objective.penalties.end_measuring(step, temperature.first_temperature())
        steps = min(self.pilot_share * expected_steps, _CALIBRATION_SHARE * expected_steps - step)
        if self._chooses_range() and steps / pilots / LEVELS >= SHORTEST_LEVEL:
            assert temperature.temperature_range
            hot, cold = temperature.temperature_range
            self.stage, self.sharp_outcome = "racing" if pilots > 1 else "piloting", None
            self.counters.calibrating = 0
            self.counters.exact = int(self.kernels.settings.trace != "summary")
            self._begin_level(Pilot(hot, min(cold, hot / 100) / 3, int(steps / pilots / LEVELS)), step)
        else:
            self._finish(step, seconds, expected_steps)

    def _finish(self, step: int, seconds: float, expected_steps: float, pilot: Pilot | None = None) -> None:
        temperature, ordinary, best = self.temperature, self.ordinary, float(self.counters.best)
        cost = best if best < INFEASIBLE else self.kernels.objective.cost()
        if ordinary and abs(cost) < ordinary["huge"] / 2:
            return self._turn_to_ordinary_changes(ordinary, step, seconds, expected_steps)
        if pilot:
            temperature.follow(self._useful_range(pilot), self._quench(), expected_steps, self._has_cost())
        if ordinary and self._chooses_range():
            has_gained = not pilot or not ordinary["greedy"] - ordinary["huge"] / 2 < best < INFEASIBLE
            temperature.finer = [
                _ORDINARY_SHARE if has_gained else _ORDINARY_SHARE_AFTER_NO_GAIN,
                *ordinary["range"],
            ]
        self._start_cooling(step, seconds, expected_steps)

    def _turn_to_ordinary_changes(
        self, ordinary: dict[str, Any], step: int, seconds: float, expected_steps: float
    ) -> None:
        self.ordinary, self.pilot_share = None, _PILOT_SHARE * 3 / 4
        self.temperature.temperature_range, self.temperature.pilot = ordinary["range"], None
        if self.is_constrained:
            self.kernels.objective.penalties.set_typical_cost_change(ordinary["mean"])
            self._set_rounding(False)
        if self.counters.best < INFEASIBLE:
            self.costs.return_to_best()
        self._start_pilots(step, seconds, expected_steps)

    def _begin_level(self, pilot: Pilot, step: int) -> None:
        self.temperature.pilot, self.temperature.calibration_end = pilot, step + pilot.level_steps
        if self.is_constrained and self.kernels.settings.start is not None:
            # Each level is then a short attempt to repair or improve the start, before the chain drifts away.
            self._go_back()
            self.kernels.objective.penalties.forget_large_weights()
        pilot.begin_level(step, self.counters)
        self.adaptation.adapt(step, pilot.progress, LEVELS * pilot.level_steps)

    def _go_back(self) -> None:
        """To the best feasible state that a warm start has led to, or else to that start."""
        # A user's function would be called more often than the budget allows.
        if self.counters.best < INFEASIBLE and self.kernels.objective.uses_only_deltas:
            self.costs.return_to_best()
        else:
            self.costs.return_to_start()

    def _end_level(
        self, pilot: Pilot, step: int, seconds: float, expected_steps: float, is_late: bool
    ) -> None:
        pilot.end_level(step, self.counters)
        if not pilot.is_over() and not is_late:
            if self.temperature.budget is None:
                pilots = 1 + (self.stage == "racing" or self.sharp_outcome is not None)
                pilot.level_steps = max(
                    int(self.pilot_share * expected_steps / pilots / LEVELS), SHORTEST_LEVEL
                )
            return self._begin_level(pilot, step)
        if self.stage == "racing" and not is_late:
            self.stage, self.sharp_outcome = "piloting", [float(self.counters.best), attrs.asdict(pilot)]
            self._set_rounding(True)
            return self._begin_level(Pilot(pilot.hot, pilot.cold, pilot.level_steps), step)
        if self.sharp_outcome and not self.counters.best < self.sharp_outcome[0]:
            pilot = Pilot(**self.sharp_outcome[1])
            self._set_rounding(False)
        self._finish(step, seconds, expected_steps, pilot)

    def _useful_range(self, pilot: Pilot) -> tuple[float, float]:
        if self.kernels.problem.has_guided_moves():
            problem = self.kernels.problem
            move, _ = max(problem.weighted_moves, key=lambda each: (each[0].is_guided, each[1]))
            return pilot.guided_range(*move.temperature_factors(problem.space))
        if not self.is_constrained:
            return pilot.lowered_for_plateaus(*pilot.useful_range(PLAIN_RATES), _LATE_FALL)
        smallest = self.kernels.objective.penalties.smallest_cost_change()
        hot, cold = pilot.useful_range(PENALISED_RATES if smallest else FEASIBILITY_RATES)
        # Weights fall with the temperature, so penalties still rise and fall where the cost is frozen.
        hot, cold = max(hot, smallest / 2), max(cold, smallest / 10)
        return pilot.lowered_for_plateaus(hot, cold, _LATE_FALL_WITH_PENALTIES) if smallest else (hot, cold)

    def _quench(self) -> list[float]:
        state = self.kernels.state
        if (
            self.kernels.holds_object
            or state.dtype.kind == "f"
            or abs(state).max(initial=0) > _AS_IF_CONTINUOUS
        ):
            return _CONTINUOUS_QUENCH
        return _DISCRETE_QUENCH if self._has_cost() else _FEASIBILITY_QUENCH

    def _has_cost(self) -> bool:
        return not self.is_constrained or bool(self.kernels.objective.penalties.typical_cost_change())

    def _set_rounding(self, is_rounded: bool) -> None:
        self.kernels.objective.penalties.set_rounding(is_rounded)
        self.costs.evaluate_current()  # Amounts that had no penalty were not kept up to date.

    def _start_cooling(self, step: int, seconds: float, expected_steps: float) -> None:
        counters, settings = self.counters, self.kernels.settings
        has_left_start = self.is_constrained or self.stage != "sampling"
        cooling = self.temperature.start_cooling(step, seconds)
        if step and has_left_start and settings.start is not None:
            self._go_back()
        if self.is_constrained and not step:
            self.kernels.objective.penalties.set_weights(cooling.first_temperature or 1.0)
        elif self.is_constrained:
            self.kernels.objective.penalties.forget_large_weights()
        counters.calibrating, counters.exact = 0, int(settings.trace != "summary")
        counters.improved_at, counters.patience = step, settings.patience or NEVER
        self.adaptation.adapt(step, 0.0, expected_steps / self.temperature.coolings, adapts_moves=False)
        if self.is_constrained and self.kernels.objective.penalties.is_rounded:
            self.costs.evaluate_current()  # The corners have widened, over amounts that were not kept up to date.
