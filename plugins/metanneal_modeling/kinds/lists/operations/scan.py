"""Carries a value along each list. An item's cell gets the value there, and a head's the value on return."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.evaluation import check_fits_64_bits
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Bounds, Operation
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.lists.operations.legs import Places, by_cell
from metanneal_modeling.kinds.lists.operations.step import Step
from metanneal_modeling.kinds.lists.operations.step_code import StepKernel
from metanneal_modeling.program.cells import Input, Output, Place


class _Kernel(NamedTuple):
    step: StepKernel
    places: Places
    starts: np.ndarray
    numbers: int
    links: Input
    any_input: Input
    result: Output

    def update(self, fresh: bool) -> None:
        for cell in self.links.changed() if fresh else self.any_input.changed():
            self.walk(cell, fresh)

    def walk(self, cell: int, fresh: bool) -> None:
        """From a changed leg until a value stays as it is. Whatever the order of such walks, all end up right."""
        links, result, numbers = self.links.values, self.result, self.numbers
        following = links[unsigned(cell)]
        if following == cell:
            result.set(cell, self.starts[cell - numbers if cell >= numbers else -1])
            return
        if fresh and cell < numbers:
            return
        value = result.values[unsigned(cell)] if cell < numbers else self.starts[unsigned(cell - numbers)]
        steps = 0
        while True:
            origin, destination = (
                self.places.origins[unsigned(cell)],
                self.places.destinations[unsigned(following)],
            )
            value, steps = self.step.after(value, origin, destination, cell), steps + 1
            if value == result.values[unsigned(following)] and not fresh:
                break
            result.set(following, value)
            if following >= numbers:
                break
            cell, following = following, links[unsigned(following)]
        result.count_work(steps)


@attrs.frozen(eq=False)
class Scan(Operation):
    """Its inputs are the links, and then the step's."""

    step: Step
    places: Places
    starts: np.ndarray
    """For each list, and last for the numbers in none."""
    span: Bounds

    @property
    def may_return_infinity(self) -> bool:  # type: ignore[override]
        return self.has_infinite_data()

    def has_infinite_data(self) -> bool:
        return self.step.nodes[-1].has_infinite_data

    def outputs(self, *inputs: Node) -> Any:
        return inputs[0].shape, self.step.dtype

    def bounds(self, *inputs: Node) -> Bounds:
        return self.span

    def dependencies(self, *inputs: Node) -> Any:
        return by_cell(*inputs)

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

    def kernel(self, place: Place) -> Any:
        links, *of_step = place.inputs
        return _Kernel(
            step=self.step.kernel([each.values for each in of_step]),
            places=Places(*map(read_only, self.places)),
            starts=read_only(self.starts.astype(place.output.values.dtype)),
            numbers=len(links.values) - len(self.starts) + 1,
            links=links,
            any_input=place.any_input,
            result=place.output,
        )
