"""Turns CPMpy's expressions into nodes of a graph.

Where a function is undefined, the nearest condition around it is false. Until then its guards are kept aside.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from cpmpy.exceptions import NotSupportedError
from cpmpy.expressions.core import BoolVal, Comparison, Expression, Operator
from cpmpy.expressions.globalconstraints import DirectConstraint
from cpmpy.expressions.utils import is_any_list
from cpmpy.expressions.variables import NegBoolView, _NumVarImpl

from metanneal_cpmpy import conditions, functions
from metanneal_cpmpy.graph import Graph, Terms

_COMPARISONS = {
    "==": ("==", 0),
    "!=": ("!=", 0),
    "<=": ("<=", 0),
    ">=": (">=", 0),
    "<": ("<=", -1),
    ">": (">=", 1),
}
_SUMS = frozenset({"sum", "wsum", "sub", "-"})


def flat(items: Any) -> Iterator[Any]:
    if isinstance(items, np.ndarray | np.flatiter) or is_any_list(items):
        for each in items.flat if isinstance(items, np.ndarray) else items:
            yield from (each,) if isinstance(each, Expression) else flat(each)
    else:
        yield items


def whole(number: Any) -> int:
    if (value := int(number)) != (number.value() if isinstance(number, BoolVal) else number):
        raise NotSupportedError(
            f"{number} is not a whole number. Scale the data, or for an objective use cpmpy.FloatSum."
        )
    return value


def _is_cpmpys(expression: Expression) -> bool:
    """A user's own global may take any name, and any meaning."""
    return type(expression).__module__.startswith("cpmpy.expressions.")


class Reader:
    def __init__(self) -> None:
        self.graph: Graph = Graph()
        self.variables: dict[str, int] = {}
        self.objects: list[Any] = []
        """Every variable's object that was met. Several may share a name."""
        self._variable_of: dict[int, int] = {}
        self.rules: list[int] = []
        self.definitions: dict[int, list[int]] = {}
        """For a rule written as `variable == ...`, the variables that stand alone on a side."""
        self.resources: dict[int, Expression] = {}
        """The rules that a schedule may keep, each with the global that it stands for."""
        self.modes: list[tuple[int, int, int, int, int]] = []
        """Of each optional task: its start, duration, end and presence, and the rule that joins them."""
        self.guards: list[int] = []
        self._unreported: list[Any] = []
        self._known: dict[Any, tuple[Any, Sequence[int], Any]] = {}

    def require(self, constraints: Any) -> None:
        for each in flat(constraints):
            name = each.name if isinstance(each, Expression) and not isinstance(each, _NumVarImpl) else None
            if name == "and":
                self.require(each.args)
            elif name in conditions.RESOURCES and _is_cpmpys(each):
                self.resources[conditions.add_resource(self, each)] = each
                self.rules += self.taken_guards(0)
            else:
                self.rules.append(
                    self.graph.truth(self._translated(each) if name in _COMPARISONS else self.node(each))
                )
                if name == "==":
                    self.note_definition(self.rules[-1], *each.args)

    def own_variables(self) -> list[Any]:
        """The user's that were met since the last call. A decomposition may add others."""
        found, self._unreported = self._unreported, []
        return found

    def note_definition(self, rule: int, *sides: Any) -> None:
        if alone := [
            each for each in sides if isinstance(each, _NumVarImpl) and type(each) is not NegBoolView
        ]:
            self.definitions[rule] = list(map(self.node, alone))

    def taken_guards(self, first: int) -> list[int]:
        taken, self.guards[first:] = self.guards[first:], []
        return taken

    def node(self, expression: Any) -> int:
        if (known := self._variable_of.get(id(expression))) is not None:
            return known
        if isinstance(expression, _NumVarImpl):
            if type(expression) is NegBoolView:
                return self.graph.negation(self.node(expression._bv))
            self.objects.append(expression)
            self._unreported.append(expression)
            variable = self.graph.variable(expression.name, int(expression.lb), int(expression.ub))
            return self._variable_of.setdefault(
                id(expression), self.variables.setdefault(expression.name, variable)
            )
        if not isinstance(expression, Expression) or isinstance(expression, BoolVal):
            return self.graph.constant(whole(expression))
        return self.remembered(id(expression), expression, self._translated)

    def nodes(self, items: Any) -> list[int]:
        return list(map(self.node, flat(items)))

    def remembered(self, key: Any, source: Any, translate: Any) -> Any:
        """The source is kept too, so that no other object takes its address."""
        if (known := self._known.get(key)) is None:
            first = len(self.guards)
            result = translate(source)
            self._known[key] = result, self.guards[first:], source
            return result
        self.guards += known[1]
        return known[0]

    def terms(self, expression: Any, factor: Any = 1, allows_reals: bool = False) -> Terms:
        name = expression.name if type(expression) is Operator else None
        if name not in _SUMS:
            return [(factor, self.node(expression))]
        args = expression.args
        weights: list[Any]
        if name == "wsum":
            weights, args = [float(w) if allows_reals and w % 1 else whole(w) for w in args[0]], args[1]
        else:
            weights = [1] * len(args) if name == "sum" else [1, -1][-len(args) :]
        terms = []
        for weight, arg in zip(weights, args, strict=True):
            if type(arg) is Operator and arg.name == "-":
                weight, arg = -weight, arg.args[0]
            terms.append((factor * weight, self.node(arg)))
        return terms

    def _translated(self, expression: Expression) -> int:
        name, graph, first = expression.name, self.graph, len(self.guards)
        if type(expression) is Comparison:
            (op, limit), (left, right) = _COMPARISONS[name], expression.args
            number = graph.compare(op, [*self.terms(left), *self.terms(right, -1)], limit)
        elif type(expression) is Operator and name in _SUMS:
            return graph.linear(self.terms(expression))
        elif isinstance(expression, DirectConstraint):
            raise NotSupportedError(f"metanneal has no direct constraint {name!r}. Use CPMpy's own globals.")
        else:
            translate = (conditions if expression.is_bool() else functions).BY_NAME.get(name)
            taken = translate(self, expression) if translate and _is_cpmpys(expression) else None
            number = self.decomposed(expression, self.rules) if taken is None else taken
        if len(self.guards) > first and expression.is_bool():
            return graph.fold("and", [number, *self.taken_guards(first)])
        return number

    def decomposed(self, expression: Any, rules: list[int]) -> int:
        """CPMpy's own decomposition. What defines its further variables goes into `rules`."""
        graph, first = self.graph, len(self.guards)
        self.nodes([each for each in flat(expression.args) if isinstance(each, Expression)])
        is_undefined = graph.negation(graph.fold("and", self.guards[first:]))
        (value, defining), own = expression.decompose(), len(self._unreported)
        for each in flat(defining):
            rules.append(graph.fold("or", [is_undefined, self.node(each)]))
            if getattr(each, "name", None) == "==" and not isinstance(each, _NumVarImpl):
                self.note_definition(rules[-1], *each.args)
        number = graph.fold("and", self.nodes(value)) if expression.is_bool() else self.node(value)
        del self._unreported[own:]
        return number
