"""Finds the syntax tree of a function."""

import ast
import functools
import linecache
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from metanneal.compiler.backend.direct.values import require


def body_of(function: FunctionType) -> list[ast.stmt]:
    """Generated code has no file, and keeps its text in the global `__source__`."""
    code, namespace = function.__code__, function.__globals__
    source = namespace.get("__source__") or "".join(linecache.getlines(code.co_filename, namespace))
    tree, codes = _parsed(source)
    found = list(_bodies_in(tree, code.co_name, code.co_firstlineno))
    # The file may have been edited since it was imported.
    require(code in codes and len(found) == 1, f"the source of {code.co_name} is not at hand")
    return found[0]


@functools.lru_cache(maxsize=16)
def _parsed(source: str) -> tuple[ast.AST, set[CodeType]]:
    try:
        return ast.parse(source), set(_codes_in(compile(source, "", "exec", dont_inherit=True)))
    except SyntaxError:
        return ast.parse(""), set()


def _bodies_in(node: Any, name: str, line: int) -> Iterator[list[ast.stmt]]:
    """Of the functions with this name that begin on this line."""
    first = getattr((*getattr(node, "decorator_list", ()), node)[0], "lineno", 0)
    if first == line and isinstance(node, ast.FunctionDef) and node.name == name:
        yield node.body
    elif first == line and isinstance(node, ast.Lambda) and name == "<lambda>":
        yield [ast.Return(node.body)]
    if first <= line <= getattr(node, "end_lineno", line):
        for child in ast.iter_child_nodes(node):
            yield from _bodies_in(child, name, line)


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _codes_in(each)
