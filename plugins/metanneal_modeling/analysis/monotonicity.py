"""Finds the elements of an expression for which a greater value may be better. In doubt, it may."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.operations.accumulate import Accumulate
from metanneal_modeling.operations.bincount import Bincount
from metanneal_modeling.operations.concatenate import Concatenate
from metanneal_modeling.operations.elementwise.functions import Increasing
from metanneal_modeling.operations.lookup import Lookup
from metanneal_modeling.operations.reduce import Reduce

Effect = tuple[Any, Any]
"""Whether a result may rise with an input, and whether it may fall."""
_UP, _DOWN, _EITHER = (True, False), (False, True), (True, True)
_BY_NAME = {
    **dict.fromkeys(["add", "minimum", "maximum"], (_UP, _UP)),
    **dict.fromkeys(["subtract", "greater", "greater_equal"], (_UP, _DOWN)),
    **dict.fromkeys(["less", "less_equal"], (_DOWN, _UP)),
    **dict.fromkeys(["negative", "invert"], (_DOWN,)),
}


def may_gain_by_rising(target: Node, costs: Sequence[Node], conditions: Sequence[Node]) -> np.ndarray:
    """For each element of `target`, whether raising it may lower a cost or help a condition to hold."""
    nodes, readers = in_order([*costs, *conditions]), {target}
    readers.update(node for node in nodes if not readers.isdisjoint(node.args))
    # For each element, whether its rise may do harm, and whether it may do good.
    effects = {node: np.zeros((2, node.size), bool) for node in readers}
    for row, roots in enumerate([costs, conditions]):
        for root in readers.intersection(roots):
            effects[root][row] = True
    for node in (each for each in reversed(nodes) if each in readers and each is not target):
        harms, helps = effects.pop(node)
        for at, arg in enumerate(node.args):
            if arg in readers:
                rises, falls = (np.broadcast_to(each, node.shape).ravel() for each in _effect(node, at))
                through = (harms & rises) | (helps & falls), (helps & rises) | (harms & falls)
                for own, passed in zip(effects[arg], through, strict=True):
                    own[_elements_read(node, at, passed)] = True
    return effects[target][1].reshape(target.shape)


def _elements_read(node: Node, at: int, by: np.ndarray) -> Any:
    """Those of one input that the marked elements of the node may read."""
    if node.op.rearrange or node.op.is_elementwise:
        return node.elements_of(node.args[at])[by]
    return slice(None if by.any() else 0)


def _effect(node: Node, at: int) -> Effect:
    op = node.op
    if op.rearrange or isinstance(op, Reduce | Accumulate | Concatenate | Increasing):
        return _UP
    if isinstance(op, Lookup | Bincount):  # It rises with the table or the weights, but not with an index.
        return _UP if at in op.carried(node) else _EITHER
    return _elementwise_effect(node, at) if op.is_elementwise else _EITHER


def _sign(node: Node) -> Effect:
    return node.high > 0, node.low < 0


def _elementwise_effect(node: Node, at: int) -> Effect:
    function, args = node.op.function, node.args  # type: ignore[attr-defined]
    match getattr(function, "__name__", function):
        case name if name in _BY_NAME:
            return _BY_NAME[name][at]
        case "i" | "f":  # A cast
            return _UP
        case "bitwise_and" | "bitwise_or" if node.dtype == "b":
            return _UP
        case "multiply":
            return _sign(args[1 - at])
        case "divide" | "floor_divide" if at == 0:
            return _sign(args[1])
        case "absolute" | "square":
            return _sign(args[0])
        case "power" if at == 0:
            return True, (args[0].low < 0) | (args[1].low < 0)
        case "where":
            return _UP if at else (args[1].high > args[2].low, args[1].low < args[2].high)
    return _EITHER
