"""Walks a model's graph, and asks each operation for its linear form."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal_modeling.analysis.tolerances import Granularity
from metanneal_modeling.expressions.conditions import Condition, required_relation
from metanneal_modeling.expressions.evaluation import value_of
from metanneal_modeling.expressions.nodes import DTYPES, Node, in_order, range_of
from metanneal_modeling.expressions.operation import WHOLE
from metanneal_modeling.linear.affine import Affine, Cases, NotLinearError, widened
from metanneal_modeling.linear.formulation import Formulation
from metanneal_modeling.variables import VariableKind

_WORK_OF_A_NODE, _MOST_IN_RUNNING_SUMS = 3000, 4_000_000


class Translation(Formulation):
    """`fixed` has each cell's value, or NaN. What reads only fixed variables needs no linear form."""

    def __init__(self, variables: Sequence[VariableKind], fixed: np.ndarray, work: float) -> None:
        super().__init__(work)
        self._granularity = Granularity()
        self._forms: dict[Node, np.ndarray | Affine | Cases] = {}
        self._cases: dict[Node, Cases] = {}
        self.variables = {each: self._variable(each, fixed) for each in variables}

    def _variable(self, variable: VariableKind, state: np.ndarray) -> np.ndarray | Affine | Cases:
        fixed, self.shape = state[variable.cells], variable.shape
        if not np.isnan(fixed).any():
            return variable.value_in(state)
        if not (variable.is_independent or variable.is_distinct):
            raise NotLinearError
        low, high = (np.where(np.isnan(fixed), each, fixed) for each in variable.flat_bounds())
        has_options = variable.is_categorical and not variable.is_binary
        if not (has_options or variable.is_distinct or variable.allowed is not None):
            return self.new_columns(low, high, not variable.is_real)
        count = int(variable.high.max()) + 1
        self.spend(variable.size * count)
        values = np.broadcast_to(np.arange(count), (variable.size, count))
        is_possible = (low[:, None] <= values) & (values <= high[:, None])
        cases = self.new_cases(values, is_possible & (True if variable.allowed is None else variable.allowed))
        if variable.is_distinct:
            self.require(cases.indicators().summed(values.ravel(), count) - 1, variable.is_permutation)
        return cases

    def visit(self, roots: Sequence[Node]) -> None:
        nodes = in_order(roots, self._forms.__contains__)
        self.spend(sum(_WORK_OF_A_NODE + node.size for node in nodes if not node.is_constant))
        for node in nodes:
            self.shape = node.shape
            self._forms[node] = self._form_of(node)

    def _form_of(self, node: Node) -> np.ndarray | Affine | Cases:
        if node.op.variable:
            return self.variables[node.op.variable]
        if node.dtype == "i" and node.op.can_overflow and not max(map(abs, range_of(node))) < 2**62:
            raise NotLinearError
        if all(map(self.is_known, node.args)):
            return value_of(node, list(map(self.known, node.args)))
        if (form := node.op.linear(node, self)) is None:
            raise NotLinearError
        if isinstance(form, Cases):
            self.spend(form.values.size)
            return form._replace(values=form.values.astype(DTYPES[node.dtype], copy=False))
        self.spend(form.matrix.nnz)
        return form.within(node.low.ravel(), node.high.ravel())

    def is_known(self, node: Node) -> bool:
        return isinstance(self._forms[node], np.ndarray)

    def known(self, node: Node) -> Any:
        return self._forms[node]

    def has_cases(self, node: Node) -> bool:
        return isinstance(self._forms[node], Cases)

    def is_whole(self, node: Node) -> bool:
        return self._granularity.of(node) == WHOLE

    def affine(self, node: Node) -> Affine:
        form = self._forms[node]
        return (
            form.affine()
            if isinstance(form, Cases)
            else form
            if isinstance(form, Affine)
            else Affine.of_numbers(form)
        )

    def operands(self, node: Node) -> list[Affine]:
        """Of an elementwise operation, in its shape."""
        return [self.affine(arg)[node.elements_of(arg)] for arg in node.args]

    def cases(self, node: Node) -> Cases:
        """Whole numbers of a small range can be turned into cases."""
        if isinstance(form := self._forms[node], Cases):
            return form
        if node not in self._cases:
            if not self.is_whole(node):
                raise NotLinearError
            shape, self.shape = self.shape, node.shape
            cases = self.cases_of_whole(self.affine(node))
            self.shape, self._cases[node] = (
                shape,
                cases._replace(values=cases.values.astype(DTYPES[node.dtype])),
            )
        return self._cases[node]

    def share_cases(self, node: Node) -> bool:
        """Whether each element of an elementwise operation depends on one set of cases alone."""
        unknown = [arg for arg in node.args if not self.is_known(arg)]
        if not all(map(self.has_cases, unknown)):
            return False
        self.spend(node.size * self.cases(unknown[0]).columns.shape[1])
        first, *others = (self.cases(arg).columns[node.elements_of(arg)] for arg in unknown)
        return all(np.array_equal(first, each) for each in others)

    def tabulated(self, args: Sequence[Node], places: Sequence[np.ndarray], function: Any) -> Cases:
        """`function` gets the values of `args` at their `places`, with a column for each case."""
        self.spend(sum(places[0].size * self.cases(arg).columns.shape[1] for arg in args))
        picked = [self.cases(arg).picked(at) for arg, at in zip(args, places, strict=True)]
        if len(picked) == 2:
            picked = list(self.paired(*picked))
        if not all(np.array_equal(each.columns, picked[0].columns) for each in picked[1:]):
            raise NotLinearError
        values = function(*(each.values for each in picked))
        return Cases(picked[0].columns, np.broadcast_to(values, picked[0].columns.shape))

    def excess(self, node: Node, symbol: str, lesser: Node, greater: Node) -> Affine:
        """What must be at most 0, or 0, for a comparison to hold. Of reals, "<" counts as "<="."""
        first, second = (self.affine(each)[node.elements_of(each)] for each in (lesser, greater))
        return first - second + float(symbol == "<" and self.is_whole(lesser) and self.is_whole(greater))

    def add_condition(self, condition: Condition) -> None:
        node, is_negated = condition
        relation = required_relation(condition)
        if relation and relation[0] != "!=":
            self.visit(node.args)
            self.require(self.excess(node, *relation), is_equality=relation[0] == "==")
        else:
            self.visit([node])
            self.require(self.affine(node) if is_negated else 1 - self.affine(node))


