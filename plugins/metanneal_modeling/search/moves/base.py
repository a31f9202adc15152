"""What all of a model's moves share: the choice of a first cell, which is often aimed at a broken row."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Move, Now, Random, Rows, Setup, compiled, number, unsigned, when_compiled
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import BITS, ONES, Editor
from metanneal_modeling.search.space import ModelSpace


def log_uniform(largest: int, rng: Random) -> int:
    """From 1 to `largest`, with each order of magnitude as likely as another."""
    return min(int(math.exp(rng.uniform() * math.log(largest + 1))), largest)


def _cell_of_broken_row(editor: Editor, rows: Rows, rng: Random) -> tuple[int, int]:
    graph, row = editor.dependencies, rows.broken_row(rng.uniform())
    if not 0 <= row < graph.first_group - graph.first_row:
        return NONE, NONE
    return graph.random_variable(graph.first_row + row, editor.memory.old, rng.uniform() < 0.7, rng)


@when_compiled(compiled(_cell_of_broken_row))  # Not inlined, since every move calls it.
def cell_of_broken_row(editor: Editor, rows: Rows, rng: Random) -> tuple[int, int]:
    return _cell_of_broken_row(editor, rows, rng)


class MoveKernel(NamedTuple):
    editor: Editor
    rows: Rows
    cells: np.ndarray
    is_own: np.ndarray
    """For each cell of the state, whether it is one of `cells`."""
    may_aim: bool
    aim: float
    share_of_ones: float
    """How often a bit is drawn from those that are 1, which are few in most models."""
    builder: Any

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        editor, cell, wanted = self.editor, NONE, NONE
        editor.edit[0] = 0
        if self.may_aim and rng.uniform() < self.aim:
            cell, wanted = cell_of_broken_row(editor, self.rows, rng)
        if cell == NONE or not self.is_own[unsigned(cell)]:
            cell, wanted = int(self.cells[unsigned(rng.below(len(self.cells)))]), NONE
            if (
                editor.domains.kind_of[unsigned(cell)] == BITS
                and editor.counts[ONES]
                and rng.uniform() < self.share_of_ones
            ):
                cell = int(editor.ones[unsigned(rng.below(editor.counts[ONES]))])
        self.builder.build(editor, state, cell, wanted, rng)
        return editor.edit

    def declines(self, change: np.ndarray) -> bool:
        return change[0] == 0

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        self.builder.feedback(accepted)


@attrs.frozen(kw_only=True)
class ModelMove(Move):
    aim: float = attrs.field(default=0.3, validator=number(at_least=0), alias="_aim")

    kind: ClassVar[str] = "edit"
    space_type = ModelSpace
    kinds: ClassVar[tuple[int, ...]]
    """Of the variables that it edits."""
    share_of_ones: ClassVar[float] = 0.0

    @abstractmethod
    def builder(self, setup: Setup) -> Any:
        """A kernel with `build(editor, state, cell, wanted, rng)` and `feedback(accepted)`.

        `wanted` is NONE, or the value by which the cell counts towards the broken row that led to it.
        """

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        free = space.domains.free
        return free[np.isin(space.domains.kind_of[free], self.kinds)]

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if not len(self.own_cells(space)):
            raise InputError(
                f"The model has no free variable that the move {type(self).__name__} edits. Leave it out."
            )

    def kernel(self, setup: Setup) -> MoveKernel:
        cells, is_own = self.own_cells(setup.space), np.zeros(len(setup.state), bool)
        is_own[cells] = True
        cells.flags.writeable = is_own.flags.writeable = False
        may_aim = any(setup.space.program.row_counts.values())
        return MoveKernel(
            setup.space_kernel,
            setup.rows,
            cells,
            is_own,
            may_aim,
            self.aim,
            self.share_of_ones,
            self.builder(setup),
        )


@attrs.frozen
class Stay(Move):
    """Proposes nothing. It is the move of a model whose variables are all fixed."""

    kind: ClassVar[str] = "edit"

    def kernel(self, setup: Setup) -> Any:
        return self

    def possible(self, state: np.ndarray) -> bool:
        return False

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        return np.zeros(1, state.dtype)
