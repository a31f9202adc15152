"""Vectors of sixteen float32 values, which compiled code keeps in registers.

When LLVM vectorises a short loop itself, its checks and remainder loops cost more than the work.
Vectors support `+ - * /`, also with a number. Each function's Python body runs when nothing is compiled.
"""

from typing import Any

import numpy as np

from metanneal.compiler.decorators import Function

Vector = Any
"""The annotation for a vector: an array in Python, and a register in compiled code."""
WIDTH = 16


def _intrinsic(function: Function) -> Function:
    """Compiled code calls the intrinsic of the same name in `backend.simd` instead."""
    function.simd_intrinsic = function.__name__  # type: ignore[attr-defined]
    return function


@_intrinsic
def load(matrix: np.ndarray, line: int, at: int) -> Vector:
    """`matrix[line, at : at + WIDTH]` of a C-contiguous float32 matrix. The bounds are not checked."""
    return matrix[line, at : at + WIDTH].copy()


@_intrinsic
def store(matrix: np.ndarray, line: int, at: int, values: Vector) -> None:
    """The reverse of `load`."""
    matrix[line, at : at + WIDTH] = values


@_intrinsic
def filled(value: float) -> Vector:
    """A vector with `value` in every lane."""
    return np.full(WIDTH, value, np.float32)


@_intrinsic
def if_above(left: Vector, right: Vector, then: Vector, otherwise: Vector) -> Vector:
    """`np.where(left > right, then, otherwise)`. Any argument may be a number."""
    return np.array(np.where(left > right, then, otherwise), np.float32)


@_intrinsic
def total(values: Vector) -> float:
    """The sum of the lanes."""
    return float(values.sum())


def aligned_zeros(lines: int, length: int) -> np.ndarray:
    """A matrix for `load` and `store`, placed so that no vector straddles two cache lines."""
    memory = np.zeros(lines * length + WIDTH, np.float32)
    skipped = -memory.ctypes.data % (4 * WIDTH) // 4
    return memory[skipped : skipped + lines * length].reshape(lines, length)
