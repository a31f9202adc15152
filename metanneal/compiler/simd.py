"""Vectors that compiled code keeps in registers: of sixteen float32 values, or wide ones, of 64 numbers of any type.

When LLVM vectorises a short loop itself, its checks and remainder loops cost more than the work.
Vectors support `+ - *`, and those of floats `/`, also with a number. Integers are signed and wrap
around. Of two types the result has the wider, and floats count as wider than integers.
Each function's Python body runs when nothing is compiled.
"""

from typing import Any

import numpy as np

from metanneal.compiler.decorators import Function

Vector = Any
"""The annotation for a vector: an array in Python, and a register in compiled code."""
WIDTH = 16
WIDE = 64
_CACHE_LINE = 64


def _intrinsic(function: Function) -> Function:
    """Compiled code calls the intrinsic of the same name in `backend.simd` instead."""
    function.simd_intrinsic = function.__name__  # type: ignore[attr-defined]
    return function


@_intrinsic
def load(matrix: np.ndarray, line: int, at: int) -> Vector:
    """`matrix[line, at : at + WIDTH]` of a C-contiguous float32 matrix.

    The bounds are not checked, and `at` may run on into the following lines.
    """
    return matrix[line:].ravel()[at : at + WIDTH].copy()


@_intrinsic
def load_wide(matrix: np.ndarray, line: int, at: int) -> Vector:
    """Likewise `WIDE` values, of any type."""
    return matrix[line:].ravel()[at : at + WIDE].copy()


@_intrinsic
def store(matrix: np.ndarray, line: int, at: int, values: Vector) -> None:
    """The reverse of `load` and `load_wide`. Floats that go into an integer matrix are truncated, and must fit."""
    matrix[line, at : at + len(values)] = values


@_intrinsic
def filled(value: float) -> Vector:
    """A float32 vector with `value` in every lane."""
    return np.full(WIDTH, value, np.float32)


@_intrinsic
def filled_wide(value: Any) -> Vector:
    """A wide vector of the type of `value`, with it in every lane."""
    return np.full(WIDE, value)


@_intrinsic
def if_above(left: Vector, right: Vector, then: Vector, otherwise: Vector) -> Vector:
    """`np.where(left > right, then, otherwise)`. Any argument may be a number.

    The vectors compared may differ in type from those chosen, but not in width.
    """
    dtypes = [each.dtype for each in (then, otherwise, left, right) if np.ndim(each)]
    return np.array(np.where(left > right, then, otherwise), dtypes[0] if dtypes else np.float32)


@_intrinsic
def add_where(values: Vector, mask: Vector, added: Vector) -> Vector:
    """`values + added` in the lanes where an int8 `mask` is -1, and `values` where it is 0. `added` may be a number."""
    return np.where(mask, values + added, values)


@_intrinsic
def total(values: Vector) -> float:
    """The sum of the lanes of a float32 vector."""
    return float(values.sum())


@_intrinsic
def add_to(totals: np.ndarray, values: Vector) -> None:
    """Add each lane to its own element of a float64 array."""
    totals[: len(values)] += values


@_intrinsic
def log(values: Vector) -> Vector:
    """The natural logarithms of positive float32 values, to within 2e-6 and the result's own rounding."""
    with np.errstate(divide="ignore"):
        return np.log(values)


@_intrinsic
def uniform_wide(streams: np.ndarray) -> Vector:
    """`WIDE` independent float32 draws from (0, 1], of 31 random bits each. `streams` comes from `random_streams`."""
    first, second = streams
    halves = (first + second).view(np.uint32)
    mixed = first ^ second
    streams[0] = (first << 24 | first >> 40) ^ mixed ^ mixed << 16
    streams[1] = mixed << 37 | mixed >> 27
    return (halves >> 1).astype(np.float32) * np.float32(2**-31) + np.float32(2**-32)


def random_streams(rng: np.random.Generator) -> np.ndarray:
    """The states of one xoroshiro128+ generator for every two lanes."""
    streams = aligned_zeros(2, WIDE // 2, np.uint64)
    streams[:] = rng.integers(1, 2**64, streams.shape, np.uint64)
    return streams


def aligned_zeros(lines: int, length: int, dtype: Any = np.float32) -> np.ndarray:
    """A matrix for `load` and `store`, placed so that no vector straddles two cache lines."""
    memory = np.zeros(lines * length * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    skipped = -memory.ctypes.data % _CACHE_LINE
    return memory[skipped : skipped - _CACHE_LINE].view(dtype).reshape(lines, length)
