"""Single flips in many replicas at once. A bit's replicas fill one vector, and flip without a branch."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Random, simd, unsigned
from metanneal_graphs.cooling import sweeping_steps
from metanneal_graphs.quadratic.fields import FieldSums, new_fields
from metanneal_graphs.quadratic.lanes import LaneTerms
from metanneal_graphs.quadratic.thresholds import (
    REFUSED_TIES,
    SharedThresholds,
    Thresholds,
    new_thresholds,
    shared_thresholds,
)

_DEFAULT_SWEEPS = 2000
_FALLEN = 1 - 1e-9
"""A temperature has fallen if it is below this share of an earlier one, and not just rounded otherwise."""


class Replicas(NamedTuple):
    """The kernel that the engine asks for: some states, and the step that changes them."""

    held: Any
    step: Any
    scores_exactly: int
    default_steps: int
    will_be_resampled: np.ndarray = np.zeros(0, np.bool_)

    def expect_resampling(self) -> None:
        self.will_be_resampled[:] = True

    def score(self, costs: np.ndarray) -> None:
        self.held.score(costs)

    def read(self, replica: int, state: np.ndarray) -> None:
        self.held.read(replica, state)

    def copy(self, ranking: np.ndarray, count: int) -> None:
        self.held.copy(ranking, count)

    def fill(self, states: np.ndarray) -> None:
        """Give all replicas one state, or a row of `states` each."""
        self.held.fill(np.broadcast_to(states, self.states().shape))

    def states(self) -> np.ndarray:
        return self.held.states()


class LaneStates(NamedTuple):
    bits: np.ndarray
    """A row of bytes for each bit, with 0 or -1 for each replica."""
    terms: LaneTerms
    sums: FieldSums
    fields: Any

    def rise(self, node: int, own: simd.Vector) -> simd.Vector:
        """What flipping the bit would cost in each lane. `own` is its row."""
        field = self.fields.of(node)
        return simd.add_where(field, own, 0 - field - field)

    def change(self, node: int, own: simd.Vector, after: simd.Vector) -> None:
        simd.store(self.bits, node, 0, after)
        self.fields.follow(node, own - after)

    def flip(self, node: int, limits: simd.Vector) -> None:
        """Flip the bit in each lane where that costs no more than its limit."""
        own = simd.load_wide(self.bits, node, 0)
        self.change(node, own, simd.if_above(self.rise(node, own), limits, own, -1 - own))

    def score(self, costs: np.ndarray) -> None:
        for replica in range(len(costs)):
            costs[replica] = 0.0
        for node in range(len(self.bits)):
            field = self.sums.field(node, self.terms.lower_ends[node])
            simd.add_to(costs, simd.if_above(0, simd.load_wide(self.bits, node, 0), field, 0))
        for replica in range(len(costs)):
            costs[replica] *= self.terms.unit

    def read(self, replica: int, state: np.ndarray) -> None:
        for node in range(len(state)):
            state[node] = self.bits[node, unsigned(replica)] != 0

    def copy(self, ranking: np.ndarray, count: int) -> None:
        bits, last = self.bits, len(ranking) - 1
        self.fields.discard()
        for node in range(len(bits)):
            for rank in range(count):
                bits[node, unsigned(ranking[unsigned(last - rank)])] = bits[node, unsigned(ranking[rank])]

    def fill(self, states: np.ndarray) -> None:
        self.fields.discard()
        self.bits[:] = -states.T.astype(np.int8)

    def states(self) -> np.ndarray:
        return -self.bits.T


class _Flips(NamedTuple):
    """Each step proposes the next bit of `order` in every lane."""

    lanes: LaneStates
    order: np.ndarray
    cursor: np.ndarray
    fresh: Thresholds
    shared: SharedThresholds
    will_be_resampled: np.ndarray
    shares_below: np.ndarray
    """Just under the highest temperature so far, if the replicas will be resampled as it falls. Otherwise 0."""

    def step(self, temperature: float, rng: Random) -> bool:
        lanes, at = self.lanes, self.cursor[0]
        self.cursor[0] = at + 1 if at + 1 < len(self.order) else 0
        node: Any = np.int64(self.order[unsigned(at)])
        first_bit = lanes.bits[unsigned(node), 0]
        if temperature < self.shares_below[0]:  # Replicas that are resampled have no independence to lose.
            lanes.flip(node, self.shared.draw(temperature))
        else:
            self.shares_below[0] = _FALLEN * temperature * self.will_be_resampled[0]
            self.flip_independently(node, temperature)
        return lanes.bits[unsigned(node), 0] != first_bit

    def flip_independently(self, node: int, temperature: float) -> None:
        own = simd.load_wide(self.lanes.bits, node, 0)
        rise, flipped, draws = self.lanes.rise(node, own), -1 - own, self.fresh.exponentials()
        if_uphill = simd.if_above(rise, draws * self.fresh.scale(temperature), own, flipped)
        if_tied = simd.if_above(draws, REFUSED_TIES, flipped, own)
        self.lanes.change(
            node, own, simd.if_above(rise, 0, if_uphill, simd.if_above(0, rise, flipped, if_tied))
        )


def random_lanes(terms: LaneTerms, rng: np.random.Generator) -> LaneStates:
    size = len(terms.linear)
    bits = simd.aligned_zeros(size, simd.WIDE, np.int8)
    bits -= np.unpackbits(rng.integers(256, size=(size, simd.WIDE // 8), dtype=np.uint8), axis=1).view(
        np.int8
    )
    return LaneStates(bits, terms, *new_fields(bits, terms))


def random_replicas(terms: LaneTerms, order: np.ndarray, rng: np.random.Generator) -> Replicas:
    lanes, fresh = random_lanes(terms, rng), new_thresholds(terms, rng)
    shared, will_be_resampled = shared_thresholds(fresh, terms.linear.dtype), np.zeros(1, np.bool_)
    flips = _Flips(lanes, order, np.zeros(1, np.int64), fresh, shared, will_be_resampled, np.zeros(1))
    steps = sweeping_steps(len(order), _DEFAULT_SWEEPS)
    return Replicas(lanes, flips.step, terms.is_exact, steps, will_be_resampled)
