"""Digests of the user's own code in a problem, and of the data that it can reach.

That is globals, closures, defaults, the arguments of a `functools.partial`, and attributes of objects and modules.
Each digest has a name, such as "self.prices in cost", so that a message can say what has changed.
"""

import functools
import hashlib
import os
import random
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, MutableSequence
from contextlib import suppress
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from metanneal.digests.inspection import (
    LIBRARIES,
    PLAIN,
    attributes_of,
    closure_of,
    display_name,
    globals_of,
    held_by,
    imported_by,
    innermost,
    instructions_of,
    is_cache,
    is_ours,
    is_plain,
    may_hold_data,
    names_in,
    package_of,
    plugin_packages,
    shadows_a_library,
    stable_key,
    wrapped_by,
)

CODE = "the code"
"""How the name of a function's own digest begins. Another version of Python gives another digest."""
_REFLECTION = {"getattr", "vars", "globals", "eval", "__dict__", "asdict", "astuple", "attrgetter"}
_CONSTRUCTORS = ("__init__", "__post_init__", "__attrs_post_init__")
_NAMING_EVERY_FIELD = {
    *_CONSTRUCTORS,
    "__eq__",
    "__hash__",
    "__repr__",
    "__str__",
    "__getstate__",
    "__setstate__",
}
_LONGEST_NAME, _NAMED_KEYS = 80, 32
_QUICK_ITEMS, _QUICK_BYTES = 100, 10**6


class _Name(NamedTuple):
    path: str
    function: str = ""

    def plus(self, ending: str) -> "_Name":
        return self if len(self.path) > _LONGEST_NAME else _Name(self.path + ending, self.function)

    def __str__(self) -> str:
        return f"{self.path} in {self.function}" if self.function else self.path


