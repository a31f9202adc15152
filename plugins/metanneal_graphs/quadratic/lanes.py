"""A QUBO's coefficients in the narrowest number type that holds every local field."""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import simd
from metanneal_graphs.graph import Adjacency, owners, sum_by_node

_DECIMALS_AND_HALVES = 1000 * 128
_FLOAT32_STEPS = 2**24
_STEPS_IN_A_SMALL_COEFFICIENT = 100
_SHORTEST_BLOCK = 16


class LaneTerms(NamedTuple):
    """The coefficients, in multiples of `unit`.

    An integer coefficient or partial sum may wrap around: the field comes out right as long as it fits.
    """

    linear: np.ndarray
    starts: np.ndarray
    lower_ends: np.ndarray
    """Where each bit's couplings to bits of a lower number end. A total cost counts only those."""
    offsets: np.ndarray
    """For each coupling, where the other bit's lanes begin."""
    weights: np.ndarray
    block: int
    """If the weights have a narrower type than the fields, this many of them can be summed in it."""
    unit: float
    is_exact: int


def lane_terms(linear: np.ndarray, couplings: Adjacency, resolution: float = math.inf) -> LaneTerms:
    """Fields that cannot be exact are held to a hundredth of a small coefficient, and to `resolution`."""
    starts, neighbours, weights = couplings
    middle = linear + sum_by_node(couplings, weights) / 2
    largest_field = float((np.abs(middle) + sum_by_node(couplings, np.abs(weights)) / 2).max())
    dtype, unit, is_exact = _lane_type(
        np.abs(np.concatenate((linear, _distinct_if_few(weights)))), largest_field, resolution
    )

    def converted(values: np.ndarray) -> np.ndarray:
        return (np.rint(values / unit).astype(np.int32) if is_exact else values / unit).astype(dtype)

    lower_ends = starts[:-1] + sum_by_node(couplings, neighbours < owners(couplings)).astype(np.int64)
    offsets = neighbours * np.uint32(simd.WIDE)
    block = int(127 * unit // max(np.abs(weights).max(initial=0), unit)) if dtype is np.int16 else 0
    narrow: np.ndarray = converted(weights).astype(np.int8 if block >= _SHORTEST_BLOCK else dtype)
    return LaneTerms(converted(linear), starts, lower_ends, offsets, narrow, block, unit, int(is_exact))


def _distinct_if_few(weights: np.ndarray) -> np.ndarray:
    return weights[:1] if (np.abs(weights) == np.abs(weights[:1])).all() else weights


def _lane_type(sizes: np.ndarray, largest_field: float, resolution: float) -> tuple[type, float, bool]:
    """The type, the unit, and whether every field is a whole number of units that the type holds exactly."""
    sizes = sizes[sizes > 0]
    unit = _common_factor(sizes)
    if unit and largest_field < _FLOAT32_STEPS * unit:
        steps = round(largest_field / unit)
        return np.int8 if steps < 2**7 else np.int16 if steps < 2**15 else np.float32, unit, True
    finest = unit or np.quantile(sizes, 0.1, method="lower") / _STEPS_IN_A_SMALL_COEFFICIENT
    dtype = np.float32 if largest_field < _FLOAT32_STEPS * min(finest, resolution) else np.float64
    return dtype, float(2.0 ** np.floor(np.log2(largest_field))), False


def _common_factor(sizes: np.ndarray) -> float | None:
    """The largest number of which all are whole multiples, if they are round numbers or multiples of the least."""
    if not len(sizes):
        return 1.0
    for finest in (1.0, 1 / _DECIMALS_AND_HALVES, sizes.min() / 4):
        if sizes.max() < 2.0**40 * finest:
            multiples = sizes / finest
            whole = np.rint(multiples)
            if (np.abs(multiples - whole) <= 1e-14 * multiples).all():
                return float(finest * np.gcd.reduce(whole.astype(np.int64)))
    return None
