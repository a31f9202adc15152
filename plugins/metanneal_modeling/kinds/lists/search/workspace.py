"""The current lists as doubly linked chains, with what room each has left. A move may edit them, and then undo that."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import not_inlined, unsigned
from metanneal_modeling.kinds.lists.variable import NOWHERE
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.numbers import int64

NO_PARTNER = -1
# The columns of `Workspace.links`. HEAD is the cell of an item's list, and RELOAD the state's number for the reload
# after it. For a head, PLACE is where the list starts.
NEXT, PREVIOUS, HEAD, RELOAD, PLACE = range(5)
# The columns of `Workspace.totals`. From SPARE on, each is what is left of one capacity.
SIZE, SPARE_LENGTH, SPARE = range(3)
EDITED_CELLS, EDITED_LISTS, EMPTY_LISTS = range(3)
NOTHING, ANYTHING = -1, -2
"""What has happened to a list, unless one item has been put in."""
FAR = 1e15
"""Stands for an infinite distance, so that differences stay numbers."""


class Facts(NamedTuple):
    """Shared between chains."""

    first: int
    """The variable's first cell in the state. All other cells count from there."""
    numbers: int
    is_optional: int
    items: np.ndarray
    reloads: np.ndarray
    tables: np.ndarray
    transposed: np.ndarray
    profiles: np.ndarray
    """For each list and for none, its table."""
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
    partners: np.ndarray
    order: np.ndarray
    restriction_of: np.ndarray
    restrictions: np.ndarray
    """The row `restriction_of[item]` marks the lists that the item must not be in."""
    price_row: np.ndarray
    list_prices: np.ndarray
    """The row `price_row[item]` has what the item costs in each list, apart from distance."""
    is_pinned: np.ndarray
    """For each cell, whether it is an item that must follow what it does."""
    keeps_reload: np.ndarray
    priorities: np.ndarray
    """For each way of ordering items that are to be put in, the key of each. The least goes first."""


def distance_in(line: np.ndarray, place: int) -> float:
    return 0.0 if place == NOWHERE else min(float(line[unsigned(place)]), FAR)


