"""Finds the syntax tree of a function."""

import ast
import functools
import linecache
from collections.abc import Iterator
from types import CodeType, FunctionType

from metanneal.compiler.backend.direct.values import require


def body_of(function: FunctionType) -> list[ast.stmt]:
    """Generated code has no file, and keeps its text in the global `__source__`."""
    code, namespace = function.__code__, function.__globals__
    source = namespace.get("__source__") or "".join(linecache.getlines(code.co_filename, namespace))
    codes, bodies = _definitions_in(source)
    found = bodies.get((code.co_name, code.co_firstlineno), [])
    # The file may have been edited since it was imported.
    require(code in codes and len(found) == 1, f"the source of {code.co_name} is not at hand")
    return found[0]


@functools.lru_cache(maxsize=16)
def _definitions_in(source: str) -> tuple[set[CodeType], dict[tuple[str, int], list[list[ast.stmt]]]]:
    try:
        tree = ast.parse(source)
        module = compile(tree, "", "exec", dont_inherit=True)
    except SyntaxError:
        return set(), {}
    bodies: dict[tuple[str, int], list[list[ast.stmt]]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            bodies.setdefault((node.name, line), []).append(node.body)
        elif isinstance(node, ast.Lambda):
            bodies.setdefault(("<lambda>", node.lineno), []).append([ast.Return(node.body)])
    return set(_codes_in(module)), bodies


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _codes_in(each)
