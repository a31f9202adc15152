"""`ModelMove`: a move that edits some cells of a model, and is scored by deltas."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import Alike, CompiledApart, Move, Now, Random, Setup, unsigned
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import PASSED_RISE, REJECTED, TEMPERATURE, Editor
from metanneal_modeling.search.first_cell import FOCUS, FOCUS_WITHOUT_OBJECTIVE, FirstCell, Focus
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.search.workspaces import workspace_among
from metanneal_modeling.variables import VariableKind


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
    first_cell: FirstCell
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
        editor.edit[0], editor.history.counts[1], editor.progress[0] = 0, now.step, now.progress
        editor.screening[TEMPERATURE] = 0.0 if now.is_descending else now.temperature
        editor.screening[PASSED_RISE] = editor.screening[REJECTED] = number = 0
        if len(self.builders) > 1:
            number = self.latest[0] = self.builder_of[editor.domains.variable_of[cell]]
        outcome, self.outcomes[unsigned(number)] = self.outcomes[unsigned(number)], NONE
        self.builders[number](state, cell, wanted, outcome, rng)
        return editor.edit

    def declines(self, change: np.ndarray) -> bool:
        return change[0] == 0

    def screened(self) -> tuple[float, int]:
        return max(self.editor.screening[PASSED_RISE], 0.0), int(self.editor.screening[REJECTED])

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        self.outcomes[unsigned(self.latest[0])] = accepted
        if accepted:
            self.editor.history.record(change)


@attrs.frozen(kw_only=True)
class ModelMove(Move):
    """A move on a model. It is handed a cell to start from, and puts new values for any cells into an edit."""

    kind: ClassVar[str] = "edit"
    is_interchangeable: ClassVar[bool] = True
    space_type = ModelSpace
    recalls: ClassVar[bool] = True
    """Whether it gains from starting at cells that have changed lately."""
    share_of_ones: ClassVar[float] = 0.0
    """How often a starting bit is drawn from those that are 1."""
    has_one_builder: ClassVar[bool] = False
    """Whether the builder for its first variable serves all the others too."""

    @abstractmethod
    def edits(self, variable: VariableKind) -> bool:
        """Whether it can start from this variable's cells."""

    @abstractmethod
    def builder(self, variable: Any, setup: Setup) -> Any:
        """One chain's kernel for one variable, with `build(editor, state, cell, wanted, rng)`.

        `wanted` is -1, or a value worth trying: one that the cell held lately, or the one by which it counts
        towards a broken row. If the kernel has `feedback(accepted)`, that is told how its last edit fared.
        """

    def default_weight(self, space: ModelSpace) -> float:
        """Its share of the work among a model's default moves, where most have 1."""
        return 1.0

    def workspace(self, variable: VariableKind, setup: Setup) -> Any:
        """This chain's workspace of a variable, for a builder to hold. None if its kind has none."""
        return workspace_among(setup.space_kernel.workspaces, variable)

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        """Those that it may start from."""
        free, is_edited = space.domains.free, np.array([bool(self.edits(each)) for each in space.variables])
        return free[is_edited[space.domains.variable_of[free]]]

    def _focus(self, space: ModelSpace) -> Focus:
        aim, recall = FOCUS if space.program.has_objective else FOCUS_WITHOUT_OBJECTIVE
        return Focus(aim if any(space.program.row_counts.values()) else 0.0, recall if self.recalls else 0.0)

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if not len(self.own_cells(space)):
            raise InputError(
                f"The model has no free variable that the move {type(self).__name__} edits. Leave it out."
            )

    def first_cell(self, setup: Setup) -> FirstCell:
        cells, is_own = self.own_cells(setup.space).astype(np.int32), np.zeros(len(setup.state), bool)
        is_own[cells] = True
        cells.flags.writeable = is_own.flags.writeable = False
        return FirstCell(
            setup.space_kernel, setup.rows, cells, is_own, self._focus(setup.space), float(self.share_of_ones)
        )

    def kernel(self, setup: Setup) -> MoveKernel:
        editor, variables, first_cell = setup.space_kernel, setup.space.variables, self.first_cell(setup)
        numbers = np.unique(editor.domains.variable_of[first_cell.cells])
        numbers = numbers[:1] if self.has_one_builder else numbers
        builders = [self.builder(variables[number], setup) for number in numbers]
        if not all(hasattr(each, "build") for each in builders):
            raise InputTypeError(
                f"The builder of {type(self).__name__} lacks the method build(editor, state, cell, wanted, rng)."
            )
        builder_of = np.zeros(len(variables), np.int64)
        builder_of[numbers] = np.arange(len(builders))
        apart = Alike(_compiled_apart(each, setup) for each in builders)
        return MoveKernel(
            editor, first_cell, apart, builder_of, np.full(len(apart), NONE), np.zeros(1, np.int64)
        )


def _compiled_apart(builder: Any, setup: Setup) -> CompiledApart:
    kernel = _Builder(setup.space_kernel, builder, getattr(builder, "feedback", _ignore_outcome))
    return CompiledApart(kernel.build, setup.state, 0, 0, 0, Random(np.zeros(4, np.uint64)))
