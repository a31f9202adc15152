"""The default cost. It measures both errors and size in nats, so their balance needs no tuning."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal import use
from metanneal.parts import Cost, Schedule, Setup, compiled, number
from metanneal_constructive.default_method.evidence import neg_log_evidence
from metanneal_constructive.default_method.samples import SEARCH_ROWS, Samples, samples_of
from metanneal_constructive.spaces import HiddenLayer
from metanneal_constructive.state.changes import copy_into
from metanneal_constructive.state.layout import EMPTY, PAIR, SIZE, TYPE, terms_of
from metanneal_constructive.unit_costs import checked_unit_costs, prices_by_type


class _Kernel(NamedTuple):
    samples: Samples
    prices: np.ndarray
    size_penalty: float
    empty_pair_cost: float
    """The cost of a pair of classes without units. It is high enough that any first unit improves on it."""
    lengths: np.ndarray
    """Each pair's description length: row 0 for the current state, row 1 for the last proposal."""
    no_change: np.ndarray

    @compiled
    def length(self, state: np.ndarray, change: np.ndarray, pair: int) -> float:
        """Return the description length that one pair of classes would have after the change."""
        sources, count = np.zeros(len(state), np.int64), 0
        for row in range(len(change)):
            sources[int(change[row, -1])] = row + 1
        for slot in range(len(state)):
            source = len(state) + sources[slot] - 1 if sources[slot] else slot
            unit = change[sources[slot] - 1] if sources[slot] else state[slot]
            if unit[TYPE] != EMPTY and unit[PAIR] == pair:
                sources[count], count = source, count + 1
        if not count:
            return self.empty_pair_cost
        units, total = np.zeros((count, state.shape[1])), 0.0
        for place in range(count):
            source = sources[place]
            copy_into(state[source] if source < len(state) else change[source - len(state)], units[place])
            total += self.structure_length(units[place])
        return total + neg_log_evidence(
            self.samples.tabulate(pair, units), units, len(self.samples.columns), np.bool_(False)
        )

    def structure_length(self, unit: np.ndarray) -> float:
        """Return the nats needed to state a unit's type and which inputs it uses."""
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
        for pair in range(self.lengths.shape[1]):
            total += self.length(state, self.no_change, pair)
        return total

    def refresh(self, state: np.ndarray) -> float:
        total = 0.0
        for pair in range(self.lengths.shape[1]):
            self.lengths[0, pair] = self.length(state, self.no_change, pair)
            total += self.lengths[0, pair]
        return total

    def delta_units(self, state: np.ndarray, change: np.ndarray) -> float:
        rise, now, proposed = 0.0, self.lengths[0], self.lengths[1]
        for pair in range(len(now)):
            is_touched = False
            for row in range(len(change)):
                for unit in (change[row], state[int(change[row, -1])]):
                    is_touched |= unit[TYPE] != EMPTY and unit[PAIR] == pair
            proposed[pair] = self.length(state, change, pair) if is_touched else now[pair]
            rise += proposed[pair] - now[pair]
        return rise

    def commit_units(self, state: np.ndarray, change: np.ndarray) -> None:
        copy_into(self.lengths[1], self.lengths[0])


@attrs.frozen
class DescriptionLength(Cost):
    """Minimum description length: the nats needed to encode the network, and the labels given it.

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
        max_unit_cost = max(cost for cost in self.unit_costs if cost < math.inf) + self.size_penalty * width
        samples = samples_of(space.data, space.class_pairs, self.rows)
        empty_pair_cost = 1000 + max_unit_cost + 2 * float(samples.weights.sum() * samples.factors.max())
        return _Kernel(
            samples=samples,
            prices=prices_by_type(self.unit_costs, 2 * empty_pair_cost),
            size_penalty=self.size_penalty,
            empty_pair_cost=empty_pair_cost,
            lengths=np.zeros((2, len(space.class_pairs))),
            no_change=np.zeros((0, width + 1)),
        )

    def default_schedule(self, space: Any) -> Schedule:
        return use("geometric", start=3, end=0.3 / math.sqrt(len(space.class_pairs)))

    def default_steps(self, space: Any) -> int:
        """Give more steps to more rows, which can reveal more structure.

        With many pairs of classes each gets fewer steps, because it is simpler and matters less.
        """
        class_pairs, rows = len(space.class_pairs), 2 * len(space.data.targets) / space.n_classes
        steps_per_pair = 250 * math.sqrt(np.clip(rows / 2000, 1, 4)) / class_pairs ** (2 / 3)
        return class_pairs * max(int(steps_per_pair), 20)
