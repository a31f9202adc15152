"""Applies changes to a tour, and keeps track of each city's position in it.

A leg is an edge of the tour. An exchange is a k-opt change, given as an array of 2k cities. The legs between
its entries 0 and 1, 2 and 3, ... are cut, which leaves k pieces. These are joined by new legs from entry 1
to 2, 3 to 4, ... and from the last to 0. A change may also be several exchanges, each followed by a separator.
"""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled, not_inlined, unsigned
from metanneal_graphs.graph import Pair

MAX_LEGS = 50
"""The most legs that one exchange may cut."""
MAX_ENDS = 400
"""The longest change."""
SEPARATOR = -1
_BLOCK = 256
FIRST, LAST, STRIDE = range(3)


class TourKernel(NamedTuple):
    vector: Any
    """The kernel of a plain permutation."""
    position: np.ndarray
    stale: np.ndarray
    """For each block of positions, whether it changed since the best tour was last kept."""
    marks: np.ndarray
    pieces: np.ndarray
    moved: np.ndarray
    undo: np.ndarray
    refreshes: np.ndarray
    """How often the whole tour was replaced."""
    anchor: int
    """The position whose city never moves, or -1."""
    partners: np.ndarray
    """For each city the far ends of its fixed legs. It has no rows if no leg is fixed."""

    def is_fixed(self, city: int, other: int) -> bool:
        partners = self.partners
        return len(partners) > 0 and (partners[city, 0] == other or partners[city, 1] == other)

    def after(self, state: np.ndarray, city: int) -> int:
        position = self.position[unsigned(city)] + 1
        return state[unsigned(position if position < len(state) else 0)]

    def before(self, state: np.ndarray, city: int) -> int:
        position = self.position[unsigned(city)]
        return state[unsigned((position if position else len(state)) - 1)]

    def order_pieces(self, state: np.ndarray, ends: np.ndarray) -> bool:
        """List an exchange's pieces in their new order, and return whether they form a single tour."""
        marks, count, around = self.marks, len(ends), 2 * len(state)
        # Each city has two marks on a circle: where the tour enters it, and where it leaves.
        for end in range(0, count, 2):
            leaves = int(self.after(state, ends[end]) == ends[end + 1])
            marks[end] = 2 * self.position[ends[end]] + leaves
            marks[end + 1] = 2 * self.position[ends[end + 1]] + 1 - leaves
        end = 0
        for piece in range(count // 2):
            stride = 1 - 2 * (marks[end] & 1)
            nearest = around * 2 * MAX_LEGS
            for other in range(count):
                gap = (marks[unsigned(other)] - marks[end]) * stride
                nearest = min(nearest, (gap if gap > 0 else gap + around) * 2 * MAX_LEGS + other)
            far_end = nearest % (2 * MAX_LEGS)
            self.pieces[piece, FIRST] = marks[end] >> 1
            self.pieces[piece, LAST] = marks[far_end] >> 1
            self.pieces[piece, STRIDE] = stride
            end = far_end + 1 if far_end & 1 else far_end - 1
            if end == count:
                return piece + 1 == count // 2
            if end < 0:
                end = count - 1
        return False

    def apply_exchange(self, state: np.ndarray, ends: np.ndarray) -> np.ndarray:
        self.apply_all(state, ends)
        return self.inverse(ends)

    @not_inlined
    def apply_all(self, state: np.ndarray, ends: np.ndarray) -> None:
        first = 0
        for end in range(len(ends) + 1):
            if end == len(ends) or ends[end] == SEPARATOR:
                if first < end:
                    self.rejoin(state, ends[first:end])
                first = end + 1

    def inverse(self, ends: np.ndarray) -> np.ndarray:
        """Shift each exchange by one, so that it cuts its new legs, and reverse their order. `ends` may be `undo`."""
        undo, count = self.undo, len(ends)
        for end in range(count):
            undo[end] = ends[end]
        for end in range(count - 1):
            if undo[end] != SEPARATOR and undo[end + 1] != SEPARATOR:
                undo[end], undo[end + 1] = undo[end + 1], undo[end]
        for end in range(count // 2):
            undo[end], undo[count - 1 - end] = undo[count - 1 - end], undo[end]
        return undo[:count]

    @compiled
    def rejoin(self, state: np.ndarray, ends: np.ndarray) -> None:
        """Leave one piece where it is, and write the others after it."""
        self.order_pieces(state, ends)
        pieces, count, size = self.pieces, len(ends) // 2, len(state)
        piece = self.kept_piece(state, count)
        onwards = pieces[piece, STRIDE]
        entry, exit = (FIRST, LAST) if onwards > 0 else (LAST, FIRST)
        target, total = pieces[piece, exit] + 1, 0
        for _ in range(count - 1):
            piece += onwards
            piece = piece + count if piece < 0 else piece - count if piece == count else piece
            length = self.length(piece, size)
            _gather(
                state,
                pieces[piece, entry],
                pieces[piece, STRIDE] * onwards,
                self.moved[total : total + length],
            )
            total += length
        fitting = min(total, size - target)
        self.place(state, target, self.moved[:fitting])
        self.place(state, 0, self.moved[fitting:total])

    def length(self, piece: int, size: int) -> int:
        gap = (self.pieces[piece, LAST] - self.pieces[piece, FIRST]) * self.pieces[piece, STRIDE]
        return 1 + (gap if gap >= 0 else gap + size)

    def kept_piece(self, state: np.ndarray, count: int) -> int:
        """The piece with the anchor, or else the longest. Ties go by city number, so the undo keeps the same."""
        longest = highest = 0
        for piece in range(count):
            if self.anchor >= 0:
                gap = (self.anchor - self.pieces[piece, FIRST]) * self.pieces[piece, STRIDE]
                if gap % len(state) < self.length(piece, len(state)):
                    return piece
            city = min(state[self.pieces[piece, FIRST]], state[self.pieces[piece, LAST]])
            rank = self.length(piece, len(state)) * len(state) + city
            if rank > highest:
                longest, highest = piece, rank
        return longest

    def place(self, state: np.ndarray, first: int, cities: np.ndarray) -> None:
        for offset in range(len(cities)):
            state[unsigned(first + offset)] = cities[offset]
        self.record_positions(state, first, first + len(cities) - 1)

    def record_positions(self, state: np.ndarray, first: int, last: int) -> None:
        """Update `position` and `stale` after the positions from `first` to `last` were rewritten."""
        for position in range(first, last + 1):
            self.position[unsigned(state[unsigned(position)])] = position
        for block in range(first // _BLOCK, last // _BLOCK + 1):
            self.stale[unsigned(block)] = True

    def apply_swap(self, state: np.ndarray, change: Pair) -> Pair:
        undo = self.vector.apply_swap(state, change)
        self.record_positions(state, change[0], change[0])
        self.record_positions(state, change[1], change[1])
        return undo

    def apply_reverse(self, state: np.ndarray, change: Pair) -> Pair:
        undo = self.vector.apply_reverse(state, change)
        self.record_positions(state, change[0], change[1])
        return undo

    def apply_insert(self, state: np.ndarray, change: Pair) -> Pair:
        undo = self.vector.apply_insert(state, change)
        self.record_positions(state, min(change), max(change))
        return undo

    def refresh(self, state: np.ndarray) -> None:
        self.record_positions(state, 0, len(state) - 1)
        self.refreshes[0] += 1

    def keep(self, state: np.ndarray, best: np.ndarray) -> None:
        for block in range(len(self.stale)):
            if self.stale[block]:
                self.stale[block] = False
                for position in range(block * _BLOCK, min((block + 1) * _BLOCK, len(state))):
                    best[unsigned(position)] = state[unsigned(position)]


def is_cut(ends: np.ndarray, count: int, city: int, other: int) -> bool:
    """Whether the first `count` ends of an exchange cut the leg between two cities."""
    found = False
    for end in range(count):
        found |= (ends[unsigned(end)] == city) & (ends[unsigned(end ^ 1)] == other)
    return found


def _gather(state: np.ndarray, first: int, stride: int, cities: np.ndarray) -> None:
    """Fill `cities` from the position `first` on, round the tour in the direction of `stride`."""
    size = len(state)
    if stride > 0:
        unbroken = min(len(cities), size - first)
        for offset in range(unbroken):
            cities[offset] = state[unsigned(first + offset)]
        for offset in range(unbroken, len(cities)):
            cities[unsigned(offset)] = state[unsigned(offset - unbroken)]
    else:
        unbroken = min(len(cities), first + 1)
        for offset in range(unbroken):
            cities[offset] = state[unsigned(first - offset)]
        for offset in range(unbroken, len(cities)):
            cities[unsigned(offset)] = state[unsigned(size + first - offset)]


def tour_kernel(vector: Any, state: np.ndarray) -> TourKernel:
    return TourKernel(
        vector,
        position=np.argsort(state).astype(np.int32),
        stale=np.zeros(len(state) // _BLOCK + 1, bool),
        marks=np.zeros(2 * MAX_LEGS, np.int64),
        pieces=np.zeros((MAX_LEGS, 3), np.int64),
        moved=np.zeros(len(state), np.int64),
        undo=np.zeros(MAX_ENDS, np.int64),
        refreshes=np.zeros(1, np.int64),
        anchor=-1,
        partners=np.empty((0, 2), np.int64),
    )
