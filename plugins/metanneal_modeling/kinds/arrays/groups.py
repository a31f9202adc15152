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
from metanneal_modeling.kinds.arrays.elements import Swap, another_value
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.program.stages import Pool
from metanneal_modeling.search.editor import FIRST, OPTIONS, SIZE, Editor
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_MEAN_ELEMENTS = 60
"""A proposal looks at every element, so in a larger variable most are declined, to keep the mean work to this."""
_MOST_OPTIONS = 10_000
_EXCHANGE, _CLOSE, _REPLACE, _OPEN = range(4)


class _OptionCosts(NamedTuple):
    """The guide of a choice."""

    costs: np.ndarray


def costs_of_options(cost: Node, choices: Node, options: int) -> _OptionCosts | None:
    """Each element's cost for each option, if the elements have costs of their own."""
    is_wanted = choices.size > 1 and options <= _MOST_OPTIONS and choices in in_order([cost])
    costs = option_costs(cost, choices, options) if is_wanted else None
    return None if costs is None else _OptionCosts(costs)


class _Regroup(NamedTuple):
    costs: np.ndarray
    first_costs: np.ndarray
    """For each variable, where its elements' costs begin, or NONE."""
    is_used: np.ndarray

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        domains, is_used = editor.domains, self.is_used
        first, size = domains.detail(cell, FIRST), domains.detail(cell, SIZE)
        options = domains.detail(cell, OPTIONS)
        if options > _MOST_OPTIONS or rng.uniform() * size > _MEAN_ELEMENTS:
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

    def edits(self, variable: VariableKind) -> bool:
        return super().edits(variable) and variable.is_categorical and not variable.is_binary

    def default_weight(self, space: ModelSpace) -> float:
        return 0.25

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        pool, firsts = Pool(np.float32), []
        for each in setup.space.variables:
            guide = setup.space.guides[each.name]
            firsts.append(pool.add(guide.costs) if isinstance(guide, _OptionCosts) else NONE)
        return _Regroup(read_only(pool.joined()), read_only(np.array(firsts)), np.zeros(_MOST_OPTIONS, bool))
