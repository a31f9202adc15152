"""Counts a hidden layer's errors under a least-squares output layer (the readout), using only bitsets."""

from typing import NamedTuple

import numpy as np

from metanneal.learning import TrainingSet
from metanneal.parts import compiled, unsigned
from metanneal_constructive.error_counting.bitset import MASKS, WORD, packed, padded, weighted_hamming
from metanneal_constructive.linalg import factorise, solve
from metanneal_constructive.outputs import READOUT_RIDGE

_LARGEST_WEIGHT = 255
_BINS = 256
_SCORE_SCALE = 2**24


class Rows(NamedTuple):
    """The training rows, padded to a multiple of the word size with rows of weight 0."""

    columns: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    signed: np.ndarray
    """The weights, negative for the first class."""
    first_class_weight: float
    fixed_bits: np.ndarray
    """A bitset for each class (of two classes, only for the second), and then one for the constant 1."""
    planes: np.ndarray
    """The bit planes of the weights, rounded to multiples of `quantum`. Only the least-squares fit uses them."""
    quantum: float
    quanta: int


def rows_of(data: TrainingSet) -> Rows:
    weights, targets, classes = data.weights, data.targets, data.targets.max() + 1
    is_whole = (weights == weights.round()).all() and weights.max() <= _LARGEST_WEIGHT
    quantum = 1.0 if is_whole else float(weights.max()) / _LARGEST_WEIGHT
    quanta = np.maximum(np.round(weights / quantum), 1).astype(np.int64)
    flags = np.vstack((targets == np.arange(int(classes == 2), classes)[:, None], targets >= 0))
    return Rows(
        columns=padded(np.insert(data.inputs, 0, 1.0, axis=1).T),
        targets=padded(targets.astype(np.int32)),
        weights=padded(weights),
        signed=padded(np.where(targets == 0, -weights, weights)),
        first_class_weight=float(weights[targets == 0].sum()),
        fixed_bits=packed(flags),
        planes=packed((quanta >> np.arange(int(quanta.max()).bit_length())[:, None]) & 1 == 1),
        quantum=quantum,
        quanta=int(quanta.sum()),
    )


class Readout(NamedTuple):
    rows: Rows
    bits: np.ndarray
    """One bitset on each line: first `rows.fixed_bits`, then the units' outputs, which the cost fills in."""
    members: np.ndarray
    """The lines of `bits` that form the layer being scored, starting with the constant."""
    products: np.ndarray
    """The Gram matrix: the weighted dot product of every two lines, with bits read as -1 and 1."""
    scores: np.ndarray
    highest: np.ndarray
    winners: np.ndarray

    def product(self, first: int, second: int) -> float:
        rows = self.rows
        return rows.quantum * (
            rows.quanta - 2 * weighted_hamming(self.bits[first], self.bits[second], rows.planes)
        )

    @compiled
    def update_products(self, line: int, count: int) -> None:
        """Compute a line's products with the classes and with the first `count` members."""
        classes = len(self.rows.fixed_bits) - 1
        for place in range(classes + count):
            other = place if place < classes else self.members[place - classes]
            self.products[line, other] = self.products[other, line] = self.product(line, other)

    @compiled
    def errors(self, count: int) -> float:
        """Fit the readout to the first `count` members, and return the weight of the misclassified rows."""
        members, classes = self.members, len(self.rows.fixed_bits) - 1
        matrix = np.empty((count + 1, count))
        votes = matrix[count]
        for row in range(count):
            for column in range(row + 1):
                matrix[row, column] = self.products[members[row], members[column]]
            matrix[row, row] += READOUT_RIDGE
        factorise(matrix, count, READOUT_RIDGE)
        for label in range(classes):
            for row in range(count):
                votes[row] = self.products[members[row], label]
            solve(matrix, count, votes)
            if classes == 1:
                return self.errors_at_best_threshold(votes)
            self.score_rows(votes, float(_SCORE_SCALE // 16))
            self.update_winners(label)
        errors = 0.0
        for row in range(len(self.winners)):
            errors += self.rows.weights[row] * (self.winners[row] != self.rows.targets[row])
        return errors

    @compiled
    def score_rows(self, votes: np.ndarray, scale: float) -> None:
        """Score every row. Integer arithmetic gives rows with equal hidden outputs exactly equal scores."""
        scores, base = self.scores, 0
        for place in range(len(votes)):
            base -= round(votes[place] * scale)
        for row in range(len(scores)):
            scores[row] = base
        for place in range(len(votes)):
            words, vote = self.bits[self.members[place]], np.int32(2 * round(votes[place] * scale))
            for word in range(len(words)):
                bits = words[word]
                for bit in range(WORD):
                    scores[unsigned(word * WORD + bit)] += vote if bits & MASKS[bit] else np.int32(0)

    def update_winners(self, label: int) -> None:
        scores, highest, winners = self.scores, self.highest, self.winners
        for row in range(len(scores)):
            wins = (scores[row] > highest[row]) | (label == 0)
            highest[row] = scores[row] if wins else highest[row]
            winners[row] = label if wins else winners[row]

    def errors_at_best_threshold(self, votes: np.ndarray) -> float:
        """Return the fewest errors at any of some evenly spaced thresholds. A histogram avoids a sort."""
        length = 1e-300
        for place in range(len(votes)):
            length += abs(votes[place])
        self.score_rows(votes, _SCORE_SCALE / length)
        scores, signed = self.scores, self.rows.signed
        lowest = highest = scores[0]
        for row in range(len(scores)):
            lowest, highest = min(lowest, scores[row]), max(highest, scores[row])
        origin = np.int64(lowest)  # Avoids int32 overflow in NumPy. numba widens to int64 by itself.
        histogram, width = np.zeros(_BINS), ((_BINS << 32) - 1) // (highest - origin + 1)
        for row in range(len(scores)):
            histogram[unsigned((scores[row] - origin) * width >> 32)] += signed[row]
        errors = fewest = self.rows.first_class_weight
        for index in range(_BINS):
            errors += histogram[index]
            fewest = min(fewest, errors)
        return max(fewest, 0.0)


def new_readout(rows: Rows, lines: int) -> Readout:
    fixed = len(rows.fixed_bits)
    bits = np.zeros((fixed + lines, rows.fixed_bits.shape[1]), np.uint32)
    bits[:fixed] = rows.fixed_bits
    per_row = (np.zeros(len(rows.weights), np.int32) for _ in range(3))
    return Readout(rows, bits, np.full(lines + 1, fixed - 1), np.zeros((len(bits), len(bits))), *per_row)
