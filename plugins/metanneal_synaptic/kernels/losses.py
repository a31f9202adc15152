"""The loss functions, and their sum over all rows and outputs by a full forward pass."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled, simd
from metanneal_synaptic.kernels.data import CHUNK

SQUARE, HINGE, SIXTH = range(3)
THIRD = 1 / 3


def at_least(floor: Any, values: simd.Vector) -> simd.Vector:
    return simd.if_above(floor, values, floor, values)


def square(target: simd.Vector, values: simd.Vector) -> simd.Vector:
    return (target - values) * (target - values)


def hinge(target: simd.Vector, values: simd.Vector) -> simd.Vector:
    residual = at_least(0.0, 1.0 - target * values)
    return residual * residual


def sixth(target: simd.Vector, values: simd.Vector) -> simd.Vector:
    residual = target - THIRD * values
    cube = residual * residual * residual
    return cube * cube


class Loss(NamedTuple):
    """A loss function with its targets and sample weights."""

    targets: np.ndarray
    row_weights: np.ndarray
    kind: int
    """`SQUARE`, `HINGE` or `SIXTH`."""
    first_output: int

    def of_output(self, output: int, at: int, values: simd.Vector) -> simd.Vector:
        target = simd.load(self.targets, output, at)
        if self.kind == SIXTH:
            return sixth(target, values)
        return hinge(target, values) if self.kind == HINGE else square(target, values)

    def derivative(self, output: int, at: int, values: simd.Vector) -> simd.Vector:
        """The derivative of the loss with respect to an output's value."""
        target = simd.load(self.targets, output, at)
        if self.kind == SIXTH:
            residual = target - THIRD * values
            return -2.0 * residual * (residual * residual) * (residual * residual)
        return -2.0 * (
            target * at_least(0.0, 1.0 - target * values) if self.kind == HINGE else target - values
        )

    def of_block(self, values: np.ndarray, offset: int, at: int) -> simd.Vector:
        """The weighted loss of each row in the block at `at`. Its node values are in `values` at `offset`."""
        loss = simd.filled(0.0)
        for output in range(len(self.targets)):
            result = simd.load(values, self.first_output + output, offset)
            loss = loss + self.of_output(output, at, result)
        return loss * simd.load(self.row_weights, 0, at)


class TotalLoss(NamedTuple):
    """Evaluates the total loss, and stops early once it exceeds `limit`."""

    forward: Any
    scratch: Any
    loss: Loss

    @compiled
    def evaluate(self, state: np.ndarray, limit: float) -> float:
        cost = 0.0
        self.scratch.load_weights(state)
        for start in range(0, self.loss.targets.shape[1], CHUNK):
            values, loss = self.forward.run(start), simd.filled(0.0)
            for offset in range(0, CHUNK, simd.WIDTH):
                loss = loss + self.loss.of_block(values, offset, start + offset)
            cost += simd.total(loss)
            if cost > limit:
                return math.inf
        return cost
