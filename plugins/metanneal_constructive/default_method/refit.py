"""The default move: edit the units of one pair of classes, then fit them all again."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, compiled
from metanneal_constructive.default_method.edits import EDITS, NONE, Editor, draw
from metanneal_constructive.default_method.evidence import misfit
from metanneal_constructive.default_method.lbfgs import fit
from metanneal_constructive.default_method.samples import SEARCH_ROWS, WEIGHT, samples_of
from metanneal_constructive.spaces import HiddenLayer
from metanneal_constructive.state.changes import Slots, put
from metanneal_constructive.state.layout import (
    CANDIDATE,
    CONTEST,
    EMPTY,
    MISFIT,
    MOVED,
    TYPE,
    TYPES,
    checked_types,
    most_inputs,
)

_TYPE_ODDS = {"hp": 0.6, "fe": 0.2, "se": 0.2}
_ROUNDS, _OPENING_ROUNDS = 3, 5
_HOPELESS = 15.0
_REDRAWS = 20


class _Kernel(NamedTuple):
    slots: Slots
    editor: Editor
    edit_bounds: np.ndarray
    openings: np.ndarray
    """The type of the lone unit that each contest tries on its first turns."""
    iterations: int
    change: np.ndarray
    own: np.ndarray
    """The slots of the contest in hand."""

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        turn, contest = divmod(now.step - 1, len(self.editor.samples.starts))
        units, before = self.change, self.gather(state, contest)
        room = before + len(state) - self.slots.filled[0]
        if not room:
            return units[:0]
        bar = units[0, MISFIT] + _HOPELESS if before and units[0, MISFIT] else np.inf
        count, rounds, edit = 0, _ROUNDS, NONE
        if turn < len(self.openings) or not before:
            unit_type = (
                self.openings[turn] if turn < len(self.openings) else draw(self.editor.type_bounds, rng)
            )
            self.editor.create(units[0], contest, unit_type, False, rng)
            count, rounds = 1, _OPENING_ROUNDS
        for _ in range(_REDRAWS):
            if not count:
                self.gather(state, contest)
                edit = draw(self.edit_bounds, rng)
                count = self.editor.edit(edit, units, before, room, rng)
        if not count:
            return units[:0]
        self.train(units[:count], contest, rounds, np.inf if edit == NONE else bar)
        return units[: self.assign_slots(state, count, before)]

    def declines(self, change: np.ndarray) -> bool:
        return not len(change)

    @compiled
    def gather(self, state: np.ndarray, contest: int) -> int:
        count = 0
        for slot in self.slots.used[: self.slots.filled[0]]:
            if state[slot, CONTEST] == contest:
                put(state[slot], self.change[count])
                self.own[count], count = slot, count + 1
        return count

    @compiled
    def train(self, units: np.ndarray, contest: int, rounds: int, bar: float) -> None:
        """Fit the weights and their priors in turn, and stop early if the misfit stays above `bar`."""
        samples = self.editor.samples
        table, columns, total_weight, reached = (
            samples.tabulate(contest, units),
            len(samples.columns),
            0.0,
            0.0,
        )
        for block in table:
            for weight in block[WEIGHT]:
                total_weight += weight
        for done in range(1, rounds + 1):
            fit(table, units, columns, total_weight, self.iterations)
            if done < rounds:
                reached = misfit(table, units, columns, np.bool_(True))
                if reached > bar + _HOPELESS * (done == 1):
                    break
        for unit in units:
            unit[MISFIT], unit[CANDIDATE], unit[MOVED] = reached, 0, 0

    @compiled
    def assign_slots(self, state: np.ndarray, count: int, before: int) -> int:
        """The contest's own slots first, then empty ones; any of its own that are left over are cleared."""
        empty = 0
        for place in range(max(count, before)):
            if place >= count:
                self.change[place].fill(0.0)
            while place >= before and state[empty, TYPE] != EMPTY:
                empty += 1
            self.change[place, -1] = self.own[place] if place < before else empty
            empty += place >= before
        return max(count, before)


@attrs.frozen(eq=False)
class Refit(Move):
    """Adds, removes or reshapes a unit, then fits all the units of its pair of classes with gradients.

    Args:
        types: The types of unit to make.
    """

    types: tuple[str, ...] = attrs.field(default=TYPES, converter=checked_types)
    edits: Mapping[str, float] = attrs.field(default=EDITS, alias="_edits")
    """The odds of each edit; "none" only refits."""
    iterations: int = attrs.field(default=30, alias="_iterations")
    """The most L-BFGS iterations in each round of a refit."""
    rows: int = attrs.field(default=SEARCH_ROWS, alias="_rows")
    """The most rows on which to fit a pair of classes."""

    kind: ClassVar[str] = "units"
    space_type = HiddenLayer

    def kernel(self, setup: Setup) -> Any:
        space, (slots, width) = setup.space, setup.state.shape
        samples = samples_of(space.data, space.contests, self.rows)
        columns = samples.columns
        is_between = (columns > columns.min(axis=1, keepdims=True)) & (
            columns < columns.max(axis=1, keepdims=True)
        )
        gaps = (space.centres[space.contests[:, 0]] - space.centres[space.contests[:, 1]]) ** 2
        editor = Editor(
            samples=samples,
            type_bounds=np.cumsum([0.0, *(_TYPE_ODDS[name] * (name in self.types) for name in TYPES)]),
            most_inputs=np.array([most_inputs(each, space.n_inputs) for each in range(len(TYPES) + 1)]),
            has_square=is_between.any(axis=1),
            # Inputs that matter only together leave no gap, so all get a share of the mean.
            promise=gaps + gaps.mean(axis=1, keepdims=True) + 1e-12,
            merits=np.zeros(len(columns)),
        )
        openings = [] if setup.state[:, TYPE].any() else [TYPES.index(name) + 1 for name in self.types]
        return _Kernel(
            slots=setup.space_kernel,
            editor=editor,
            edit_bounds=np.cumsum([self.edits.get(name, 0) for name in EDITS], dtype=np.float64),
            openings=np.array(openings, np.int64),
            iterations=self.iterations,
            change=np.zeros((slots, width + 1)),
            own=np.zeros(slots, np.int64),
        )
