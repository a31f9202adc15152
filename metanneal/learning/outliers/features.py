"""Fits an encoding that neither a glitch nor a heavy tail can squash."""

import math
from typing import Any, cast

import attrs
import numpy as np

from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.outliers import gaps
from metanneal.learning.outliers.evidence import Evidence

_HEADROOM = 1.5
_TIGHT = 2
"""The least limit, in multiples of the edge of the bulk."""
_INFLATION = 3
"""A tail that widens a column's spread by less than this factor does no harm."""
_MILD = 6
"""One row's class says little, and a classifier is not misled by a value within this many fences."""
_SHORT_TAIL = 3
"""A column whose values are all within this many times the edge of its bulk needs no closer look."""


def robustly_scaled(
    encoding: Encoding, codes: np.ndarray, targets: np.ndarray, weights: np.ndarray, scaling: str
) -> tuple[Encoding, np.ndarray]:
    """Return the fitted encoding, and a mask of the cells that are glitches.

    `targets` has each row's class, or a row of scaled outputs. The rows should be distinct, since a repeated
    row is no further evidence.
    """
    fitted, is_glitch = encoding.scaled_to(codes, weights, scaling), np.zeros(codes.shape, bool)
    if scaling == "none":
        return fitted, is_glitch
    edges, fences = {}, {}
    for at, column in enumerate(fitted.columns):
        if isinstance(column, Numeric):
            halves = np.abs(codes[:, at] / 2 - column.fill / 2)  # Whole distances could overflow.
            edges[at] = min(2 * gaps.bulk_edge(halves), 1e308) or 1.0
            if (halves > _SHORT_TAIL / 2 * edges[at]).any():
                fences[at] = _fence(np.abs(_measured(column, edges[at]).inputs(codes[:, at])[:, 0]))
    if not any(map(math.isfinite, fences.values())):
        return fitted, is_glitch
    probing = Encoding(tuple(_measured(each, edges.get(at, 1.0)) for at, each in enumerate(fitted.columns)))
    by_input = np.array([fences.get(at, math.inf) for at in probing.input_columns.tolist()])
    evidence, columns = Evidence(probing.inputs(codes), by_input, targets), list(fitted.columns)
    for index in np.flatnonzero(np.isfinite(by_input)):
        at = int(probing.input_columns[index])
        is_glitch[:, at], reach = _screened(evidence, int(index))
        limit = _power_of_two_from(float(reach) * edges[at])
        limited = attrs.evolve(cast(Numeric, encoding.columns[at]), limit=limit)
        columns[at] = limited.scaled_to(codes[:, at], weights, scaling, is_glitch[:, at])
    return attrs.evolve(fitted, columns=tuple(columns)), is_glitch


def _measured(column: Any, edge: float) -> Any:
    """A column whose input is a number's distance from the median, in multiples of the edge of the bulk."""
    return Numeric(column.name, column.fill, column.fill, edge) if isinstance(column, Numeric) else column


def _fence(distances: np.ndarray) -> float:
    """The distance beyond which values would set the scale by themselves, or infinity if none would."""
    rest = distances.copy()
    while (is_far := gaps.detached(rest)).any() and (rest != distances).mean() < 0.1:
        rest[is_far] = 0
    tight = _TIGHT * gaps.bulk_edge(rest)
    if _inflates(rest, tight):
        return tight
    return _HEADROOM * rest.max() if rest.max() < distances.max() else math.inf


def _inflates(distances: np.ndarray, limit: float) -> bool:
    return bool(distances @ distances > _INFLATION**2 * np.square(np.minimum(distances, limit)).sum())


def _screened(evidence: Evidence, index: int) -> tuple[np.ndarray, float]:
    """Return a mask of an input's glitches, and the magnitude at which to clip the other values."""
    distances, fence = np.abs(evidence.values[:, index]), evidence.fences[index]
    is_glitch = np.zeros(len(distances), bool)
    if evidence.targets.ndim == 1 and distances.max() < _MILD * fence and not _inflates(distances, fence):
        return is_glitch, math.inf
    reach = evidence.needed_reach(index)
    while (is_far := gaps.detached(np.where(is_glitch, 0, distances))).any():
        is_real = distances[is_far].min() <= reach or evidence.stand_out(index, np.flatnonzero(is_far))
        if is_real or not gaps.could_be_glitches(is_far | is_glitch):
            break
        is_glitch |= is_far
    limit, kept = _HEADROOM * reach if reach > fence else fence, distances[~is_glitch]
    if _inflates(kept, limit):
        return is_glitch, limit
    return is_glitch, _HEADROOM * kept.max() if is_glitch.any() else math.inf


def _power_of_two_from(limit: float) -> float:
    """Fixed point can clip only at a power of two."""
    return 2.0 ** math.ceil(math.log2(limit)) if limit < 2.0**1023 else math.inf
