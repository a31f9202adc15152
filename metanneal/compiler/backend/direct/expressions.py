"""Turns expressions into instructions."""

import ast
import functools
import operator
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from metanneal.compiler.backend.direct import library, storage
from metanneal.compiler.backend.direct.calls import Calls
from metanneal.compiler.backend.direct.values import (
    BOOL,
    INT,
    NONE,
    NUMBERS,
    REAL,
    SCALARS,
    UNSIGNED,
    OutsideSubsetError,
    Value,
    constant,
    require,
    tuple_of,
)
from metanneal.compiler.layout import Layout

OPERATORS: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift},
    **{ast.USub: operator.neg, ast.Invert: operator.invert},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne},
}
_CASTS = {
    bool: BOOL,
    int: INT,
    float: REAL,
    np.bool_: BOOL,
    np.int64: INT,
    np.uint64: UNSIGNED,
    np.float64: REAL,
}
_RESULT = "the result"
"""The variable in which an expression's value passes from its branches to where they meet."""


class Expressions(Calls):
    def value(self, node: ast.expr | None) -> Value:
        match node:
            case ast.Name(name):
                if name in self.path.variables:
                    return self.path.variables[name]
                return constant(self.module.global_of(self.function, name))
            case ast.Constant(thing):
                return constant(thing)
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner), name)
            case ast.Call(ast.Attribute(ast.Call() as number, "view"), [dtype], []):
                return self.reinterpreted(self.value(number), self.value(dtype))
            case ast.Call(function, arguments, []):
                return self.call(self.value(function), self.values(arguments))
            case ast.Subscript(owner, index):
                return self.item(self.value(owner), index)
            case ast.BinOp(left, symbol, right):
                return self.operate(symbol, self.value(left), self.value(right))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return constant(-number)
            case ast.UnaryOp(ast.Not(), operand):
                return self.apply(operator.invert, [self.convert(self.value(operand), BOOL)])
            case ast.UnaryOp(symbol, operand):
                return self.operate(symbol, self.value(operand))
            case ast.Compare(left, symbols, others):
                return self.compared(self.value(left), symbols, others)
            case ast.BoolOp(symbol, [head, *tail]):
                first, rest = self.value(head), ast.BoolOp(symbol, tail) if tail[1:] else tail[0]
                arms = [lambda: self.value(rest), lambda: first]
                return self.either(first, *arms[:: 1 if isinstance(symbol, ast.And) else -1])
            case ast.IfExp(test, then, otherwise):
                return self.either(self.value(test), lambda: self.value(then), lambda: self.value(otherwise))
            case ast.Tuple(items):
                return tuple_of(self.values(items))
            case None:
                return NONE
        raise OutsideSubsetError(f"the expression {type(node).__name__}")

    def values(self, nodes: Sequence[ast.expr]) -> list[Value]:
        found = []
        for node in nodes:
            found += self.value(node.value).items() if isinstance(node, ast.Starred) else [self.value(node)]
        return found

    def either(self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        other_path, ends = self.branch(condition), []
        for path, arm in ((self.path, then), (other_path, otherwise)):
            self.path = path
            result = arm()
            self.path.variables[_RESULT] = result
            ends.append(self.path)
        self.join(ends)
        require(_RESULT in self.path.variables, "branches with no common type")
        return self.path.variables.pop(_RESULT)

    def compared(self, left: Value, symbols: list[ast.cmpop], others: list[ast.expr]) -> Value:
        right = self.value(others[0])
        holds = self.operate(symbols[0], left, right)
        if len(others) == 1:
            return holds
        return self.either(holds, lambda: self.compared(right, symbols[1:], others[1:]), lambda: holds)

    def attribute(self, owner: Value, name: str) -> Value:
        kind, detail, _ = owner.type
        if kind == "kernel" and name in detail._fields:
            return storage.field(self, owner, name)
        if kind == "kernel":
            method = self.module.attribute_of(detail, name)
            require(isinstance(method, FunctionType), f"{name} is not a plain method")
            return Value(Layout("method", method, (owner.type,)), owner.operands)
        if kind == "module":
            return constant(self.module.attribute_of(detail, name))
        require(kind == "array" and name in ("shape", "size"), f"the attribute {name}")
        if name == "shape":
            return tuple_of(storage.shape_of(owner))
        return Value(INT, (storage.product(self, "1", owner.operands[1:]),))

    def item(self, owner: Value, index: ast.expr) -> Value:
        if owner.type.kind != "tuple":
            return storage.loaded(self, self.view(owner, index))
        items, at = owner.items(), self.value(index).literal()
        if at is None or not -len(items) <= at < len(items):
            raise OutsideSubsetError("a tuple's index that is not a constant within it")
        return items[at]

    def view(self, array: Value, index: ast.expr) -> Value:
        """Only the last index may be a slice, so that views stay contiguous."""
        indices = index.elts if isinstance(index, ast.Tuple) else [index]
        require(array.type.kind == "array", "indexing what is not an array")
        for each in indices:
            if isinstance(each, ast.Slice) and each is indices[-1] and not each.step:
                return storage.slice_of(self, array, self.value(each.lower), self.value(each.upper))
            array = storage.row_of(self, array, self.value(each))
        return array

    def reinterpreted(self, number: Value, dtype: Value) -> Value:
        target = _CASTS.get(dtype.type.detail)
        require({number.type, target} == {INT, REAL}, "a view other than between int64 and float64")
        target = REAL if number.type == INT else INT
        return Value(target, (self.compute(f"bitcast {number.with_llvm_types()[0]} to {SCALARS[target]}"),))

    def operate(self, symbol: ast.AST, *operands: Value) -> Value:
        if isinstance(symbol, ast.Add) and all(each.type.kind == "tuple" for each in operands):
            return tuple_of([item for each in operands for item in each.items()])
        return self.apply(OPERATORS.get(type(symbol)), operands)

    def call(self, callee: Value, arguments: list[Value]) -> Value:
        kind, function, children = callee.type
        if kind == "method":
            return self.call_function(function, [Value(children[0], callee.operands), *arguments])
        if kind == "address":
            return self.call_address(function, callee.only, arguments)
        require(kind == "function", f"calling a {kind}")
        cast = getattr(function, "compiled_replacement", function)  # As for `unsigned`.
        if cast in _CASTS and len(arguments) == 1:
            return self.convert(arguments[0], _CASTS[cast])
        if function is len and [each.type.kind for each in arguments] == ["array"]:
            return storage.length_of(arguments[0])
        if function in (min, max) and len(arguments) > 2:
            return functools.reduce(lambda *pair: self.apply(function, pair), arguments)
        if function in library.KNOWN:
            return self.apply(function, arguments)
        return self.call_function(function, arguments)

    def apply(self, function: Any, arguments: Sequence[Value]) -> Value:
        """A function of the library, on numbers of the narrowest type for which it is defined."""
        require(arguments and all(each.type in NUMBERS for each in arguments), f"the arguments of {function}")
        narrowest = max(NUMBERS.index(each.type) for each in arguments)
        # NumPy would widen booleans to types of 8 or 16 bits.
        for kind in NUMBERS[narrowest:] if narrowest or not isinstance(function, np.ufunc) else [BOOL]:
            template, result = library.INSTRUCTIONS.get((function, kind), ("", kind))
            if template.count("{}") == len(arguments):
                operands = [self.convert(each, kind).only for each in arguments]
                return Value(result, (self.compute(template.format(*operands)),))
            if body := library.FUNCTIONS.get((function, kind)):
                require(body.__code__.co_argcount == len(arguments), f"the arguments of {function}")
                return self.call_function(body, [self.convert(each, kind) for each in arguments])
        raise OutsideSubsetError(f"the function {function}")
