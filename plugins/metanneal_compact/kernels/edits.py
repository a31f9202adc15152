"""Adds and removes a network's units and terms. The new weights are off the grid, and wait for a refit."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import not_inlined
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.gradient import Gradient
from metanneal_compact.kernels.layout import (
    FIRST,
    HEADER,
    HIDDEN_BITS,
    LEVEL_STEP,
    MAX_LEVEL,
    NO_INPUT,
    OUTPUT_BITS,
    OUTPUTS,
    SECOND,
    TERMS,
    UNITS,
    ZERO_LEVEL,
)
from metanneal_compact.kernels.size import NUMBER

UNIT, INPUT, PRODUCT, THRESHOLD = range(4)
PROBES = 8
"""How many random terms are tried for each one that is added."""
_PROBE_BLOCKS = 4
_NEW_WEIGHT = 1e-4
_NOISE = 0.7
"""The spread of the log of the random factor on an importance, so that not always the weakest goes."""


def _drop_column(state: np.ndarray, first_row: int, end_row: int, column: int, last: int) -> None:
    for row in range(first_row, end_row):
        for at in range(column, last):
            state[row, at] = state[row, at + 1]
        state[row, last] = 0


@not_inlined
def drop_term(state: np.ndarray, term: int) -> None:
    _drop_column(state, FIRST, SECOND + 1, term, layout.term_count(state))
    _drop_column(state, layout.first_layer(state), layout.end_row(state), term, layout.term_count(state))
    state[HEADER, TERMS] -= 1


def remove_term(state: np.ndarray, term: int) -> None:
    """An input's products and thresholds go with it."""
    removed, is_input = state[FIRST, term], state[SECOND, term] == NO_INPUT
    for other in range(layout.term_count(state), 0, -1):
        if other == term or (
            is_input and (state[FIRST, other] == removed or state[SECOND, other] == removed)
        ):
            drop_term(state, other)


@not_inlined
def remove_unit(state: np.ndarray, unit: int) -> None:
    """Remove one of at least two units, which are counted from 1."""
    first, end = layout.first_unit(state), layout.end_row(state)
    _drop_column(state, OUTPUTS, first, unit, layout.unit_count(state))
    for row in range(first + unit - 1, end):
        for column in range(layout.term_count(state) + 1):
            state[row, column] = state[row + 1, column] if row + 1 < end else 0
    state[HEADER, UNITS] -= 1


def make_linear(state: np.ndarray) -> None:
    """Replace the hidden layer by its mean slope."""
    first, units = layout.first_unit(state), layout.unit_count(state)
    for output in range(OUTPUTS, first):
        outgoing = state[output].copy()
        for column in range(state.shape[1]):
            state[output, column] = outgoing[0] if column == 0 else 0
            for unit in range(units):
                state[output, column] += 0.5 * outgoing[unit + 1] * state[first + unit, column]
    for row in range(first, first + units):
        for column in range(state.shape[1]):
            state[row, column] = 0
    state[HEADER, UNITS], state[HEADER, OUTPUT_BITS] = 0, state[HEADER, HIDDEN_BITS]


def make_hidden(state: np.ndarray) -> None:
    """Turn a linear model's outputs into hidden units. A single output also gets its negative."""
    first, outputs = layout.first_unit(state), layout.output_count(state)
    units = min(max(outputs, 2), len(state) - first)
    for unit in range(units):
        for column in range(layout.term_count(state) + 1):
            sign = 1 if unit < outputs else -1
            state[first + unit, column] = sign * state[OUTPUTS + unit % outputs, column]
    for output in range(outputs):
        for column in range(state.shape[1]):
            state[OUTPUTS + output, column] = 0
    for unit in range(units):
        state[OUTPUTS + unit % outputs, unit + 1] = 1 if unit < outputs else -1
    state[HEADER, UNITS], state[HEADER, HIDDEN_BITS] = units, state[HEADER, OUTPUT_BITS]


def _has_term(state: np.ndarray, first: int, second: int) -> bool:
    found = False
    for term in range(1, layout.term_count(state) + 1):
        found |= state[FIRST, term] == first and state[SECOND, term] == second
    return found


