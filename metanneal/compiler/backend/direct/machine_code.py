"""Optimises a module and loads it. The memory is given back once nothing holds the code."""

import functools
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.compiler_lock import global_compiler_lock

from metanneal.compiler.backend.direct.module import ENTRY, ByNumba, Module
from metanneal.compiler.backend.direct.values import OutsideSubsetError, require
from metanneal.compiler.layout import Layout
from metanneal.compiler.notice import log

KEPT = 64
"""So many of the latest entries stay in memory when no kernel holds them."""


class MachineCode:
    def __init__(self, module: Module) -> None:
        self.signature, self._assumptions = module.signature, module.assumptions
        text, outside_functions = module.text()
        # An engine has to begin with a module, and takes its target machine for its own.
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _new_target_machine())
        for name in outside_functions:  # LLVM would end the process.
            require(name.startswith("llvm.") or llvm.address_of_symbol(name), f"no C function {name}")
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(_object_file(text)))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(ENTRY)

    def is_current(self) -> bool:
        return all(look_up() is found for look_up, found in self._assumptions)


def machine_code(
    method: Any, kernel: Layout, examples: Sequence[Any], by_numba: ByNumba
) -> MachineCode | None:
    """None if it is all for numba to compile."""
    if numba.config.BOUNDSCHECK:
        return None
    with global_compiler_lock:
        latest = _cache_slot(method, kernel, *map(type, examples))
        try:
            if not latest or not latest[0].is_current():
                latest[:] = [MachineCode(Module(method, kernel, examples, by_numba))]
        except (OutsideSubsetError, RecursionError) as reason:
            log.debug("Leaving %s to numba, because of %s", method, reason)
            return None
        return latest[0]


@functools.lru_cache(maxsize=KEPT)
def _cache_slot(*key: Any) -> list[MachineCode]:
    return []


def _new_target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = (
        "static" if target.name.startswith("x86") else "pic" if target.name.startswith("ppc") else "default"
    )
    features = llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(llvm.get_host_cpu_name(), features, 2, relocation, jit=True)


_target_machine = functools.cache(_new_target_machine)


def _object_file(text: str) -> bytes:
    machine = _target_machine()
    head = f'target triple = "{llvm.get_process_triple()}"\ntarget datalayout = "{machine.target_data}"\n'
    # A context of its own, since a context never forgets a constant.
    with llvm.create_context() as context, llvm.parse_assembly(head + text, context) as module:
        module.verify()
        # Level 2 takes up to twice as long, and a model's steps are no faster for it.
        options = llvm.create_pipeline_tuning_options(speed_level=1)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
        builder = llvm.create_pass_builder(machine, options)
        passes = builder.getModulePassManager()
        passes.run(module, builder)
        # llvmlite's own `close` leaves these 100 kB behind.
        llvm.ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)
        passes.detach()
        return machine.emit_object(module)
