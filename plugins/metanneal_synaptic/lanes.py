"""Sixteen rows at once: a vector of float32 that compiled code keeps in registers.

Left to vectorise loops itself, LLVM spends more on checks and remainders than on a small table's rows.
Each function's Python body says what it does, and runs when numba is switched off.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.extending import intrinsic, models, register_model, type_callable

from metanneal.parts import when_compiled

Lanes = Any
WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()


def _vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """The arguments as vectors: a number fills every lane."""
    vectors = []
    for given, value in zip(signature.args, args, strict=True):
        if given != _LANES:
            single = context.cast(builder, value, given, types.float32)
            first = builder.insert_element(_VECTOR(None), single, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _INDICES(None))
        vectors.append(value)
    return vectors


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    @lower_builtin(operation, _LanesType, _LanesType)
    @lower_builtin(operation, _LanesType, types.Number)
    @lower_builtin(operation, types.Number, _LanesType)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, signature, args), flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    line, at = (context.cast(builder, args[index], signature.args[index], types.intp) for index in (1, 2))
    offset = builder.add(builder.mul(line, builder.extract_value(matrix.shape, 1)), at)
    return builder.bitcast(builder.gep(matrix.data, [offset], inbounds=True), _VECTOR.as_pointer())


@intrinsic
def _load(typing_context: Any, matrix: Any, line: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _LANES(matrix, line, at), emit


@when_compiled(_load)
def load(matrix: np.ndarray, line: int, at: int) -> Lanes:
    return matrix[line, at : at + WIDTH].copy()


@intrinsic
def _store(typing_context: Any, matrix: Any, line: Any, at: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.none(matrix, line, at, _LANES), emit


@when_compiled(_store)
def store(matrix: np.ndarray, line: int, at: int, values: Lanes) -> None:
    matrix[line, at : at + WIDTH] = values


@intrinsic
def _filled(typing_context: Any, value: Any) -> Any:
    return _LANES(value), lambda *call: _vectors(*call)[0]


@when_compiled(_filled)
def filled(value: float) -> Lanes:
    return np.full(WIDTH, value, np.float32)


@intrinsic
def _if_above(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right, then, otherwise = _vectors(context, builder, signature, args)
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    return _LANES(left, right, then, otherwise), emit


@when_compiled(_if_above)
def if_above(left: Lanes, right: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return np.array(np.where(left > right, then, otherwise), np.float32)


@intrinsic
def _total(typing_context: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        add_up = cgutils.get_or_insert_function(
            builder.module, function_type, "llvm.vector.reduce.fadd.v16f32"
        )
        single = builder.call(add_up, [ir.FloatType()(-0.0), args[0]], fastmath=["reassoc"])
        return builder.fpext(single, ir.DoubleType())

    return types.float64(_LANES), emit


@when_compiled(_total)
def total(values: Lanes) -> float:
    return float(values.sum())


def aligned_zeros(lines: int, length: int) -> np.ndarray:
    """A matrix for `load` and `store`, placed so that no vector straddles two cache lines."""
    memory = np.zeros(lines * length + WIDTH, np.float32)
    skipped = -memory.ctypes.data % (4 * WIDTH) // 4
    return memory[skipped : skipped + lines * length].reshape(lines, length)
