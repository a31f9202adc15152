"""The `step` of a scan: traced once on single numbers, and written as the source of one scalar function.

What it reads of other variables does not depend on the carried value. That part becomes ordinary expressions with
one element for each leg, which are the step's inputs.
"""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputTypeError
from metanneal_modeling.analysis.overflow import greatest_after, widened
from metanneal_modeling.expressions.building import common_dtype, folded
from metanneal_modeling.expressions.evaluation import true_value_of, value_of
from metanneal_modeling.expressions.nodes import Node, Placeholder, in_order
from metanneal_modeling.expressions.operation import UNKNOWN
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.lists.operations.step_code import StepKernel, source_of
from metanneal_modeling.notation.expression import Expression, node_of, owner_of
from metanneal_modeling.operations.elementwise import cast
from metanneal_modeling.operations.view import view
from metanneal_modeling.program.source import function_in

_ON_SINGLE_NUMBERS = (
    "A scan's step works on single numbers, with arithmetic, comparisons, functions such as np.maximum and np.where, "
    "and look-ups with all indices at once, as in table[a, b]."
)


@attrs.frozen(eq=False)
class Step:
    source: str
    tables: Sequence[np.ndarray]
    distances: np.ndarray | None
    """A table that it reads at [a, b], if there is one."""
    arguments: Sequence[Node]
    """The value, a, b, and then what stands for each input."""
    nodes: Sequence[Node]
    """Those that are computed from the arguments, and last the result."""
    greatest: float
    """A bound on the size of a whole value, or infinity."""
    is_widened: bool
    """Whether it carries a whole number as a real, because that may not fit 64 bits."""

    @property
    def dtype(self) -> str:
        return self.nodes[-1].dtype

    @property
    def input_dtypes(self) -> list[str]:
        return [node.dtype for node in self.arguments[3:]]

    def value(self, *arguments: np.ndarray) -> np.ndarray:
        """For arrays of arguments."""
        values = dict(zip(self.arguments, arguments, strict=True))
        for node in self.nodes:
            if node not in values:
                args = [values[arg] for arg in node.args]
                values[node] = (true_value_of if node.dtype == "i" else value_of)(node, args)
        return values[self.nodes[-1]]

    def kernel(self, inputs: Sequence[np.ndarray] = ()) -> StepKernel:
        return StepKernel(function_in(self.source, "step"), tuple(map(read_only, self.tables)), tuple(inputs))


def _argument(dtype: str, span: tuple[int, int] | None) -> Node:
    return Node(Placeholder(span or UNKNOWN), (), (), dtype)


def _result_of(function: Callable[..., Any], arguments: Sequence[Node], owner: object) -> Node:
    expressions = [Expression(node, owner) for node in arguments]
    returned = function(*expressions)
    if returned is None or isinstance(returned, tuple | list):
        raise InputTypeError(
            f"A scan's step returns one value, not {returned!r:.60}. Use one scan for each value."
        )
    owner_of(returned, expressions)
    result = node_of(returned)
    if result.shape:
        raise InputTypeError(f"The step returned the shape {result.shape}. {_ON_SINGLE_NUMBERS}")
    return result


def traced(
    function: Callable[..., Any],
    starts: np.ndarray,
    legs: Sequence[Node],
    span: tuple[int, int],
    owner: object,
) -> tuple[Step, list[Node]]:
    """The step and its inputs. `legs` has every leg's a and b, which lie within `span`. The type may widen."""
    value, places = _argument(starts.dtype.kind, None), [_argument("i", span), _argument("i", span)]
    result = _result_of(function, [value, *places], owner)
    while (wider := common_dtype([result, value])) != value.dtype:
        value = _argument(wider, None)
        result = _result_of(function, [value, *places], owner)
    greatest, is_widened = np.inf, False
    if value.dtype == "i":
        start = max(int(starts.max()), -int(starts.min()))
        greatest = greatest_after(legs[0].size, cast(result, "i"), value, start)
        is_widened = greatest == np.inf and not _works_on_digits(result, value)
    if is_widened:
        value = _argument("f", None)
        result = _result_of(function, [cast(value, "i"), *places], owner)
    if is_widened or greatest < np.inf or value.dtype != "i":
        (result,) = widened([result], {value: greatest})
    result, arguments = cast(result, value.dtype), [value, *places]
    inputs = _inputs_of(result, arguments)
    known = [*arguments, *inputs]
    nodes = in_order([result], known.__contains__) or [result]
    source, tables, distances = source_of(nodes, known)
    for_all_legs = dict(zip(arguments[1:], legs, strict=True))
    return Step(source, tables, distances, known, nodes, greatest, is_widened), [
        _on_all_legs(each, for_all_legs) for each in inputs
    ]


def _works_on_digits(result: Node, value: Node) -> bool:
    """As for a set of flags, which only a whole number can carry."""
    return any(
        node.args and node.op.carried(node) is None and value in in_order([node])
        for node in in_order([result])
    )


def _inputs_of(result: Node, arguments: Sequence[Node]) -> list[Node]:
    """The largest parts that read a variable and not the carried value."""
    nodes = in_order([result])
    on_value, on_leg, on_variable = {arguments[0]}, set(arguments), set()
    for node in nodes:
        on_variable |= {node} if node.op.variable else set()
        for group in (on_value, on_leg, on_variable):
            group |= {node} if any(arg in group for arg in node.args) else set()
        if node in on_leg and (node.shape or not (node in arguments or node.op.reads_per_element)):
            raise InputTypeError(_ON_SINGLE_NUMBERS)
        if node in on_value and node.op.key and not node.args[0].is_constant:
            raise InputTypeError("In a scan's step, the carried value may index only constants.")
    read = [result, *(arg for node in nodes if node in on_value for arg in node.args)]
    return [node for node in dict.fromkeys(read) if node in on_variable and node not in on_value]


def _on_all_legs(root: Node, vectors: dict[Node, Node]) -> Node:
    shape = next(iter(vectors.values())).shape
    for node in in_order([root], vectors.__contains__):
        if any(arg in vectors for arg in node.args):
            args = [vectors.get(arg, arg) for arg in node.args]
            vectors[node] = folded(Node(node.op, args, shape, node.dtype))
    return vectors.get(root) or view(root, lambda array: np.broadcast_to(array, shape))
