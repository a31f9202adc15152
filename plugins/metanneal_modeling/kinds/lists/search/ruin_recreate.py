"""The move that does most of the work on lists."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import CompiledApart, Random, Rows, Setup
from metanneal_modeling.expressions.nodes import in_order
from metanneal_modeling.kinds.lists.search import placing
from metanneal_modeling.kinds.lists.search.emptying import new_emptying
from metanneal_modeling.kinds.lists.search.guide import Guide
from metanneal_modeling.kinds.lists.search.insertion import new_insertion
from metanneal_modeling.kinds.lists.search.moves import ListsMove
from metanneal_modeling.kinds.lists.search.rebuilding import GIVEN_UP, Rebuilding, new_rebuilding
from metanneal_modeling.kinds.lists.search.workspace import Workspace
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.numbers import int64
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_EMPTYING_ENDS, _EARLY_ROUNDS, _LATE_ROUNDS = 0.6, 4.0, 0.2
"""Before and after this share of a cooling, the rounds of emptying a list for each proposal."""
_ROUNDS_ALONE = 8.0
"""Where nothing but the number of lists counts."""


class _RuinRecreate(NamedTuple):
    lists: Workspace
    rebuild: Any
    place: np.ndarray
    rows: Rows
    early_rounds: float
    late_rounds: float
    empty: Any

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        lists, facts = self.lists, self.lists.facts
        if self.early_rounds and editor.progress[0] > 0:
            rounds = self.early_rounds if editor.progress[0] < _EMPTYING_ENDS else self.late_rounds
            for _ in range(int(rounds + rng.uniform())):
                self.empty(state, self.rows.broken_row(0.0) < 0, rng)
                if editor.edit[0]:
                    return
        seed = cell - facts.first
        seed = seed if seed < facts.numbers else lists.next(seed)
        seed = seed if seed < facts.numbers else int64(facts.items[rng.below(len(facts.items))])
        if self.rebuild(seed, 0, len(facts.rates), rng) != GIVEN_UP:
            lists.put_edits(editor, state)
        lists.end_edits(False)
        editor.memory.counts[WORK] += self.place[placing.WORK]
        self.place[placing.WORK] = 0


class _NoEmptying(NamedTuple):
    def advance(self, state: np.ndarray, may_begin: bool, rng: Random) -> None:
        pass


@attrs.frozen(kw_only=True)
class RuinRecreate(ListsMove):
    """Takes strings of items out of lists that pass near each other, and puts each back where it costs least.

    Where the number of lists in use comes first, it also searches for ways to empty one.
    """

    is_guided: ClassVar[bool] = True
    size: ClassVar[int] = 10
    blink: ClassVar[float] = 0.01
    empties_lists: ClassVar[bool] = True

    def builder_with(self, lists: Workspace, variable: VariableKind, setup: Setup) -> Any:
        guide, rng = setup.space.guides[variable.name], Random(np.zeros(4, np.uint64))
        rebuilding, rebuild = self._rebuilding_of(lists, guide, rng)
        empties = self.empties_lists and (lists.facts.fixed_costs > 0).any() and not lists.facts.is_optional
        searched, rounds = set(in_order([setup.space.objective])), (0.0, 0.0)
        emptying: Any = _NoEmptying()
        if empties and not searched.isdisjoint(guide.uses):
            rounds = (
                (_ROUNDS_ALONE,) * 2 if searched.isdisjoint(guide.lengths) else (_EARLY_ROUNDS, _LATE_ROUNDS)
            )
            copy = self._rebuilding_of(guide.workspace(setup.state), guide, rng)
            emptying = new_emptying(setup.space_kernel, lists, *copy)
        empty = CompiledApart(emptying.advance, setup.state, True, rng)
        return _RuinRecreate(lists, rebuild, rebuilding.insertion.best.place, setup.rows, *rounds, empty)

    def _rebuilding_of(self, lists: Workspace, guide: Guide, rng: Random) -> tuple[Rebuilding, CompiledApart]:
        best = placing.Best(np.zeros(1), np.zeros(placing.WORK + 1, np.int64), self.blink)
        placer = guide.placer(lists, best)
        try_stretch = CompiledApart(placer.try_places, 0, 0, 0, 0, 0.0, 0, rng)
        rebuilding = new_rebuilding(new_insertion(lists, best, try_stretch), self.size)
        return rebuilding, CompiledApart(rebuilding.rebuild, 0, 0, 0, rng)

    def default_weight(self, space: ModelSpace) -> float:
        """The engine judges moves by how much they change the cost, which underrates rare, deep changes."""
        return 40.0

    def keeps_constraints(self, space: ModelSpace) -> bool:
        """Insertion hopes for the best from other variables, which must then follow."""
        return all(map(self.edits, space.variables))

    def temperature_factors(self, space: ModelSpace) -> tuple[float, float]:
        """Most proposals of the moves on reloads are long detours, which would set the temperatures too high."""
        has_reloads = any(getattr(each, "has_reloads", False) for each in space.variables)
        return (0.4, 0.3) if has_reloads else (1.0, 1.0)


@attrs.frozen(kw_only=True)
class ReinsertItems(RuinRecreate):
    """Takes a few items out of lists, and puts each back in a good place, but often not in the cheapest.

    So it gets past rules that insertion does not know, which may forbid the cheapest.
    """

    size: ClassVar[int] = 2
    blink: ClassVar[float] = 0.4
    empties_lists: ClassVar[bool] = False

    def default_weight(self, space: ModelSpace) -> float:
        return 4.0