class Separable(Translation):
    """Finds the forms that need no columns but the variables'.

    With a number of `options`, each cell has that many columns, one for each value. Without, it has one for its value.
    """

    def __init__(self, variables: Sequence[VariableKind], work: float, options: int = 0) -> None:
        self._options = options
        super().__init__(variables, np.zeros(0), work)
        self.width = variables[-1].cells.stop * max(options, 1)

    def _variable(self, variable: VariableKind, state: np.ndarray) -> np.ndarray | Affine | Cases:
        low, high = variable.flat_bounds()
        cells = np.arange(variable.first, variable.cells.stop)
        if not self._options:
            return Affine.of_columns(cells, low, high)
        values = low.min(initial=0) + np.arange(self._options)
        columns = self._options * cells[:, None] + np.arange(self._options)
        is_possible = (low[:, None] <= values) & (values <= high[:, None])
        return Cases(np.where(is_possible, columns, -1), values.clip(low[:, None], high[:, None]))

    def new_columns(self, low: np.ndarray, high: np.ndarray, is_whole: bool = False) -> Affine:
        raise NotLinearError

    def running_sums(self, parts: Affine, places: np.ndarray) -> Affine:
        if max(parts.matrix.nnz, places.size) * places.shape[-1] > _MOST_IN_RUNNING_SUMS:
            raise NotLinearError
        ends, starts = np.tril_indices(places.shape[-1])
        return parts[places[..., starts]].summed(places[..., ends].ravel(), places.size)

    def of(self, node: Node) -> Affine | None:
        try:
            self.visit([node])
        except NotLinearError:
            return None
        return self.widened(self.affine(node))

    def widened(self, form: Affine) -> Affine:
        return attrs.evolve(form, matrix=widened(form.matrix, self.width))
