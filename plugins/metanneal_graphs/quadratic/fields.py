"""The local fields of all replicas: summed afresh for each step, or kept up to date while few bits flip."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import not_inlined, simd, unsigned
from metanneal_graphs.quadratic.lanes import LaneTerms

_FEWEST_BYTES_TO_KEEP = 64
"""Fields are never kept if a bit's couplings take fewer bytes than this, as they are then quick to sum."""
_FLIPS_FOR_A_BYTE = 0.4
"""Keeping fields pays below this many flips a step, for each byte of a coupling."""
_SWEEPS_IN_A_PERIOD = 32
_STEPS_LEFT, _FLIPS_LEFT, _FIRST_LANES_FLIPS = range(3)


def _add_weight(field: simd.Vector, bits: simd.Vector, weight: Any) -> simd.Vector:
    return simd.add_where(field, bits, weight)


def _count(field: simd.Vector, bits: simd.Vector, weight: Any) -> simd.Vector:
    return field - bits


class FieldSums(NamedTuple):
    bits: np.ndarray
    terms: LaneTerms
    add: Any
    counts: bool
    """Whether all couplings have one weight, so that a field needs only the number of set neighbours."""
    has_blocks: bool
    zero: Any
    """Of the couplings' type."""

    def field(self, node: int, end: int) -> simd.Vector:
        """The bit's linear term, and its couplings up to `end` whose other bit is set."""
        terms, edge = self.terms, self.terms.starts[unsigned(node)]
        field = simd.filled_wide(terms.linear[unsigned(node)])
        if not self.has_blocks:
            return self.plus_all(field, edge, end)
        for first in range(edge, end, terms.block):
            field = field + self.plus_all(simd.filled_wide(self.zero), first, min(first + terms.block, end))
        return field

    def plus_all(self, start: simd.Vector, edge: int, end: int) -> simd.Vector:
        field = start * 0 if self.counts else start
        while edge + 4 <= end:
            field = self.plus_two(self.plus_two(field, edge), edge + 2)
            edge += 4
        if edge + 2 <= end:
            field = self.plus_two(field, edge)
            edge += 2
        if edge < end:
            field = self.plus(field, edge)
        return start + field * self.terms.weights[0] if self.counts else field

    def plus_two(self, field: simd.Vector, edge: int) -> simd.Vector:
        return self.plus(self.plus(field, edge), edge + 1)

    def plus(self, field: simd.Vector, edge: int) -> simd.Vector:
        other = simd.load_wide(self.bits, 0, self.terms.offsets[unsigned(edge)])
        return self.add(field, other, self.terms.weights[unsigned(edge)])


class FreshFields(NamedTuple):
    sums: FieldSums

    def of(self, node: int) -> simd.Vector:
        return self.sums.field(node, self.sums.terms.starts[unsigned(node + 1)])

    def follow(self, node: int, changes: simd.Vector) -> None:
        pass

    def discard(self) -> None:
        pass


class KeptFields(NamedTuple):
    """After a period with few flips, the fields are stored, and each flip updates its neighbours' in its own lane."""

    fresh: FreshFields
    stored: np.ndarray
    flat: np.ndarray
    changes: np.ndarray
    change_words: np.ndarray
    """The same memory, eight lanes to a word."""
    counts: np.ndarray
    period: int
    most_flips: int

    def of(self, node: int) -> simd.Vector:
        if self.counts[_STEPS_LEFT] <= 0:
            self.begin_period()
        return simd.load_wide(self.stored, node, 0) if self.counts[_FLIPS_LEFT] > 0 else self.fresh.of(node)

    @not_inlined
    def begin_period(self) -> None:
        """Summing afresh here also keeps rounding errors from building up."""
        counts = self.counts
        is_quiet = counts[_FIRST_LANES_FLIPS] * simd.WIDE < self.most_flips
        for node in range(len(self.stored) * is_quiet):
            simd.store(self.stored, node, 0, self.fresh.of(node))
        # Past twice the flips that pay, as after a reanneal, the stored fields are given up.
        counts[_STEPS_LEFT], counts[_FLIPS_LEFT] = self.period, 2 * self.most_flips * is_quiet
        counts[_FIRST_LANES_FLIPS] = 0

    def follow(self, node: int, changes: simd.Vector) -> None:
        """`changes` is 1 in the lanes where the bit was set, and -1 where it was cleared."""
        simd.store(self.changes, 0, 0, changes)
        self.counts[_STEPS_LEFT] -= 1
        self.counts[_FIRST_LANES_FLIPS] += self.changes[0, 0] != 0
        if self.counts[_FLIPS_LEFT] > 0:
            for word in range(simd.WIDE // 8):
                if self.change_words[word]:
                    self.follow_lanes(node, 8 * word)

    @not_inlined
    def follow_lanes(self, node: int, first: int) -> None:
        terms, flat = self.fresh.sums.terms, self.flat
        for lane in range(first, first + 8):
            change = self.changes[0, unsigned(lane)]
            if change:
                self.counts[_FLIPS_LEFT] -= 1
                for edge in range(terms.starts[unsigned(node)], terms.starts[unsigned(node + 1)]):
                    at = unsigned(terms.offsets[unsigned(edge)] + lane)
                    flat[at] += change * terms.weights[unsigned(edge)]

    def discard(self) -> None:
        """Call it when bits were overwritten."""
        self.counts[_FLIPS_LEFT] = 0


def new_fields(bits: np.ndarray, terms: LaneTerms) -> tuple[FieldSums, Any]:
    size, weights = len(bits), terms.weights
    counts = bool(weights.dtype == np.int8 and len(weights) and (weights == weights[0]).all())
    has_blocks = weights.dtype != terms.linear.dtype
    sums = FieldSums(
        bits, terms, _count if counts else _add_weight, counts, has_blocks, weights.dtype.type(0)
    )
    if weights.nbytes < _FEWEST_BYTES_TO_KEEP * size:
        return sums, FreshFields(sums)
    stored = simd.aligned_zeros(size, simd.WIDE, terms.linear.dtype)
    changes, period = simd.aligned_zeros(1, simd.WIDE, np.int8), _SWEEPS_IN_A_PERIOD * size
    return sums, KeptFields(
        fresh=FreshFields(sums),
        stored=stored,
        flat=stored.reshape(-1),
        changes=changes,
        change_words=changes.reshape(-1).view(np.int64),
        counts=np.array([period, 0, 0]),
        period=period,
        most_flips=int(_FLIPS_FOR_A_BYTE * weights.itemsize * period),
    )
