"""The current lists as doubly linked chains, with what room each has left. A move may edit them, and then undo that."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import not_inlined, unsigned
from metanneal_modeling.kinds.lists.operations.legs import NOWHERE
from metanneal_modeling.search.numbers import int64

NO_PARTNER = -1
# The columns of `Workspace.links`. HEAD is the cell of an item's list. For a head, PLACE is where the list starts.
NEXT, PREVIOUS, HEAD, PLACE = range(4)
# The columns of `Workspace.values`: the length of the leg that leaves the cell, and then each scan's value there.
LEG, SCANS = range(2)
# The columns of `Workspace.totals`. From SPARE on, each is what is left of one capacity.
SIZE, SPARE_LENGTH, SPARE = range(3)
EDITED_CELLS, EDITED_LISTS, EMPTY_LISTS = range(3)
_FAR = 1e15
"""Stands for an infinite distance, so that differences stay numbers."""


class Facts(NamedTuple):
    """Shared between chains."""

    first: int
    """The variable's first cell in the state. All other cells count from there."""
    numbers: int
    is_optional: int
    items: np.ndarray
    table: np.ndarray
    transposed: np.ndarray
    origins: np.ndarray
    destinations: np.ndarray
    neighbours: np.ndarray
    rates: np.ndarray
    """For each list, the cost of a unit of distance."""
    fixed_costs: np.ndarray
    prizes: np.ndarray
    longest: np.ndarray
    demands: np.ndarray
    """Of each item, for each of at least one capacity."""
    capacities: np.ndarray
    starts: np.ndarray
    limits: np.ndarray
    """For each scan, the greatest value allowed at each item, and on the return to each head."""
    partners: np.ndarray
    order: np.ndarray
    restriction_of: np.ndarray
    restrictions: np.ndarray
    """The row `restriction_of[item]` marks the lists that the item must not be in."""


def distance_in(line: np.ndarray, place: int) -> float:
    return 0.0 if place == NOWHERE else min(float(line[unsigned(place)]), _FAR)


