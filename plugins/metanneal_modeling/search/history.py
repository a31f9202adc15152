"""Which cells have changed lately, and the values that they held.

In a cold chain most cells are settled, and the rest move among a few values. Proposals drawn from those are
accepted several times as often as random ones.
"""

from typing import NamedTuple

import numpy as np

from metanneal.parts import Random, not_inlined, unsigned
from metanneal_modeling.program.dependencies import NONE

_VALUES = 4
_LIFETIME = 250
"""A change is forgotten after this many steps for each cell."""


class History(NamedTuple):
    values: np.ndarray
    """For each cell, its latest different values, from the current one back."""
    changed_at: np.ndarray
    """The step of each cell's latest change, or 0 if it is not among `cells`."""
    cells: np.ndarray
    counts: np.ndarray
    """The number of `cells`, and the current step."""
    lifetime: int

    @not_inlined
    def record(self, edit: np.ndarray) -> None:
        for at in range(1, 2 * int(edit[0]), 2):
            cell, value = int(edit[at]), int(edit[at + 1])
            if not self.changed_at[cell]:
                self.cells[self.counts[0]] = cell
                self.counts[0] += 1
            self.changed_at[cell], displaced = self.counts[1], value
            for age in range(_VALUES):
                self.values[cell, age], displaced = displaced, self.values[cell, age]
                if displaced == value:
                    break

    def random_cell(self, rng: Random) -> int:
        """One that has changed lately, or NONE."""
        if not self.counts[0]:
            return NONE
        at = unsigned(rng.below(self.counts[0]))
        cell = int(self.cells[at])
        if self.changed_at[unsigned(cell)] + self.lifetime < self.counts[1]:
            self.counts[0] -= 1
            self.cells[at], self.changed_at[cell] = self.cells[self.counts[0]], 0
        return cell

    def earlier_value(self, cell: int, rng: Random) -> int:
        """More often a recent one."""
        draw = rng.uniform()
        return int(self.values[unsigned(cell), 1 + int(draw > 0.5) + int(draw > 0.8)])


def new_history(state: np.ndarray) -> History:
    size = len(state)
    with np.errstate(invalid="ignore"):  # Reals are never recalled.
        values = np.repeat(state.astype(np.int64)[:, None], _VALUES, axis=1)
    return History(
        values, np.zeros(size, np.int64), np.zeros(size, np.int32), np.zeros(2, np.int64), _LIFETIME * size
    )
