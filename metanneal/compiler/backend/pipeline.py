"""A numba pipeline for helpers, which are only linked into an entry and need no machine code of their own.

numba would optimise and emit each one together with all that it calls, and so do the innermost kernel
again at every level of nesting. Leaving that to the entry makes compiling several times faster.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _HelperLibrary(JITCodeLibrary):
    needs_machine_code = False

    def add_ir_module(self, ir_module: Any) -> None:
        # Recursion, and Python objects such as those of `print`, are reached through addresses.
        text = str(ir_module)
        self.needs_machine_code |= "numba.unresolved" in text or text.count("NumbaEnv") > 1
        super().add_ir_module(ir_module)

    def _optimize_final_module(self) -> None:
        if self.needs_machine_code:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self.needs_machine_code:
            super()._finalize_final_module()
        self._finalized = True

    @property
    def codegen(self) -> Any:
        is_link_only = self._finalized and not self.needs_machine_code
        return SimpleNamespace(set_env=lambda name, environment: None) if is_link_only else self._codegen


class HelperCompiler(Compiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), "helper")
