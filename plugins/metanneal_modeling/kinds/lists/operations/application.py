"""`m.apply` on lists: the user's function of each list's stops."""

from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import function_kernel
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.kinds.lists.operations.whole_lists import (
    LINKS,
    RELOADS,
    ChangedLists,
    changed_lists,
    from_heads,
    room_for_stops,
)
from metanneal_modeling.kinds.lists.variable import lists_in
from metanneal_modeling.program.cells import Output, Place


class _Kernel(NamedTuple):
    function: Any
    stops: np.ndarray
    """A buffer, so that the function cannot edit the state."""
    changed: ChangedLists
    result: Output

    def update(self, fresh: bool) -> None:
        for number in self.changed.all(0):
            size = self.changed.copy_stops(number, self.stops)
            self.result.set(number, self.function.evaluate(self.stops[:size]))
            self.result.count_work(2 * size)


@attrs.frozen(eq=False)
class Application(Operation):
    function: Callable[[np.ndarray], Any]
    first_head: int

    may_return_infinity = True

    def outputs(self, *inputs: Node) -> Any:
        return (inputs[LINKS].size - self.first_head,), "f"

    def dependencies(self, *inputs: Node) -> Any:
        return from_heads(inputs, self.first_head)

    def value(self, *inputs: np.ndarray) -> list[float]:
        function = function_kernel(self.function, None)
        return [function.evaluate(each) for each in lists_in(inputs[LINKS], self.first_head, inputs[RELOADS])]

    def kernel(self, place: Place) -> Any:
        stops, changed = room_for_stops(self.first_head), changed_lists(place, self.first_head)
        return _Kernel(function_kernel(self.function, stops), stops, changed, place.output)
