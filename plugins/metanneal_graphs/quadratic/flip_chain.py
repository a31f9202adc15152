"""A move for QUBOs with penalty terms, where every single flip breaks a constraint."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Schedule, Setup, compiled, not_inlined, unsigned
from metanneal_discrete import Bits
from metanneal_graphs.cooling import Levels
from metanneal_graphs.quadratic.costs import Quadratic
from metanneal_graphs.spaces import check_size

_LONGEST = 10
_MOST_RANDOM = 5
_ANOTHER_RANDOM = 0.3
"""The chance of one more random flip at a chain's start. Greedy flips alone rarely find the right slack bits."""
_PROBES = 256
_CHEAP = 0.25
"""A chain is cheap if it costs less than this share of its first flip."""
_LEAST_CHEAP_SHARE = 0.2
_PROPOSED, _UNTIL_CHECK = range(2)


class _ChainKernel(NamedTuple):
    """It tries flips on a copy of the state, and leaves the proposed ones in place until it knows the verdict."""

    fields: Any
    """A cost's kernel, whose local fields follow the copy."""
    copy: np.ndarray
    signs: np.ndarray
    """1 where a flip sets the bit, -1 where it clears it, and NaN for the bits of the chain."""
    flips: np.ndarray
    counts: np.ndarray
    check_interval: int

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        self.follow(state)
        # Chains are not symmetric, and a run at a constant temperature may be meant as a sampler.
        longest = _LONGEST if now.heat < 1 else 1
        self.grow(self.choose_first_bits(min(longest, _MOST_RANDOM), rng), longest)
        return self.flips[: self.counts[_PROPOSED]]

    def choose_first_bits(self, most: int, rng: Random) -> int:
        """Put a random bit and perhaps some of its neighbours in `flips`, and return their number."""
        flips, couplings = self.flips, self.fields.couplings
        flips[0], count = rng.below(len(self.copy)), 1
        first, end = couplings.starts[flips[0]], couplings.starts[flips[0] + 1]
        while count < most and first < end and rng.uniform() < _ANOTHER_RANDOM:
            flips[count], is_new = couplings.neighbours[first + rng.below(end - first)], True
            for earlier in flips[:count]:
                is_new &= earlier != flips[count]
            count += int(is_new)
        return count

    def follow(self, state: np.ndarray) -> None:
        """Undo the last proposal if it was rejected. Now and then, look for changes that other moves made."""
        for bit in self.flips[: self.counts[_PROPOSED]]:
            if self.copy[bit] != state[bit]:
                self.flip(bit)
        self.counts[_UNTIL_CHECK] -= 1
        if self.counts[_UNTIL_CHECK] < 0:
            self.counts[_UNTIL_CHECK] = self.check_interval
            for bit in range(len(state)):
                if self.copy[bit] != state[bit]:
                    self.flip(bit)

    @not_inlined
    def flip(self, bit: int) -> None:
        self.fields.commit_flip(self.copy, bit)
        self.copy[bit] ^= 1
        self.signs[bit] = 1 - 2 * self.copy[bit]

    @not_inlined
    def grow(self, given: int, longest: int) -> float:
        """Flip the bits given in `flips`, and then the cheapest neighbour again and again.

        Stop where a flip would more than double the rise. Keep the chain up to its lowest point, and return that.
        """
        flips, total, lowest, kept, length = self.flips, 0.0, np.inf, 0, 0
        while length < longest:
            if length >= given:
                flips[length], rise = self.cheapest_neighbour(flips[length - 1], 0, np.inf)
                if length > 1 and not self.fields.is_dense():
                    flips[length], rise = self.cheapest_neighbour(flips[length - 2], flips[length], rise)
                if not rise < max(total, 0.0):
                    break
            total += self.fields.delta_flip(self.copy, flips[length])
            self.flip(flips[length])
            self.signs[flips[length]] = np.nan
            length += 1
            if total < lowest and length >= given:
                lowest, kept = total, length
        for index in range(length):
            self.signs[flips[index]] = 1 - 2 * self.copy[flips[index]]
            if index >= kept:
                self.flip(flips[index])
        self.counts[_PROPOSED] = kept
        return lowest

    @not_inlined
    def cheapest_neighbour(self, bit: int, cheapest: int, lowest: float) -> tuple[int, float]:
        couplings, field, signs = self.fields.couplings, self.fields.field, self.signs
        for edge in range(couplings.starts[bit], couplings.starts[bit + 1]):
            other = couplings.neighbours[unsigned(edge)]
            rise = signs[other] * field[other]
            if rise < lowest:
                cheapest, lowest = other, rise
        return cheapest, lowest

    @compiled
    def probe(self, bits: np.ndarray, alone: np.ndarray, in_chain: np.ndarray) -> None:
        """Descend, and note what each of `bits` costs: flipped alone, and as the start of a chain."""
        for _ in range(8):
            for bit in range(len(self.copy)):
                if self.fields.delta_flip(self.copy, bit) < 0:
                    self.flip(bit)
        for _ in range(2):
            for index in range(len(bits)):
                self.flips[0], alone[index] = bits[index], self.fields.delta_flip(self.copy, bits[index])
                in_chain[index] = self.grow(1, _LONGEST)
                if in_chain[index] >= 0:
                    for bit in self.flips[: self.counts[_PROPOSED]]:
                        self.flip(bit)


def _mean_degree(cost: Quadratic) -> int:
    return len(cost.stored_couplings.weights) // cost.edges.size


def _chain_kernel(cost: Quadratic, state: np.ndarray) -> _ChainKernel:
    fields, copy = cost.local_fields(), state.copy()
    fields.refresh(copy)
    flips, counts = np.zeros(_LONGEST, np.int64), np.zeros(2, np.int64)
    return _ChainKernel(
        fields, copy, 1.0 - 2 * copy, flips, counts, len(state) // (8 + 2 * _mean_degree(cost))
    )


def schedule_for_chains(cost: Quadratic) -> Schedule | None:
    """A cooling through the rises of chains, or None if they are rarely much cheaper than single flips.

    Calibration would see the penalties, and end far above the differences between feasible states.
    """
    rng, size = np.random.default_rng(0), cost.edges.size
    alone, in_chain = np.zeros((2, 2, _PROBES))
    for each in zip(alone, in_chain, strict=True):
        _chain_kernel(cost, rng.integers(2, size=size)).probe(rng.integers(size, size=_PROBES), *each)
    cheap = in_chain[(in_chain > 1e-12 * alone) & (in_chain < _CHEAP * alone)]
    if cheap.size < _LEAST_CHEAP_SHARE * alone.size:
        return None
    small, large = np.quantile(cheap, [0.1, 0.9])
    return Levels(tuple(np.geomspace(large, small / 8, 100).tolist()))


@attrs.frozen(eq=False)
class FlipChain(Move):
    """Flips a random bit, and then the bits that best make up for it.

    A chain swaps the choice in a one-hot group, exchanges two rows of an assignment, or corrects slack bits.
    """

    cost: Quadratic = attrs.field(repr=False)

    kind: ClassVar[str] = "flips"
    space_type = Bits

    @property
    def every(self) -> int:  # type: ignore[override]
        """A chain's work grows with the degree. Between chains come single flips, which keeps a step cheap."""
        return max(_mean_degree(self.cost) // 32, 3)

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        check_size(self, self.cost.edges.size, space)

    def kernel(self, setup: Setup) -> Any:
        return _chain_kernel(self.cost, setup.state)
