"""An operation: the longest run of true values in each row."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.extending import Input, Operation, Output, Place


def longest_in(row: np.ndarray) -> int:
    run = longest = 0
    for flag in row:
        run = run + 1 if flag else 0
        longest = max(longest, run)
    return longest


class LongestRunKernel(NamedTuple):
    flags: Input
    longest: Output
    width: int

    def update(self, fresh: bool) -> None:
        for position in self.flags.changed():
            row = position // self.width
            self.longest.set(row, longest_in(self.flags.values[row * self.width : (row + 1) * self.width]))
            self.longest.count_work(self.width)


class LongestRun(Operation):
    """For each row of a table of booleans, the most that are true one after another."""

    def outputs(self, *inputs: Any) -> Any:
        if len(inputs) != 1 or len(inputs[0].shape) != 2 or inputs[0].dtype != "b":
            raise InputError("longest_run takes one table of booleans, such as shift > 0.")
        return inputs[0].shape[:1], "i"

    def value(self, *inputs: np.ndarray) -> list[int]:
        return [longest_in(row) for row in inputs[0]]

    def bounds(self, *inputs: Any) -> tuple[int, int]:
        return 0, inputs[0].shape[1]

    def dependencies(self, *inputs: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        positions = np.arange(inputs[0].size)
        return [(positions, positions // inputs[0].shape[1])]

    def kernel(self, place: Place) -> LongestRunKernel:
        return LongestRunKernel(place.inputs[0], place.output, place.shapes[0][1])
