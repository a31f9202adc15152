"""An operation with several results, as one whose result holds them end to end."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import MetannealError
from metanneal_modeling.expressions.building import node_for
from metanneal_modeling.expressions.nodes import DTYPES, Node
from metanneal_modeling.expressions.operation import UNKNOWN, Bounds, Operation
from metanneal_modeling.operations.elementwise import cast
from metanneal_modeling.operations.view import view
from metanneal_modeling.program.cells import Place


@attrs.frozen(eq=False, slots=False)
class _EndToEnd(Operation):
    inner: Operation
    results: Sequence[tuple[tuple[int, ...], str]]

    def __attrs_post_init__(self) -> None:
        for name in ("journaled_words", "scratch_words"):
            object.__setattr__(self, name, getattr(self.inner, name))

    @property
    def title(self) -> str:
        return self.inner.title

    def converted(self, *inputs: Node) -> Sequence[Node]:
        return self.inner.converted(*inputs)

    def outputs(self, *inputs: Node) -> Any:
        size = sum(math.prod(shape) for shape, _ in self.results)
        return (size,), max((dtype for _, dtype in self.results), key="bif".index)

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        return np.concatenate([np.ravel(each) for each in self.inner.value(*inputs)])

    def bounds(self, *inputs: Node) -> Bounds:
        if (bounds := self.inner.bounds(*inputs)) is UNKNOWN:
            return UNKNOWN
        pairs = list(zip(bounds, self.results, strict=True))
        low, high = (
            np.concatenate([np.broadcast_to(pair[side], shape).ravel() for pair, (shape, _) in pairs])
            for side in (0, 1)
        )
        return low, high

    def dependencies(self, *inputs: Node) -> Any:
        return self.inner.dependencies(*inputs)

    def kernel(self, place: Place) -> Any:
        has_own = type(self.inner).kernel is not Operation.kernel
        return self.inner.kernel(place) if has_own else place.recomputing(self.value)

    def default_moves(self) -> Sequence[Any] | Mapping[Any, float]:
        return self.inner.default_moves()


def results_of(op: Operation, *inputs: Node) -> Node | list[Node]:
    results = op.outputs(*op.converted(*inputs))
    for result in results if isinstance(results, list) else [results]:
        if len(result) != 2 or not isinstance(result[0], tuple) or result[1] not in list(DTYPES):
            raise MetannealError(
                f"{op.title}'s outputs must be a shape and 'b', 'i' or 'f', or a list of such pairs, "
                f"not {results!r:.60}."
            )
    if not isinstance(results, list):
        return node_for(op, *inputs)
    joined, first, nodes = node_for(_EndToEnd(op, results), *inputs), 0, []
    for shape, dtype in results:
        positions = np.arange(first, first := first + math.prod(shape)).reshape(shape)
        nodes.append(cast(view(joined, lambda array, at=positions: array[at]), dtype))  # type: ignore[misc]
    return nodes
