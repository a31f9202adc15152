"""Turns a compiled entry into bytes and back. It takes the place of numba's own cache.

numba's also stores the bitcode, for inlining into callers, and sets up all of its compiler before it loads anything.
An entry is only ever called, so it needs neither.
"""

import pickle
from typing import Any

from llvmlite import binding
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.environment import _rebuild_env
from numba.core.runtime import rtsys
from numba.core.serialize import dumps


class StoredCode(NullCache):
    """A dispatcher's cache that holds one entry."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def load_overload(self, signature: Any, context: Any) -> Any:
        name, object_code, defined, needed, rest = pickle.loads(self.content)
        rtsys.initialize(context)
        codegen = context.codegen()
        if not all(
            binding.address_of_symbol(each) or codegen._engine.is_symbol_defined(each) for each in needed
        ):
            context.refresh()  # Some of numba's modules register symbols when they are imported.
        codegen._engine._defined_symbols.update(defined)
        no_bitcode = binding.parse_assembly("").as_bitcode()
        *description, constants = pickle.loads(rest)
        # Each would import its function's module, for globals that machine code never reads.
        environments = tuple(_rebuild_env(__name__, *each) for each in constants)
        return CompileResult._rebuild(
            context, (name, "object", (object_code, no_bitcode)), *description, environments
        )


def stored_form(result: Any) -> bytes | None:
    """None if the code holds addresses in this process."""
    library, description = result.library, result.fndesc
    if result.lifted or library.has_dynamic_globals:
        return None
    module = library._final_module
    symbols = [
        each for each in (*module.functions, *module.global_variables) if not each.name.startswith("llvm.")
    ]
    defined = [each.name for each in symbols if not each.is_declaration]
    needed = [each.name for each in symbols if each.is_declaration]
    description.typemap = description.calltypes = None
    constants = [(each.consts, each.env_name) for each in result._find_referenced_environments()]
    rest = description, result.environment, result.signature, False, (), "", result.reload_init, constants
    return pickle.dumps((library.name, library._get_compiled_object(), defined, needed, dumps(rest)))
