"""The default move of cuts and QUBOs: a sweep that flips each bit in turn."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, unsigned
from metanneal_discrete import Bits
from metanneal_graphs.spaces import check_size

_BLOCK = 4096
"""Nodes are reordered only within blocks of this many, which fit the processor's cache."""
_LONGEST_RUN = 512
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

    def kernel(self, setup: Setup) -> Any:
        order = self.nodes[np.lexsort((-self.degrees[self.nodes], self.nodes // _BLOCK))]
        return _SweepKernel(order.astype(np.uint32), np.zeros(3, np.int64))
