"""The kernel of a model's space: what each cell of the state may hold, and how an edit is built and applied.

An edit is an array of the state's type: the number of cells, and then each cell and its new value.
"""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Alike, copy_state, not_inlined, unsigned
from metanneal_modeling.program.dependencies import NONE, Dependencies
from metanneal_modeling.program.memory import Memory
from metanneal_modeling.search.history import History, new_history

# The flags of `Domains.traits`. BIT marks independent binary cells, of which the editor lists those that are 1.
REAL, CATEGORICAL, DISTINCT, INDEPENDENT, BIT = 1, 2, 4, 8, 16
# The columns of `Domains.variables`. Those from ALLOWED on say where its part of another table begins.
FIRST, SIZE, OPTIONS, AXIS_COUNT, FREE_END, FREE_BEGIN, ALLOWED, POSITIONS, AXES, NEIGHBOURS = range(10)
LENGTH, STRIDE = range(2)
ONES, TOUCHES, KEPT = range(3)
TEMPERATURE, PASSED_RISE, REJECTED = range(3)


class Domains(NamedTuple):
    """Shared between chains. A fixed cell has equal bounds."""

    variables: np.ndarray
    variable_of: np.ndarray
    traits: np.ndarray
    kind_of: np.ndarray
    """For each cell, a number that the variables of one kind share."""
    low: np.ndarray
    high: np.ndarray
    allowed: np.ndarray
    free: np.ndarray
    """The cells that can change, in order."""
    rank_in_free: np.ndarray
    axes: np.ndarray
    neighbours: np.ndarray
    """For each value of a permutation, the values that are cheap to put beside it."""
    position_count: int
    reach: float

    def span(self, cell: int, value: float) -> float:
        """The size of the longest steps. Beyond the reach they grow slowly, so any value can be walked to."""
        width = float(self.high[unsigned(cell)] - self.low[unsigned(cell)])
        return min(width, max(self.reach, abs(value) / 100))

    def detail(self, cell: int, column: int) -> int:
        """A fact about the cell's variable."""
        return int(self.variables[unsigned(self.variable_of[unsigned(cell)]), column])

    def has_trait(self, cell: int, flag: int) -> bool:
        return self.traits[unsigned(cell)] & flag != 0

    def allows(self, cell: int, value: Any) -> bool:
        if not self.low[unsigned(cell)] <= value <= self.high[unsigned(cell)]:
            return False
        table = self.detail(cell, ALLOWED)
        return (
            table == NONE
            or self.allowed[
                table + (cell - self.detail(cell, FIRST)) * self.detail(cell, OPTIONS) + int(value)
            ]
        )


