"""Carries values along each list. An item's cell gets those there, and a head's those on return."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Bounds, Operation
from metanneal_modeling.expressions.tables import read_only, with_read_only_arrays
from metanneal_modeling.kinds.lists.operations.legs import Places
from metanneal_modeling.kinds.lists.operations.step import Step
from metanneal_modeling.kinds.lists.operations.step_code import StepKernel
from metanneal_modeling.kinds.lists.variable import NOWHERE
from metanneal_modeling.program.cells import Input, Output, Place


class _Kernel(NamedTuple):
    step: StepKernel
    step_from_reload: StepKernel
    has_reloads: bool
    is_tuple: bool
    places: Places
    starts: np.ndarray
    numbers: int
    links: Input
    reloads: np.ndarray
    any_input: Input
    carried: np.ndarray
    result: Output

    def update(self, fresh: bool) -> None:
        for cell in self.links.changed() if fresh else self.any_input.changed():
            self.walk(cell, fresh)

    def walk(self, cell: int, fresh: bool) -> None:
        """From a changed leg until the values stay as they are. Whatever the order of such walks, all end up right."""
        links, result, numbers, carried = self.links.values, self.result, self.numbers, self.carried
        following, width, steps = links[unsigned(cell)], len(carried) if self.is_tuple else 1, 0
        if following == cell:
            for row in range(width):
                result.set(
                    row * len(links) + cell, self.starts[row, cell - numbers if cell >= numbers else -1]
                )
            return
        if fresh and cell < numbers:
            return
        for row in range(width):
            at = unsigned(row * len(links) + cell)
            carried[row] = result.values[at] if cell < numbers else self.starts[row, unsigned(cell - numbers)]
        while True:
            origin, destination = (
                self.places.origins[unsigned(cell)],
                self.places.destinations[unsigned(following)],
            )
            if self.has_reloads and self.reloads[unsigned(cell)] != NOWHERE:
                self.step.advance(carried, origin, self.reloads[unsigned(cell)], cell)
                self.step_from_reload.advance(carried, self.reloads[unsigned(cell)], destination, cell)
            else:
                self.step.advance(carried, origin, destination, cell)
            goes_on, steps = fresh, steps + 1
            for row in range(width):
                if fresh or carried[row] != result.values[unsigned(row * len(links) + following)]:
                    result.set(row * len(links) + following, carried[row])
                    goes_on = True
            if following >= numbers or not goes_on:
                break
            cell, following = following, links[unsigned(following)]
        result.count_work(steps * width)


@attrs.frozen(eq=False)
class Scan(Operation):
    """Its inputs are the links and the step's. With reloads, the step's for the legs that leave those follow, and
    then each leg's reload. Its result has a row for each value, end to end."""

    step: Step
    places: Places
    starts: np.ndarray
    """For each value and list, and last for the numbers in none."""
    span: Bounds
    has_reloads: bool

    @property
    def may_return_infinity(self) -> bool:  # type: ignore[override]
        return self.has_infinite_data()

    def has_infinite_data(self) -> bool:
        return any(each.has_infinite_data for each in self.step.results)

    def outputs(self, *inputs: Node) -> Any:
        return (len(self.starts) * inputs[0].size,), self.step.dtype

    def bounds(self, *inputs: Node) -> Bounds:
        return self.span

    def dependencies(self, *inputs: Node) -> Any:
        results = np.arange(len(self.starts) * inputs[0].size)
        return [(results % inputs[0].size, results)] * len(inputs)

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        links, count = inputs[0], len(self.step.inputs)
        numbers = len(links) - self.starts.shape[1] + 1
        result = np.hstack([np.repeat(self.starts[:, -1:], numbers, axis=1), self.starts[:, :-1]])
        origins, destinations = (
            self.places.origins.astype(np.int64),
            self.places.destinations[links].astype(np.int64),
        )
        reloads = inputs[-1] if self.has_reloads else np.full(len(links), NOWHERE)
        legs, turns = np.arange(len(links)), np.where(reloads != NOWHERE, reloads, destinations)
        firsts = origins, turns, legs, *inputs[1 : 1 + count]
        seconds = reloads, destinations, legs, *inputs[1 + count : -1]
        cells = numbers + np.flatnonzero(links[numbers:] < numbers)
        while len(cells):
            values = self.step.value(*result[:, cells], *(each[cells] for each in firsts))
            if len(at := np.flatnonzero(reloads[cells] != NOWHERE)):
                values[:, at] = self.step.value(*values[:, at], *(each[cells[at]] for each in seconds))
            result[:, links[cells]] = values
            cells = links[cells][links[cells] < numbers]
        return result.ravel()

    def kernel(self, place: Place) -> Any:
        (links, *others), count, code = place.inputs, len(self.step.inputs), self.step.code
        arrays, dtype = [each.values for each in others], place.output.values.dtype
        return _Kernel(
            step=code.kernel(arrays[:count]),
            step_from_reload=code.kernel(arrays[count:-1] if self.has_reloads else arrays),
            has_reloads=self.has_reloads,
            is_tuple=len(self.starts) > 1,
            places=with_read_only_arrays(self.places),
            starts=read_only(self.starts.astype(dtype)),
            numbers=len(links.values) - self.starts.shape[1] + 1,
            links=links,
            reloads=place.inputs[-1].values,
            any_input=place.any_input,
            carried=np.zeros(len(self.starts), dtype),
            result=place.output,
        )
