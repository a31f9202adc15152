"""The costs that add up a loss over rows and outputs, in full."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled
from metanneal_synaptic.kernels.data import CHUNK
from metanneal_synaptic.lanes import WIDTH, Lanes, filled, if_above, load, total

SQUARE, HINGE, SIXTH = range(3)
THIRD = 1 / 3


def at_least(floor: Any, values: Lanes) -> Lanes:
    return if_above(floor, values, floor, values)


def square(goal: Lanes, values: Lanes) -> Lanes:
    return (goal - values) * (goal - values)


def hinge(goal: Lanes, values: Lanes) -> Lanes:
    gap = at_least(0.0, 1.0 - goal * values)
    return gap * gap


def sixth(goal: Lanes, values: Lanes) -> Lanes:
    gap = goal - THIRD * values
    cube = gap * gap * gap
    return cube * cube


class Loss(NamedTuple):
    goals: np.ndarray
    row_weights: np.ndarray
    shape: int
    first_output: int

    def of_output(self, output: int, at: int, values: Lanes) -> Lanes:
        goal = load(self.goals, output, at)
        if self.shape == SIXTH:
            return sixth(goal, values)
        return hinge(goal, values) if self.shape == HINGE else square(goal, values)

    def slope(self, output: int, at: int, values: Lanes) -> Lanes:
        goal = load(self.goals, output, at)
        if self.shape == SIXTH:
            gap = goal - THIRD * values
            return -2.0 * gap * (gap * gap) * (gap * gap)
        return -2.0 * (goal * at_least(0.0, 1.0 - goal * values) if self.shape == HINGE else goal - values)

    def of_rows(self, values: np.ndarray, offset: int, at: int) -> Lanes:
        """The weighted loss of each row of the block at `at`, whose nodes' values are in `values` at `offset`."""
        loss = filled(0.0)
        for output in range(len(self.goals)):
            result = load(values, self.first_output + output, offset)
            loss = loss + self.of_output(output, at, result)
        return loss * load(self.row_weights, 0, at)


class TotalLoss(NamedTuple):
    forward: Any
    scratch: Any
    loss: Loss

    @compiled
    def evaluate(self, state: np.ndarray, limit: float) -> float:
        cost = 0.0
        self.scratch.take(state)
        for start in range(0, self.loss.goals.shape[1], CHUNK):
            values, loss = self.forward.run(start), filled(0.0)
            for offset in range(0, CHUNK, WIDTH):
                loss = loss + self.loss.of_rows(values, offset, start + offset)
            cost += total(loss)
            if cost > limit:
                return math.inf
        return cost
