"""An entry and all that it calls, as the text of one LLVM module."""

import builtins
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numba
import numpy as np

from metanneal.compiler.backend.dependencies import is_library, overloads_of, source_of
from metanneal.compiler.backend.direct import storage
from metanneal.compiler.backend.direct.calls import RETURNED, Calls, Definition
from metanneal.compiler.backend.direct.statements import Statements
from metanneal.compiler.backend.direct.syntax import body_of
from metanneal.compiler.backend.direct.values import (
    BOOL,
    INT,
    NONE,
    REAL,
    OutsideSubsetError,
    Value,
    constant,
    require,
    stored_type,
    tuple_of,
)
from metanneal.compiler.layout import JitFunction, Layout
from metanneal.compiler.notice import log

ENTRY = "entry"
_EXAMPLES = {BOOL: False, INT: 0, REAL: 0.0}
"""An unsigned number has lost its width, on which numba's arithmetic depends."""
_OUTSIDE_CALL = re.compile(r"call (\w+) @([\w.]+)\((.*)\)")
_MISSING = object()

ByNumba = Callable[[Any, Sequence[Any]], Any]
"""Compiles a function for arguments that are example numbers or kernels' layouts."""


class Module:
    def __init__(
        self, method: FunctionType, kernel: Layout, examples: Sequence[Any], by_numba: ByNumba
    ) -> None:
        self._by_numba, self._texts = by_numba, list[str]()
        self._definitions: dict[Any, Definition | None] = {}
        self.assumptions: list[tuple[Callable[[], Any], Any]] = []
        """Each thing from outside that went into the code, after the way to look it up again."""
        self.signature = self._define_entry(method, kernel, examples)

    def text(self) -> tuple[str, list[str]]:
        """Also the names of the outside functions that it calls."""
        text = "\n".join(self._texts)
        declarations = {}
        for result, name, passed in _OUTSIDE_CALL.findall(text):
            types = ", ".join(each.split()[0] for each in passed.split(","))
            declarations[name] = f"declare {result} @{name}({types}) nounwind readnone"
        return "\n".join([text, *declarations.values()]), list(declarations)

    def _assume(self, look_up: Callable[..., Any], *args: Any) -> Any:
        found = look_up(*args)
        self.assumptions.append((functools.partial(look_up, *args), found))
        return found

    def attribute_of(self, owner: Any, name: str) -> Any:
        found = self._assume(
            inspect.getattr_static if isinstance(owner, type) else getattr, owner, name, _MISSING
        )
        require(found is not _MISSING, f"no attribute {name}")
        return found

    def global_of(self, function: FunctionType, name: str) -> Any:
        code = function.__code__
        require(name not in code.co_varnames + code.co_cellvars, f"{name} has no value of one type here")
        if name in code.co_freevars and function.__closure__:
            return self.attribute_of(function.__closure__[code.co_freevars.index(name)], "cell_contents")
        found = self._assume(function.__globals__.get, name, _MISSING)
        return self.attribute_of(builtins, name) if found is _MISSING else found

    def definition_of(self, function: Any, types: tuple[Layout, ...]) -> Definition:
        key = function, types
        if key not in self._definitions:
            self._definitions[key] = None
            name = f"@f.{len(self._definitions)}"
            try:
                self._definitions[key] = self._define(name, function, types, self._translate)
            except OutsideSubsetError as reason:
                log.debug("Leaving %s to numba, because of %s", function, reason)
                self._definitions[key] = self._define(name, function, types, self._leave_to_numba)
        definition = self._definitions[key]
        if definition is None:
            raise OutsideSubsetError("recursion")
        return definition

    def _define(
        self, name: str, function: Any, types: Sequence[Layout], write: Callable[..., None]
    ) -> Definition:
        source, options = source_of(function)
        code = Statements(self, source)
        arguments = list(map(code.unknown, types))
        write(code, function, arguments)
        definition = code.finish(name)
        passed = ", ".join(["i8* %exception", *tuple_of(arguments).with_llvm_types()])
        inlining = "alwaysinline" if options.get("forceinline", True) else "noinline"
        head = f"define internal {definition.structure} {name}({passed}) {inlining} nounwind"
        self._texts.append(f"{head} {{\n{code.text()}\n}}")
        return definition

    def _translate(self, code: Statements, function: Any, arguments: list[Value]) -> None:
        source, options = source_of(function)
        is_plain = isinstance(source, FunctionType) and not is_library(source) and not overloads_of(source)
        require(is_plain and options.get("fastmath") is False and "signatures" not in options, "a decorator")
        compiled = self._assume(getattr, source, "__code__")
        defaults = self._assume(getattr, source, "__defaults__")
        is_unusual = compiled.co_flags & (inspect.CO_GENERATOR | inspect.CO_VARKEYWORDS)
        require(not is_unusual and not compiled.co_kwonlyargcount, "its signature")
        count, has_rest = compiled.co_argcount, bool(compiled.co_flags & inspect.CO_VARARGS)
        if len(arguments) < count and defaults:
            arguments = [*arguments, *map(constant, defaults[len(arguments) - count :])]
        if has_rest:
            arguments = [*arguments[:count], tuple_of(arguments[count:])]
        require(len(arguments) == count + has_rest, "the number of arguments")
        code.path.variables.update(zip(compiled.co_varnames, arguments, strict=False))
        code.run(body_of(source))

    def _leave_to_numba(self, code: Statements, function: Any, arguments: list[Value]) -> None:
        """A function of numbers and kernels alone. Any other is compiled with its caller."""
        types = [each.type for each in arguments]
        require(
            not is_library(function) and all(each in _EXAMPLES or each.kind == "kernel" for each in types),
            f"a call of {function}",
        )
        examples = [_EXAMPLES.get(each, each) for each in types]
        try:
            entry = self._assume(self._by_numba, function, examples)
        except Exception as error:  # It may yet compile within its caller. If not, the error comes again.
            raise OutsideSubsetError(f"a call of {function}") from error
        callee = JitFunction(entry, *(0 if isinstance(each, Layout) else each for each in examples))
        address = code.compute(f"inttoptr i64 {callee.address} to i64*")
        result = code.call_address(callee.signature, address, [tuple_of(arguments)])
        code.path.variables[RETURNED] = result
        code.leave(code.returns)

    def _define_entry(self, method: FunctionType, kernel: Layout, examples: Sequence[Any]) -> Any:
        """With the signature that numba would give it, so that callers need not know which compiled it."""
        require(all(type(each) in (bool, int, float) for each in examples), "arguments that are not numbers")
        code, dtypes = Calls(self, method), [np.dtype(type(each)) for each in examples]
        arguments = [storage.from_stored(code, f"%a{at}", dtype) for at, dtype in enumerate(dtypes)]
        result = code.call_function(method, [Value(kernel, ("%kernel",)), *arguments])
        require(result == NONE or result.type in _EXAMPLES, "a result that is not a number")
        example = _EXAMPLES.get(result.type)
        code.finish_for_numba(result, None if example is None else np.dtype(type(example)))
        passed = "".join(f", {stored_type(dtype)} %a{at}" for at, dtype in enumerate(dtypes))
        head = f"define i32 @{ENTRY}(i8* %result, i8* %exception, i64* %kernel{passed}) nounwind"
        self._texts.append(f"{head} {{\n{code.text()}\n}}")
        return numba.typeof(example)(numba.typeof((0, *examples)))