class Workspace(NamedTuple):
    """The numbers in no list belong to one further head, `nobody()`."""

    facts: Facts
    step: Any
    links: np.ndarray
    values: np.ndarray
    totals: np.ndarray
    current_links: np.ndarray
    current_values: np.ndarray
    current_totals: np.ndarray
    edited_cells: np.ndarray
    edited_lists: np.ndarray
    is_cell_edited: np.ndarray
    is_list_edited: np.ndarray
    empty_heads: np.ndarray
    place_in_empty: np.ndarray
    counts: np.ndarray

    def nobody(self) -> int:
        return len(self.links) - 1

    def next(self, cell: int) -> int:
        return int64(self.links[unsigned(cell), NEXT])

    def previous(self, cell: int) -> int:
        return int64(self.links[unsigned(cell), PREVIOUS])

    def head(self, cell: int) -> int:
        return int64(self.links[unsigned(cell), HEAD])

    def totals_of(self, head: int) -> np.ndarray:
        return self.totals[unsigned(head - self.facts.numbers)]

    def note_cell(self, cell: int) -> None:
        self.edited_cells[unsigned(self.counts[EDITED_CELLS])] = cell
        self.counts[EDITED_CELLS] += not self.is_cell_edited[unsigned(cell)]
        self.is_cell_edited[unsigned(cell)] = 1

    def edited_totals(self, head: int) -> np.ndarray:
        number = unsigned(head - self.facts.numbers)
        self.edited_lists[unsigned(self.counts[EDITED_LISTS])] = number
        self.counts[EDITED_LISTS] += not self.is_list_edited[number]
        self.is_list_edited[number] = 1
        return self.totals[number]

    def link(self, cell: int, following: int) -> None:
        facts, leg = self.facts, 0.0
        origin = facts.origins[unsigned(cell)]
        if cell != following and origin != NOWHERE:
            leg = distance_in(facts.table[unsigned(origin)], facts.destinations[unsigned(following)])
        self.note_cell(cell)
        self.note_cell(following)
        self.edited_totals(self.head(cell))[SPARE_LENGTH] += self.values[unsigned(cell), LEG] - leg
        self.links[unsigned(cell), NEXT], self.links[unsigned(following), PREVIOUS] = following, cell
        self.values[unsigned(cell), LEG] = leg

    def hand_over(self, item: int, head: int) -> None:
        loses, gains = self.edited_totals(self.head(item)), self.edited_totals(head)
        loses[SIZE] -= 1
        gains[SIZE] += 1
        loses[SPARE_LENGTH] += self.values[unsigned(item), LEG]
        gains[SPARE_LENGTH] -= self.values[unsigned(item), LEG]
        for resource, demand in enumerate(self.facts.demands[unsigned(item)]):
            loses[SPARE + resource] += demand
            gains[SPARE + resource] -= demand
        self.note_cell(item)
        self.links[unsigned(item), HEAD] = head

    @not_inlined
    def take_out(self, item: int) -> None:
        """Call `update_scans` on what preceded it afterwards."""
        self.link(self.previous(item), self.next(item))
        self.link(item, item)
        self.hand_over(item, self.nobody())

    @not_inlined
    def put_in(self, item: int, after: int) -> None:
        self.hand_over(item, self.head(after))
        self.link(item, self.next(after))
        self.link(after, item)
        self.update_scans(after)
        self.update_scans(item)

    @not_inlined
    def update_scans(self, first: int) -> None:
        for scan in range(len(self.facts.limits)):
            cell, following = first, self.next(first)
            while following < self.facts.numbers and following != cell:
                value = self.step(scan, self.values[unsigned(cell), SCANS + scan], cell, following)
                if value == self.values[unsigned(following), SCANS + scan]:
                    break
                self.note_cell(following)
                self.values[unsigned(following), SCANS + scan] = value
                cell, following = following, self.next(following)

    def update_heads(self, cell: int) -> None:
        following = self.next(cell)
        head = self.nobody() if following == cell else self.head(cell)
        while following < self.facts.numbers and self.head(following) != head:
            self.hand_over(following, head)
            following = self.next(following)

    def follow(self, links: np.ndarray, cells: np.ndarray) -> None:
        for cell in cells:
            self.link(cell, int(links[cell]))
        for cell in cells:
            self.update_heads(cell)
            self.update_scans(cell)
        self.keep_edits()

    def keep_edits(self) -> None:
        for number in self.edited_lists[: self.counts[EDITED_LISTS]]:
            is_empty, was_empty = self.totals[number, SIZE] == 0, self.current_totals[number, SIZE] == 0
            if is_empty != was_empty and number < len(self.empty_heads):
                self.counts[EMPTY_LISTS] += 1 if is_empty else -1
                # The empty lists come first, so this one trades places with the one at their end.
                place, border = self.place_in_empty[number], self.counts[EMPTY_LISTS] - is_empty
                other = self.empty_heads[border]
                self.empty_heads[place], self.empty_heads[border] = other, self.empty_heads[place]
                self.place_in_empty[other - self.facts.numbers], self.place_in_empty[number] = place, border
        self.end_edits(True)

    @not_inlined
    def end_edits(self, are_kept: bool) -> None:
        for cell in self.edited_cells[: self.counts[EDITED_CELLS]]:
            _copy_row(self.links, self.current_links, unsigned(cell), PLACE, are_kept)
            _copy_row(self.values, self.current_values, unsigned(cell), self.values.shape[1], are_kept)
            self.is_cell_edited[unsigned(cell)] = 0
        for number in self.edited_lists[: self.counts[EDITED_LISTS]]:
            _copy_row(self.totals, self.current_totals, unsigned(number), self.totals.shape[1], are_kept)
            self.is_list_edited[unsigned(number)] = 0
        self.counts[EDITED_CELLS] = self.counts[EDITED_LISTS] = 0


def _copy_row(edited: np.ndarray, current: np.ndarray, row: int, width: int, is_kept: bool) -> None:
    source, target = (edited, current) if is_kept else (current, edited)
    column = 0
    while column < width:
        target[row, unsigned(column)] = source[row, unsigned(column)]
        column += 1


def new_workspace(facts: Facts, step: Any, state: np.ndarray) -> Workspace:
    numbers, count = facts.numbers, len(facts.rates)
    cells = np.arange(numbers + count + 1)
    heads = np.where(cells < numbers, cells[-1], cells)
    links = np.column_stack([cells, cells, heads, np.append(facts.origins, NOWHERE)]).astype(np.int32)
    values = np.zeros((len(cells), SCANS + len(facts.limits)))
    values[:numbers, SCANS:], values[numbers:-1, SCANS:] = np.nan, facts.starts.T
    totals = np.zeros((count + 1, SPARE + facts.capacities.shape[1]))
    totals[:-1, SPARE_LENGTH], totals[:-1, SPARE:], totals[-1, SIZE] = (
        facts.longest,
        facts.capacities,
        numbers,
    )
    workspace = Workspace(
        facts=facts,
        step=step,
        links=links,
        values=values,
        totals=totals,
        current_links=links.copy(),
        current_values=values.copy(),
        current_totals=totals.copy(),
        edited_cells=np.zeros(len(cells) + 1, np.int32),
        edited_lists=np.zeros(count + 2, np.int32),
        is_cell_edited=np.zeros(len(cells), np.uint8),
        is_list_edited=np.zeros(count + 1, np.uint8),
        empty_heads=np.arange(numbers, numbers + count),
        place_in_empty=np.arange(count),
        counts=np.array([0, 0, count]),
    )
    with np.errstate(all="ignore"):
        # The heads first, which leaves little to do for the items.
        workspace.follow(state[facts.first :], cells[-2::-1])
    return workspace
