"""`m.apply` on lists: the user's function of each list's items."""

from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import function_kernel
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.kinds.lists.variable import lists_in
from metanneal_modeling.program.cells import Input, Output, Place


class _Kernel(NamedTuple):
    function: Any
    items: np.ndarray
    """A buffer, so that the function cannot edit the state."""
    links: Input
    owners: Input
    result: Output

    def update(self, fresh: bool) -> None:
        links, numbers = self.links.values, len(self.items)
        for cell in self.links.changed():
            number = self.owners.values[cell]
            is_due = (
                cell >= numbers
                if fresh
                else number < len(self.result.values) and not self.result.is_set(number)
            )
            if is_due:
                size, item = 0, links[numbers + number]
                while item < numbers:
                    self.items[size], size, item = item, size + 1, links[item]
                self.result.set(number, self.function.evaluate(self.items[:size]))
                self.result.count_work(2 * size)


@attrs.frozen(eq=False)
class Application(Operation):
    """Its inputs are the links and each cell's list."""

    function: Callable[[np.ndarray], Any]
    first_head: int

    may_return_infinity = True

    def outputs(self, *inputs: Node) -> Any:
        return (inputs[0].size - self.first_head,), "f"

    def dependencies(self, *inputs: Node) -> Any:
        heads = np.arange(self.first_head, inputs[0].size)
        return [(heads, heads - self.first_head)] * 2

    def value(self, *inputs: np.ndarray) -> list[float]:
        function = function_kernel(self.function, None)
        return [function.evaluate(items) for items in lists_in(inputs[0], self.first_head)]

    def kernel(self, place: Place) -> Any:
        items = np.zeros(self.first_head, np.int64)
        links, owners = place.inputs
        return _Kernel(function_kernel(self.function, items), items, links, owners, place.output)
