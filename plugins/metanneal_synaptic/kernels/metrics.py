"""Kernels of the costs that see only which class each row is given."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled
from metanneal_synaptic.kernels.data import CHUNK
from metanneal_synaptic.lanes import WIDTH, Lanes, filled, if_above, load, store, total

CURRENT, TRIAL, FRESH = range(3)
"""The lines of a kernel's `labels`: the chain's state, the last change to it, and any other state."""


def decide(values: np.ndarray, first_output: int, offset: int) -> Lanes:
    """The index of the first highest output; a lone output picks 1 when it is above 0."""
    highest = load(values, first_output, offset)
    if first_output + 1 == len(values):
        return if_above(highest, 0.0, 1.0, 0.0)
    label = filled(0.0)
    for node in range(first_output + 1, len(values)):
        score = load(values, node, offset)
        label = if_above(score, highest, node - first_output, label)
        highest = if_above(score, highest, score, highest)
    return label


def if_equal(left: Lanes, right: Any, then: Lanes) -> Lanes:
    return if_above(left, right, 0.0, if_above(right, left, 0.0, then))


class Charges(NamedTuple):
    """A judge with a price for giving each class to each row."""

    prices: np.ndarray

    def running(self, labels: np.ndarray, line: int, start: int) -> float:
        """The part of the cost that one chunk of rows settles; never negative."""
        charged = filled(0.0)
        for at in range(start, start + CHUNK, WIDTH):
            for label in range(len(self.prices)):
                charged = charged + if_equal(load(labels, line, at), label, load(self.prices, label, at))
        return total(charged)

    def final(self, labels: np.ndarray, line: int) -> float:
        """The part that needs all rows."""
        return 0.0


class Confusion(NamedTuple):
    """A judge by a score from 0 to 1 of each class's hits, predictions and true rows."""

    truth: np.ndarray
    row_weights: np.ndarray
    actual: np.ndarray
    hits: np.ndarray
    predicted: np.ndarray
    score: Any

    def running(self, labels: np.ndarray, line: int, start: int) -> float:
        return 0.0

    def final(self, labels: np.ndarray, line: int) -> float:
        for label in range(len(self.actual)):
            hits = predicted = filled(0.0)
            for at in range(0, labels.shape[1], WIDTH):
                weights = if_equal(load(labels, line, at), label, load(self.row_weights, 0, at))
                predicted = predicted + weights
                hits = hits + if_equal(load(self.truth, 0, at), label, weights)
            self.hits[label], self.predicted[label] = total(hits), total(predicted)
        return self.actual.sum() * (1 - self.score(self.hits, self.predicted, self.actual))


class Judged(NamedTuple):
    forward: Any
    scratch: Any
    judge: Any
    labels: np.ndarray

    @compiled
    def evaluate(self, state: np.ndarray, limit: float) -> float:
        cost = 0.0
        self.scratch.take(state)
        for start in range(0, self.labels.shape[1], CHUNK):
            values = self.forward.run(start)
            for offset in range(0, CHUNK, WIDTH):
                store(
                    self.labels,
                    FRESH,
                    start + offset,
                    decide(values, self.scratch.wiring.first_output, offset),
                )
            cost += self.judge.running(self.labels, FRESH, start)
            if cost > limit:
                return math.inf
        return cost + self.judge.final(self.labels, FRESH)
