"""Matrix products, as sums of elementwise ones. A sparse matrix contributes only its entries."""

from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.data import constant
from metanneal_modeling.expressions.nodes import Node, check_size
from metanneal_modeling.operations.bincount import counted
from metanneal_modeling.operations.elementwise import elementwise
from metanneal_modeling.operations.reduce import reduced
from metanneal_modeling.operations.view import reshaped, view


def _check_shapes(left: tuple[int, ...], right: tuple[int, ...]) -> None:
    if not left or not right or left[-1] != right[-min(len(right), 2)]:
        raise InputError(
            f"The shapes {left} and {right} do not fit @, which needs the last axis on the left to be as long "
            "as the first of a vector or matrix on the right. Transpose one with .T."
        )


def matrix_product(left: Node, right: Node) -> Node:
    _check_shapes(left.shape, right.shape)
    axis = -1
    if len(right.shape) > 1:
        axis = -2
        if len(left.shape) > 1:
            right = view(right, lambda array: array[..., None, :, :])
        left = view(left, lambda array: array[..., None])
    products = elementwise("multiply", left, right)
    return reduced("any" if products.dtype == "b" else "sum", products, axis)


def sparse_product(matrix: Any, other: Node, is_on_left: bool) -> Node:
    """`matrix` is a SciPy array in coordinate format."""
    _check_shapes(*((matrix.shape, other.shape) if is_on_left else (other.shape, matrix.shape)))
    if len(other.shape) > 2:
        raise InputError(
            f"A sparse matrix multiplies a vector or a matrix, not shape {other.shape}. Reshape it."
        )
    if not is_on_left:
        return view(sparse_product(matrix.T, view(other, np.transpose), True), np.transpose)
    shape = (matrix.shape[0], *other.shape[1:])
    width, columns = other.shape[1] if len(shape) > 1 else 1, matrix.col
    check_size((matrix.nnz, width))
    picked = view(reshaped(other, (other.shape[0], width)), lambda array: array[columns])
    products = elementwise("multiply", constant(matrix.data[:, None]), picked)
    bins = constant(matrix.row[:, None].astype(np.int64) * width + np.arange(width))
    totals = reshaped(counted(bins, products, shape[0] * width), shape)
    return elementwise("greater", totals, 0) if products.dtype == "b" else totals
