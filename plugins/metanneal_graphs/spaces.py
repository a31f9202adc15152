"""Spaces of bits and choices whose positions are the labelled nodes of a graph."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal_discrete import Bits, Choices
from metanneal_graphs.drawing import MAX_DRAWN_NODES, draw_groups
from metanneal_graphs.graph import Edges


def check_size(cost: Any, size: int, space: Any) -> None:
    if space.size != size:
        raise InputError(
            f"{type(cost).__name__} is defined for {size:,} variables, but the space has size {space.size:,}. "
            f"Use a space of size {size:,}."
        )


def _by_label(labels: Sequence[Any] | None, values: list[Any]) -> Any:
    return values if labels is None else dict(zip(labels, values, strict=True))


def _drawing(edges: Edges | None) -> Callable[[Any, np.ndarray], None] | None:
    return partial(draw_groups, edges) if edges and edges.size <= MAX_DRAWN_NODES else None


@attrs.frozen(eq=False)
class NodeBits(Bits):
    labels: Sequence[Any] | None = attrs.field(repr=False)
    drawn: Edges | None = None

    def decode(self, state: np.ndarray) -> Any:
        return _by_label(self.labels, state.tolist())

    def drawing(self) -> Callable[[Any, np.ndarray], None] | None:
        return _drawing(self.drawn)


@attrs.frozen(eq=False)
class NodeColors(Choices):
    edges: Edges
    names: Sequence[Any]

    def decode(self, state: np.ndarray) -> Any:
        return _by_label(self.edges.labels, [self.names[color] for color in state.tolist()])

    def drawing(self) -> Callable[[Any, np.ndarray], None] | None:
        return _drawing(self.edges)
