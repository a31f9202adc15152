"""The move of cuts and QUBOs."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, unsigned
from metanneal_discrete import Bits
from metanneal_graphs.spaces import check_size

_NEIGHBOURHOOD = 4096
"""Nodes are reordered only within stretches of this many, which fit the processor's cache."""
_LONGEST_RUN = 512
_READY, _NEXT, _BREAK = range(3)


class _SweepKernel(NamedTuple):
    order: np.ndarray
    cursor: np.ndarray
    """The node to flip, looked up a step early; and the places in `order` of the next, and of a break."""

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> int:
        cursor = self.cursor
        node, at = int(cursor[_READY]), cursor[_NEXT]
        if at == cursor[_BREAK]:
            # Unless some turns go to a random node, flips that cost nothing go round in lockstep.
            cursor[_READY] = rng.below(len(state))
            cursor[_NEXT] = at + 1 if at + 1 < len(self.order) else 0
            cursor[_BREAK] = min(cursor[_NEXT] + rng.below(_LONGEST_RUN), len(self.order))
        else:
            cursor[_READY], cursor[_NEXT] = self.order[unsigned(at)], at + 1
        return node


@attrs.frozen(eq=False)
class Sweep(Move):
    """Flips `nodes` in turn, and now and then any bit.

    Nodes of one degree come together, so that the processor foresees how many neighbours it must update.
    """

    nodes: np.ndarray = attrs.field(repr=False)
    degrees: np.ndarray = attrs.field(repr=False)

    kind: ClassVar[str] = "flip"
    space_type = Bits

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        check_size(self, len(self.degrees), space)

    def kernel(self, setup: Setup) -> Any:
        order = self.nodes[np.lexsort((-self.degrees[self.nodes], self.nodes // _NEIGHBOURHOOD))]
        return _SweepKernel(order.astype(np.uint32), np.zeros(3, np.int64))
