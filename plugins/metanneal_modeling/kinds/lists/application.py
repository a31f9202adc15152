"""`m.apply` on lists: the user's function of each list's items."""

from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import function_kernel
from metanneal_modeling.expressions.procedures import Placement, Procedure
from metanneal_modeling.kinds.lists.variable import lists_in
from metanneal_modeling.program.memory import WORK, Memory


class _Kernel(NamedTuple):
    function: Any
    items: np.ndarray
    """A buffer, so that the function cannot edit the state."""
    lists: int
    links: int
    owners: int
    block: int
    first: int

    def run(self, memory: Memory, count: int, fresh: bool) -> int:
        new, numbers = memory.new, len(self.items)
        for changed in memory.dirty_in(0):
            cell = changed - self.links
            if 0 <= cell < numbers + self.lists and new[self.owners + cell] < self.lists:
                count = memory.mark(self.first + new[self.owners + cell], count)
        for output in memory.dirty[memory.ends[self.block] : count]:
            size, cell = 0, new[self.links + numbers + output - self.first]
            while cell < numbers:
                self.items[size], size, cell = cell, size + 1, new[self.links + cell]
            memory.new_reals[output] = self.function.evaluate(self.items[:size])
            memory.counts[WORK] += 2 * size
        return count


@attrs.frozen(eq=False)
class Application(Procedure):
    """Its inputs are the links and each cell's list."""

    function: Callable[[np.ndarray], Any]
    numbers: int
    count: int

    def value(self, *inputs: np.ndarray) -> list[float]:
        function = function_kernel(self.function, None)
        return [function.evaluate(items) for items in lists_in(inputs[0], self.numbers)]

    def kernel(self, placement: Placement, memory: Memory) -> Any:
        items = np.zeros(self.numbers, np.int64)
        return _Kernel(
            function_kernel(self.function, items),
            items,
            self.count,
            placement.input_first(0),
            placement.input_first(1),
            placement.block,
            placement.first,
        )
