"""Warnings of numbers that stand for infinity. The run's temperatures and steps would follow them, not the problem."""

import warnings

import numpy as np

from metanneal.errors import MetannealWarning
from metanneal_modeling.expressions.nodes import Node, in_order

_HUGE = 1e15
_DWARFS = 1e6
"""A table's largest number is suspect if it is this many times the next."""


def warn_of_huge_costs(objective: Node) -> None:
    for node in in_order([objective]):
        if node.is_constant and node.dtype != "b":
            sizes = np.abs(node.data.astype(float))
            largest = sizes.max(where=sizes < np.inf, initial=0)
            second = sizes.max(where=sizes < largest, initial=0)
            if largest > _DWARFS * max(second, 1) and (second or largest >= _HUGE):
                warnings.warn(
                    f"The objective holds {largest:.3g}, which dwarfs its other numbers, so the answer may be "
                    "far from the best. If it means 'forbidden', make it 0, and forbid that choice with allowed= "
                    "or m.require; for a distance, make it np.inf.",
                    MetannealWarning,
                    stacklevel=4,
                )
                return


def warn_of_huge_bounds(low: np.ndarray, high: np.ndarray) -> None:
    if (high / 2 - low / 2).max(initial=0) > _HUGE:
        warnings.warn(
            f"Bounds more than {2 * _HUGE:g} apart leave too few digits to find small values. "
            "Give the tightest that you know.",
            MetannealWarning,
            stacklevel=4,
        )