class Workspace(NamedTuple):
    """The numbers in no list belong to one further head, `unassigned()`. That is also the number of link cells."""

    facts: Facts
    links: np.ndarray
    legs: np.ndarray
    """The length of the one that leaves each cell."""
    totals: np.ndarray
    current_links: np.ndarray
    current_legs: np.ndarray
    current_totals: np.ndarray
    edited_cells: np.ndarray
    edited_lists: np.ndarray
    is_cell_edited: np.ndarray
    is_list_edited: np.ndarray
    empty_heads: np.ndarray
    place_in_empty: np.ndarray
    counts: np.ndarray
    changes: np.ndarray
    """For each list, what has happened to it since its segments were worked out."""

    def unassigned(self) -> int:
        return len(self.links) - 1

    def next(self, cell: int) -> int:
        return int64(self.links[unsigned(cell), NEXT])

    def previous(self, cell: int) -> int:
        return int64(self.links[unsigned(cell), PREVIOUS])

    def head(self, cell: int) -> int:
        return int64(self.links[unsigned(cell), HEAD])

    def reload(self, cell: int) -> int:
        """The number of the reload that follows this cell, or 0."""
        return int64(self.links[unsigned(cell), RELOAD]) if self.next(cell) < self.facts.numbers else 0

    def leg(self, number: int, cell: int, reload: int, following: int) -> float:
        facts = self.facts
        table, origin = (
            facts.tables[unsigned(facts.profiles[unsigned(number)])],
            facts.origins[unsigned(cell)],
        )
        if origin == NOWHERE:
            return 0.0
        if reload and len(table) > 1:
            place = facts.reloads[reload]
            return distance_in(table[origin], place) + distance_in(table[place], following)
        return distance_in(table[unsigned(origin)], facts.destinations[unsigned(following)])

    def price(self, item: int, number: int) -> float:
        """Of putting the item anywhere in the list."""
        facts = self.facts
        fixed_cost = 0.0 if self.totals[unsigned(number), SIZE] else facts.fixed_costs[unsigned(number)]
        return fixed_cost + facts.list_prices[unsigned(facts.price_row[unsigned(item)]), unsigned(number)]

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
        self.is_list_edited[number], self.changes[number] = 1, ANYTHING
        return self.totals[number]

    def link(self, cell: int, following: int) -> None:
        head = self.head(cell)
        self.note_cell(cell)
        self.note_cell(following)
        self.links[unsigned(cell), NEXT], self.links[unsigned(following), PREVIOUS] = following, cell
        leg = (
            0.0
            if cell == following
            else self.leg(head - self.facts.numbers, cell, self.reload(cell), following)
        )
        self.edited_totals(head)[SPARE_LENGTH] += self.legs[unsigned(cell)] - leg
        self.legs[unsigned(cell)] = leg

    def transfer(self, item: int, head: int) -> None:
        loses, gains = self.edited_totals(self.head(item)), self.edited_totals(head)
        loses[SIZE] -= 1
        gains[SIZE] += 1
        loses[SPARE_LENGTH] += self.legs[unsigned(item)]
        gains[SPARE_LENGTH] -= self.legs[unsigned(item)]
        for resource, demand in enumerate(self.facts.demands[unsigned(item)]):
            loses[SPARE + resource] += demand
            gains[SPARE + resource] -= demand
        self.note_cell(item)
        self.links[unsigned(item), HEAD] = head

    @not_inlined
    def take_out(self, item: int) -> None:
        """A reload beside it stays."""
        before, links = self.previous(item), self.links
        if before < self.facts.numbers and not links[unsigned(before), RELOAD]:
            links[unsigned(before), RELOAD] = links[unsigned(item), RELOAD]
        links[unsigned(item), RELOAD] = 0
        self.link(before, self.next(item))
        self.link(item, item)
        self.transfer(item, self.unassigned())

    @not_inlined
    def put_in(self, item: int, after: int, reload_before: int, reload_behind: int) -> None:
        number = unsigned(self.head(after) - self.facts.numbers)
        change = item if self.changes[number] == NOTHING else ANYTHING
        self.transfer(item, self.head(after))
        self.links[unsigned(after), RELOAD], self.links[unsigned(item), RELOAD] = reload_before, reload_behind
        self.link(item, self.next(after))
        self.link(after, item)
        self.changes[number] = change

    def put_edits(self, editor: Editor, state: np.ndarray) -> None:
        for cell in self.edited_cells[: self.counts[EDITED_CELLS]]:
            self.put_cell(editor, state, int64(cell))

    def put_cell(self, editor: Editor, state: np.ndarray, cell: int) -> None:
        editor.put(state, self.facts.first + cell, self.next(cell))
        if len(self.facts.reloads) > 1:
            editor.put(state, self.facts.first + self.unassigned() + cell, self.links[cell, RELOAD])

    def update_heads(self, cell: int) -> None:
        following = self.next(cell)
        head = self.unassigned() if following == cell else self.head(cell)
        while following < self.facts.numbers and self.head(following) != head:
            self.transfer(following, head)
            if len(self.facts.tables) > 1:
                self.link(following, self.next(following))
            following = self.next(following)

    def follow(self, values: np.ndarray, elements: np.ndarray) -> None:
        linked = self.unassigned()
        for element in elements:
            cell = element - linked * (element >= linked)
            if len(self.facts.reloads) > 1:
                self.links[cell, RELOAD] = int(values[linked + cell])
            self.link(cell, int(values[cell]))
        for element in elements:
            if element < linked:
                self.update_heads(element)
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
            leg = self.legs[unsigned(cell)] if are_kept else self.current_legs[unsigned(cell)]
            self.legs[unsigned(cell)] = self.current_legs[unsigned(cell)] = leg
            self.is_cell_edited[unsigned(cell)] = 0
        for number in self.edited_lists[: self.counts[EDITED_LISTS]]:
            _copy_row(self.totals, self.current_totals, unsigned(number), self.totals.shape[1], are_kept)
            self.is_list_edited[unsigned(number)] = 0
            if not are_kept:
                self.changes[unsigned(number)] = ANYTHING
        self.counts[EDITED_CELLS] = self.counts[EDITED_LISTS] = 0


def _copy_row(edited: np.ndarray, current: np.ndarray, row: int, width: int, is_kept: bool) -> None:
    source, target = (edited, current) if is_kept else (current, edited)
    column = 0
    while column < width:
        target[row, unsigned(column)] = source[row, unsigned(column)]
        column += 1


def new_workspace(facts: Facts, state: np.ndarray) -> Workspace:
    numbers, count = facts.numbers, len(facts.rates)
    cells = np.arange(numbers + count + 1)
    heads = np.where(cells < numbers, cells[-1], cells)
    links = np.column_stack([cells, cells, heads, 0 * cells, np.append(facts.origins, NOWHERE)]).astype(
        np.int32
    )
    totals = np.zeros((count + 1, SPARE + facts.capacities.shape[1]))
    totals[:-1, SPARE_LENGTH], totals[:-1, SPARE:], totals[-1, SIZE] = (
        facts.longest,
        facts.capacities,
        numbers,
    )
    workspace = Workspace(
        facts=facts,
        links=links,
        legs=np.zeros(len(cells)),
        totals=totals,
        current_links=links.copy(),
        current_legs=np.zeros(len(cells)),
        current_totals=totals.copy(),
        edited_cells=np.zeros(len(cells) + 1, np.int32),
        edited_lists=np.zeros(count + 2, np.int32),
        is_cell_edited=np.zeros(len(cells), np.uint8),
        is_list_edited=np.zeros(count + 1, np.uint8),
        empty_heads=np.arange(numbers, numbers + count),
        place_in_empty=np.arange(count),
        counts=np.array([0, 0, count]),
        changes=np.full(count + 1, ANYTHING),
    )
    with np.errstate(all="ignore"):
        # The heads first, which leaves little to do for the items.
        workspace.follow(state[facts.first :], cells[-2::-1])
    return workspace
