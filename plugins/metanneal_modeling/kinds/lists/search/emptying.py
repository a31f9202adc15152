"""The search for a plan with one vehicle fewer, after Christiaens and Vanden Berghe (2020).

A copy of the lists loses one of them, whose items wait. Each rebuilding tries to place those, and is kept if fewer
wait afterwards, or ones that have waited less often. So the items that are hard to place go in, and easier ones out.
"""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Random
from metanneal_modeling.kinds.lists.search.moves import partner_of
from metanneal_modeling.kinds.lists.search.rebuilding import GIVEN_UP, Rebuilding
from metanneal_modeling.kinds.lists.search.workspace import (
    EDITED_CELLS,
    EMPTY_LISTS,
    RELOAD,
    SIZE,
    Workspace,
)
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.numbers import int64

WAITING, WANTED_EMPTY, ROUNDS = range(3)
_SHARE_NEAR_WAITING = 0.7
_PATIENCE = 300
"""For each item, the rounds after which it begins again from the current lists."""


class Emptying(NamedTuple):
    editor: Editor
    current: Workspace
    lists: Workspace
    rebuilding: Rebuilding
    rebuild: Any
    """The same method, compiled apart."""
    waiting: np.ndarray
    counts: np.ndarray
    cells: np.ndarray
    """All that hold links, the heads first."""
    values: np.ndarray

    def advance(self, state: np.ndarray, may_begin: bool, rng: Random) -> None:
        """One round. If it places the last item, the edit takes over all the lists."""
        lists, counts, removed, absences = (
            self.lists,
            self.counts,
            self.rebuilding.removed,
            self.rebuilding.absences,
        )
        is_overtaken = self.current.counts[EMPTY_LISTS] >= counts[WANTED_EMPTY]
        if not counts[WAITING] or is_overtaken or counts[ROUNDS] > _PATIENCE * len(lists.facts.items):
            counts[WAITING] = self.begin(rng) if may_begin else 0
            return
        count, gain = counts[WAITING], 0
        for at in range(count):
            removed[at], gain = self.waiting[at], gain + absences[self.waiting[at]]
        seed = int64(lists.facts.items[rng.below(len(lists.facts.items))])
        if rng.uniform() < _SHARE_NEAR_WAITING:
            near = partner_of(lists, self.waiting[rng.below(count)], rng)
            seed = near if near < lists.facts.numbers else seed
        left = self.rebuild(seed, count, lists.counts[EMPTY_LISTS] - counts[WANTED_EMPTY], rng)
        for at in range(left):
            gain -= absences[removed[at]]
        if left != GIVEN_UP and (left < count or gain > 0 or (left == count and self.is_no_longer())):
            lists.keep_edits()
            counts[WAITING] = count = left
            for at in range(count):
                self.waiting[at] = removed[at]
        else:
            lists.end_edits(False)
        for item in self.waiting[:count]:
            absences[item] += 1
        counts[ROUNDS] += 1
        for cell in self.cells[: 0 if count else len(self.cells)]:
            lists.put_cell(self.editor, state, cell)

    def is_no_longer(self) -> bool:
        lists, rise = self.lists, 0.0
        for cell in lists.edited_cells[: lists.counts[EDITED_CELLS]]:
            rise += lists.legs[cell] - lists.current_legs[cell]
        return rise <= 0

    def begin(self, rng: Random) -> int:
        """Empty a short list, if a list's fixed cost is more than a route's distance. Return how many items wait."""
        lists, facts, current = self.lists, self.lists.facts, self.current
        used, best, least = len(facts.rates) - current.counts[EMPTY_LISTS], -1, np.inf
        mean_length = current.legs.sum() / used
        for number in range(len(facts.rates) if used > 1 else 0):
            size = current.totals[number, SIZE] * (1 + rng.uniform())
            is_free = not facts.is_pinned[current.next(facts.numbers + number)]
            if 0 < size < least and is_free and facts.fixed_costs[number] > facts.rates[number] * mean_length:
                best, least = number, size
        if best < 0:
            return 0
        for cell in self.cells:
            self.values[cell], self.values[lists.unassigned() + cell] = (
                current.next(cell),
                current.links[cell, RELOAD],
            )
        lists.follow(self.values, self.cells)
        count, head = 0, facts.numbers + best
        while lists.next(head) != head:
            count = self.rebuilding.remove(lists.next(head), count)
        count = self.rebuilding.with_partners(0, count)
        lists.keep_edits()
        for at in range(count):
            self.waiting[at] = self.rebuilding.removed[at]
        self.counts[WANTED_EMPTY], self.counts[ROUNDS] = current.counts[EMPTY_LISTS] + 1, 0
        self.rebuilding.absences[:] = 1
        return count


def new_emptying(editor: Editor, current: Workspace, rebuilding: Rebuilding, rebuild: Any) -> Emptying:
    cells, zeros = np.arange(current.unassigned())[::-1].copy(), np.zeros(2 * current.unassigned(), np.int64)
    return Emptying(
        editor, current, rebuilding.lists, rebuilding, rebuild, 0 * cells, np.zeros(3, np.int64), cells, zeros
    )
