"""How a kernel reaches compiled code: as one flat, unchanging block of 8-byte words.

Passing named tuples to numba directly would cost reference counting on every array in every step,
and argument lists that grow with each level of nesting. A block costs one pointer.
"""

import ctypes
import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from metanneal.compiler.errors import CannotCompileError, untested_numba_guard
from metanneal.compiler.records import Record
from metanneal.compiler.timing import clock_stopped

ONE_THREAD = threading.RLock()
"""Held during any call that reaches a function which two threads must not be in at once."""
_checking_bounds = ContextVar("checking_bounds", default=False)


@contextmanager
def bounds_checked(is_wanted: bool) -> Iterator[None]:
    """Give bounds checks to the users' functions that become fields meanwhile."""
    token = _checking_bounds.set(is_wanted)
    try:
        yield
    finally:
        _checking_bounds.reset(token)


class Layout(NamedTuple):
    """All that compiled code needs to know of a value in advance."""

    kind: str
    detail: Any = None
    children: tuple["Layout", ...] = ()


class JitFunction:
    """A user's `numba.njit` function as a kernel's field.

    It is called through its address, so one cached loop serves every function of the same signature.
    """

    def __init__(self, dispatcher: Any, *example_args: Any, is_users: bool = False) -> None:
        with clock_stopped():
            from metanneal.compiler.backend import user_functions

            if is_users and _checking_bounds.get():
                dispatcher = user_functions.with_bounds_checks(dispatcher)
            self._full_signature = user_functions.compile_for(dispatcher, example_args)
        self.signature, self.dispatcher = user_functions.without_defaults(self._full_signature), dispatcher
        self.needs_one_thread = is_users and user_functions.needs_one_thread(dispatcher)

    @functools.cached_property
    def address(self) -> int:
        from metanneal.compiler.backend import user_functions

        with untested_numba_guard():
            return user_functions.address_of(self.dispatcher, self._full_signature)

    def __call__(self, *args: Any) -> Any:
        if not self.needs_one_thread:
            return self.dispatcher(*args)
        with ONE_THREAD:
            return self.dispatcher(*args)


class DirectFunction(JitFunction):
    """Code from the direct compiler, which only compiled code can call. Holding this keeps it in memory."""

    def __init__(self, code: Any, needs_one_thread: bool) -> None:
        self.code, self.signature, self.address = code, code.signature, code.address
        self.needs_one_thread = needs_one_thread


class Arguments(tuple[Any, ...]):
    """Data for a user's function. Named tuples among them are numba's own, and not kernels."""


class Alike(tuple[Any, ...]):
    """One or more kernels of the same type, as a kernel's field. It has `len`, and takes an index from 0.

    Their number is not part of the field's type, so the same compiled code serves any number of them.
    """


Seen = dict[int, tuple[Any, Layout, list[int]]]
"""Kernels already described, by identity. A loop holds most of them several times over."""


