"""Turns plain functions and named tuples into cached machine code. Importing this loads no numba."""

from metanneal.compiler.backend.host import (
    garbage_collection_paused,
    is_jitted,
    jit_is_disabled,
    processor_name,
)
from metanneal.compiler.decorators import compiled, not_inlined, reorder_sums, when_compiled
from metanneal.compiler.entry import CompiledApart, refresh_jitted
from metanneal.compiler.errors import CannotCompileError
from metanneal.compiler.layout import Alike, JitFunction
from metanneal.compiler.timing import clock, clock_stopped

__all__ = [
    "Alike",
    "CannotCompileError",
    "CompiledApart",
    "JitFunction",
    "clock",
    "clock_stopped",
    "compiled",
    "garbage_collection_paused",
    "is_jitted",
    "jit_is_disabled",
    "not_inlined",
    "processor_name",
    "refresh_jitted",
    "reorder_sums",
    "when_compiled",
]
