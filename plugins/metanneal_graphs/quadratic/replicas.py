"""Single flips in many replicas at once. A bit's replicas fill one vector, and flip without a branch."""

import functools
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Random, not_inlined, simd, unsigned
from metanneal_graphs.cooling import sweeping_steps
from metanneal_graphs.quadratic.fields import FieldSums, new_fields
from metanneal_graphs.quadratic.lanes import LaneTerms

_DEFAULT_SWEEPS = 2000
_POOL = 2**16
_WINDOW_BITS = 11
_LIMITS = 2**_WINDOW_BITS + simd.WIDE
_STEPS_PER_WINDOW = 1024
_LAZY_EVERY = 128
"""One proposal in this many is refused, whatever it costs. Otherwise flips of zero cost repeat in a fixed cycle."""
_NEXT, _OFFSET_STREAM, _STEPS_LEFT = range(3)


@functools.cache
def threshold_pool(is_gibbs: bool) -> np.ndarray:
    """The largest rises accepted at temperature 1: evenly spaced quantiles of their distribution, shuffled."""
    count = _POOL if is_gibbs else _POOL - _POOL // _LAZY_EVERY
    draws = (np.arange(count) + 0.5) / count
    pool = np.full(_POOL, -np.inf, np.float32)
    pool[:count] = np.log(1 / draws - 1) if is_gibbs else -np.log(draws)
    np.random.default_rng(0).shuffle(pool)
    pool = np.concatenate((pool, pool[:_LIMITS]))
    pool.flags.writeable = False
    return pool


class Thresholds(NamedTuple):
    """Each step reads its lanes' thresholds side by side, at a random offset in a window of the pool."""

    pool: np.ndarray
    limits: np.ndarray
    """The window at the current temperature, in the lanes' own type."""
    temperature: np.ndarray
    unit: float
    largest: np.float32
    is_whole: bool

    def is_outdated(self, temperature: float) -> bool:
        return abs(temperature - self.temperature[0]) > 0.01 * temperature

    @not_inlined
    def renew(self, temperature: float, first: int) -> None:
        self.temperature[0] = temperature
        scale, largest = np.float32(min(max(temperature / self.unit, 1e-30), 1e30)), self.largest
        pool, limits = self.pool, self.limits
        for index in range(_LIMITS):
            limit = min(max(pool[unsigned(first + index)] * scale, -largest - np.float32(1)), largest)
            if self.is_whole:
                limits[0, index] = np.int32(np.floor(limit))
            else:
                limits[0, index] = limit


class Replicas(NamedTuple):
    bits: np.ndarray
    """A row of bytes for each bit, with 0 or -1 for each replica."""
    terms: LaneTerms
    sums: FieldSums
    fields: Any
    scores_exactly: int
    default_steps: int
    order: np.ndarray
    cursor: np.ndarray
    thresholds: Thresholds

    def step(self, temperature: float, rng: Random) -> bool:
        cursor, bits, thresholds = self.cursor, self.bits, self.thresholds
        if cursor[_STEPS_LEFT] == 0 or thresholds.is_outdated(temperature):
            thresholds.renew(temperature, rng.below(_POOL))
            cursor[_OFFSET_STREAM], cursor[_STEPS_LEFT] = rng.below(2**32), _STEPS_PER_WINDOW
        at = cursor[_NEXT]
        cursor[_NEXT] = at + 1 if at + 1 < len(self.order) else 0
        cursor[_STEPS_LEFT] -= 1
        # The high bits of a linear congruential stream, which costs a third of `rng`.
        cursor[_OFFSET_STREAM] = stream = (cursor[_OFFSET_STREAM] * 1664525 + 1013904223) & 0xFFFFFFFF
        limits = simd.load_wide(thresholds.limits, 0, stream >> (32 - _WINDOW_BITS))

        node: Any = np.int64(self.order[unsigned(at)])
        first_bit, own = bits[unsigned(node), 0], simd.load_wide(bits, node, 0)
        field = self.fields.of(node)
        rise = simd.add_where(field, own, 0 - field - field)
        after = simd.if_above(rise, limits, own, -1 - own)
        simd.store(bits, node, 0, after)
        self.fields.follow(node, own - after)
        return bits[unsigned(node), 0] != first_bit

    def score(self, costs: np.ndarray) -> None:
        for replica in range(len(costs)):
            costs[replica] = 0.0
        for at in range(len(self.order)):
            node: Any = np.int64(self.order[at])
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
        """Give all replicas one state, or the first few a row of `states` each."""
        self.fields.discard()
        self.bits[:, : len(states) if states.ndim == 2 else None] = -np.atleast_2d(states).T.astype(np.int8)

    def states(self) -> np.ndarray:
        return -self.bits.T


def random_replicas(
    terms: LaneTerms, order: np.ndarray, rng: np.random.Generator, is_gibbs: bool = False
) -> Replicas:
    dtype, size = terms.linear.dtype, len(terms.linear)
    is_whole, bits = dtype.kind == "i", simd.aligned_zeros(size, simd.WIDE, np.int8)
    sums, fields = new_fields(bits, terms)
    thresholds = Thresholds(
        pool=threshold_pool(is_gibbs),
        limits=simd.aligned_zeros(1, _LIMITS, dtype),
        temperature=np.zeros(1),
        unit=terms.unit,
        largest=np.float32(np.iinfo(dtype).max if is_whole else 1e30),
        is_whole=is_whole,
    )
    replicas = Replicas(
        bits=bits,
        terms=terms,
        sums=sums,
        fields=fields,
        scores_exactly=terms.is_exact,
        default_steps=sweeping_steps(size, _DEFAULT_SWEEPS),
        order=order,
        cursor=np.zeros(3, np.int64),
        thresholds=thresholds,
    )
    replicas.fill(np.unpackbits(rng.integers(256, size=(size, simd.WIDE // 8), dtype=np.uint8), axis=1).T)
    return replicas