def describe(value: Any, words: list[int], seen: Seen) -> Layout:
    """Return the layout of `value`, and append its run-time content to `words`."""
    if isinstance(value, np.ndarray):
        flags, dtype = value.flags, value.dtype
        if not flags.c_contiguous or dtype.kind not in "biufc":
            raise CannotCompileError("a kernel holds an array that is not numeric and C-contiguous")
        words += (value.ctypes.data, *value.shape)
        return _layout("array", (dtype, value.ndim, flags.writeable, "C"))
    if isinstance(value, Arguments):
        return _layout("tuple", None, tuple([_describe_argument(each, words, seen) for each in value]))
    if isinstance(value, Alike):
        return _describe_alike(value, words, seen)
    if isinstance(value, tuple):
        if id(value) not in seen:
            own: list[int] = []
            children = tuple([describe(item, own, seen) for item in value])
            kind, detail = ("kernel", type(value)) if hasattr(value, "_fields") else ("tuple", None)
            seen[id(value)] = value, _layout(kind, detail, children), own
        _, layout, own = seen[id(value)]
        words += own
        return layout
    if isinstance(value, MethodType):
        return _layout("method", value.__func__, (describe(value.__self__, words, seen),))
    if isinstance(value, FunctionType):
        # Layouts are cached, and the plain function may be a closure over a whole model.
        replacement = getattr(value, "compiled_replacement", None)
        return _layout("function", replacement if isinstance(replacement, FunctionType) else value)
    if isinstance(value, (bool, np.bool_)):
        return _layout("flag", bool(value))
    if isinstance(value, (int, float, np.integer, np.floating)):
        number = np.asarray(value)
        words.append(int.from_bytes(number.tobytes().ljust(8, b"\0"), sys.byteorder))
        return _layout("number", number.dtype)
    if isinstance(value, Record):
        words.append(value.words.ctypes.data)
        return _layout("record", value.dtype)
    if isinstance(value, JitFunction):
        words.append(value.address)
        return _layout("address", value.signature)
    if isinstance(value, np.random.Generator):
        bits = value.bit_generator.ctypes
        pointers = bits.state, bits.next_uint64, bits.next_uint32, bits.next_double
        words += (ctypes.cast(pointer, ctypes.c_void_p).value or 0 for pointer in pointers)
        return _layout("generator", None)
    if hasattr(value, "compiled_form"):
        return describe(value.compiled_form, words, seen)
    raise CannotCompileError(f"{type(value).__name__} is not a named tuple, an array or a number")


def _describe_alike(items: Alike, words: list[int], seen: Seen) -> Layout:
    """Their words lie in a block of their own, which lives as long as they do."""
    own: list[int] = []
    layouts = [describe(item, own, seen) for item in items]
    if not layouts or layouts.count(layouts[0]) < len(layouts):
        raise CannotCompileError("Alike needs one or more kernels, all with the same types of fields")
    if "block" not in vars(items):
        vars(items)["block"] = np.array(own, np.uint64)
    words += (vars(items)["block"].ctypes.data, len(items))
    return _layout("alike", None, (layouts[0],))


def _describe_argument(value: Any, words: list[int], seen: Seen) -> Layout:
    if isinstance(value, tuple):
        children = tuple([_describe_argument(each, words, seen) for each in value])
        return _layout("tuple", type(value) if hasattr(value, "_fields") else None, children)
    if isinstance(value, np.ndarray) and value.flags.fnc and value.dtype.kind in "biufc":
        words += (value.ctypes.data, *value.shape)
        return _layout("array", (value.dtype, value.ndim, value.flags.writeable, "F"))
    return _layout("none", None) if value is None else describe(value, words, seen)


def needs_one_thread(seen: Seen) -> bool:
    """Whether any kernel that was described holds such a function."""
    return any(
        isinstance(field, JitFunction) and field.needs_one_thread
        for kernel, _, _ in seen.values()
        for field in kernel
    )


def _layout(kind: str, detail: Any, children: tuple[Layout, ...] = ()) -> Layout:
    return tuple.__new__(Layout, (kind, detail, children))  # Half the time of Layout(...).


def width(layout: Layout) -> int:
    """The number of words that a value takes in a block."""
    if layout.kind == "array":
        return 1 + layout.detail[1]
    if layout.kind == "generator":
        return 4
    if layout.kind == "alike":
        return 2
    return 1 if layout.kind in ("number", "record", "address") else sum(map(width, layout.children))


def is_packed(value: Any) -> bool:
    """Whether an argument travels as a block; numba takes the others itself."""
    return isinstance(value, tuple | MethodType)


def pack(value: Any, seen: Seen) -> tuple[Layout, np.ndarray]:
    """A value's layout, and the block to pass for it. Keep the value alive: the block points into it."""
    words: list[int] = []
    return describe(value, words, seen), np.array(words, np.uint64)
