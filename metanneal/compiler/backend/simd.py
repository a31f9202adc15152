"""The numba type, operators and intrinsics behind `compiler.simd`."""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.extending import intrinsic, models, register_model, type_callable

from metanneal.compiler.simd import WIDE, WIDTH


class _VectorType(types.Type):
    def __init__(self, lane: Any, lanes: int) -> None:
        self.lane, self.lanes, self.is_float = lane, lanes, isinstance(lane, types.Float)
        super().__init__(f"Vector of {lanes} {lane}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.lane].get_value_type(), vector.lanes))


_SINGLES = _VectorType(types.float32, WIDTH)
_LOG_SERIES = 1.0000128, -0.49985051, 0.33225872, -0.25472467, 0.22330078, -0.14319848
"""The minimax polynomial for log(1 + x), from the first power on, while 1 + x is between √½ and √2."""
_ROOT_OF_HALF_BITS = int.from_bytes(struct.pack("<f", math.sqrt(0.5)), "little")
_MANTISSA_BITS = 23


def _vector_among(*given: Any) -> _VectorType | None:
    """The type of the vectors among these, or None. Where they differ, the widest counts."""
    vectors = {each for each in given if isinstance(each, _VectorType)}
    if len({each.lanes for each in vectors}) != 1:
        return None
    return max(vectors, key=lambda each: (each.is_float, each.lane.bitwidth))


def _converted(builder: Any, value: Any, given: _VectorType, wanted: _VectorType, llvm_type: Any) -> Any:
    is_wider = wanted.lane.bitwidth > given.lane.bitwidth
    if given.is_float != wanted.is_float:
        return (builder.fptosi if given.is_float else builder.sitofp)(value, llvm_type)
    if given.is_float:
        return (builder.fpext if is_wider else builder.fptrunc)(value, llvm_type)
    return (builder.sext if is_wider else builder.trunc)(value, llvm_type)


def _as_vectors(context: Any, builder: Any, vector: _VectorType, given_types: Any, args: Any) -> list[Any]:
    """A number fills every lane."""
    vectors = []
    for given, value in zip(given_types, args, strict=True):
        if given != vector and isinstance(given, _VectorType):
            value = _converted(builder, value, given, vector, context.get_value_type(vector))
        elif given != vector:
            single = context.cast(builder, value, given, vector.lane)
            first = builder.insert_element(context.get_value_type(vector)(None), single, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.lanes)(None))
        vectors.append(value)
    return vectors


def _define(operation: Callable[..., Any], for_floats: str, for_integers: str = "") -> None:
    @type_callable(operation)
    def result_type(context: Any) -> Any:
        def of(left: Any, right: Any) -> Any:
            vector = _vector_among(left, right)
            return vector if vector and (vector.is_float or for_integers) else None

        return of

    @lower_builtin(operation, _VectorType, _VectorType)
    @lower_builtin(operation, _VectorType, types.Number)
    @lower_builtin(operation, types.Number, _VectorType)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = _as_vectors(context, builder, signature.return_type, signature.args, args)
        if signature.return_type.is_float:
            return getattr(builder, for_floats)(left, right, flags=["contract"])
        return getattr(builder, for_integers)(left, right)


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: _VectorType) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    line, at = (context.cast(builder, args[index], signature.args[index], types.intp) for index in (1, 2))
    offset = builder.add(builder.mul(line, builder.extract_value(matrix.shape, 1)), at)
    address = builder.gep(matrix.data, [offset], inbounds=True)
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


def _emit_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args, signature.return_type), align=1)


@intrinsic
def load(typing_context: Any, matrix: Any, line: Any, at: Any) -> Any:
    return _SINGLES(matrix, line, at), _emit_load


@intrinsic
def load_wide(typing_context: Any, matrix: Any, line: Any, at: Any) -> Any:
    return _VectorType(matrix.dtype, WIDE)(matrix, line, at), _emit_load