class Editor(NamedTuple):
    """What a move builds its edit with. A cell is a position in the state."""

    domains: Domains
    dependencies: Dependencies
    memory: Memory
    """The cost's cells, which moves read to find what breaks a row."""
    history: History
    workspaces: Alike
    edit: np.ndarray
    undo: np.ndarray
    positions: np.ndarray
    """For each value of a variable whose elements all differ, the cell that holds it, or NONE."""
    ones: np.ndarray
    """The free bits that are 1."""
    place_in_ones: np.ndarray
    touched: np.ndarray
    """A ring of the cells edited lately. Its length is a power of two."""
    counts: np.ndarray
    progress: np.ndarray
    """The share of the cooling that is done."""
    screening: np.ndarray
    """The temperature or 0; the estimate on which the edit has passed Metropolis's test; and how many failed it."""

    def touched_cell(self, touch: int) -> int:
        return self.touched[unsigned(touch & len(self.touched) - 1)] + 0

    def put(self, state: np.ndarray, cell: int, value: Any) -> None:
        """Add a cell's new value to the edit. The state stays as it is. A cell may be put only once."""
        if state[unsigned(cell)] != value:
            at = 1 + 2 * int(self.edit[0])
            self.edit[unsigned(at)], self.edit[unsigned(at + 1)] = cell, value
            self.edit[0] += 1

    def has(self, cell: int) -> bool:
        """Whether the edit changes this cell already."""
        for at in range(1, 2 * int(self.edit[0]), 2):  # noqa: SIM110
            if self.edit[unsigned(at)] == cell:
                return True
        return False

    def allows(self, cell: int, value: Any) -> bool:
        """Whether the cell's bounds, its `allowed` and `m.fix` let it take this value."""
        return self.domains.allows(cell, value)

    def swap_if_allowed(self, state: np.ndarray, cell: int, other: int) -> bool:
        """Put each cell's value in the other, if they differ and both are allowed. Return whether it did."""
        first, second = state[unsigned(cell)], state[unsigned(other)]
        if first == second or not (self.domains.allows(cell, second) and self.domains.allows(other, first)):
            return False
        self.put(state, cell, second)
        self.put(state, other, first)
        return True

    @not_inlined
    def apply_edit(self, state: np.ndarray, change: np.ndarray) -> np.ndarray:
        self.undo[0] = change[0]
        for at in range(1, 2 * int(change[0]), 2):
            cell, value = int(change[at]), change[at + 1]
            self.forget(state, cell)
            self.undo[at], self.undo[at + 1], state[cell] = cell, state[cell], value
            self.remember(state, cell)
            self.touched[unsigned(self.counts[TOUCHES] & len(self.touched) - 1)] = cell
            self.counts[TOUCHES] += 1
        self.update_workspaces(state, self.undo)
        return self.undo

    def update_workspaces(self, state: np.ndarray, edit: np.ndarray) -> None:
        for number in range(len(self.workspaces)):
            self.workspaces[number].update(state, edit)

    def forget(self, state: np.ndarray, cell: int) -> None:
        traits = self.domains.traits[cell]
        if traits & BIT and state[cell]:
            self.counts[ONES] -= 1
            last = self.ones[self.counts[ONES]]
            self.ones[self.place_in_ones[cell]], self.place_in_ones[last] = last, self.place_in_ones[cell]
        elif traits & DISTINCT:
            at = self.domains.detail(cell, POSITIONS) + int(state[cell])
            if self.positions[at] == cell:  # An earlier cell of this edit may have taken the value over.
                self.positions[at] = NONE

    def remember(self, state: np.ndarray, cell: int) -> None:
        traits = self.domains.traits[cell]
        if traits & BIT and state[cell] and self.domains.low[cell] == 0:
            self.ones[self.counts[ONES]], self.place_in_ones[cell] = cell, self.counts[ONES]
            self.counts[ONES] += 1
        elif traits & DISTINCT:
            self.positions[self.domains.detail(cell, POSITIONS) + int(state[cell])] = cell

    def refresh(self, state: np.ndarray) -> None:
        self.counts[ONES] = 0
        self.counts[TOUCHES] += len(self.touched) + 1  # More than the ring holds.
        self.positions.fill(NONE)
        self.undo[0] = len(state)
        for cell in range(len(state)):
            self.remember(state, cell)
            self.undo[2 * (len(state) - cell) - 1] = cell  # From the last cell back, which suits lists.
        self.update_workspaces(state, self.undo)

    @not_inlined
    def keep(self, state: np.ndarray, best: np.ndarray) -> None:
        if self.counts[TOUCHES] - self.counts[KEPT] <= min(len(self.touched), len(state) // 8):
            for touch in range(self.counts[KEPT], self.counts[TOUCHES]):
                best[self.touched_cell(touch)] = state[self.touched_cell(touch)]
        else:
            copy_state(state, best)
        self.counts[KEPT] = self.counts[TOUCHES]


def new_editor(
    domains: Domains, dependencies: Dependencies, memory: Memory, workspaces: Alike, state: np.ndarray
) -> Editor:
    size = len(state)
    editor = Editor(
        domains=domains,
        dependencies=dependencies,
        memory=memory,
        history=new_history(state),
        workspaces=workspaces,
        edit=np.zeros(2 * size + 1, state.dtype),
        undo=np.zeros(2 * size + 1, state.dtype),
        positions=np.full(domains.position_count, NONE, np.int32),
        ones=np.zeros(size, np.int32),
        place_in_ones=np.zeros(size, np.int32),
        touched=np.zeros(1 << max(size // 8, 128).bit_length(), np.int32),
        counts=np.zeros(3, np.int64),
        progress=np.zeros(1),
        screening=np.zeros(3),
    )
    # What `refresh` does, in NumPy, since Python would take a second for a million cells.
    ones = np.flatnonzero((domains.traits & BIT != 0) & (state == 1) & (domains.low == 0))
    editor.ones[: len(ones)], editor.place_in_ones[ones], editor.counts[ONES] = (
        ones,
        np.arange(len(ones)),
        len(ones),
    )
    ordered = np.flatnonzero(domains.traits & DISTINCT)
    editor.positions[
        domains.variables[domains.variable_of[ordered], POSITIONS] + state[ordered].astype(int)
    ] = ordered
    return editor
