"""The default move: edit the units of one pair of classes, then fit them all again."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, compiled
from metanneal_constructive.default_method.edits import EDITS, NONE, Editor, draw
from metanneal_constructive.default_method.evidence import neg_log_evidence
from metanneal_constructive.default_method.lbfgs import fit
from metanneal_constructive.default_method.samples import SEARCH_ROWS, WEIGHT, samples_of
from metanneal_constructive.spaces import HiddenLayer
from metanneal_constructive.state.changes import Slots, copy_into
from metanneal_constructive.state.layout import (
    CANDIDATE,
    EMPTY,
    MOVED,
    NEG_LOG_EVIDENCE,
    PAIR,
    TYPE,
    TYPES,
    checked_types,
    max_inputs,
)

_TYPE_ODDS = {"hp": 0.6, "fe": 0.2, "se": 0.2}
_ROUNDS, _FIRST_UNIT_ROUNDS = 3, 5
_GIVE_UP_MARGIN = 15.0
"""A refit is abandoned once it is this many nats worse than the units that it would replace."""
_EDIT_ATTEMPTS = 20


class _Kernel(NamedTuple):
    slots: Slots
    editor: Editor
    cumulative_edit_odds: np.ndarray
    first_types: np.ndarray
    """Each pair of classes begins by trying a single unit of each of these types."""
    iterations: int
    change: np.ndarray
    pair_slots: np.ndarray
    """The slots of the pair of classes being edited."""

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        turn, pair = divmod(now.step - 1, len(self.editor.samples.starts))
        units, before = self.change, self.gather(state, pair)
        max_count = before + len(state) - self.slots.filled[0]
        if not max_count:
            return units[:0]
        limit = (
            units[0, NEG_LOG_EVIDENCE] + _GIVE_UP_MARGIN if before and units[0, NEG_LOG_EVIDENCE] else np.inf
        )
        count, rounds, edit = 0, _ROUNDS, NONE
        if turn < len(self.first_types) or not before:
            unit_type = (
                self.first_types[turn]
                if turn < len(self.first_types)
                else draw(self.editor.cumulative_type_odds, rng)
            )
            self.editor.create(units[0], pair, unit_type, False, rng)
            count, rounds = 1, _FIRST_UNIT_ROUNDS
        for _ in range(_EDIT_ATTEMPTS):
            if not count:
                self.gather(state, pair)
                edit = draw(self.cumulative_edit_odds, rng)
                count = self.editor.edit(edit, units, before, max_count, rng)
        if not count:
            return units[:0]
        self.train(units[:count], pair, rounds, np.inf if edit == NONE else limit)
        return units[: self.assign_slots(state, count, before)]

    def declines(self, change: np.ndarray) -> bool:
        return not len(change)

    @compiled
    def gather(self, state: np.ndarray, pair: int) -> int:
        count = 0
        for slot in self.slots.used[: self.slots.filled[0]]:
            if state[slot, PAIR] == pair:
                copy_into(state[slot], self.change[count])
                self.pair_slots[count], count = slot, count + 1
        return count

    @compiled
    def train(self, units: np.ndarray, pair: int, rounds: int, limit: float) -> None:
        """Fit the weights and their priors in turn. Stop early if the negative log evidence exceeds `limit`."""
        samples = self.editor.samples
        table, columns, total_weight, reached = (
            samples.tabulate(pair, units),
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
                reached = neg_log_evidence(table, units, columns, np.bool_(True))
                if reached > limit + _GIVE_UP_MARGIN * (done == 1):
                    break
        for unit in units:
            unit[NEG_LOG_EVIDENCE], unit[CANDIDATE], unit[MOVED] = reached, 0, 0

    @compiled
    def assign_slots(self, state: np.ndarray, count: int, before: int) -> int:
        """Give the units the pair's old slots, then empty ones, and clear old slots that are left over."""
        empty = 0
        for place in range(max(count, before)):
            if place >= count:
                self.change[place].fill(0.0)
            while place >= before and state[empty, TYPE] != EMPTY:
                empty += 1
            self.change[place, -1] = self.pair_slots[place] if place < before else empty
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
        samples = samples_of(space.data, space.class_pairs, self.rows)
        columns = samples.columns
        is_between = (columns > columns.min(axis=1, keepdims=True)) & (
            columns < columns.max(axis=1, keepdims=True)
        )
        gaps = (space.centres[space.class_pairs[:, 0]] - space.centres[space.class_pairs[:, 1]]) ** 2
        editor = Editor(
            samples=samples,
            cumulative_type_odds=np.cumsum(
                [0.0, *(_TYPE_ODDS[name] * (name in self.types) for name in TYPES)]
            ),
            max_inputs=np.array([max_inputs(each, space.n_inputs) for each in range(len(TYPES) + 1)]),
            has_square=is_between.any(axis=1),
            # Inputs that matter only in combination have equal class means, so add the mean gap to all.
            input_odds=gaps + gaps.mean(axis=1, keepdims=True) + 1e-12,
            scores=np.zeros(len(columns)),
        )
        first_types = [] if setup.state[:, TYPE].any() else [TYPES.index(name) + 1 for name in self.types]
        return _Kernel(
            slots=setup.space_kernel,
            editor=editor,
            cumulative_edit_odds=np.cumsum([self.edits.get(name, 0) for name in EDITS], dtype=np.float64),
            first_types=np.array(first_types, np.int64),
            iterations=self.iterations,
            change=np.zeros((slots, width + 1)),
            pair_slots=np.zeros(slots, np.int64),
        )