@intrinsic
def store(typing_context: Any, matrix: Any, line: Any, at: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = _VectorType(matrix.dtype, values.lanes)
        (lanes,) = _as_vectors(context, builder, stored, [values], args[3:])
        builder.store(lanes, _address(context, builder, signature, args, stored), align=1)
        return context.get_dummy_value()

    return types.none(matrix, line, at, values), emit


def _emit_filled(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _as_vectors(context, builder, signature.return_type, signature.args, args)[0]


@intrinsic
def filled(typing_context: Any, value: Any) -> Any:
    return _SINGLES(value), _emit_filled


@intrinsic
def filled_wide(typing_context: Any, value: Any) -> Any:
    return _VectorType(value, WIDE)(value), _emit_filled


@intrinsic
def if_above(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    chosen = _vector_among(then, otherwise) or _vector_among(left, right) or _SINGLES
    compared = _vector_among(left, right) or chosen

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        compare = builder.fcmp_ordered if compared.is_float else builder.icmp_signed
        is_above = compare(">", *_as_vectors(context, builder, compared, signature.args[:2], args[:2]))
        return builder.select(is_above, *_as_vectors(context, builder, chosen, signature.args[2:], args[2:]))

    return (chosen(left, right, then, otherwise), emit) if chosen.lanes == compared.lanes else None


@intrinsic
def add_where(typing_context: Any, values: Any, mask: Any, added: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        add = builder.fadd if values.is_float else builder.add
        (addend,) = _as_vectors(context, builder, values, [added], args[2:])
        # Without AVX-512's mask registers, LLVM's select between wider lanes takes twice as long as masking bits.
        if "+avx512bw" in context.codegen().magic_tuple()[2]:
            is_set = builder.icmp_signed("<", args[1], args[1].type(None))
            return builder.select(is_set, add(args[0], addend), args[0])
        words = ir.VectorType(ir.IntType(values.lane.bitwidth), values.lanes)
        masked = builder.and_(builder.sext(args[1], words), builder.bitcast(addend, words))
        return add(args[0], builder.bitcast(masked, addend.type))

    return (values(values, mask, added), emit) if mask == _VectorType(types.int8, values.lanes) else None


@intrinsic
def add_to(typing_context: Any, totals: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), values.lanes)
        at = builder.bitcast(context.make_array(totals)(context, builder, args[0]).data, doubles.as_pointer())
        (widened,) = _as_vectors(
            context, builder, _VectorType(types.float64, values.lanes), [values], args[1:]
        )
        builder.store(builder.fadd(builder.load(at, align=8), widened), at, align=8)
        return context.get_dummy_value()

    return (types.none(totals, values), emit) if totals.dtype == types.float64 else None


@intrinsic
def total(typing_context: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), args[0].type])
        add_up = cgutils.get_or_insert_function(
            builder.module, function_type, f"llvm.vector.reduce.fadd.v{WIDTH}f32"
        )
        single = builder.call(add_up, [ir.FloatType()(-0.0), args[0]], fastmath=["reassoc"])
        return builder.fpext(single, ir.DoubleType())

    return types.float64(_SINGLES), emit


def _constant(like: Any, value: float) -> Any:
    return like.type([like.type.element(value)] * like.type.count)


def _multiply_add(builder: Any, left: Any, right: Any, added: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=["contract"]), added, flags=["contract"])


@intrinsic
def log(typing_context: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (singles,) = args
        bits = builder.bitcast(singles, ir.VectorType(ir.IntType(32), values.lanes))
        # The value is 2**exponent times a mantissa between √½ and √2.
        exponent = builder.sub(bits, _constant(bits, _ROOT_OF_HALF_BITS))
        exponent = builder.and_(exponent, _constant(bits, -1 << _MANTISSA_BITS))
        mantissa = builder.bitcast(builder.sub(bits, exponent), singles.type)
        excess, series = builder.fsub(mantissa, _constant(singles, 1.0)), _constant(singles, _LOG_SERIES[-1])
        for coefficient in _LOG_SERIES[-2::-1]:
            series = _multiply_add(builder, series, excess, _constant(singles, coefficient))
        octave = _constant(singles, math.log(2) / 2**_MANTISSA_BITS)
        return _multiply_add(
            builder, series, excess, builder.fmul(builder.sitofp(exponent, singles.type), octave)
        )

    return (values(values), emit) if values.lane == types.float32 else None


@intrinsic
def uniform_wide(typing_context: Any, streams: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def rotated(words: Any, by: int) -> Any:
            return builder.or_(
                builder.shl(words, _constant(words, by)), builder.lshr(words, _constant(words, 64 - by))
            )

        data = context.make_array(streams)(context, builder, args[0]).data
        first_row = builder.bitcast(data, ir.VectorType(ir.IntType(64), WIDE // 2).as_pointer())
        second_row = builder.gep(first_row, [ir.IntType(32)(1)])
        first, second = builder.load(first_row, align=8), builder.load(second_row, align=8)
        mixed = builder.xor(first, second)
        spread = builder.xor(mixed, builder.shl(mixed, _constant(mixed, 16)))
        builder.store(builder.xor(rotated(first, 24), spread), first_row, align=8)
        builder.store(rotated(mixed, 37), second_row, align=8)
        halves = builder.bitcast(builder.add(first, second), ir.VectorType(ir.IntType(32), WIDE))
        whole = builder.sitofp(
            builder.lshr(halves, _constant(halves, 1)), ir.VectorType(ir.FloatType(), WIDE)
        )
        return _multiply_add(builder, whole, _constant(whole, 2.0**-31), _constant(whole, 2.0**-32))

    return (_VectorType(types.float32, WIDE)(streams), emit) if streams.dtype == types.uint64 else None
