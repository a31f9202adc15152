"""Moves that add to reals and integers. Each real has a step size, which follows how often it is accepted."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned
from metanneal_modeling.kinds.arrays.elements import related_cell, whole_step
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import REAL, Domains, Editor
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.variables import VariableKind

_GROW, _SHRINK = 1.4, 0.85  # They balance when a third of the steps is accepted.
_SMALLEST_SHARE = 1e-17
_SHARE_OF_JUMPS = 0.1
_HISTORY = 64
_MAX_EXTRAPOLATED = 1000


class StepSizes(NamedTuple):
    shares: np.ndarray
    """Of each cell's span."""
    on_trial: np.ndarray

    def draw(self, domains: Domains, cell: int, value: float, rng: Random) -> float:
        span = domains.span(cell, value)
        self.on_trial[0] = NONE
        if not domains.has_trait(cell, REAL):
            return whole_step(int(span), rng)
        if rng.uniform() < _SHARE_OF_JUMPS:
            return span * (2 * rng.uniform() - 1)
        self.on_trial[0] = cell
        return span * self.shares[unsigned(cell)] * math.tan(2.8 * (rng.uniform() - 0.5))

    def feedback(self, accepted: bool) -> None:
        cell = self.on_trial[0]
        if cell != NONE:
            self.shares[cell] = min(
                max(self.shares[cell] * (_GROW if accepted else _SHRINK), _SMALLEST_SHARE), 1.0
            )


def step_sizes(setup: Setup) -> StepSizes:
    return StepSizes(np.full(len(setup.state), 0.1), np.full(1, NONE))


def within(domains: Domains, cell: int, value: float) -> float:
    return min(max(value, domains.low[unsigned(cell)]), domains.high[unsigned(cell)])


def room(domains: Domains, cell: int, value: float, way: float) -> float:
    return domains.high[unsigned(cell)] - value if way > 0 else value - domains.low[unsigned(cell)]


def put_nearest(editor: Editor, state: np.ndarray, cell: int, value: float) -> None:
    """Round it if the cell is whole, and clip it to the bounds. A value that is not allowed is left out."""
    domains = editor.domains
    value = within(domains, cell, value if domains.has_trait(cell, REAL) else math.floor(value + 0.5))
    if domains.allows(cell, value):
        editor.put(state, cell, value)


@attrs.frozen(kw_only=True)
class _RealArrayMove(ModelMove):
    has_one_builder: ClassVar[bool] = True

    def edits(self, variable: VariableKind) -> bool:
        return variable.is_independent and variable.is_real


class _Shift(NamedTuple):
    steps: StepSizes

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        step = self.steps.draw(editor.domains, cell, state[unsigned(cell)], rng)
        editor.put(state, cell, within(editor.domains, cell, state[unsigned(cell)] + step))

    def feedback(self, accepted: bool) -> None:
        self.steps.feedback(accepted)


@attrs.frozen(kw_only=True)
class Shift(_RealArrayMove):
    """Moves one real up or down."""

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Shift(step_sizes(setup))


class _Transfer(NamedTuple):
    steps: StepSizes

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        domains, other = editor.domains, related_cell(editor, cell, rng.uniform() < 0.5, rng)
        if other != NONE:
            first, second = state[unsigned(cell)], state[unsigned(other)]
            step = within(domains, cell, first + self.steps.draw(domains, cell, first, rng)) - first
            sign = -1 if rng.uniform() < 0.8 else 1
            second_after = within(domains, other, second + sign * step)
            editor.put(state, cell, within(domains, cell, first + sign * (second_after - second)))
            editor.put(state, other, second_after)

    def feedback(self, accepted: bool) -> None:
        self.steps.feedback(accepted)


@attrs.frozen(kw_only=True)
class Transfer(_RealArrayMove):
    """Adds to one real or integer what it takes from a related one, or now and then moves both together."""

    def edits(self, variable: VariableKind) -> bool:
        return variable.is_independent and variable.is_quantity

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Transfer(step_sizes(setup))


class _Extrapolate(NamedTuple):
    cells: np.ndarray
    history: np.ndarray
    scale: np.ndarray
    calls: np.ndarray

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        cells, history = self.cells, self.history
        self.calls[0] += 1
        if self.calls[0] % len(cells) == 0:
            line = self.calls[0] // len(cells) % len(history)
            for at in range(len(cells)):
                history[line, at] = state[cells[at]]
        first, second = rng.below(len(history)), rng.below(len(history))
        factor = self.scale[0] * math.exp(4 * rng.uniform() - 2)
        for at in range(len(cells)):
            each, step = int(cells[at]), factor * (history[first, at] - history[second, at])
            span = editor.domains.span(each, state[each])
            editor.put(state, each, within(editor.domains, each, state[each] + min(max(step, -span), span)))

    def feedback(self, accepted: bool) -> None:
        self.scale[0] = min(max(self.scale[0] * (1.06 if accepted else 0.98), 1e-6), 2.0)


@attrs.frozen(kw_only=True)
class Extrapolate(_RealArrayMove):
    """Moves all reals along the difference of two recent states, which follows valleys and linear equalities."""

    def own_cells(self, space: Any) -> np.ndarray:
        cells = super().own_cells(space)
        return cells if 1 < len(cells) <= _MAX_EXTRAPOLATED else cells[:0]

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        cells = self.own_cells(setup.space)
        history = np.tile(setup.state[cells], (_HISTORY, 1))
        return _Extrapolate(cells, history, np.full(1, 0.3), np.zeros(1, np.int64))
