"""From all that was read to a `Model`, and from its solution back to the variables' values."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal_cpmpy.arrays import Arrays
from metanneal_cpmpy.declaration import Declarer
from metanneal_cpmpy.graph import FALSE, Graph
from metanneal_cpmpy.presolve import narrow_bounds, substitute_definitions, substitute_slacks
from metanneal_cpmpy.reading import Reader
from metanneal_cpmpy.scheduling import NoScheduleError, declare_schedule, define_ends
from metanneal_cpmpy.statement import Statement

_LONGEST_CLAUSE = 3
COST = ("cost",)
"""Its key among the values, which no name of a variable can equal."""


def _as_row(graph: Graph, rule: int) -> int:
    """A long clause of bits is a linear row to HiGHS."""
    op, _, args, _, _ = graph.nodes[rule]
    is_long = op == "or" and len(args) > _LONGEST_CLAUSE and all(map(graph.is_literal, args))
    return graph.truth(graph.linear((1, each) for each in args)) if is_long else rule


class Translation:
    def __init__(self, reader: Reader, rules: list[int], cost: int, hints: Mapping[str, int]) -> None:
        graph, written = reader.graph, dict(reader.definitions)
        statement = Statement(graph, rules, cost, reader.variables)
        define_ends(statement, reader.modes, written)
        substitute_definitions(statement, written)
        narrow_bounds(statement)
        substitute_slacks(statement)
        self.has_schedule = bool(statement.with_op("resource"))
        """A schedule may leave out some start times, so nothing is proved with one."""
        declarer = Declarer(statement, hints)
        declare_schedule(declarer)
        declarer.declare_tours()
        declarer.declare_one_hot_rows()
        declarer.declare_orderings()
        declarer.declare_the_rest()
        rows = set(graph.conjuncts(_as_row(graph, each) for each in statement.rules))
        self.model, self.starts, self.is_impossible = declarer.m, declarer.starts, FALSE in rows
        cost = graph.flattened(statement.cost)
        values = statement.values | {COST: cost}
        self._constants = {
            key: graph.nodes[each].low for key, each in values.items() if graph.nodes[each].op == "constant"
        }
        varying = {key: each for key, each in values.items() if key not in self._constants}
        self.needs_solving = bool(rows or varying)
        if self.needs_solving and not (declarer.given or self.has_schedule):
            self.model.bits(1)  # Not every operation on constants is folded, and a model needs a variable.
        arrays = Arrays(declarer, rows - {FALSE}, cost, varying.values())
        self.has_cost = COST in varying
        if self.has_cost:
            self.model.minimize(arrays.whole([varying.pop(COST)]))
        self._keys, self._values = (
            list(varying),
            arrays.whole(list(varying.values())) if varying else np.zeros(0),
        )

    def values_in(self, solution: Any) -> dict[Any, Any]:
        """Of every variable by its name, and of the cost. If all are constants there need be no solution."""
        found = dict(zip(self._keys, solution[self._values].tolist(), strict=True)) if self._keys else {}
        return self._constants | found | ({COST: solution.objective} if self.has_cost else {})


def translated(reader: Reader, rules: list[int], cost: int, hints: Mapping[str, int]) -> Translation:
    if reader.resources:
        with suppress(NoScheduleError, InputError):
            translation = Translation(reader, rules, cost, hints)
            translation.model.problem()
            return translation
    rules, first = [each for each in rules if each not in reader.resources], len(reader.rules)
    for expression in reader.resources.values():
        rules.append(reader.decomposed(expression, rules))
        reader.taken_guards(0)  # They are rules already.
    return Translation(reader, rules + reader.rules[first:], cost, hints)