class Editor(NamedTuple):
    gradient: Gradient
    spreads: np.ndarray
    """Each candidate input's standard deviation."""
    kinds: np.ndarray
    max_products: int
    """The limit on products and thresholds together."""

    @not_inlined
    def add_unit(self, state: np.ndarray, rng: Any) -> bool:
        """The new unit's boundary passes midway between two random rows, as in the constructive method's pool."""
        row, inputs = layout.end_row(state), self.gradient.forward.inputs
        if row == len(state):
            return False
        if not layout.unit_count(state):
            make_hidden(state)
            return True
        blocks, rows = len(inputs), inputs.shape[2]
        one = inputs[rng.below(blocks), :, rng.below(rows)]
        other = inputs[rng.below(blocks), :, rng.below(rows)]
        largest = _NEW_WEIGHT
        for term in range(1, layout.term_count(state) + 1):
            at = int(state[FIRST, term])
            state[row, term] = (one[at] - other[at]) * (state[SECOND, term] == NO_INPUT) + 0.1 * rng.normal()
            state[row, 0] -= state[row, term] * (one[at] + other[at]) / 2
            largest = max(largest, abs(state[row, term]))
        for column in range(layout.term_count(state) + 1):
            state[row, column] *= 0.6 / largest
        state[HEADER, UNITS] += 1
        for output in range(OUTPUTS, layout.first_unit(state)):
            state[output, layout.unit_count(state)] = _NEW_WEIGHT
        return True

    @not_inlined
    def add_term(self, state: np.ndarray, kind: int, rng: Any) -> bool:
        """Of a few random inputs, or products or thresholds of those in use, add the one with the steepest slope."""
        before = layout.term_count(state)
        if kind != INPUT and before - layout.input_count(state) >= self.max_products:
            return False
        for _ in range(3 * PROBES):
            first, second = rng.below(len(self.spreads)), NO_INPUT
            if kind == THRESHOLD:
                first = int(state[FIRST, 1 + rng.below(before)])
                second = self.random_level(first, rng)
            elif kind == PRODUCT:
                one = int(state[FIRST, 1 + rng.below(before)])
                other = one if rng.uniform() < 0.25 else int(state[FIRST, 1 + rng.below(before)])
                first, second = min(one, other), max(one, other)
            term = layout.term_count(state) + 1
            if term <= before + PROBES and not _has_term(state, first, second):
                state[FIRST, term], state[SECOND, term], state[HEADER, TERMS] = first, second, term
        if layout.term_count(state) == before:
            return False
        best = self.steepest_term(state, before + 1, rng)
        for term in range(layout.term_count(state), before, -1):
            if term != best:
                drop_term(state, term)
        for row in range(layout.first_layer(state), layout.end_row(state)):
            state[row, before + 1] = _NEW_WEIGHT
        return True

    def random_level(self, tested: int, rng: Any) -> int:
        """At a random row's value. A category has none, and so is proposed as the input that it already is."""
        inputs = self.gradient.forward.inputs
        level = math.floor(inputs[rng.below(len(inputs)), tested, rng.below(inputs.shape[2])] / LEVEL_STEP)
        return (
            ZERO_LEVEL + min(max(level, -MAX_LEVEL), MAX_LEVEL) if self.kinds[tested] == NUMBER else NO_INPUT
        )

    def steepest_term(self, state: np.ndarray, first_term: int, rng: Any) -> int:
        gradient, blocks = self.gradient, len(self.gradient.loss.weights)
        gradient.clear(state)
        start, best, steepest = rng.below(blocks), first_term, 0.0
        for block in range(min(blocks, _PROBE_BLOCKS)):
            gradient.add_loss(state, (start + block) % blocks)
        for term in range(first_term, layout.term_count(state) + 1):
            slope = 0.0
            for row in range(layout.first_layer(state), layout.end_row(state)):
                slope += gradient.values[row, term] ** 2
            if slope > steepest:
                best, steepest = term, slope
        return best

    @not_inlined
    def weakest_term(self, state: np.ndarray, last: int, rng: Any) -> int:
        """A term of low importance among the first `last`, or 0. The only input is never chosen."""
        weakest, least, inputs = 0, math.inf, layout.input_count(state)
        importances = np.zeros(last + 1)
        for row in range(layout.first_layer(state), layout.end_row(state)):
            outgoing = layout.outgoing_norm(state, row)
            for term in range(1, last + 1):
                importances[term] += (state[row, term] * outgoing) ** 2
        for term in range(1, last + 1):
            importance = (math.sqrt(importances[term]) + _NEW_WEIGHT) * self.spreads[int(state[FIRST, term])]
            importance *= math.exp(_NOISE * rng.normal())
            if importance < least and (inputs > 1 or state[SECOND, term] != NO_INPUT):
                weakest, least = term, importance
        return weakest

    @not_inlined
    def weakest_unit(self, state: np.ndarray, last: int, rng: Any) -> int:
        """A unit of low importance among the first `last`, or 0. The only unit is never chosen."""
        weakest, least = 0, math.inf
        for unit in range(1, last + 1 if layout.unit_count(state) > 1 else 0):
            row = layout.first_unit(state) + unit - 1
            importance = layout.incoming_norm(state, row) * layout.outgoing_norm(state, row)
            importance *= math.exp(_NOISE * rng.normal())
            if importance < least:
                weakest, least = unit, importance
        return weakest
