"""The numba type, operators and intrinsics behind `compiler.simd`."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.extending import intrinsic, models, register_model, type_callable

from metanneal.compiler.simd import WIDTH

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector16")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_NUMBA_VECTOR = _VectorType()


def _vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """The arguments as vectors: a number fills every lane."""
    vectors = []
    for given, value in zip(signature.args, args, strict=True):
        if given != _NUMBA_VECTOR:
            single = context.cast(builder, value, given, types.float32)
            first = builder.insert_element(_VECTOR(None), single, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _INDICES(None))
        vectors.append(value)
    return vectors


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda left, right: _NUMBA_VECTOR if _NUMBA_VECTOR in (left, right) else None

    @lower_builtin(operation, _VectorType, _VectorType)
    @lower_builtin(operation, _VectorType, types.Number)
    @lower_builtin(operation, types.Number, _VectorType)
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
def load(typing_context: Any, matrix: Any, line: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _NUMBA_VECTOR(matrix, line, at), emit


@intrinsic
def store(typing_context: Any, matrix: Any, line: Any, at: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.none(matrix, line, at, _NUMBA_VECTOR), emit


@intrinsic
def filled(typing_context: Any, value: Any) -> Any:
    return _NUMBA_VECTOR(value), lambda *call: _vectors(*call)[0]


@intrinsic
def if_above(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right, then, otherwise = _vectors(context, builder, signature, args)
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    return _NUMBA_VECTOR(left, right, then, otherwise), emit


@intrinsic
def total(typing_context: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        add_up = cgutils.get_or_insert_function(
            builder.module, function_type, f"llvm.vector.reduce.fadd.v{WIDTH}f32"
        )
        single = builder.call(add_up, [ir.FloatType()(-0.0), args[0]], fastmath=["reassoc"])
        return builder.fpext(single, ir.DoubleType())

    return types.float64(_NUMBA_VECTOR), emit
