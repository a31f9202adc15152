"""The `step` of a scan, traced once on single numbers.

What it reads of other variables does not depend on the carried values. That part becomes ordinary expressions with
one element for each leg, which are the step's inputs.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.analysis.overflow import greatest_after, widened
from metanneal_modeling.expressions.building import common_dtype, folded
from metanneal_modeling.expressions.evaluation import check_fits_64_bits, true_value_of, value_of
from metanneal_modeling.expressions.nodes import Node, Placeholder, in_order
from metanneal_modeling.expressions.operation import UNKNOWN
from metanneal_modeling.kinds.lists.operations.step_code import Arguments, StepCode, code_for
from metanneal_modeling.notation.expression import Expression, node_of, owner_of
from metanneal_modeling.operations.elementwise import cast
from metanneal_modeling.operations.view import view

_ON_SINGLE_NUMBERS = (
    "A scan's step works on single numbers, with arithmetic, comparisons, functions such as np.maximum and np.where, "
    "and look-ups with all indices at once, as in table[a, b]."
)
_EXACT = 2**53


@attrs.frozen(eq=False)
class Step:
    code: StepCode
    arguments: Arguments
    inputs: Sequence[Node]
    results: Sequence[Node]
    dtypes: Sequence[str]
    """Of the values as the user sees them. Reals carry a tuple, and a whole number that may not fit 64 bits."""
    greatest: float
    """A bound on the size of a whole value, or infinity."""
    has_digits_in_reals: Sequence[bool]

    @property
    def dtype(self) -> str:
        return self.results[0].dtype

    def value(self, *arguments: np.ndarray) -> np.ndarray:
        """For arrays of arguments and inputs, a row for each carried value."""
        values = dict(zip([*self.arguments.all(), *self.inputs], arguments, strict=True))
        for node in in_order(self.results, set(values).__contains__):
            args = [values[arg] for arg in node.args]
            values[node] = (true_value_of if node.dtype == "i" else value_of)(node, args)
        rows = np.array([np.broadcast_to(values[each], arguments[0].shape) for each in self.results])
        check_fits_64_bits([rows])
        if (abs(rows[list(self.has_digits_in_reals)].astype(float)) >= _EXACT).any():
            raise InputError(
                "A whole number in a scan's tuple passes 2**53 on its way into % or a bitwise operation, which need "
                "all its digits. Give it a scan of its own."
            )
        return rows

    def inputs_for(self, origins: Node, destinations: Node, legs: Node) -> list[Node]:
        """Given the arguments of every leg."""
        vectors = dict(zip(self.arguments[1:], (origins, destinations, legs), strict=True))
        return [_on_all_legs(each, vectors) for each in self.inputs]


def _argument(dtype: str, span: tuple[int, int] | None = None) -> Node:
    return Node(Placeholder(span or UNKNOWN), (), (), dtype)


def traced(
    function: Callable[..., Sequence[Any]],
    starts: Sequence[np.ndarray],
    span: tuple[int, int],
    cells: int,
    owner: object,
) -> Step:
    """`function(values, a, b, leg)` gives the next values, whose types may widen. a and b lie within `span`."""
    places = _argument("i", span), _argument("i", span), _argument("i", (0, cells - 1))

    def results_for(values: Sequence[Node]) -> list[Node]:
        given = [Expression(node, owner) for node in (*values, *places)]
        returned = function(given[:-3], *given[-3:])
        owner_of(returned, given)
        results = list(map(node_of, returned))
        for shape in filter(None, (each.shape for each in results)):
            raise InputTypeError(f"The step returned the shape {shape}. {_ON_SINGLE_NUMBERS}")
        return results

    dtypes, wider = list[str](), [str(each.dtype.kind) for each in starts]
    while wider != dtypes:
        dtypes, values = wider, list(map(_argument, wider))
        results = results_for(values)
        wider = list(map(common_dtype, zip(results, values, strict=True)))
    has_digits = [each.dtype == "i" and _works_on_digits(results, each) for each in values]
    greatest, in_reals = np.inf, len(values) > 1
    if dtypes == ["i"]:
        start = max(int(starts[0].max()), -int(starts[0].min()))
        greatest = greatest_after(2 * cells, cast(results[0], "i"), values[0], start)
        in_reals = greatest == np.inf and not has_digits[0]
    if in_reals:
        values = [_argument("f") for _ in values]
        results = results_for(list(map(cast, values, dtypes)))
    if in_reals or greatest < np.inf or dtypes != ["i"]:
        results = widened(results, {values[0]: greatest})
    results, arguments = [cast(each, values[0].dtype) for each in results], Arguments(values, *places)
    inputs, has_digits = _inputs_of(results, arguments), [each and in_reals for each in has_digits]
    return Step(
        code_for(results, arguments, inputs), arguments, inputs, results, dtypes, greatest, has_digits
    )


def _works_on_digits(results: Sequence[Node], value: Node) -> bool:
    """As for a set of flags, which only a whole number can carry."""
    return any(
        node.args and node.op.carried(node) is None and value in in_order([node])
        for node in in_order(results)
    )


def dependents(nodes: Sequence[Node], sources: Iterable[Node]) -> set[Node]:
    """The sources, and the nodes that are computed from them. Each of `nodes` comes after its arguments."""
    found = set(sources)
    for node in nodes:
        if not found.isdisjoint(node.args):
            found.add(node)
    return found


def _inputs_of(results: Sequence[Node], arguments: Arguments) -> list[Node]:
    """The largest parts that read a variable and no carried value."""
    nodes, given = in_order(results), arguments.all()
    on_value, on_leg = dependents(nodes, arguments.values), dependents(nodes, given)
    on_variable = dependents(nodes, (node for node in nodes if node.op.variable))
    for node in nodes:
        if node in on_leg and (node.shape or not (node in given or node.op.reads_per_element)):
            raise InputTypeError(_ON_SINGLE_NUMBERS)
        if node in on_value and node.op.key and not node.args[0].is_constant:
            raise InputTypeError("In a scan's step, the carried value may index only constants.")
    read = [*results, *(arg for node in nodes if node in on_value for arg in node.args)]
    return [node for node in dict.fromkeys(read) if node in on_variable and node not in on_value]


def _on_all_legs(root: Node, vectors: dict[Any, Node]) -> Node:
    shape = next(iter(vectors.values())).shape
    for node in in_order([root], vectors.__contains__):
        if any(arg in vectors for arg in node.args):
            args = [vectors.get(arg, arg) for arg in node.args]
            vectors[node] = folded(Node(node.op, args, shape, node.dtype))
    return vectors.get(root) or view(root, lambda array: np.broadcast_to(array, shape))
