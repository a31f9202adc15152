"""The distance between two cities, for compiled code."""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled, unsigned

MATRIX, EXACT, ROUNDED, CEILING, ATT, MANHATTAN, MAXIMUM, GEO = range(8)
_EARTH_RADIUS = 6378.388


def geo_radians(points: np.ndarray) -> np.ndarray:
    """Convert from TSPLIB's DDD.MM format. Its published optima assume this pi, and truncated degrees."""
    degrees = np.trunc(points)
    return 3.141592 * (degrees + 5 * (points - degrees) / 3) / 180


class Metric(NamedTuple):
    """`table` is the matrix, or each city's coordinates. One compiled loop serves every rule."""

    rule: int
    table: np.ndarray

    def between(self, origin: int, goal: int) -> float:
        table, here, there = self.table, unsigned(origin), unsigned(goal)
        if self.rule == MATRIX:
            return table[here, there]
        if self.rule > ATT or table.shape[1] != 2:
            return _uncommon(self.rule, table, origin, goal)
        across, up = table[here, 0] - table[there, 0], table[here, 1] - table[there, 1]
        return _from_square(self.rule, across * across + up * up)

    @compiled
    def legs(self, origins: np.ndarray, goals: np.ndarray) -> np.ndarray:
        lengths = np.empty(len(origins))
        for leg in range(len(origins)):
            lengths[leg] = self.between(origins[leg], goals[leg])
        return lengths


class OpenMetric(NamedTuple):
    """A metric in which the legs into one city, or those out of one, are free. The other is -1."""

    closed: Metric
    table: np.ndarray
    into: int
    out_of: int

    def between(self, origin: int, goal: int) -> float:
        return 0.0 if goal == self.into or origin == self.out_of else self.closed.between(origin, goal)

    def legs(self, origins: np.ndarray, goals: np.ndarray) -> np.ndarray:
        return self.closed.legs(origins, goals) * ((goals != self.into) & (origins != self.out_of))


def _from_square(rule: int, square: float) -> float:
    if rule == ROUNDED:
        return np.floor(math.sqrt(square) + 0.5)
    if rule == EXACT:
        return math.sqrt(square)
    return np.ceil(math.sqrt(square / 10 if rule == ATT else square))


@compiled
def _uncommon(rule: int, points: np.ndarray, origin: int, goal: int) -> float:
    if rule == GEO:
        apart = math.cos(points[origin, 1] - points[goal, 1])
        difference = math.cos(points[origin, 0] - points[goal, 0])
        total = math.cos(points[origin, 0] + points[goal, 0])
        cosine = 0.5 * ((1 + apart) * difference - (1 - apart) * total)
        return np.floor(_EARTH_RADIUS * math.acos(min(max(cosine, -1.0), 1.0)) + 1)
    total = square = largest = 0.0
    for axis in range(points.shape[1]):
        gap = abs(points[origin, axis] - points[goal, axis])
        total, square, largest = total + gap, square + gap * gap, max(largest, gap)
    if rule > ATT:
        return np.floor((total if rule == MANHATTAN else largest) + 0.5)
    return _from_square(rule, square)
