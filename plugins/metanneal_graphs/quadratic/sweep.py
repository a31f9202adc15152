"""The default move of cuts and QUBOs: a sweep that flips each bit in turn."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Cost, Move, Now, Random, Setup, unsigned
from metanneal_discrete import Bits
from metanneal_graphs.quadratic.costs import Quadratic
from metanneal_graphs.quadratic.replicas import random_replicas
from metanneal_graphs.spaces import check_size

BLOCK = 4096
"""Nodes are reordered only within blocks of this many, which fit the processor's cache."""
_LONGEST_RUN = 512
_FEWEST_SWEEPS = 16
_HIGHEST_DEGREE = 64
_MOST_BITS = 2**16
"""With more, the replicas' costs differ too little for the best of them to make up for the cache misses."""
_READY, _NEXT, _BREAK = range(3)


class _SweepKernel(NamedTuple):
    order: np.ndarray
    cursor: np.ndarray
    """The node to flip, fetched a step early; the next index in `order`; and that of the next random flip."""

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> int:
        cursor = self.cursor
        node, at = int(cursor[_READY]), cursor[_NEXT]
        if at == cursor[_BREAK]:
            # Flip a random node now and then. Otherwise flips of zero cost repeat in a fixed cycle.
            cursor[_READY] = rng.below(len(state))
            cursor[_NEXT] = at + 1 if at + 1 < len(self.order) else 0
            cursor[_BREAK] = min(cursor[_NEXT] + rng.below(_LONGEST_RUN), len(self.order))
        else:
            cursor[_READY], cursor[_NEXT] = self.order[unsigned(at)], at + 1
        return node


@attrs.frozen(eq=False)
class Sweep(Move):
    """Flips `nodes` in turn, and now and then any bit.

    Nodes are grouped by degree, so that the processor predicts the length of the loop over their neighbours.
    """

    nodes: np.ndarray = attrs.field(repr=False)
    degrees: np.ndarray = attrs.field(repr=False)

    kind: ClassVar[str] = "flip"
    space_type = Bits

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        check_size(self, len(self.degrees), space)

    @classmethod
    def of(cls, cost: Quadratic) -> "Sweep":
        """A sweep of the bits that the cost depends on."""
        linear, couplings = cost.terms[0], cost.stored_couplings
        degrees = np.diff(couplings.starts)
        return cls(np.flatnonzero((degrees > 0) | (linear != 0)), degrees)

    def kernel(self, setup: Setup) -> Any:
        return _SweepKernel(self._by_degree(self.nodes), np.zeros(3, np.int64))

    def replicas(self, cost: Cost, steps: int | None, rng: np.random.Generator) -> Any:
        if not isinstance(cost, Quadratic) or not self._replicas_pay(cost, steps):
            return None
        return random_replicas(cost.lane_terms, self._by_degree(np.arange(len(self.degrees))), rng)

    def _replicas_pay(self, cost: Quadratic, steps: int | None) -> bool:
        """Replicas mostly sum a field at every step, and a single chain updates its neighbours only at a flip."""
        size, couplings = len(self.degrees), len(cost.terms[1].weights)
        if steps is not None and steps < _FEWEST_SWEEPS * size:
            return False
        # A budget in steps was perhaps chosen for its time, so a step must not get much slower.
        most_couplings = max(_HIGHEST_DEGREE * size, 2**16 if steps else 2**19)
        return couplings <= most_couplings and 0.75 * size <= len(self.nodes) and size <= _MOST_BITS

    def _by_degree(self, nodes: np.ndarray) -> np.ndarray:
        return nodes[np.lexsort((-self.degrees[nodes], nodes // BLOCK))].astype(np.uint32)
