"""CPMpy's global functions that are taken whole. Each gives a node, or None to be decomposed."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from cpmpy.expressions.core import Expression

from metanneal_cpmpy.graph import Graph

if TYPE_CHECKING:
    from metanneal_cpmpy.reading import Reader

_MOST_BINS = 10_000


def _sign(graph: Graph, number: int) -> int:
    """1 for 0."""
    return graph.linear([(-2, graph.compare("<=", [(1, number)], -1))], 1)


def _division(reader: "Reader", expression: Any) -> int:
    """It rounds towards 0, so the remainder has the dividend's sign."""
    graph, (dividend, divisor) = reader.graph, reader.nodes(expression.args)
    reader.guards.append(graph.compare("!=", [(1, divisor)]))
    sizes, sign = (graph.abs(dividend), graph.abs(divisor)), _sign(graph, dividend)
    if expression.name == "mod":
        return graph.multiply(sign, graph.remainder(*sizes))
    return graph.multiply(graph.multiply(sign, _sign(graph, divisor)), graph.floor_divide(*sizes))


def _power(reader: "Reader", expression: Any) -> int:
    graph, base, result = reader.graph, reader.node(expression.args[0]), reader.graph.constant(1)
    for digit in f"{int(expression.args[1]):b}":
        result = graph.multiply(graph.square(result), base) if digit == "1" else graph.square(result)
    return result


def _element(reader: "Reader", expression: Any) -> int:
    graph, array, indices = reader.graph, expression.args[0], reader.nodes(expression.args[1:])
    shape = array.shape if isinstance(array, np.ndarray) else (len(array),)

    def stored(array: Any) -> tuple[bool, int]:
        if isinstance(array, np.ndarray) and array.dtype.kind in "biu":
            return True, graph.table(np.asarray(array))
        items = reader.nodes(array)
        if any(graph.nodes[each].op != "constant" for each in items):
            return False, graph.vector(items)
        return True, graph.table(np.reshape([graph.nodes[each].low for each in items], shape))

    # CPMpy takes a new view of a matrix for each look-up.
    key = (
        (array.ctypes.data, shape, array.strides, array.dtype) if isinstance(array, np.ndarray) else id(array)
    )
    is_table, number = reader.remembered(key, array, stored)
    for index, length in zip(indices, shape, strict=True):
        if not 0 <= graph.nodes[index].low <= graph.nodes[index].high < length:
            reader.guards += graph.within(index, 0, length - 1)
    if is_table:
        return graph.lookup(number, indices)
    return graph.pick(
        number, graph.linear((math.prod(shape[at + 1 :]), each) for at, each in enumerate(indices))
    )


def values_of(graph: Graph, items: Sequence[int]) -> range | None:
    """Those that the items can take, unless they are too many to count."""
    low, high = graph.nodes[graph.vector(items)][3:] if items else (0, _MOST_BINS)
    return range(low, high + 1) if high - low < _MOST_BINS else None


def counts_of(graph: Graph, items: Sequence[int], values: Sequence[int]) -> list[int]:
    if values_of(graph, items) is None:
        return [
            graph.linear((1, graph.compare("==", [(1, each)], value)) for each in items) for value in values
        ]
    histogram = graph.nodes[graph.count(items, 0)].args[0]
    return [graph.count(items, value, histogram) for value in values]


def _count(reader: "Reader", expression: Any) -> int | None:
    items, values = expression.args
    if isinstance(values, Expression):
        return None
    distinct = sorted({int(each) for each in np.ravel(values)})
    return reader.graph.linear((1, each) for each in counts_of(reader.graph, reader.nodes(items), distinct))


def _distinct_values(reader: "Reader", expression: Any) -> int:
    graph = reader.graph
    listed, ignored = expression.args if expression.name == "nvalue_except" else (expression.args, None)
    items = reader.nodes(listed)
    if (values := values_of(graph, items)) is not None:
        counts = counts_of(graph, items, [each for each in values if each != ignored])
        return graph.linear((1, graph.truth(each)) for each in counts)
    earlier = [] if ignored is None else [graph.constant(int(ignored))]
    firsts = (
        graph.fold("and", [graph.compare("!=", [(1, item), (-1, each)]) for each in earlier + items[:at]])
        for at, item in enumerate(items)
    )
    return graph.linear((1, each) for each in firsts)


BY_NAME: dict[str, Callable[["Reader", Any], int | None]] = {
    "min": lambda reader, expression: reader.graph.fold("min", reader.nodes(expression.args)),
    "max": lambda reader, expression: reader.graph.fold("max", reader.nodes(expression.args)),
    "abs": lambda reader, expression: reader.graph.abs(reader.node(expression.args[0])),
    "mul": lambda reader, expression: reader.graph.multiply(*map(reader.node, expression.args)),
    "div": _division,
    "mod": _division,
    "pow": _power,
    "element": _element,
    "nd_element": _element,
    "count": _count,
    "among": _count,
    "nvalue": _distinct_values,
    "nvalue_except": _distinct_values,
}
