"""A move on all the elements that have chosen one option, such as the customers of a warehouse.

Where using an option has a fixed cost, moving its elements one at a time gains nothing until the last has gone.
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned
from metanneal_modeling.analysis.single_elements import option_costs
from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.program.stages import Pool
from metanneal_modeling.search.editor import CHOICES, FIRST, KIND, OPTIONS, SIZE, Editor
from metanneal_modeling.search.moves.elements import Swap, another_value
from metanneal_modeling.variables import Variable

_MEAN_ELEMENTS = 60
"""A proposal looks at every element, so in a larger variable most are declined, to keep the mean work to this."""
_MOST_OPTIONS = 10_000
_EXCHANGE, _CLOSE, _REPLACE, _OPEN = range(4)


def costs_by_variable(cost: Node) -> dict[str, np.ndarray]:
    """For the choices whose elements have costs of their own: each one's cost for each option."""
    choices = (node for node in in_order([cost]) if node.op.variable and node.op.variable.kind == "choices")
    counts = {node: int(node.op.variable.high.max()) + 1 for node in choices if node.size}
    tables = {
        node.op.variable.name: option_costs(cost, node, count)
        for node, count in counts.items()
        if count <= _MOST_OPTIONS
    }
    return {name: table for name, table in tables.items() if table is not None}


class _Regroup(NamedTuple):
    costs: np.ndarray
    first_costs: np.ndarray
    """For each variable, where its elements' costs begin, or NONE."""
    is_used: np.ndarray

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        domains, is_used = editor.domains, self.is_used
        first, size = domains.detail(cell, FIRST), domains.detail(cell, SIZE)
        options, is_choice = domains.detail(cell, OPTIONS), domains.detail(cell, KIND) == CHOICES
        if not is_choice or options > _MOST_OPTIONS or rng.uniform() * size > _MEAN_ELEMENTS:
            return
        editor.memory.counts[WORK] += size + options
        own, table = int(state[unsigned(cell)]), self.first_costs[domains.variable_of[unsigned(cell)]]
        other = editor.history.earlier_value(cell, rng)
        other = another_value(domains, cell, own, rng) if other == own or rng.uniform() < 0.5 else other
        for option in range(options):
            is_used[option] = False
        for each in range(first, first + size):
            is_used[unsigned(int(state[each]))] = True
        way = rng.below(_REPLACE if is_used[other] or table == NONE else _OPEN + 1)
        is_used[own], is_used[other] = way == _OPEN, is_used[other] or way != _CLOSE
        for each in range(first, first + size):
            value, costs = int(state[each]), table + (each - first) * options
            if way == _EXCHANGE or table == NONE:
                value = other if value == own else own if value == other and way == _EXCHANGE else value
            elif not is_used[unsigned(value)]:
                value = self.cheapest_in_use(editor, each, costs, options, other)
            elif way != _CLOSE and self.costs[unsigned(costs + other)] < self.costs[unsigned(costs + value)]:
                value = other
            if value != state[each] and domains.allows(each, value):
                editor.put(state, each, value)

    def cheapest_in_use(self, editor: Editor, cell: int, costs: int, options: int, otherwise: int) -> int:
        editor.memory.counts[WORK] += options
        cheapest, least = otherwise, np.inf
        for option in range(options):
            cost = self.costs[unsigned(costs + option)]
            if self.is_used[option] and cost < least and editor.domains.allows(cell, option):
                cheapest, least = option, cost
        return cheapest


@attrs.frozen(kw_only=True)
class Regroup(Swap):
    """Closes an option of a choice, opens an unused one, does both, or exchanges two in all elements.

    Elements go where their own terms of the objective are least.
    """

    def builder(self, variable: Variable, setup: Setup) -> Any:
        pool, tables = Pool(np.float32), setup.space.option_costs
        firsts = [
            pool.add(tables[each.name]) if each.name in tables else NONE for each in setup.space.variables
        ]
        return _Regroup(read_only(pool.joined()), read_only(np.array(firsts)), np.zeros(_MOST_OPTIONS, bool))
