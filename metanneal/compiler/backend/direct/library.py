"""What operators and NumPy's functions do with single numbers: one instruction, or a function in the subset."""

import math
import operator
from typing import Any

import numpy as np

from metanneal.compiler.backend.direct.values import BOOL, INT, NUMBERS, REAL, SCALARS, Layout


def _truncated_quotient(a: int, b: int) -> int:
    """The processor's division, which must get neither 0 nor -1 as `b`."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _whole_divmod(a: int, b: int) -> tuple[int, int]:
    if b == 0 or b == -1:
        return a * b, 0
    quotient = _truncated_quotient(a, b)
    rest = a - quotient * b
    return (quotient - 1, rest + b) if rest and (rest ^ b) < 0 else (quotient, rest)


def _real_divmod(a: float, b: float) -> tuple[float, float]:
    rest = math.fmod(a, b)
    if b == 0:
        return a / b, rest
    quotient = (a - rest) / b
    if rest == 0:
        rest = math.copysign(0.0, b)
    elif (b < 0) != (rest < 0):
        quotient, rest = quotient - 1, rest + b
    if quotient == 0:
        return math.copysign(0.0, a / b), rest
    whole = np.floor(quotient)
    return whole + (quotient - whole > 0.5), rest


def _whole_power(base: int, exponent: int) -> int:
    """NumPy refuses a negative exponent. Here the result is rounded towards 0."""
    if exponent < 0:
        return (base if exponent & 1 else 1) if abs(base) == 1 else 0
    result = 1
    while exponent:
        result, base, exponent = result * base if exponent & 1 else result, base * base, exponent // 2
    return result


def _shifted_left(a: int, places: int) -> int:
    return a << places


def _shifted_right(a: int, places: int) -> int:
    return a >> places


def fill(vector: Any, value: Any) -> None:
    for index in range(len(vector)):
        vector[np.uint64(index)] = value


_FOR_EVERY_TYPE = {
    min: lambda a, b: b if b < a else a,
    max: lambda a, b: b if b > a else a,
    np.minimum: lambda a, b: a if a < b or a != a else b,
    np.maximum: lambda a, b: a if a > b or a != a else b,
}
_FOR_INT_AND_REAL = {
    operator.floordiv: lambda a, b: divmod(a, b)[0],
    operator.mod: lambda a, b: divmod(a, b)[1],
    np.floor_divide: lambda a, b: a // b,
    np.remainder: lambda a, b: a % b,
    np.power: lambda a, b: a**b,
    np.absolute: lambda a: abs(a),
    np.square: lambda a: a * a,
    np.negative: lambda a: -a,
    np.sign: lambda a: (a > 0) - (a < 0) if a == a else a,
    np.isnan: lambda a: a != a,
    np.isfinite: lambda a: abs(a) < math.inf,
    math.isnan: lambda a: a != a,
    math.isfinite: lambda a: abs(a) < math.inf,
}
FUNCTIONS: dict[tuple[Any, Layout], Any] = {
    **{(key, kind): body for key, body in _FOR_EVERY_TYPE.items() for kind in NUMBERS},
    **{(key, kind): body for key, body in _FOR_INT_AND_REAL.items() for kind in (INT, REAL)},
    **{(key, INT): lambda a: a for key in (np.floor, np.ceil, np.trunc)},
    **{(np.invert, kind): lambda a: ~a for kind in (BOOL, INT)},
    (divmod, INT): _whole_divmod,
    (divmod, REAL): _real_divmod,
    (operator.pow, INT): _whole_power,
    (operator.lshift, INT): lambda a, places: _shifted_left(a, places) if 0 <= places < 64 else 0,
    (operator.rshift, INT): lambda a, places: _shifted_right(a, places if 0 <= places < 64 else 63),
}
"""By the function and its arguments' type. An instruction comes first, where there is one too."""

_WHOLE = {"add": "add", "sub": "sub", "mul": "mul", "and_": "and", "or_": "or", "xor": "xor"}
_REAL = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
_COMPARED = {
    "lt": "slt olt",
    "le": "sle ole",
    "gt": "sgt ogt",
    "ge": "sge oge",
    "eq": "eq oeq",
    "ne": "ne une",
}
_UNARY_IN_C = {
    **{name: f"llvm.{name}.f64" for name in ("sqrt", "floor", "ceil", "rint", "trunc")},
    **{name: name for name in ("exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "tanh")},
    "arctan": "atan",
}
_IN_C = {
    **{getattr(np, name): (symbol, 1) for name, symbol in _UNARY_IN_C.items()},
    **{getattr(math, name): (_UNARY_IN_C[name], 1) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh")},
    abs: ("llvm.fabs.f64", 1),
    operator.pow: ("pow", 2),
    math.fmod: ("fmod", 2),
    math.copysign: ("llvm.copysign.f64", 2),
    np.hypot: ("hypot", 2),
    np.arctan2: ("atan2", 2),
}
INSTRUCTIONS: dict[tuple[Any, Layout], tuple[str, Layout]] = {
    **{(getattr(operator, name), INT): (f"{word} i64 {{}}, {{}}", INT) for name, word in _WHOLE.items()},
    **{(getattr(operator, name), REAL): (f"{word} double {{}}, {{}}", REAL) for name, word in _REAL.items()},
    **{
        (getattr(operator, name), BOOL): (f"{_WHOLE[name]} i1 {{}}, {{}}", BOOL)
        for name in ("and_", "or_", "xor")
    },
    **{
        (getattr(operator, name), kind): (f"{compare} {word} {SCALARS[kind]} {{}}, {{}}", BOOL)
        for name, words in _COMPARED.items()
        for kind, compare, word in zip((INT, REAL), ("icmp", "fcmp"), words.split(), strict=True)
    },
    **{
        (key, REAL): (f"call double @{symbol}({', '.join(['double {}'] * count)})", REAL)
        for key, (symbol, count) in _IN_C.items()
    },
    (operator.neg, INT): ("sub i64 0, {}", INT),
    (operator.neg, REAL): ("fneg double {}", REAL),
    (operator.invert, BOOL): ("xor i1 {}, true", BOOL),
    (operator.invert, INT): ("xor i64 {}, -1", INT),
    (abs, INT): ("call i64 @llvm.abs.i64(i64 {}, i1 false)", INT),
    (min, INT): ("call i64 @llvm.smin.i64(i64 {}, i64 {})", INT),
    (max, INT): ("call i64 @llvm.smax.i64(i64 {}, i64 {})", INT),
    (_truncated_quotient, INT): ("sdiv i64 {}, {}", INT),
    (_shifted_left, INT): ("shl i64 {}, {}", INT),
    (_shifted_right, INT): ("ashr i64 {}, {}", INT),
}
"""By the function and its arguments' type: a template, and the type of the result."""

KNOWN = frozenset(function for function, _ in (*FUNCTIONS, *INSTRUCTIONS))
