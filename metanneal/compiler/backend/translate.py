"""Copies of plain functions, and of the helpers that they call, for numba to compile."""

from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from numba.core.dispatcher import Dispatcher

from metanneal.compiler.backend.dependencies import (
    is_library,
    keep_signatures,
    names_in,
    overloads_of,
    source_of,
    used_from,
)
from metanneal.compiler.backend.fingerprint import Fingerprint
from metanneal.compiler.backend.pipeline import HelperCompiler

# Keyed by content, so sharing them between runs cannot change a result.
_translations: dict[str, Dispatcher] = {}


def translate(thing: Any, attributes: tuple[str, ...] = ()) -> Any:
    """The form of `thing` that compiled code can use. The original stays as it is."""
    if is_library(thing):
        return thing
    if isinstance(thing, ModuleType):
        return _translate_module(thing, attributes, {})
    if not isinstance(thing, FunctionType | Dispatcher):
        return thing
    source, options = source_of(thing)
    if not isinstance(source, FunctionType) or overloads_of(source):
        return source
    digest = Fingerprint(thing).digest
    if digest not in _translations:
        _translate_function(source, options, digest)
    return _translations[digest]


def _translate_function(source: FunctionType, options: dict[str, Any], digest: str) -> None:
    originals = source.__closure__ or ()
    cells = tuple(CellType() for _ in originals)
    namespace = {"__name__": __name__, "__builtins__": __builtins__}
    copy = FunctionType(source.__code__, namespace, source.__name__, source.__defaults__, cells)
    # Cached code from several processes can meet in one, so equal symbols must mean equal code.
    copy.__qualname__ = f"{source.__qualname__}_{digest}"
    signatures = options.pop("signatures", ())
    options = {**options, "nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    # Registered before its helpers are, in case they call it back.
    _translations[digest] = numba.jit(copy, pipeline_class=HelperCompiler, **options)
    names = names_in(source.__code__)
    for name, value in used_from(source.__globals__, names).items():
        namespace[name] = translate(value, names)
    for cell, original in zip(cells, originals, strict=True):
        cell.cell_contents = translate(original.cell_contents, names)
    keep_signatures(signatures, _translations[digest])


def _translate_module(module: ModuleType, names: tuple[str, ...], done: dict[int, ModuleType]) -> ModuleType:
    if id(module) not in done:
        done[id(module)] = stand_in = ModuleType(module.__name__)
        for name, value in used_from(vars(module), names).items():
            nested = isinstance(value, ModuleType) and not is_library(value)
            setattr(stand_in, name, _translate_module(value, names, done) if nested else translate(value))
    return done[id(module)]
