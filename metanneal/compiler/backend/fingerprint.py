"""A digest of all the code and constants that compiled code would be built from.

numba's own cache watches one file's date. Naming compiled code after this digest makes an edit to
any reachable helper, in any file or notebook cell, compile afresh.
"""

import enum
import functools
import hashlib
import itertools
import operator
import uuid
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.typing import Signature

from metanneal.compiler.backend.dependencies import (
    is_compiled_object,
    is_library,
    methods_of,
    names_in,
    overloads_of,
    source_of,
    used_from,
)
from metanneal.compiler.layout import Layout

_PLAIN = (bool, int, float, complex, str, bytes, type(None), slice, range, enum.Enum)
_NAMED_BY_REPR = (*_PLAIN, np.generic, np.dtype, types.Type, Signature)
_THIS_PROCESS = uuid.uuid4().hex
_identified: dict[int, Any] = {}
"""Kept alive, so that no other object takes the identity under which code was compiled."""


class Fingerprint:
    def __init__(self, *things: Any) -> None:
        self.cacheable = True
        self._text: list[str] = []
        self._seen: dict[Any, int] = {}
        self._globals: dict[tuple[int, str], dict[str, Any]] = {}
        self._attributes: list[tuple[Any, str]] = []
        self._members: list[Iterable[Any]] = []
        self._arrays: list[tuple[np.ndarray, bytes]] = []
        self._add(things)
        self.digest = hashlib.sha256("\0".join(self._text).encode()).hexdigest()[:20]
        self._namespaces, self._names = list(self._globals.values()), [name for _, name in self._globals]
        self._bound = self._bindings()

    def is_current(self) -> bool:
        """Whether nothing that went into the digest has been rebound since: far quicker than a new digest."""
        bound = self._bindings()
        if len(bound) != len(self._bound) or any(map(operator.is_not, bound, self._bound)):
            return False
        return all(array.tobytes() == content for array, content in self._arrays)

    def _bindings(self) -> list[Any]:
        """The objects now bound to the watched names. Each run checks about a thousand, so the loops are in C."""
        return [
            *map(dict.get, self._namespaces, self._names),
            *itertools.starmap(getattr, self._attributes),
            *itertools.chain.from_iterable(self._members),
        ]

    def _watch(self, namespace: dict[str, Any], names: tuple[str, ...]) -> None:
        self._globals.update({(id(namespace), name): namespace for name in names})

    def _add(self, thing: Any, attributes: tuple[str, ...] = ()) -> None:
        """Add `thing` to the digest; of a module, only the `attributes` that the code using it names."""
        note = self._text.append
        if type(thing) is Layout:  # A loop holds most kernels many times over.
            if thing in self._seen:
                return note(f"again {self._seen[thing]}")
            self._seen[thing] = len(self._seen)
        if isinstance(thing, tuple | list):
            note(f"{type(thing).__name__}{getattr(thing, '_fields', len(thing))}")
            for item in thing:
                self._add(item)
        elif isinstance(thing, _NAMED_BY_REPR):
            note(repr(thing))
        elif isinstance(thing, ir.Type | ir.Constant):
            note(str(thing))
        elif isinstance(thing, dict):
            for name, item in thing.items():
                self._add(name)
                self._add(item, attributes)
        elif isinstance(thing, set | frozenset):
            self._add(sorted(thing, key=repr))
        elif isinstance(thing, np.ndarray):
            if thing.flags.writeable:
                self._arrays.append((thing, thing.tobytes()))
            note(f"{thing.dtype}{thing.shape}{hashlib.sha256(thing.tobytes()).hexdigest()}")
        elif (key := (id(thing), attributes if isinstance(thing, ModuleType) else ())) in self._seen:
            note(f"again {self._seen[key]}")
        else:
            self._seen[key] = len(self._seen)
            self._add_definition(thing, attributes)

    def _add_definition(self, thing: Any, attributes: tuple[str, ...]) -> None:
        if isinstance(thing, _Intrinsic):
            self._add_extension(thing._defn)
        elif is_compiled_object(thing):
            self._add_identity(thing)
        elif is_library(thing) and hasattr(thing, "__name__"):
            self._add((getattr(thing, "__module__", None), thing.__name__))
        elif isinstance(thing, FunctionType | Dispatcher):
            self._add_function(thing)
        elif isinstance(thing, ModuleType):
            self._watch(vars(thing), attributes)
            self._add(used_from(vars(thing), attributes), attributes)
        elif isinstance(thing, type):
            self._members.append(vars(thing).values())  # A live view.
            members = list(thing) if issubclass(thing, enum.Enum) else methods_of(thing)
            shape = getattr(thing, "_fields", None), getattr(thing, "_field_defaults", None)
            self._add((thing.__qualname__, shape, members))
        else:
            self._add_identity(thing)

    def _add_identity(self, thing: Any) -> None:
        self.cacheable, _identified[id(thing)] = False, thing
        self._text.append(f"{_THIS_PROCESS}{id(thing)}")

    def _add_function(self, function: Any) -> None:
        source, options = source_of(function)
        self._add(options)
        if not isinstance(source, FunctionType):
            return self._add(source)
        names = names_in(source.__code__)
        self._watch(source.__globals__, names)
        self._attributes += [(source, "__code__"), (source, "__defaults__")]
        self._attributes += [(cell, "cell_contents") for cell in source.__closure__ or ()]
        self._text.append(_code_digest(source.__code__))
        self._add((source.__defaults__, source.__kwdefaults__))
        self._add(used_from(source.__globals__, names), names)
        for cell in source.__closure__ or ():
            self._add(cell.cell_contents, names)
        for implementation in overloads_of(source):
            self._add_extension(implementation)

    def _add_extension(self, definition: FunctionType) -> None:
        # Types and lowering rules are registered beside an extension, not called by it.
        self._text.append(file_digest(definition.__code__))
        self._add(definition)


def _code_digest(code: CodeType) -> str:
    constants = [
        _code_digest(item) if isinstance(item, CodeType) else sorted(map(repr, item))
        if isinstance(item, frozenset) else item
        for item in code.co_consts
    ]  # fmt: skip
    shape = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames, code.co_freevars
    return repr((code.co_code, code.co_exceptiontable, code.co_names, shape, constants))


@functools.lru_cache(maxsize=256)
def file_digest(code: CodeType) -> str:
    path = Path(code.co_filename)
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
