"""Instructions that read a kernel's fields, and that index arrays."""

import numpy as np

from metanneal.compiler.backend.direct.values import (
    BOOL,
    INT,
    NONE,
    REAL,
    UNSIGNED,
    Code,
    Value,
    constant,
    llvm_types,
    require,
    stored_type,
    tuple_of,
)
from metanneal.compiler.layout import Layout, width

_TYPES = {"b": BOOL, "i": INT, "u": UNSIGNED, "f": REAL}


def from_stored(code: Code, operand: str, dtype: np.dtype) -> Value:
    kind = stored_type(dtype)
    if dtype.kind == "b":
        operand = code.compute(f"icmp ne i8 {operand}, 0")
    elif dtype.itemsize < 8:
        operand = code.compute(f"{'sext' if dtype.kind == 'i' else 'zext'} {kind} {operand} to i64")
    return Value(_TYPES[dtype.kind], (operand,))


def as_stored(code: Code, value: Value, dtype: np.dtype) -> str:
    """With its LLVM type in front."""
    kind, operand = stored_type(dtype), code.convert(value, _TYPES[dtype.kind]).only
    if dtype.itemsize < 8:
        operand = code.compute(
            f"zext i1 {operand} to i8" if dtype.kind == "b" else f"trunc i64 {operand} to {kind}"
        )
    return f"{kind} {operand}"


def field(code: Code, kernel: Value, name: str) -> Value:
    at, children = kernel.type.detail._fields.index(name), kernel.type.children
    return _read(code, children[at], kernel.only, sum(map(width, children[:at])))


def _read(code: Code, layout: Layout, words: str, first: int) -> Value:
    def place(at: int) -> str:
        return code.compute(f"getelementptr inbounds i64, i64* {words}, i64 {first + at}")

    def word(at: int, kind: str) -> str:
        address = place(at) if kind == "i64" else code.compute(f"bitcast i64* {place(at)} to {kind}*")
        return code.compute(f"load {kind}, {kind}* {address}, !invariant.load !{{}}")

    match layout.kind:
        case "kernel" | "method":
            return Value(layout, (place(0),))
        case "array" | "address":
            require(layout.kind == "address" or layout.detail[3] == "C", "an array in Fortran's order")
            return Value(layout, tuple(word(*each) for each in enumerate(llvm_types(layout))))
        case "number":
            return from_stored(code, word(0, stored_type(layout.detail)), layout.detail)
        case "flag" | "function":
            return constant(layout.detail)
        case "none":
            return NONE
    require(layout.kind == "tuple" and layout.detail is None, f"a field of the kind {layout.kind}")
    items = []
    for child in layout.children:
        items.append(_read(code, child, words, first))
        first += width(child)
    return tuple_of(items)


def shape_of(array: Value) -> list[Value]:
    return [Value(INT, (length,)) for length in array.operands[1:]]


def product(code: Code, first: str, lengths: tuple[str, ...]) -> str:
    for length in lengths:
        first = code.compute(f"mul i64 {first}, {length}")
    return first


def length_of(array: Value) -> Value:
    require(array.type.kind == "array" and len(array.operands) > 1, "too many indices")
    return shape_of(array)[0]


def _from_start(code: Code, index: Value, length: str) -> str:
    require(index.type in (INT, UNSIGNED), "an index that is not a whole number")
    if index.type == UNSIGNED or index.only[0].isdigit():
        return index.only
    is_negative = code.compute(f"icmp slt i64 {index.only}, 0")
    wrapped = code.compute(f"add i64 {index.only}, {length}")
    return code.compute(f"select i1 {is_negative}, i64 {wrapped}, i64 {index.only}")


def _address_of_row(code: Code, array: Value, row: str) -> str:
    kind, offset = stored_type(array.type.detail[0]), product(code, row, array.operands[2:])
    return code.compute(f"getelementptr {kind}, {kind}* {array.operands[0]}, i64 {offset}")


def row_of(code: Code, array: Value, index: Value) -> Value:
    """A view with one dimension fewer, which may be none."""
    row = _from_start(code, index, length_of(array).only)
    dtype, dimensions, *rest = array.type.detail
    address = _address_of_row(code, array, row)
    return Value(Layout("array", (dtype, dimensions - 1, *rest)), (address, *array.operands[2:]))


def slice_of(code: Code, array: Value, begin: Value, end: Value) -> Value:
    length = length_of(array).only

    def within(index: Value, low: str) -> str:
        require(index.type == INT, "a slice's bound that is not a signed whole number")
        raised = code.compute(f"call i64 @llvm.smax.i64(i64 {_from_start(code, index, length)}, i64 {low})")
        return code.compute(f"call i64 @llvm.smin.i64(i64 {raised}, i64 {length})")

    first = "0" if begin == NONE else within(begin, "0")
    count = code.compute(f"sub i64 {length if end == NONE else within(end, first)}, {first}")
    return Value(array.type, (_address_of_row(code, array, first), count, *array.operands[2:]))


def loaded(code: Code, view: Value) -> Value:
    """The element of a view with no dimensions. Any other stays a view."""
    dtype, dimensions, *_ = view.type.detail
    if dimensions:
        return view
    kind = stored_type(dtype)
    return from_stored(code, code.compute(f"load {kind}, {kind}* {view.only}"), dtype)


def store(code: Code, element: Value, value: Value) -> None:
    dtype, _, is_writeable, _ = element.type.detail
    require(is_writeable, "writing to a read-only array")
    code.do(f"store {as_stored(code, value, dtype)}, {stored_type(dtype)}* {element.only}")
