"""Calls and returns, within a module and in numba's convention.

A function of the module returns a structure: its result's operands, after a status if it can fail. numba's
functions take a place for the result and one for an exception, and return a status.
"""

from collections.abc import Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numba import types

from metanneal.compiler.backend.direct import storage
from metanneal.compiler.backend.direct.values import (
    BOOL,
    INT,
    NONE,
    Code,
    Path,
    Value,
    constant,
    llvm_types,
    require,
    stored_type,
    tuple_of,
)
from metanneal.compiler.layout import Layout

if TYPE_CHECKING:
    from metanneal.compiler.backend.direct.module import Module

RETURNED, _STATUS = "the returned value", "the status"
_RETURNED_NONE = -2
"""numba's other status for success, beside 0."""


class Definition(NamedTuple):
    name: str
    result: Layout
    can_fail: bool

    @property
    def returned(self) -> Layout:
        return Layout("tuple", None, (INT,) * self.can_fail + (self.result,))

    @property
    def structure(self) -> str:
        return f"{{{', '.join(llvm_types(self.returned))}}}"


class Calls(Code):
    def __init__(self, module: "Module", function: FunctionType) -> None:
        super().__init__()
        self.module, self.function = module, function
        self.returns: list[Path] = []
        self.failures: list[Path] = []
        self.breaks: list[Path] = []
        self.continues: list[Path] = []

    def call_function(self, function: Any, arguments: Sequence[Value]) -> Value:
        callee = self.module.definition_of(function, tuple(each.type for each in arguments))
        passed = ", ".join(["i8* %exception", *tuple_of(arguments).with_llvm_types()])
        structure = callee.structure
        whole = self.compute(f"call {structure} {callee.name}({passed})")
        count = len(llvm_types(callee.returned))
        operands = tuple(self.compute(f"extractvalue {structure} {whole}, {at}") for at in range(count))
        if callee.can_fail:
            self.fail_unless_zero(operands[0])
        return Value(callee.result, operands[callee.can_fail :])

    def call_address(self, signature: Any, address: str, arguments: Sequence[Value]) -> Value:
        passed = self.for_numba(tuple_of(arguments), types.Tuple(signature.args))
        dtype = None if signature.return_type == types.none else dtype_of(signature.return_type)
        kind = "i64" if dtype is None else stored_type(dtype)
        slot = next(self.names)
        self.blocks[0].lines.insert(0, f"{slot} = alloca {kind}")
        passed = [f"{kind}* {slot}", "i8* %exception", *passed]
        function_type = f"i32 ({', '.join(each.split()[0] for each in passed)})"
        function = self.compute(f"bitcast i64* {address} to {function_type}*")
        status = self.compute(f"call i32 {function}({', '.join(passed)})")
        is_none = self.compute(f"icmp eq i32 {status}, {_RETURNED_NONE}")
        status = self.compute(f"sext i32 {status} to i64")
        self.fail_unless_zero(self.compute(f"select i1 {is_none}, i64 0, i64 {status}"))
        return (
            NONE
            if dtype is None
            else storage.from_stored(self, self.compute(f"load {kind}, {kind}* {slot}"), dtype)
        )

    def for_numba(self, value: Value, wanted: Any) -> list[str]:
        """numba passes the members of tuples and of an array's description one by one."""
        if isinstance(wanted, types.BaseAnonymousTuple):
            require(len(value.items()) == len(wanted), "the number of arguments")
            return [
                each for pair in zip(value.items(), wanted, strict=True) for each in self.for_numba(*pair)
            ]
        if value.type.kind == "kernel":
            require(wanted == types.int64, "a kernel as an argument")
            return [f"i64 {self.compute(f'ptrtoint i64* {value.only} to i64')}"]
        if not isinstance(wanted, types.Array):
            return [storage.as_stored(self, value, dtype_of(wanted))]
        described = dtype_of(wanted.dtype), wanted.ndim
        require(
            value.type.kind == "array" and value.type.detail[:2] == described and wanted.layout != "F",
            "an array of another type",
        )
        data, *shape = value.with_llvm_types()
        lengths, itemsize = value.operands[1:], str(described[0].itemsize)
        strides = [
            f"i64 {storage.product(self, itemsize, lengths[axis + 1 :])}" for axis in range(wanted.ndim)
        ]
        size = storage.product(self, "1", lengths)
        return ["i8* null", "i8* null", f"i64 {size}", f"i64 {itemsize}", data, *shape, *strides]

    def fail_unless_zero(self, status: str) -> None:
        failure = self.branch(Value(BOOL, (self.compute(f"icmp eq i64 {status}, 0"),)))
        self.failures.append(Path(failure.block, {_STATUS: Value(INT, (status,))}))

    def finish(self, name: str) -> Definition:
        """End every path in a return."""
        ends = [Path(block, {RETURNED: variables[RETURNED]}) for block, variables in self.returns]
        self.join([*ends, self.path and Path(self.path.block, {RETURNED: NONE})])
        require(self.path and self.path.variables, "results with no common type")
        result = self.path.variables[RETURNED]
        definition = Definition(name, result.type, bool(self.failures))
        self._return(definition, tuple_of([constant(0)] * definition.can_fail + [result]))
        self.join(self.failures)
        if self.path:
            self._return(definition, self.path.variables[_STATUS])
        return definition

    def _return(self, definition: Definition, value: Value) -> None:
        whole = "undef"
        for at, operand in enumerate(value.with_llvm_types()):
            whole = self.compute(f"insertvalue {definition.structure} {whole}, {operand}, {at}")
        self.do(f"ret {definition.structure} {whole}")

    def finish_for_numba(self, result: Value, dtype: np.dtype | None) -> None:
        if dtype is not None:
            place = self.compute(f"bitcast i8* %result to {stored_type(dtype)}*")
            self.do(f"store {storage.as_stored(self, result, dtype)}, {stored_type(dtype)}* {place}")
        self.do("ret i32 0")
        self.join(self.failures)
        if self.path:
            self.do(f"ret i32 {self.compute(f'trunc i64 {self.path.variables[_STATUS].only} to i32')}")


def dtype_of(numba_type: Any) -> np.dtype:
    plain = types.unliteral(numba_type)
    require(isinstance(plain, types.Boolean | types.Integer | types.Float), f"a value of the type {plain}")
    return np.dtype(plain.name)
