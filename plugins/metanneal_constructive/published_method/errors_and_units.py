"""The paper's cost."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal import use
from metanneal.parts import Cost, Schedule, Setup, compiled, number
from metanneal_constructive.error_counting.bitset import fire
from metanneal_constructive.error_counting.least_squares import Readout, new_readout
from metanneal_constructive.spaces import HiddenLayer
from metanneal_constructive.state.changes import Slots, put
from metanneal_constructive.state.layout import CANDIDATE, EMPTY, MOVED, TYPE
from metanneal_constructive.unit_costs import checked_unit_costs, prices_by_type


class _Kernel(NamedTuple):
    slots: Slots
    prices: np.ndarray
    complexity_limit: float
    overfit_penalty: float
    pool_bits: np.ndarray
    current: Readout
    """Its last line is for the unit on trial."""
    spare: Readout
    totals: np.ndarray
    """The current cost, and the one last proposed."""

    def charge(self, complexity: float) -> float:
        return complexity + self.overfit_penalty * max(0.0, complexity - self.complexity_limit)

    @compiled
    def cost_by(self, readout: Readout, state: np.ndarray) -> float:
        count, complexity = 1, 0.0
        readout.relate(readout.members[0], count)
        for slot in range(len(state)):
            if state[slot, TYPE] != EMPTY:
                line = readout.members[count] = readout.members[0] + 1 + slot
                count, complexity = count + 1, complexity + self.prices[int(state[slot, TYPE])]
                fire(state[slot], readout.rows.columns, readout.bits[line])
                readout.relate(line, count)
        return readout.errors(count) + self.charge(complexity)

    def evaluate(self, state: np.ndarray) -> float:
        return self.cost_by(self.spare, state)

    def refresh(self, state: np.ndarray) -> float:
        self.totals[0] = self.cost_by(self.current, state)
        return self.totals[0]

    @compiled
    def delta_unit(self, state: np.ndarray, change: np.ndarray) -> float:
        readout, changed = self.current, int(change[-1])
        members, trial = readout.members, len(readout.bits) - 1
        count, complexity, is_due = 1, 0.0, change[TYPE] != EMPTY
        # In the order of the slots, as a full evaluation has them, so that the two round alike.
        for place in range(self.slots.filled[0] + 1):
            slot = self.slots.used[place] if place < self.slots.filled[0] else len(state)
            if is_due and slot >= changed:
                members[count], is_due = trial, False
                count, complexity = count + 1, complexity + self.prices[int(change[TYPE])]
            if slot != changed and slot < len(state):
                members[count] = members[0] + 1 + slot
                count, complexity = count + 1, complexity + self.prices[int(state[slot, TYPE])]
        if change[TYPE] != EMPTY:
            if change[CANDIDATE] and not change[MOVED]:
                put(self.pool_bits[int(change[CANDIDATE]) - 1], readout.bits[trial])
            else:
                fire(change, readout.rows.columns, readout.bits[trial])
            readout.relate(trial, count)
        self.totals[1] = readout.errors(count) + self.charge(complexity)
        return self.totals[1] - self.totals[0]

    def commit_unit(self, state: np.ndarray, change: np.ndarray) -> None:
        readout = self.current
        products, trial, first = readout.products, len(readout.bits) - 1, readout.members[0] + 1
        line = first + int(change[-1])
        put(readout.bits[trial], readout.bits[line])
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
            pool_bits=space.candidate_bits,
            current=new_readout(rows, lines),
            spare=new_readout(rows, lines),
            totals=np.zeros(2),
        )

    def default_schedule(self, space: Any) -> Schedule:
        """A change of one unit gains or loses rows by chance, in proportion to the root of their number."""
        chance = math.sqrt((space.data.weights**2).sum())
        return use("geometric", start=chance / 8, end=chance / 120, plateaus=100)

    def default_steps(self, space: Any) -> int:
        return 20_000
