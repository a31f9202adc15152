"""Moves on one or two elements of bits, choices and integers."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import (
    AXES,
    AXIS_COUNT,
    BIT,
    CATEGORICAL,
    FIRST,
    LENGTH,
    ONES,
    OPTIONS,
    SIZE,
    STRIDE,
    Domains,
    Editor,
)
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.search.numbers import log_uniform
from metanneal_modeling.variables import VariableKind

_TRIES = 8
_LONGEST_CHAIN = 5
_FURTHER_LINK = 0.15
_LONGEST_SEARCH = 48


def whole_step(span: int, rng: Random) -> int:
    """Up or down, mostly by little."""
    size = 1 if rng.uniform() < 0.4 else log_uniform(span, rng)
    return size if rng.uniform() < 0.5 else -size


def another_value(domains: Domains, cell: int, current: int, rng: Random) -> int:
    """One that the free cell allows."""
    low, high = int(domains.low[unsigned(cell)]), int(domains.high[unsigned(cell)])
    if high - low == 1:
        return low + high - current
    if not domains.has_trait(cell, CATEGORICAL):
        step = whole_step(int(domains.span(cell, current)), rng)
        return min(max(current + (-step if current == (high if step > 0 else low) else step), low), high)
    options, value = domains.detail(cell, OPTIONS), current
    for attempt in range(_TRIES + options):
        # Where few options are allowed, draws give way to a search.
        value = current + 1 + rng.below(options - 1) if attempt < _TRIES else value + 1
        value -= options * (value >= options)
        if value != current and domains.allows(cell, value):
            break
    return value


@attrs.frozen(kw_only=True)
class WholeArrayMove(ModelMove):
    has_one_builder: ClassVar[bool] = True

    def edits(self, variable: VariableKind) -> bool:
        return variable.is_independent and not variable.is_real


class _Assign(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        current = int(state[unsigned(cell)])
        if wanted == current or wanted < 0 or not editor.domains.allows(cell, wanted):
            wanted = another_value(editor.domains, cell, current, rng)
        editor.put(state, cell, wanted)


@attrs.frozen(kw_only=True)
class Assign(WholeArrayMove):
    """Flips a bit, or gives a choice or an integer another value."""

    share_of_ones: ClassVar[float] = 0.4

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Assign()


def along_axis(domains: Domains, cell: int, axis: int) -> tuple[int, int, int]:
    """The cell's position on one of its variable's axes that are longer than 1, that axis's length and its stride."""
    row = unsigned(domains.detail(cell, AXES) + axis)
    length, stride = int(domains.axes[row, LENGTH]), int(domains.axes[row, STRIDE])
    return (cell - domains.detail(cell, FIRST)) // stride % length, length, stride


class _Swap(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        domains = editor.domains
        axes, first, size = (
            domains.detail(cell, AXIS_COUNT),
            domains.detail(cell, FIRST),
            domains.detail(cell, SIZE),
        )
        stride, needs_one = 1, domains.has_trait(cell, BIT) and state[unsigned(cell)] == 0
        if axes > 1 and rng.uniform() < 0.85:
            position, size, stride = along_axis(domains, cell, rng.below(axes))
            first, needs_one = cell - position * stride, False
        for _ in range(_TRIES):
            other = first + stride * rng.below(size)
            if needs_one and editor.counts[ONES]:
                other = int(editor.ones[rng.below(editor.counts[ONES])])
            if editor.swap_if_allowed(state, cell, other):
                break


@attrs.frozen(kw_only=True)
class Swap(WholeArrayMove):
    """Exchanges two different values of a variable: in a grid, mostly within one row or column."""

    share_of_ones: ClassVar[float] = 1.0

    def edits(self, variable: VariableKind) -> bool:
        return super().edits(variable) and variable.size > 1

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Swap()


class _Eject(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        domains, history = editor.domains, editor.history
        variable, vacated = domains.variable_of[unsigned(cell)], int(state[unsigned(cell)])
        for link in range(_LONGEST_CHAIN):
            current = int(state[unsigned(cell)])
            if wanted == current or wanted < 0 or not domains.allows(cell, wanted):
                wanted = another_value(domains, cell, current, rng)
            editor.put(state, cell, wanted)
            if link and rng.uniform() > _FURTHER_LINK:
                break
            for _ in range(_LONGEST_SEARCH):
                cell = history.random_cell(rng)
                if cell == NONE:
                    return
                if state[unsigned(cell)] == wanted and domains.variable_of[unsigned(cell)] == variable:
                    break
            else:
                return
            if editor.has(cell):
                return
            wanted = vacated if rng.uniform() < 0.4 else history.earlier_value(cell, rng)


@attrs.frozen(kw_only=True)
class Eject(Swap):
    """Gives an element a value, and moves another that holds this value on, up to a few links deep."""

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Eject()


def related_cell(editor: Editor, cell: int, seeks_cause: bool, rng: Random) -> int:
    """A cell of the same kind that shares a sum, a term or a row with this one, or NONE."""
    graph = editor.dependencies
    node = graph.random_reader(cell, rng)
    for _ in range(4):
        if (
            graph.input_starts[unsigned(node + 1)] - graph.input_starts[unsigned(node)] > 1
            and node < graph.first_group
        ):
            break
        node = graph.random_reader(node, rng)
    other = graph.random_variable(node, editor.memory.old, seeks_cause, rng)[0]
    is_alike = (
        other != NONE and editor.domains.kind_of[unsigned(other)] == editor.domains.kind_of[unsigned(cell)]
    )
    return other if is_alike and other != cell else NONE


class _SwapRelated(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        for _ in range(3):
            other = related_cell(editor, cell, state[unsigned(cell)] == 0, rng)
            if other != NONE and editor.swap_if_allowed(state, cell, other):
                break


@attrs.frozen(kw_only=True)
class SwapRelated(WholeArrayMove):
    """Exchanges two values that share a sum or a constraint, such as a 1 and a 0 of one row."""

    share_of_ones: ClassVar[float] = 1.0

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _SwapRelated()
