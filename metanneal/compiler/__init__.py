"""Turns plain functions and named tuples into cached machine code. Importing this loads no numba."""

from metanneal.compiler.decorators import compiled, reorder_sums, when_compiled
from metanneal.compiler.layout import JitFunction, is_jitted
from metanneal.compiler.refusals import CannotCompileError
from metanneal.compiler.stopwatch import clock

__all__ = [
    "CannotCompileError",
    "JitFunction",
    "clock",
    "compiled",
    "is_jitted",
    "reorder_sums",
    "when_compiled",
]
