"""All that a plugin needs in order to write a space, a move, a cost or any other part."""

from metanneal.compiler import (
    Alike,
    CompiledApart,
    clock,
    clock_stopped,
    compiled,
    garbage_collection_paused,
    not_inlined,
    reorder_sums,
    simd,
    when_compiled,
)
from metanneal.parts.acceptance import Acceptance
from metanneal.parts.anisotropy import Anisotropy
from metanneal.parts.arrays import copy_state, unsigned
from metanneal.parts.functions import function_kernel
from metanneal.parts.huge_numbers import HugeNumbers
from metanneal.parts.lines import Lines, lines_of
from metanneal.parts.products import add_matvec, vecmat
from metanneal.parts.protocols import Cost, Move, Now, Setup, Space, as_state
from metanneal.parts.random import Random
from metanneal.parts.rows import Rows
from metanneal.parts.schedules import Schedule
from metanneal.parts.solvers import Findings, Solver, Turn
from metanneal.parts.validation import check_number, check_whole, number, whole
from metanneal.parts.visiting import SymmetricVisiting, Visiting
from metanneal.registry import resolve

__all__ = [
    "Acceptance",
    "Alike",
    "Anisotropy",
    "CompiledApart",
    "Cost",
    "Findings",
    "HugeNumbers",
    "Lines",
    "Move",
    "Now",
    "Random",
    "Rows",
    "Schedule",
    "Setup",
    "Solver",
    "Space",
    "SymmetricVisiting",
    "Turn",
    "Visiting",
    "add_matvec",
    "as_state",
    "check_number",
    "check_whole",
    "clock",
    "clock_stopped",
    "compiled",
    "copy_state",
    "function_kernel",
    "garbage_collection_paused",
    "lines_of",
    "not_inlined",
    "number",
    "reorder_sums",
    "resolve",
    "simd",
    "unsigned",
    "vecmat",
    "when_compiled",
    "whole",
]
