"""The rough changes to a contest's units that a refit then makes good."""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import Random, compiled
from metanneal_constructive.default_method.samples import Samples
from metanneal_constructive.state.changes import put
from metanneal_constructive.state.layout import (
    CONTEST,
    FIRST_VOTE,
    OFFSET,
    TYPE,
    VOTE,
    lay_out,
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

_RIVALS = 16


def draw(bounds: np.ndarray, rng: Random) -> int:
    """An index, given cumulative odds."""
    index, drawn = 0, rng.uniform() * bounds[-1]
    while bounds[index] <= drawn:
        index += 1
    return index


class Editor(NamedTuple):
    samples: Samples
    type_bounds: np.ndarray
    """Cumulative odds by type, from EMPTY."""
    most_inputs: np.ndarray
    has_square: np.ndarray
    """For each column, whether it takes more than two values."""
    promise: np.ndarray
    """For each contest and input, how likely the input is to be tried."""
    merits: np.ndarray
    """For each column; `reshape` keeps those with most."""

    def edit(self, edit: int, units: np.ndarray, count: int, room: int, rng: Random) -> int:
        """Edit the first `count` units, and return how many that makes, up to `room`; 0 if it cannot."""
        unit, contest, fresh = units[rng.below(count)], int(units[0, CONTEST]), 0
        if edit == RESTART:
            count, fresh = 0, 1 + rng.below(min(count + 2, room))
        elif edit in (ADD, SPLIT) and count == room:
            return 0
        elif edit == ADD:
            _quieten(units[:count])
            fresh = 1
        elif edit in (REMOVE, REPLACE):
            put(units[count - 1], unit)
            count, fresh = count - 1, int(edit == REPLACE)
            if fresh:
                _quieten(units[:count])
        elif edit == SPLIT:
            _split(unit, units[count], rng)
            count += 1
        elif edit != NONE and not self.change_terms(edit, unit, rng):
            return 0
        for place in range(count, count + fresh):
            self.create(units[place], contest, draw(self.type_bounds, rng), rng.uniform() < 0.3, rng)
        return count + fresh

    def change_terms(self, edit: int, unit: np.ndarray, rng: Random) -> bool:
        merits, unit_type, used = self.merits, int(unit[TYPE]), self.weigh_inputs(unit)
        keep = used
        if edit == RETYPE:
            unit_type = draw(self.type_bounds, rng)
        elif edit == PRUNE:
            keep = 1 + rng.below(max(used - 1, 0))
        else:
            keep = min(len(merits) - 1 if rng.uniform() < 0.25 else used + 1, self.most_inputs[unit_type])
        if keep == used and unit_type == unit[TYPE]:
            return False
        for column in range(1, len(merits)):
            if merits[column]:
                merits[column] *= math.exp(0.3 * rng.normal())
            else:  # Behind every input that the unit has.
                merits[column] = -1 / (self.promise[int(unit[CONTEST]), column - 1] * (1 - rng.uniform()))
        self.reshape(unit, unit_type, keep)
        return True

    @compiled
    def weigh_inputs(self, unit: np.ndarray) -> int:
        """Give each of a unit's inputs the merit of how sure its weights are not to be 0, and count them."""
        terms, weights, variances, used = terms_of(unit), weights_of(unit), variances_of(unit), 0
        self.merits.fill(0.0)
        for term in range(1, len(terms)):
            first, second = divmod(int(terms[term]), len(self.merits))
            merit = 1e-30 + weights[term] * weights[term] / max(variances[term], 1e-12)
            self.merits[second] += merit
            self.merits[first] += merit * (first != second)
            used += first == 0
        return used

    @compiled
    def reshape(self, unit: np.ndarray, unit_type: int, keep: int) -> None:
        merits, keep = self.merits, min(keep, self.most_inputs[unit_type])
        merits[0] = -math.inf
        for _ in range(keep):
            best = 0
            for column in range(1, len(merits)):
                if merits[column] > merits[best]:
                    best = column
            merits[best] = -math.inf
        chosen, count = np.zeros(keep + 1, np.int64), 1
        for column in range(1, len(merits)):
            if merits[column] == -math.inf:
                chosen[count], count = column, count + 1
        lay_out(unit, unit_type, chosen[:count], self.has_square)

    def create(self, unit: np.ndarray, contest: int, unit_type: int, is_sparse: bool, rng: Random) -> None:
        """A unit at right angles to a dipole: a row, and the nearest of a few of the other class."""
        columns, starts, counts = (
            self.samples.columns,
            self.samples.starts[contest],
            self.samples.counts[contest],
        )
        side = rng.below(2)
        row, rival, nearest = starts[side] + rng.below(counts[side]), starts[1 - side], math.inf
        for _ in range(_RIVALS):
            other, distance = starts[1 - side] + rng.below(counts[1 - side]), 0.0
            for column in range(1, len(columns)):
                distance += (np.float64(columns[column, row]) - np.float64(columns[column, other])) ** 2
            if 0 < distance < nearest:
                rival, nearest = other, distance
        for column in range(1, len(columns)):
            self.merits[column] = self.promise[contest, column - 1] * rng.uniform()
        unit.fill(0.0)
        self.reshape(unit, unit_type, 1 + rng.below(3) if is_sparse else len(columns))
        unit[CONTEST], unit[VOTE] = contest, FIRST_VOTE
        self.cross(unit, row if side == 0 else rival, rival if side == 0 else row)

    @compiled
    def cross(self, unit: np.ndarray, low: int, high: int) -> None:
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
def _quieten(units: np.ndarray) -> None:
    """Shrink the votes, so that a newcomer's can matter."""
    loudest = FIRST_VOTE
    for unit in units:
        loudest = max(loudest, abs(unit[VOTE]), abs(unit[OFFSET]) * len(units))
    for unit in units:
        unit[VOTE] *= FIRST_VOTE / loudest
        unit[OFFSET] *= FIRST_VOTE / loudest


def _split(unit: np.ndarray, twin: np.ndarray, rng: Random) -> None:
    """Into two that lean apart, and that make the old decision only where both or either of them do."""
    unit[VOTE] /= 2
    put(unit, twin)
    twin[OFFSET] = unit[VOTE] * (2 * rng.below(2) - 1)
    weights, twins, squares = weights_of(unit), weights_of(twin), 0.0
    for weight in weights:
        squares += weight * weight
    for term in range(len(weights)):
        lean = 0.5 * math.sqrt(squares / len(weights)) * rng.normal()
        weights[term] += lean
        twins[term] -= lean
