"""Roots, logarithms, rounding and trigonometry."""

import numpy as np

from metanneal_modeling.expressions.building import node_for
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import WHOLE, Bounds
from metanneal_modeling.operations.elementwise.base import Elementwise, corners, magnitude

_LOWEST_ARGUMENT = {np.log1p: -1, np.sqrt: 0, np.log: 0, np.log2: 0, np.log10: 0}


class Increasing(Elementwise):
    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        low, high = bounds[0]
        may_be_nan = low < _LOWEST_ARGUMENT.get(self.function, -np.inf)  # An infinite bound makes that known.
        return np.where(may_be_nan, -np.inf, self.function(low)), self.function(high)


class WholeValued(Increasing):
    def granularity(self, of_inputs: int) -> int:
        return WHOLE


class Rounding(WholeValued):
    def built(self, *operands: Node) -> Node:
        return node_for(self, *operands) if operands[0].dtype == "f" else operands[0]


class Wave(Elementwise):
    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        return -1, 1


class Hypot(Elementwise):
    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        return corners(np.hypot, *map(magnitude, bounds))


Increasing.register(np.exp, np.expm1, np.tanh, np.arctan, *_LOWEST_ARGUMENT)
WholeValued.register(np.rint, np.sign)
Rounding.register(np.floor, np.ceil, np.trunc)
Wave.register(np.sin, np.cos)
Hypot.register(np.hypot)
Elementwise.register(np.tan, np.arctan2)
