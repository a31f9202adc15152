"""Full evaluation of the costs that depend only on each row's predicted class.

A metric's cost is the sum of its `chunk_cost` over all chunks of rows, plus its `global_cost`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled, simd
from metanneal_synaptic.kernels.data import CHUNK

CURRENT, TRIAL, OTHER = range(3)
"""The lines of `labels`: predictions of the current state, of the last proposal, and of any other state."""


def predicted_labels(values: np.ndarray, first_output: int, offset: int) -> simd.Vector:
    """The index of the highest output, the first if tied. A single output predicts 1 when it is above 0."""
    highest = simd.load(values, first_output, offset)
    if first_output + 1 == len(values):
        return simd.if_above(highest, 0.0, 1.0, 0.0)
    label = simd.filled(0.0)
    for node in range(first_output + 1, len(values)):
        score = simd.load(values, node, offset)
        label = simd.if_above(score, highest, node - first_output, label)
        highest = simd.if_above(score, highest, score, highest)
    return label


def if_equal(left: simd.Vector, right: Any, then: simd.Vector) -> simd.Vector:
    return simd.if_above(left, right, 0.0, simd.if_above(right, left, 0.0, then))


class CostMatrix(NamedTuple):
    """A metric that has a cost for each row and predicted class."""

    costs: np.ndarray

    def chunk_cost(self, labels: np.ndarray, line: int, start: int) -> float:
        """The cost of one chunk of rows. It is never negative, so a sum over chunks can stop early."""
        cost = simd.filled(0.0)
        for at in range(start, start + CHUNK, simd.WIDTH):
            for label in range(len(self.costs)):
                cost = cost + if_equal(simd.load(labels, line, at), label, simd.load(self.costs, label, at))
        return simd.total(cost)

    def global_cost(self, labels: np.ndarray, line: int) -> float:
        """The part of the cost that does not decompose into a sum over rows."""
        return 0.0


class ConfusionScore(NamedTuple):
    """A metric of the per-class counts: the total weight of the rows times (1 - score), for a score up to 1."""

    targets: np.ndarray
    row_weights: np.ndarray
    actual: np.ndarray
    correct: np.ndarray
    predicted: np.ndarray
    score: Any

    def chunk_cost(self, labels: np.ndarray, line: int, start: int) -> float:
        return 0.0

    def global_cost(self, labels: np.ndarray, line: int) -> float:
        for label in range(len(self.actual)):
            correct = predicted = simd.filled(0.0)
            for at in range(0, labels.shape[1], simd.WIDTH):
                weights = if_equal(simd.load(labels, line, at), label, simd.load(self.row_weights, 0, at))
                predicted = predicted + weights
                correct = correct + if_equal(simd.load(self.targets, 0, at), label, weights)
            self.correct[label], self.predicted[label] = simd.total(correct), simd.total(predicted)
        return self.actual.sum() * (1 - self.score(self.correct, self.predicted, self.actual))


class TotalMetric(NamedTuple):
    """Evaluates a metric by a full forward pass, and stops early once it exceeds `limit`."""

    forward: Any
    scratch: Any
    metric: Any
    labels: np.ndarray

    @compiled
    def evaluate(self, state: np.ndarray, limit: float) -> float:
        cost = 0.0
        self.scratch.load_weights(state)
        for start in range(0, self.labels.shape[1], CHUNK):
            values = self.forward.run(start)
            for offset in range(0, CHUNK, simd.WIDTH):
                simd.store(
                    self.labels,
                    OTHER,
                    start + offset,
                    predicted_labels(values, self.scratch.wiring.first_output, offset),
                )
            cost += self.metric.chunk_cost(self.labels, OTHER, start)
            if cost > limit:
                return math.inf
        return cost + self.metric.global_cost(self.labels, OTHER)
