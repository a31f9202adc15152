"""Moves on a stretch of neighbouring elements, along one axis of a variable that has several."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned, whole
from metanneal_modeling.kinds.arrays.elements import WholeArrayMove, along_axis, another_value
from metanneal_modeling.search.editor import AXIS_COUNT, Domains, Editor
from metanneal_modeling.search.numbers import log_uniform
from metanneal_modeling.variables import VariableKind

_LONGEST_FILL = 6


def _stretch_around(position: int, length: int, count: int, rng: Random) -> int:
    """Where a stretch of `count` elements that includes `position` begins."""
    return min(max(position - rng.below(count), 0), length - count)


class _Fill(NamedTuple):
    axis: int

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        domains = editor.domains
        position, length, stride = along_axis(domains, cell, self.axis)
        count = 1 + log_uniform(min(length, _LONGEST_FILL) - 1, rng)
        first = cell + (_stretch_around(position, length, count, rng) - position) * stride
        # Spreading a value that is there lengthens a run, and another value starts a new one.
        value = int(state[unsigned(cell)])
        if rng.uniform() < 0.5:
            value = another_value(domains, cell, value, rng)
        for each in range(first, first + count * stride, stride):
            if domains.allows(each, value):
                editor.put(state, each, value)


def _offset_to_another_line(domains: Domains, cell: int, axis: int, rng: Random) -> int:
    other_axis = rng.below(domains.detail(cell, AXIS_COUNT) - 1)
    position, length, stride = along_axis(domains, cell, other_axis + (other_axis >= axis))
    other = rng.below(length - 1)
    return (other + (other >= position) - position) * stride


class _SwapStretches(NamedTuple):
    axis: int
    within_line: int

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        position, length, stride = along_axis(editor.domains, cell, self.axis)
        if self.within_line:
            count = log_uniform(min(length // 2, _LONGEST_FILL), rng)
            begin = _stretch_around(position, length, count, rng)
            distance = rng.below(length - count + 1) - begin
            count, offset = min(count, abs(distance)), distance * stride
        else:
            count = min(1 + log_uniform(2 * length, rng), length)
            begin = _stretch_around(position, length, count, rng)
            offset = _offset_to_another_line(editor.domains, cell, self.axis, rng)
        first = cell + (begin - position) * stride
        for each in range(first, first + count * stride, stride):
            editor.swap_if_allowed(state, each, each + offset)


@attrs.frozen(kw_only=True)
class _GridMove(WholeArrayMove):
    axis: int = attrs.field(default=0, validator=whole())
    """Counted among the axes that are longer than 1."""

    def edits(self, variable: VariableKind) -> bool:
        long_axes = sum(length > 1 for length in variable.shape)
        return super().edits(variable) and long_axes > max(self.axis, 1)


@attrs.frozen(kw_only=True)
class Fill(_GridMove):
    """Gives a short stretch of a grid one value."""

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Fill(self.axis)


@attrs.frozen(kw_only=True)
class SwapLines(_GridMove):
    """Exchanges a stretch of a grid with the same stretch of another line, such as two people's weeks."""

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _SwapStretches(self.axis, 0)


@attrs.frozen(kw_only=True)
class SwapStretches(_GridMove):
    """Exchanges two short stretches of one line of a grid."""

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _SwapStretches(self.axis, 1)
