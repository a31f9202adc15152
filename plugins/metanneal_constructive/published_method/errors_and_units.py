"""The paper's cost: the training errors plus a price for each unit."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal import use
from metanneal.parts import Cost, Schedule, Setup, compiled, number
from metanneal_constructive.error_counting.bitset import compute_bits
from metanneal_constructive.error_counting.least_squares import Readout, new_readout
from metanneal_constructive.spaces import HiddenLayer
from metanneal_constructive.state.changes import Slots, copy_into
from metanneal_constructive.state.layout import EMPTY, TYPE, candidate_of, weights_of
from metanneal_constructive.unit_costs import checked_unit_costs, prices_by_type


class _Kernel(NamedTuple):
    slots: Slots
    prices: np.ndarray
    complexity_limit: float
    overfit_penalty: float
    pool_units: np.ndarray
    pool_bits: np.ndarray
    current: Readout
    """Follows the current state. Its last line of bits holds the proposed unit."""
    spare: Readout
    """For `evaluate`, which must leave `current` unchanged."""
    totals: np.ndarray
    """The current cost, and the one last proposed."""

    def complexity_cost(self, complexity: float) -> float:
        return complexity + self.overfit_penalty * max(0.0, complexity - self.complexity_limit)

    @compiled
    def full_cost(self, readout: Readout, state: np.ndarray) -> float:
        count, complexity = 1, 0.0
        readout.update_products(readout.members[0], count)
        for slot in range(len(state)):
            if state[slot, TYPE] != EMPTY:
                line = readout.members[count] = readout.members[0] + 1 + slot
                count, complexity = count + 1, complexity + self.prices[int(state[slot, TYPE])]
                compute_bits(state[slot], readout.rows.columns, readout.bits[line])
                readout.update_products(line, count)
        return readout.errors(count) + self.complexity_cost(complexity)

    def evaluate(self, state: np.ndarray) -> float:
        return self.full_cost(self.spare, state)

    def refresh(self, state: np.ndarray) -> float:
        self.totals[0] = self.full_cost(self.current, state)
        return self.totals[0]

    @compiled
    def delta_unit(self, state: np.ndarray, change: np.ndarray) -> float:
        readout, changed = self.current, int(change[-1])
        members, trial = readout.members, len(readout.bits) - 1
        count, complexity, is_pending = 1, 0.0, change[TYPE] != EMPTY
        # Keep the units in slot order, as a full evaluation does, so that both round the same way.
        for place in range(self.slots.filled[0] + 1):
            slot = self.slots.used[place] if place < self.slots.filled[0] else len(state)
            if is_pending and slot >= changed:
                members[count], is_pending = trial, False
                count, complexity = count + 1, complexity + self.prices[int(change[TYPE])]
            if slot != changed and slot < len(state):
                members[count] = members[0] + 1 + slot
                count, complexity = count + 1, complexity + self.prices[int(state[slot, TYPE])]
        if change[TYPE] != EMPTY:
            if self.is_as_in_pool(change):
                copy_into(self.pool_bits[candidate_of(change)], readout.bits[trial])
            else:
                compute_bits(change, readout.rows.columns, readout.bits[trial])
            readout.update_products(trial, count)
        self.totals[1] = readout.errors(count) + self.complexity_cost(complexity)
        return self.totals[1] - self.totals[0]

    def is_as_in_pool(self, unit: np.ndarray) -> bool:
        """Any move may have edited the weights of a candidate's copy."""
        if not 0 <= candidate_of(unit) < len(self.pool_units):
            return False
        weights, original = weights_of(unit[:-1]), weights_of(self.pool_units[candidate_of(unit)])
        is_same = len(weights) == len(original)
        for term in range(min(len(weights), len(original))):
            is_same &= weights[term] == original[term]
        return is_same

    def commit_unit(self, state: np.ndarray, change: np.ndarray) -> None:
        readout = self.current
        products, trial, first = readout.products, len(readout.bits) - 1, readout.members[0] + 1
        line = first + int(change[-1])
        copy_into(readout.bits[trial], readout.bits[line])
        for place in range(first + self.slots.filled[0]):
            other = place if place < first else first + self.slots.used[place - first]
            products[line, other] = products[other, line] = products[trial, other]
        products[line, line] = products[trial, trial]
        self.totals[0] = self.totals[1]


@attrs.frozen
class ErrorsAndUnits(Cost):
    """The paper's cost: E + H + overfit_penalty * max(0, H - complexity_limit).

    E is the errors of a least-squares output layer. H adds up `unit_costs`, which are for HP, FE and SE.
    """

    unit_costs: tuple[float, ...] = attrs.field(default=(1, 1, 1), converter=checked_unit_costs)
    complexity_limit: float = attrs.field(default=20.0, validator=number(at_least=0))
    overfit_penalty: float = attrs.field(default=1.0, validator=number(at_least=0))

    space_type = HiddenLayer

    def kernel(self, setup: Setup) -> Any:
        space, lines = setup.space, len(setup.state) + 1
        rows = space.rows
        return _Kernel(
            slots=setup.space_kernel,
            prices=prices_by_type(self.unit_costs, 1000 * float(rows.weights.sum())),
            complexity_limit=self.complexity_limit,
            overfit_penalty=self.overfit_penalty,
            pool_units=space.pool_units if space.pool else setup.state[:0].copy(),
            pool_bits=space.candidate_bits,
            current=new_readout(rows, lines),
            spare=new_readout(rows, lines),
            totals=np.zeros(2),
        )

    def default_schedule(self, space: Any) -> Schedule:
        """Scale with the square root of the number of rows, as the chance effect of changing a unit does."""
        noise = math.sqrt((space.data.weights**2).sum())
        return use("geometric", start=noise / 8, end=noise / 120, plateaus=100)

    def default_steps(self, space: Any) -> int:
        return 20_000
