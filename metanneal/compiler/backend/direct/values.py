"""Typed values, and the blocks of LLVM instructions that compute them."""

import itertools
import struct
from collections.abc import Hashable, Iterable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from metanneal.compiler.layout import Layout

BOOL, INT, REAL, UNSIGNED = map(Layout, ("bool", "int", "real", "unsigned"))
NUMBERS = BOOL, INT, REAL
"""From the narrowest. An unsigned number may only be an index, or be tested, converted or stored."""
SCALARS = {BOOL: "i1", INT: "i64", REAL: "double", UNSIGNED: "i64"}
_CONVERSIONS = {
    (BOOL, INT): "zext i1 {} to i64",
    (BOOL, UNSIGNED): "zext i1 {} to i64",
    (BOOL, REAL): "uitofp i1 {} to double",
    (INT, BOOL): "icmp ne i64 {}, 0",
    (INT, REAL): "sitofp i64 {} to double",
    (UNSIGNED, BOOL): "icmp ne i64 {}, 0",
    (UNSIGNED, REAL): "uitofp i64 {} to double",
    (REAL, BOOL): "fcmp une double {}, 0.0",
}


class OutsideSubsetError(Exception):
    """This is for numba to compile."""


class Value(NamedTuple):
    """An array's operands are its address and its shape. A kernel's is the address of its words."""

    type: Layout
    operands: tuple[str, ...] = ()

    @property
    def only(self) -> str:
        (operand,) = self.operands
        return operand

    def items(self) -> list["Value"]:
        require(self.type.kind == "tuple", "not a tuple")
        rest = iter(self.operands)
        return [
            Value(each, tuple(itertools.islice(rest, len(llvm_types(each))))) for each in self.type.children
        ]

    def literal(self) -> int | None:
        """The whole number that it is, where that is known while compiling."""
        return int(self.only) if self.type == INT and self.only[0] != "%" else None

    def with_llvm_types(self) -> list[str]:
        return [f"{kind} {each}" for kind, each in zip(llvm_types(self.type), self.operands, strict=True)]


NONE = Value(Layout("none"))


def require(is_met: Any, reason: str) -> None:
    if not is_met:
        raise OutsideSubsetError(reason)


def constant(thing: Any) -> Value:
    """Functions and modules are part of the type, and need no operand."""
    if type(thing) in (bool, np.bool_):
        return Value(BOOL, ("true" if thing else "false",))
    if type(thing) in (int, np.int64) and -(2**63) <= thing < 2**63:
        return Value(INT, (str(thing),))
    if type(thing) in (float, np.float64):
        return Value(REAL, (f"0x{struct.pack('>d', thing).hex()}",))
    if thing is None:
        return NONE
    require(
        (callable(thing) and isinstance(thing, Hashable)) or isinstance(thing, ModuleType), f"a {type(thing)}"
    )
    return Value(Layout("function" if callable(thing) else "module", thing))


def tuple_of(items: Sequence[Value]) -> Value:
    operands = tuple(operand for item in items for operand in item.operands)
    return Value(Layout("tuple", None, tuple(item.type for item in items)), operands)


def stored_type(dtype: np.dtype) -> str:
    require(dtype.isnative and (dtype.kind in "biu" or dtype == np.float64), f"numbers of type {dtype}")
    return "double" if dtype.kind == "f" else f"i{8 * dtype.itemsize}"


def llvm_types(layout: Layout) -> list[str]:
    match layout.kind:
        case "array":
            return [f"{stored_type(layout.detail[0])}*"] + ["i64"] * layout.detail[1]
        case "tuple":
            return [each for child in layout.children for each in llvm_types(child)]
        case "kernel" | "method" | "address":
            return ["i64*"]
    return [SCALARS[layout]] if layout in SCALARS else []


