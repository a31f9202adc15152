"""Structural changes, applied to the units of a pair of classes before they are refitted."""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import Random, compiled
from metanneal_constructive.default_method.samples import Samples
from metanneal_constructive.state.changes import copy_into
from metanneal_constructive.state.layout import (
    INITIAL_VOTE,
    OFFSET,
    PAIR,
    TYPE,
    VOTE,
    set_terms,
    terms_of,
    variances_of,
    weights_of,
)

EDITS = {
    "add": 0.17,
    "remove": 0.12,
    "replace": 0.12,
    "split": 0.08,
    "retype": 0.14,
    "prune": 0.17,
    "grow": 0.08,
    "restart": 0.12,
    "none": 0.0,
}
ADD, REMOVE, REPLACE, SPLIT, RETYPE, PRUNE, GROW, RESTART, NONE = range(len(EDITS))

_NEIGHBOUR_SAMPLES = 16


def draw(cumulative_odds: np.ndarray, rng: Random) -> int:
    """Draw a random index."""
    index, drawn = 0, rng.uniform() * cumulative_odds[-1]
    while cumulative_odds[index] <= drawn:
        index += 1
    return index


class Editor(NamedTuple):
    samples: Samples
    cumulative_type_odds: np.ndarray
    """For drawing a type of unit. Index 0 is EMPTY."""
    max_inputs: np.ndarray
    has_square: np.ndarray
    """For each column, whether it takes more than two values."""
    input_odds: np.ndarray
    """For each pair of classes and each input, how likely the input is to be tried."""
    scores: np.ndarray
    """A score for each column. `reshape` keeps the columns that score highest."""

    def edit(self, edit: int, units: np.ndarray, count: int, max_count: int, rng: Random) -> int:
        """Edit the first `count` units. Return their new number, or 0 if the edit is not possible."""
        unit, pair, new = units[rng.below(count)], int(units[0, PAIR]), 0
        if edit == RESTART:
            count, new = 0, 1 + rng.below(min(count + 2, max_count))
        elif edit in (ADD, SPLIT) and count == max_count:
            return 0
        elif edit == ADD:
            _shrink_votes(units[:count])
            new = 1
        elif edit in (REMOVE, REPLACE):
            copy_into(units[count - 1], unit)
            count, new = count - 1, int(edit == REPLACE)
            if new:
                _shrink_votes(units[:count])
        elif edit == SPLIT:
            _split(unit, units[count], rng)
            count += 1
        elif edit != NONE and not self.change_terms(edit, unit, rng):
            return 0
        for place in range(count, count + new):
            self.create(units[place], pair, draw(self.cumulative_type_odds, rng), rng.uniform() < 0.3, rng)
        return count + new

    def change_terms(self, edit: int, unit: np.ndarray, rng: Random) -> bool:
        scores, unit_type, used = self.scores, int(unit[TYPE]), self.score_inputs(unit)
        keep = used
        if edit == RETYPE:
            unit_type = draw(self.cumulative_type_odds, rng)
        elif edit == PRUNE:
            keep = 1 + rng.below(max(used - 1, 0))
        else:
            keep = min(len(scores) - 1 if rng.uniform() < 0.25 else used + 1, self.max_inputs[unit_type])
        if keep == used and unit_type == unit[TYPE]:
            return False
        for column in range(1, len(scores)):
            if scores[column]:
                scores[column] *= math.exp(0.3 * rng.normal())
            else:  # A negative score ranks it below every input that the unit already has.
                scores[column] = -1 / (self.input_odds[int(unit[PAIR]), column - 1] * (1 - rng.uniform()))
        self.reshape(unit, unit_type, keep)
        return True

    @compiled
    def score_inputs(self, unit: np.ndarray) -> int:
        """Score each input of a unit by its weights' squares over their variances, and count the inputs."""
        terms, weights, variances, used = terms_of(unit), weights_of(unit), variances_of(unit), 0
        self.scores.fill(0.0)
        for term in range(1, len(terms)):
            first, second = divmod(int(terms[term]), len(self.scores))
            score = 1e-30 + weights[term] * weights[term] / max(variances[term], 1e-12)
            self.scores[second] += score
            self.scores[first] += score * (first != second)
            used += first == 0
        return used

    @compiled
    def reshape(self, unit: np.ndarray, unit_type: int, keep: int) -> None:
        scores, keep = self.scores, min(keep, self.max_inputs[unit_type])
        scores[0] = -math.inf
        for _ in range(keep):
            best = 0
            for column in range(1, len(scores)):
                if scores[column] > scores[best]:
                    best = column
            scores[best] = -math.inf
        chosen, count = np.zeros(keep + 1, np.int64), 1
        for column in range(1, len(scores)):
            if scores[column] == -math.inf:
                chosen[count], count = column, count + 1
        set_terms(unit, unit_type, chosen[:count], self.has_square)

    def create(self, unit: np.ndarray, pair: int, unit_type: int, is_sparse: bool, rng: Random) -> None:
        """Create a unit that separates a random row from the nearest of a few rows of the other class."""
        columns, starts, counts = (
            self.samples.columns,
            self.samples.starts[pair],
            self.samples.counts[pair],
        )
        side = rng.below(2)
        row, neighbour, nearest = starts[side] + rng.below(counts[side]), starts[1 - side], math.inf
        for _ in range(_NEIGHBOUR_SAMPLES):
            other, distance = starts[1 - side] + rng.below(counts[1 - side]), 0.0
            for column in range(1, len(columns)):
                distance += (np.float64(columns[column, row]) - np.float64(columns[column, other])) ** 2
            if 0 < distance < nearest:
                neighbour, nearest = other, distance
        for column in range(1, len(columns)):
            self.scores[column] = self.input_odds[pair, column - 1] * rng.uniform()
        unit.fill(0.0)
        self.reshape(unit, unit_type, 1 + rng.below(3) if is_sparse else len(columns))
        unit[PAIR], unit[VOTE] = pair, INITIAL_VOTE
        self.bisect(unit, row if side == 0 else neighbour, neighbour if side == 0 else row)

    @compiled
    def bisect(self, unit: np.ndarray, low: int, high: int) -> None:
        """Make the unit's boundary the perpendicular bisector of two rows."""
        columns, terms, weights, length = self.samples.columns, terms_of(unit), weights_of(unit), 1e-12
        for term in range(1, len(terms)):
            if terms[term] < len(columns):
                values = columns[int(terms[term])]
                weights[term] = values[high] - values[low]
                weights[0] -= weights[term] * (values[high] + values[low]) / 2
                length += weights[term] * weights[term]
        for term in range(len(terms)):
            weights[term] *= 2 / math.sqrt(length)


@compiled
def _shrink_votes(units: np.ndarray) -> None:
    """Scale the votes down, so that a new unit's vote can affect the result."""
    largest = INITIAL_VOTE
    for unit in units:
        largest = max(largest, abs(unit[VOTE]), abs(unit[OFFSET]) * len(units))
    for unit in units:
        unit[VOTE] *= INITIAL_VOTE / largest
        unit[OFFSET] *= INITIAL_VOTE / largest


def _split(unit: np.ndarray, twin: np.ndarray, rng: Random) -> None:
    """Split a unit into two with opposite random shifts, whose AND or OR takes over its decision."""
    unit[VOTE] /= 2
    copy_into(unit, twin)
    twin[OFFSET] = unit[VOTE] * (2 * rng.below(2) - 1)
    weights, twins, squares = weights_of(unit), weights_of(twin), 0.0
    for weight in weights:
        squares += weight * weight
    for term in range(len(weights)):
        shift = 0.5 * math.sqrt(squares / len(weights)) * rng.normal()
        weights[term] += shift
        twins[term] -= shift
