"""What all of a model's moves share: the choice of a first cell, which is often aimed at a broken row."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Move, Now, Random, Rows, Setup, not_inlined, unsigned
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import BITS, ONES, Editor
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import Variable


class Focus(NamedTuple):
    """How a move's first cell is drawn. Those that are left are drawn evenly."""

    aim: float
    """The share that a broken row depends on."""
    recall: float
    """The share of the others that have changed lately. Calibration does without."""


_FOCUS, _FOCUS_WITHOUT_OBJECTIVE = Focus(0.3, 0.5), Focus(0.5, 0.9)


def log_uniform(largest: int, rng: Random) -> int:
    """From 1 to `largest`, with each order of magnitude as likely as another."""
    return min(int(math.exp(rng.uniform() * math.log(largest + 1))), largest)


class _FirstCell(NamedTuple):
    editor: Editor
    rows: Rows
    cells: np.ndarray
    is_own: np.ndarray
    """For each cell of the state, whether it is one of `cells`."""
    focus: Focus
    share_of_ones: float
    """How often a bit is drawn from those that are 1, which are few in most models."""

    @not_inlined
    def draw(self, recalls: bool, rng: Random) -> tuple[int, int]:
        editor, graph = self.editor, self.editor.dependencies
        draw = rng.uniform()
        if draw < self.focus.aim:
            row = self.rows.broken_row(rng.uniform())
            if 0 <= row < graph.first_group - graph.first_row:
                cell, wanted = graph.random_variable(
                    graph.first_row + row, editor.memory.old, rng.uniform() < 0.7, rng
                )
                if cell != NONE and self.is_own[unsigned(cell)]:
                    return cell, wanted
        elif draw < self.focus.aim + (1 - self.focus.aim) * self.focus.recall and recalls:
            cell = editor.history.random_cell(rng)
            if cell != NONE and self.is_own[unsigned(cell)]:
                return cell, editor.history.earlier_value(cell, rng)
        cell = self.cells[unsigned(rng.below(len(self.cells)))] + 0
        if (
            editor.counts[ONES]
            and editor.domains.kind_of[unsigned(cell)] == BITS
            and rng.uniform() < self.share_of_ones
        ):
            one = editor.ones[unsigned(rng.below(editor.counts[ONES]))] + 0
            cell = one if self.is_own[unsigned(one)] else cell
        return cell, NONE


class _ByVariable(NamedTuple):
    end: int
    first: Any
    rest: Any

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        if cell < self.end:
            self.first.build(editor, state, cell, wanted, rng)
        else:
            self.rest.build(editor, state, cell, wanted, rng)


class _WithoutFeedback(NamedTuple):
    builder: Any

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        self.builder.build(editor, state, cell, wanted, rng)

    def feedback(self, accepted: bool) -> None:
        pass


def builder_by_variable(variables: Sequence[Variable], builders: Sequence[Any]) -> Any:
    """One builder from one for each variable, which need no `feedback`. The first cell decides among them."""
    joined = builders[-1]
    for variable, builder in zip(variables[-2::-1], builders[-2::-1], strict=True):
        joined = _ByVariable(variable.cells.stop, builder, joined)
    return _WithoutFeedback(joined)


class MoveKernel(NamedTuple):
    editor: Editor
    first_cell: _FirstCell
    builder: Any

    @not_inlined
    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        cell, wanted = self.first_cell.draw(now.progress > 0, rng)
        self.editor.edit[0], self.editor.history.counts[1] = 0, now.step
        self.builder.build(self.editor, state, cell, wanted, rng)
        return self.editor.edit

    def declines(self, change: np.ndarray) -> bool:
        return change[0] == 0

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        self.builder.feedback(accepted)
        if accepted:
            self.editor.history.record(change)


@attrs.frozen(kw_only=True)
class ModelMove(Move):
    kind: ClassVar[str] = "edit"
    space_type = ModelSpace
    kinds: ClassVar[tuple[int, ...]]
    """Of the variables that it edits."""
    share_of_ones: ClassVar[float] = 0.0
    recalls: ClassVar[bool] = True
    """Whether it gains from starting at cells that have changed lately."""

    @abstractmethod
    def builder(self, setup: Setup) -> Any:
        """A kernel with `build(editor, state, cell, wanted, rng)` and `feedback(accepted)`.

        `wanted` is NONE, or the value by which the cell counts towards the broken row that led to it.
        """

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        free = space.domains.free
        return free[np.isin(space.domains.kind_of[free], self.kinds)]

    def focus(self, space: ModelSpace) -> Focus:
        focus = _FOCUS if space.program.has_objective else _FOCUS_WITHOUT_OBJECTIVE
        return Focus(focus.aim * any(space.program.row_counts.values()), focus.recall * self.recalls)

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
        first_cell = _FirstCell(
            setup.space_kernel, setup.rows, cells, is_own, self.focus(setup.space), self.share_of_ones
        )
        return MoveKernel(setup.space_kernel, first_cell, self.builder(setup))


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
