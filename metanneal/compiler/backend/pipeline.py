"""A numba pipeline for helpers, which are only linked into an entry and need no machine code of their own.

numba would optimise and emit each one together with all that it calls, and so do the innermost kernel
again at every level of nesting. Leaving that to the entry makes compiling several times faster.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager


class _HelperLibrary(JITCodeLibrary):
    needs_machine_code = False

    def add_ir_module(self, ir_module: Any) -> None:
        # Recursion, and Python objects such as those of `print`, are reached through addresses.
        text = str(ir_module)
        self.needs_machine_code |= "numba.unresolved" in text or text.count("NumbaEnv") > 1
        super().add_ir_module(ir_module)

    def finalize(self) -> None:
        if self.needs_machine_code:
            return super().finalize()
        if hasattr(self, "_reload_init"):  # numba 0.61 keeps it elsewhere.
            self._reload_init.update(*(library._reload_init for library in self._linking_libraries))
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Each helper is linked in once, and not again at every level of nesting."""
        self._ensure_finalized()
        if self.needs_machine_code:
            return super()._get_module_for_linking()
        reached: dict[Any, Any] = {}
        _add_modules(self, reached)
        # The linker takes only the functions that are called so far, so callers go first.
        module = reached.pop(self).clone()
        for callee in reversed(reached.values()):
            module.link_in(callee, preserve=True)
        return module

    @property
    def codegen(self) -> Any:
        is_link_only = self._finalized and not self.needs_machine_code
        return SimpleNamespace(set_env=lambda name, environment: None) if is_link_only else self._codegen


def _add_modules(library: Any, reached: dict[Any, Any]) -> None:
    """Add the module of each library that this one reaches, and then its own."""
    if library in reached:
        return
    if isinstance(library, _HelperLibrary) and not library.needs_machine_code:
        for callee in library._linking_libraries:
            _add_modules(callee, reached)
        reached[library] = library._final_module
    else:
        reached[library] = library._get_module_for_linking()


class _PassManager(PassManager):
    def _runPass(self, index: int, compiler_pass: Any, state: Any) -> None:
        """numba's own also checks its work and describes it to profilers, after each of its thirty passes."""
        compiler_pass.analysis = self._analysis
        compiler_pass.run_pass(state)


class HelperCompiler(Compiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), "helper")

    def define_pipelines(self) -> list[Any]:
        pipelines = super().define_pipelines()
        for each in pipelines:
            each.__class__ = _PassManager
        return pipelines
