"""What all of a model's moves share: the choice of a first cell, which is often aimed at a broken row."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Alike, CompiledApart, Move, Now, Random, Rows, Setup, unsigned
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


class _Builder(NamedTuple):
    """All that differs between two moves. It is compiled apart, and hears of an outcome at its next call."""

    editor: Editor
    builder: Any
    feedback: Any

    def build(self, state: np.ndarray, cell: int, wanted: int, outcome: int, rng: Random) -> None:
        if outcome != NONE:
            self.feedback(outcome == 1)
        self.builder.build(self.editor, state, cell, wanted, rng)


def _ignore_outcome(accepted: bool) -> None:
    pass


class MoveKernel(NamedTuple):
    """Its type is the same for every move."""

    editor: Editor
    first_cell: _FirstCell
    builders: Alike
    builder_of: np.ndarray
    """By the number of a variable."""
    outcomes: np.ndarray
    """Of each builder's latest edit: 1 if it was accepted, 0 if not, and NONE if it has been told."""
    latest: np.ndarray
    """The builder of the edit on trial."""

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        editor = self.editor
        cell, wanted = self.first_cell.draw(now.progress > 0, rng)
        editor.edit[0], editor.history.counts[1] = 0, now.step
        number = 0
        if len(self.builders) > 1:
            number = self.latest[0] = self.builder_of[editor.domains.variable_of[cell]]
        outcome, self.outcomes[unsigned(number)] = self.outcomes[unsigned(number)], NONE
        self.builders[number](state, cell, wanted, outcome, rng)
        return editor.edit

    def declines(self, change: np.ndarray) -> bool:
        return change[0] == 0

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        self.outcomes[unsigned(self.latest[0])] = accepted
        if accepted:
            self.editor.history.record(change)


@attrs.frozen(kw_only=True)
class ModelMove(Move):
    kind: ClassVar[str] = "edit"
    is_interchangeable: ClassVar[bool] = True
    space_type = ModelSpace
    kinds: ClassVar[tuple[int, ...]]
    """Of the variables that it edits."""
    share_of_ones: ClassVar[float] = 0.0
    recalls: ClassVar[bool] = True
    """Whether it gains from starting at cells that have changed lately."""

    @abstractmethod
    def builder(self, variable: Variable, setup: Setup) -> Any:
        """A kernel with `build(editor, state, cell, wanted, rng)` and `feedback(accepted)`.

        `wanted` is NONE, or the value by which the cell counts towards the broken row that led to it.
        """

    def builders(self, variables: Sequence[Variable], setup: Setup) -> list[Any]:
        return [self.builder(each, setup) for each in variables]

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
        editor, variables = setup.space_kernel, setup.space.variables
        numbers = np.unique(editor.domains.variable_of[cells])
        builders = self.builders([variables[number] for number in numbers], setup)
        builder_of = np.zeros(len(variables), np.int64)
        builder_of[numbers] = np.arange(len(builders))
        apart = Alike(_compiled_apart(each, setup) for each in builders)
        return MoveKernel(
            editor, first_cell, apart, builder_of, np.full(len(apart), NONE), np.zeros(1, np.int64)
        )


def _compiled_apart(builder: Any, setup: Setup) -> CompiledApart:
    kernel = _Builder(setup.space_kernel, builder, getattr(builder, "feedback", _ignore_outcome))
    return CompiledApart(kernel.build, setup.state, 0, 0, 0, Random(np.zeros(4, np.uint64)))


@attrs.frozen(kw_only=True)
class SharedBuilderMove(ModelMove):
    """One builder serves all of its variables, since it reads what it needs of each from the editor."""

    def builders(self, variables: Sequence[Variable], setup: Setup) -> list[Any]:
        return [self.builder(variables[0], setup)]


class _Stay(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        pass


@attrs.frozen(kw_only=True)
class Stay(ModelMove):
    """Proposes nothing. It is the move of a model whose variables are all fixed."""

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        return np.zeros(1, np.int32)

    def builder(self, variable: Variable, setup: Setup) -> Any:
        return _Stay()