class UserCode:
    """What is reachable from `things`. Our own parts are only searched for what the user put into them.

    A `quick` search leaves out what numba cannot make a constant of: long containers, libraries' objects, and
    the content of large arrays, of which it keeps the address.
    """

    def __init__(self, *things: Any, quick: bool = False) -> None:
        self.callables: list[Any] = []
        """The user's functions, and the wrappers around them, such as numba's."""
        self.jitted_classes: dict[type, None] = {}
        """numba's `jitclass`es, and the classes of their instances."""
        self.plugins: set[str] = set()
        """The packages of our own parts, and of plugins' parts."""
        self.reads_data = False
        """Whether they read anything but functions, classes and modules."""
        self._quick = quick
        self._hashes: defaultdict[_Name, Any] = defaultdict(hashlib.sha256)
        self._seen: dict[int, tuple[str, Any]] = {}
        self._counts: Counter[_Name] = Counter()
        self._classes: set[type] = set()
        self._packages: set[str] = set()
        self._used: set[str] = set()
        self._unused: defaultdict[str, list[tuple[_Name, Any]]] = defaultdict(list)
        self._queue = deque((_Name(display_name(each)), each) for each in self._roots(things))
        while self._queue:  # Breadth first, so that a value goes by its shortest name.
            self._add(*self._queue.popleft())
        self.digests = {str(name): each.hexdigest()[:16] for name, each in self._hashes.items()}

    def _roots(self, things: Iterable[Any]) -> list[Any]:
        roots, waiting, seen = [], deque(things), set()
        while waiting:
            value = waiting.popleft()
            kind: type = type(value)
            if kind in PLAIN or kind is np.ndarray or id(value) in seen:
                continue
            seen.add(id(value))
            if kind in (list, tuple, dict):
                items = value.values() if kind is dict else value
                if not self._is_skipped(items) and not is_plain(items):
                    waiting += items
            elif is_ours(kind):
                self.plugins.add(package_of(kind))
                waiting += held_by(value)
            elif self._is_root(inner := innermost(value)):
                self._packages.add(package_of(inner))
                roots.append(value)
            elif callable(value) and not isinstance(value, type):
                waiting += held_by(value)
        return roots

    def _is_skipped(self, items: Any) -> bool:
        """A long container is taken to hold functions only if it begins with one, or with a part."""
        if not self._quick or len(items) <= _QUICK_ITEMS:
            return False
        first = next(iter(items))
        kind: type = type(first)
        return not (callable(first) or is_ours(kind))

    def _is_root(self, value: Any) -> bool:
        package = package_of(value)
        if package in plugin_packages():
            return False
        return package not in LIBRARIES or self._is_users(value) or may_hold_data(value)

    def _is_users(self, thing: Any) -> bool:
        """Of installed packages, only those count that the problem's own functions come from."""
        package = package_of(thing)
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        if package in plugin_packages() or (package in LIBRARIES and not shadows_a_library(file)):
            return False
        return package in self._packages or "-packages" not in file

    def _note(self, name: _Name, text: Any) -> None:
        self._hashes[name].update(f"{text}\0".encode(errors="backslashreplace"))

    def _add(self, name: _Name, value: Any) -> None:
        self.reads_data |= not (callable(value) or isinstance(value, ModuleType))
        if type(value) in PLAIN or isinstance(value, PurePath | np.dtype):
            return self._note(name, hex(value) if type(value) is int else repr(value))
        if isinstance(value, np.ndarray | np.generic):
            return self._add_array(name, value)
        if not isinstance(value, tuple | frozenset):
            if id(value) in self._seen:
                return self._note(name, self._seen[id(value)][0])
            self._counts[name] += 1
            self._seen[id(value)] = f"{name} {self._counts[name]}", value
        if isinstance(value, FunctionType):
            self._add_function(name, value)
        elif isinstance(value, ModuleType):
            if self._is_users(value):
                self._add_attributes(name, vars(value))
            self._note(name, value.__name__)
        elif isinstance(value, type):
            self._add_class(name, value)
            self._use(_CONSTRUCTORS * self._is_users(value))
        else:
            self._add_object(name, value)

    def _add_array(self, name: _Name, array: Any) -> None:
        self._note(name, (array.shape, array.dtype))
        if isinstance(array, np.ma.MaskedArray):
            self._queue += [(name, array.data), (name, np.ma.getmaskarray(array))]
        elif self._quick and (array.nbytes > _QUICK_BYTES or array.dtype.hasobject):
            self._note(name, (array.ctypes.data, array.strides))
        elif array.dtype.hasobject:
            self._queue.append((name, array.ravel().tolist()))
        else:
            self._hashes[name].update(np.ascontiguousarray(array).reshape(-1).view(np.uint8))

    def _add_function(self, name: _Name, function: FunctionType) -> None:
        values = closure_of(function)
        values.pop("__class__", None)  # Only for `super`.
        if self._is_users(function):
            self.callables.append(function)
            code, parameters = (
                function.__code__,
                function.__code__.co_varnames[: function.__code__.co_argcount],
            )
            self._note(_Name(f"{CODE} of {function.__name__}"), instructions_of(code))
            self._use(names_in(code))
            values |= globals_of(function) | imported_by(function) | (function.__kwdefaults__ or {})
            values |= dict(zip(parameters[::-1], (function.__defaults__ or ())[::-1], strict=False))
            self._add_attributes(name, vars(function))
        else:
            self._note(name, function.__name__)
        self._queue += [(_Name(key, function.__name__), value) for key, value in values.items()]

    def _add_class(self, name: _Name, kind: type, is_whole: bool = False) -> None:
        self._note(name, kind.__name__)
        if type(kind).__name__ == "JitClassType":
            self.jitted_classes[kind] = None
        for base in filter(self._is_users, kind.__mro__):
            self._add_attributes(_Name(base.__name__), vars(base), is_whole)

    def _add_object(self, name: _Name, value: Any) -> None:
        kind, queue = type(value), self._queue
        # A library's base class, such as our `Cost`, may use any attribute.
        is_whole = not all(
            self._is_users(base) or base.__module__ in ("builtins", "abc") for base in kind.__mro__
        )
        if self._is_users(kind) and kind not in self._classes:
            self._classes.add(kind)
            self._add_class(name, kind, is_whole)
        self._note(name, kind.__name__)
        if isinstance(value, MethodType):
            queue += [(name, value.__func__), (_Name("self", display_name(value)), value.__self__)]
        elif isinstance(value, BuiltinFunctionType):
            self._note(name, value.__name__)
            queue += [(name, value.__self__)] if value.__self__ is not None else []
        elif isinstance(value, functools.partial):
            arguments = {f"argument {at}": each for at, each in enumerate(value.args, 1)} | value.keywords
            queue += [(name, value.func), (name, list(arguments))]
            queue += [(_Name(key, display_name(value)), each) for key, each in arguments.items()]
        elif inner := wrapped_by(value):
            self.callables += [value] * self._is_users(innermost(value))
            queue += [(name, each) for each in inner]
        elif (
            isinstance(value, np.random.Generator | np.random.RandomState | random.Random)
            or value is os.environ
        ):
            pass  # Noise is not data, and each process has an environment of its own.
        elif isinstance(value, Mapping | MutableSequence | tuple | set | frozenset):
            self._add_items(name, value)
            if self._is_users(kind):
                self._add_attributes(name, attributes_of(value), is_whole)
        elif self._is_users(kind) and kind.__base__ not in PLAIN:
            self._add_attributes(name, attributes_of(value), is_whole)
        elif hasattr(getattr(kind, "_numba_type_", None), "jit_methods"):
            self.jitted_classes[kind] = None
            methods, fields = value._numba_type_.jit_methods, () if self._quick else value._numba_type_.struct
            queue.append((name, (methods, {field: getattr(value, field) for field in fields})))
        elif not self._quick:
            self._add_library_object(name, value)

    def _add_items(self, name: _Name, items: Any) -> None:
        self._note(name, len(items))
        if not isinstance(items, tuple) and self._is_skipped(
            items.values() if isinstance(items, Mapping) else items
        ):
            return
        if isinstance(items, Mapping):
            is_record = len(items) <= _NAMED_KEYS and "[" not in name.path
            self._queue.append((name, list(items)))
            if is_record and all(type(key) is str for key in items):
                self._queue += [(name.plus(f"[{key!r:.30}]"), item) for key, item in items.items()]
                return
            items = items.values()
        items = sorted(items, key=stable_key) if isinstance(items, set | frozenset) else list(items)
        if is_plain(items):
            with suppress(ValueError):  # Python refuses to print a huge integer.
                return self._note(name, items)
        inner = name if name.path.endswith("[]") else name.plus("[]")
        self._queue += [(inner, item) for item in items]

    def _add_library_object(self, name: _Name, value: Any) -> None:
        """Tables and sparse matrices go by their cells, since their attributes include caches."""
        if hasattr(type(value), "tocoo"):
            entries = value.tocoo(copy=True)
            entries.sum_duplicates()
            self._queue.append((name, (entries.shape, entries.coords, entries.data)))
        elif hasattr(type(value), "to_numpy"):
            labels = [each.to_numpy() for each in getattr(value, "axes", ())]
            self._queue.append((name, (value.to_numpy(), labels)))
        else:
            with suppress(Exception):  # What cannot be pickled, such as a file or a lock, counts by its type.
                _, arguments, state, items, pairs = (*value.__reduce_ex__(4), None, None, None)[:5]
                if isinstance(state, dict):
                    kept = {key: each for key, each in state.items() if not is_cache(type(value), key)}
                    self._add_attributes(name, kept, is_whole=True)
                    state = None
                self._queue.append((name, (arguments, state, list(items or ()), list(pairs or ()))))

    def _add_attributes(self, name: _Name, attributes: Mapping[str, Any], is_whole: bool = False) -> None:
        """An attribute counts once some code names it, so an object may keep results beside its data."""
        for key, value in attributes.items():
            is_special = key.startswith("__") and key.endswith("__")
            if (is_special and not isinstance(value, FunctionType)) or isinstance(
                value, MemberDescriptorType
            ):
                continue
            is_used = key not in _NAMING_EVERY_FIELD if is_special else is_whole or self._used & _REFLECTION
            waiting = self._queue if is_used or key in self._used else self._unused[key]
            waiting.append((name.plus(f".{key}"), value))

    def _use(self, names: Iterable[str]) -> None:
        self._used.update(names)
        for name in list(self._unused) if self._used & _REFLECTION else names:
            self._queue += self._unused.pop(name, ())
