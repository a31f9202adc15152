"""The default cost, which needs no tuning because errors and size are in the same unit."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal import use
from metanneal.parts import Cost, Schedule, Setup, compiled, number
from metanneal_constructive.default_method.evidence import misfit
from metanneal_constructive.default_method.samples import SEARCH_ROWS, Samples, samples_of
from metanneal_constructive.spaces import HiddenLayer
from metanneal_constructive.state.changes import put
from metanneal_constructive.state.layout import CONTEST, EMPTY, SIZE, TYPE, terms_of
from metanneal_constructive.unit_costs import checked_unit_costs, prices_by_type


class _Kernel(NamedTuple):
    samples: Samples
    prices: np.ndarray
    size_penalty: float
    undecided: float
    """The cost of a contest without units, which is more than any first unit's."""
    lengths: np.ndarray
    """Of each contest: now, and as last proposed."""
    no_change: np.ndarray

    @compiled
    def length(self, state: np.ndarray, change: np.ndarray, contest: int) -> float:
        """Of one contest, as it would be after the change."""
        sources, count = np.zeros(len(state), np.int64), 0
        for row in range(len(change)):
            sources[int(change[row, -1])] = row + 1
        for slot in range(len(state)):
            source = len(state) + sources[slot] - 1 if sources[slot] else slot
            unit = change[sources[slot] - 1] if sources[slot] else state[slot]
            if unit[TYPE] != EMPTY and unit[CONTEST] == contest:
                sources[count], count = source, count + 1
        if not count:
            return self.undecided
        units, total = np.zeros((count, state.shape[1])), 0.0
        for place in range(count):
            source = sources[place]
            put(state[source] if source < len(state) else change[source - len(state)], units[place])
            total += self.shape_length(units[place])
        return total + misfit(
            self.samples.tabulate(contest, units), units, len(self.samples.columns), np.bool_(False)
        )

    def shape_length(self, unit: np.ndarray) -> float:
        """What it takes to name a unit's type and inputs."""
        inputs, used = len(self.samples.columns) - 1, 0
        for term in terms_of(unit):
            used += 0 < term <= inputs
        length = self.prices[int(unit[TYPE])] + self.size_penalty * unit[SIZE]
        if used < inputs:
            subsets = math.lgamma(inputs + 1.0) - math.lgamma(used + 1.0) - math.lgamma(inputs - used + 1.0)
            length += math.log(inputs) + subsets
        return length

    def evaluate(self, state: np.ndarray) -> float:
        total = 0.0
        for contest in range(self.lengths.shape[1]):
            total += self.length(state, self.no_change, contest)
        return total

    def refresh(self, state: np.ndarray) -> float:
        total = 0.0
        for contest in range(self.lengths.shape[1]):
            self.lengths[0, contest] = self.length(state, self.no_change, contest)
            total += self.lengths[0, contest]
        return total

    def delta_units(self, state: np.ndarray, change: np.ndarray) -> float:
        rise, now, proposed = 0.0, self.lengths[0], self.lengths[1]
        for contest in range(len(now)):
            is_touched = False
            for row in range(len(change)):
                for unit in (change[row], state[int(change[row, -1])]):
                    is_touched |= unit[TYPE] != EMPTY and unit[CONTEST] == contest
            proposed[contest] = self.length(state, change, contest) if is_touched else now[contest]
            rise += proposed[contest] - now[contest]
        return rise

    def commit_units(self, state: np.ndarray, change: np.ndarray) -> None:
        put(self.lengths[1], self.lengths[0])


@attrs.frozen
class DescriptionLength(Cost):
    """The nats that it takes to describe the network, and then the labels with its help.

    Args:
        size_penalty: Nats added for each weight. More gives smaller networks.
        unit_costs: Nats for each HP, FE and SE unit.
    """

    size_penalty: float = attrs.field(default=0.0, validator=number(at_least=0))
    unit_costs: tuple[float, ...] = attrs.field(default=(2, 3, 4), converter=checked_unit_costs)
    rows: int = attrs.field(default=SEARCH_ROWS, alias="_rows")
    """The most rows on which to score a pair of classes."""

    space_type = HiddenLayer
    precision = 1e-6

    def kernel(self, setup: Setup) -> Any:
        space, width = setup.space, setup.state.shape[1]
        dearest = max(cost for cost in self.unit_costs if cost < math.inf) + self.size_penalty * width
        samples = samples_of(space.data, space.contests, self.rows)
        undecided = 1000 + dearest + 2 * float(samples.weights.sum() * samples.factors.max())
        return _Kernel(
            samples=samples,
            prices=prices_by_type(self.unit_costs, 2 * undecided),
            size_penalty=self.size_penalty,
            undecided=undecided,
            lengths=np.zeros((2, len(space.contests))),
            no_change=np.zeros((0, width + 1)),
        )

    def default_schedule(self, space: Any) -> Schedule:
        return use("geometric", start=3, end=0.3 / math.sqrt(len(space.contests)))

    def default_steps(self, space: Any) -> int:
        """More rows can reveal more structure. Each of many contests is simpler, and matters less."""
        contests, rows = len(space.contests), 2 * len(space.data.targets) / space.n_classes
        turns = 250 * math.sqrt(np.clip(rows / 2000, 1, 4)) / contests ** (2 / 3)
        return contests * max(int(turns), 20)
