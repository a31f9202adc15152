"""Carries a value along each list. An item's cell gets the value there, and a head's the value on return."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.evaluation import check_fits_64_bits
from metanneal_modeling.expressions.procedures import (
    BLOCK_OF_INPUT,
    FIRST_OF_INPUT,
    Placement,
    Procedure,
    read_only,
)
from metanneal_modeling.kinds.lists.legs import Places
from metanneal_modeling.kinds.lists.step import Step
from metanneal_modeling.kinds.lists.step_code import StepKernel
from metanneal_modeling.program.memory import WORK, Memory


class _Kernel(NamedTuple):
    step: StepKernel
    places: Places
    starts: np.ndarray
    numbers: int
    inputs: np.ndarray
    links: int
    first: int
    values: np.ndarray

    def run(self, memory: Memory, count: int, fresh: bool) -> int:
        for number in range(1 if fresh else len(self.inputs)):
            for changed in memory.dirty_in(self.inputs[number, BLOCK_OF_INPUT]):
                cell = changed - self.inputs[number, FIRST_OF_INPUT]
                if 0 <= cell < len(self.places.origins):
                    count = self.walk(memory, cell, count, fresh)
        return count

    def walk(self, memory: Memory, cell: int, count: int, fresh: bool) -> int:
        """From a changed leg until a value stays as it is. Whatever the order of such walks, all end up right."""
        new, values, first, numbers = memory.new, self.values, self.first, self.numbers
        following = new[unsigned(self.links + cell)]
        if following == cell:
            values[unsigned(first + cell)] = self.starts[cell - numbers if cell >= numbers else -1]
            return memory.mark(first + cell, count)
        if fresh and cell < numbers:
            return count
        value = values[unsigned(first + cell)] if cell < numbers else self.starts[unsigned(cell - numbers)]
        while True:
            origin, destination = (
                self.places.origins[unsigned(cell)],
                self.places.destinations[unsigned(following)],
            )
            value, was = self.step.after(value, origin, destination, cell), new[unsigned(first + following)]
            values[unsigned(first + following)] = value
            memory.counts[WORK] += 1
            if new[unsigned(first + following)] == was and not fresh:
                return count
            count = memory.mark(first + following, count)
            if following >= numbers:
                return count
            cell, following = following, new[unsigned(self.links + following)]


@attrs.frozen(eq=False)
class Scan(Procedure):
    """Its inputs are the links, and then the step's."""

    step: Step
    places: Places
    starts: np.ndarray
    """For each list, and last for the numbers in none."""

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        links, *of_step = inputs
        numbers = len(links) - len(self.starts) + 1
        result = np.append(np.full(numbers, self.starts[-1]), self.starts[:-1])
        cells = numbers + np.flatnonzero(links[numbers:] < numbers)
        while len(cells):
            origins, destinations = self.places.origins[cells], self.places.destinations[links[cells]]
            carried = result[cells], origins.astype(np.int64), destinations.astype(np.int64)
            values = self.step.value(*carried, *(each[cells] for each in of_step))
            check_fits_64_bits([values])
            result[links[cells]] = values
            cells = links[cells][links[cells] < numbers]
        return result

    def kernel(self, placement: Placement, memory: Memory) -> Any:
        def cells(dtype: str) -> np.ndarray:
            return memory.new_reals if dtype == "f" else memory.new

        size, values = len(self.places.origins), cells(self.step.dtype)
        inputs = [
            cells(dtype)[placement.input_first(number) :][:size]
            for number, dtype in enumerate(self.step.input_dtypes, 1)
        ]
        return _Kernel(
            step=self.step.kernel(inputs),
            places=Places(*map(read_only, self.places)),
            starts=read_only(self.starts.astype(values.dtype)),
            numbers=size - len(self.starts) + 1,
            inputs=read_only(placement.inputs),
            links=placement.input_first(0),
            first=placement.first,
            values=values,
        )
