"""A pilot run: a quick cooling in levels, which finds the temperatures between which a chain does useful work."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

LEVELS = 20
SHORTEST_LEVEL = 250


class UphillRates(NamedTuple):
    """Those at which a cooling starts and ends."""

    hot: float
    cold: float


PLAIN_RATES = UphillRates(0.07, 2e-3)
FEASIBILITY_RATES = UphillRates(0.05, 8e-3)
"""With constraints alone, only a perfect state counts, and a chain that is nearly frozen will not find one."""
PENALISED_RATES = UphillRates(0.035, 3e-4)
"""Changing weights keep a chain moving at lower temperatures than it would on its own."""
_GUIDED_HOT, _GUIDED_COLD = 3.5, 0.7
"""Times the temperatures at which the rate is a half and a quarter of its peak."""
_UNSETTLED_LEVELS = 2


@attrs.define
class Pilot:
    """Its fields are plain numbers and lists, so that a checkpoint can hold them."""

    hot: float
    cold: float
    level_steps: int
    uphill_rates: list[float] = attrs.Factory(list)
    """For each finished level, the accepted rise in cost for each proposal, in units of its temperature."""
    proposals_before: int = 0
    costs: list[float] = attrs.Factory(list)
    """At the end of each finished level."""
    most_proposals: int = 0
    """In one level. A step that screens candidates makes many."""

    @property
    def progress(self) -> float:
        return len(self.uphill_rates) / LEVELS

    @property
    def temperature(self) -> float:
        return self._temperature_at(len(self.uphill_rates))

    def begin_level(self, step: int, counters: Any) -> None:
        self.proposals_before, counters.uphill = step - int(counters.declined), 0.0

    def end_level(self, step: int, counters: Any) -> None:
        proposals = step - int(counters.declined) - self.proposals_before
        self.uphill_rates.append((float(counters.uphill) / self.temperature + 0.1) / (proposals + 1))
        self.most_proposals = max(self.most_proposals, proposals)
        self.costs.append(float(counters.cost))

    def is_over(self) -> bool:
        return len(self.uphill_rates) == LEVELS

    def useful_range(self, rates: UphillRates) -> tuple[float, float]:
        """From where the chain stops wandering to where it stops moving."""
        cold = self._temperature_with(max(rates.cold, 1 / max(self.level_steps, self.most_proposals)))
        return max(self._temperature_with(min(rates.hot, max(self.uphill_rates) / 2)), 2 * cold), cold

    def lowered_for_plateaus(self, hot: float, cold: float, late_share: float) -> tuple[float, float]:
        """A cost such as a maximum seldom changes, so its rate is low while the chain still wanders.

        If over `late_share` of the fall in cost came below `cold`, move the range to where it fell.
        """
        temperatures = np.array([self._temperature_at(level) for level in range(len(self.costs))])
        costs = np.minimum.accumulate(np.array(self.costs)[temperatures <= hot])
        if not len(costs) or not np.isfinite(costs[0]) or costs[0] == costs[-1]:
            return hot, cold
        temperatures, remaining = temperatures[-len(costs) :], (costs - costs[-1]) / (costs[0] - costs[-1])
        if remaining[temperatures < cold].max(initial=0) <= late_share:
            return hot, cold
        hot = float(temperatures[remaining >= 0.5][-1])
        return hot, min(float(temperatures[remaining <= 0.01][0]), hot / 2)

    def guided_range(self, hot_factor: float, cold_factor: float) -> tuple[float, float]:
        """Guided moves do not wander at any temperature, and each stands for many random ones."""
        # The first levels are still far from equilibrium, and can have much higher rates.
        peak = sorted(self.uphill_rates)[-_UNSETTLED_LEVELS - 1 :][0]
        half, quarter = self._temperature_with(peak / 2), self._temperature_with(peak / 4)
        hot, cold = hot_factor * _GUIDED_HOT * half, cold_factor * _GUIDED_COLD * max(quarter, half / 5)
        return hot, min(cold, hot / 1.5)

    def _temperature_at(self, level: float) -> float:
        return self.hot * (self.cold / self.hot) ** (level / (LEVELS - 1))

    def _temperature_with(self, rate: float) -> float:
        """Rates fall with the temperature, apart from noise, and from levels so hot that every rise is small."""
        rates = np.array(self.uphill_rates)
        peak = rates[: LEVELS // 2].argmax()
        rates[:peak] = rates[peak]
        falling = np.sort(rates)[::-1]
        return self._temperature_at(
            float(np.interp(-math.log(rate), -np.log(falling), np.arange(len(falling))))
        )