def common_type(types: Iterable[Layout]) -> Layout | None:
    first, *others = distinct = set(types)
    if not others:
        return first
    if distinct <= set(NUMBERS):
        return max(distinct, key=NUMBERS.index)
    if all(each.kind == "tuple" and len(each.children) == len(first.children) for each in distinct):
        children: Any = tuple(map(common_type, zip(*(each.children for each in distinct), strict=True)))
        return None if None in children else Layout("tuple", None, children)
    return None


class Block(NamedTuple):
    label: str
    lines: list[str]


class Path(NamedTuple):
    """A block that has no last instruction yet, and the variables' values there."""

    block: Block
    variables: dict[str, Value]


class Code:
    """The body of one function. Instructions go to the end of `path`, which is None where nothing can run."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.names = map("%v{}".format, itertools.count())
        self.path: Any = Path(self.new_block(), {})

    def new_block(self) -> Block:
        self.blocks.append(Block(next(self.names), []))
        return self.blocks[-1]

    def do(self, instruction: str) -> None:
        self.path.block.lines.append(instruction)

    def compute(self, instruction: str) -> str:
        name = next(self.names)
        self.do(f"{name} = {instruction}")
        return name

    def unknown(self, layout: Layout) -> Value:
        return Value(layout, tuple(next(self.names) for _ in llvm_types(layout)))

    def convert(self, value: Value, target: Layout) -> Value:
        pair = value.type, target
        if value.type == target or pair in ((INT, UNSIGNED), (UNSIGNED, INT)):
            return Value(target, value.operands)
        if target.kind == "tuple":
            return tuple_of(list(map(self.convert, value.items(), target.children)))
        if pair == (REAL, INT):
            # Out of range this gives what the processor does, as NumPy does, and is never undefined.
            whole = self.compute(f"fptosi double {value.only} to i64")
            return Value(INT, (self.compute(f"freeze i64 {whole}"),))
        require(pair in _CONVERSIONS, f"{value.type.kind} as {target.kind}")
        return Value(target, (self.compute(_CONVERSIONS[pair].format(value.only)),))

    def branch(self, condition: Value) -> Path:
        """Go on where the condition holds, and return the path where it does not."""
        then, otherwise = (Path(self.new_block(), dict(self.path.variables)) for _ in range(2))
        truth = self.convert(condition, BOOL).only
        self.do(f"br i1 {truth}, label {then.block.label}, label {otherwise.block.label}")
        self.path = then
        return otherwise

    def join(self, paths: Sequence[Path | None]) -> None:
        """Go on where the paths meet. A variable is lost unless they all give it values of a common type."""
        live = [path for path in paths if path]
        if len(live) < 2:
            self.path = live[0] if live else None
            return
        variables, differing = {}, {}
        for name, value in live[0].variables.items():
            values: list[Any] = [path.variables.get(name) for path in live]
            if values.count(value) == len(live):
                variables[name] = value
            elif None not in values and (common := common_type(each.type for each in values)):
                differing[name] = self.unknown(common)
        block = self.new_block()
        self.lead_to(block, differing, live)
        self.path = Path(block, variables | differing)

    def lead_to(self, block: Block, variables: dict[str, Value], paths: Sequence[Path]) -> None:
        """End the paths in jumps to the block, where these variables take their values from them."""
        sources: dict[str, list[str]] = {}
        for path in paths:
            self.path = path
            for name, merged in variables.items():
                given: Any = path.variables.get(name)
                require(
                    given and common_type([given.type, merged.type]) == merged.type, f"{name} changes type"
                )
                for target, operand in zip(
                    merged.operands, self.convert(given, merged.type).operands, strict=True
                ):
                    sources.setdefault(target, []).append(f"[{operand}, {path.block.label}]")
            self.do(f"br label {block.label}")
        block.lines[:0] = [
            f"{target} = phi {kind} {', '.join(sources[target])}"
            for merged in variables.values()
            for kind, target in zip(llvm_types(merged.type), merged.operands, strict=True)
        ]

    def text(self) -> str:
        return "\n".join(f"{label[1:]}:\n" + "\n".join(lines) for label, lines in self.blocks)
