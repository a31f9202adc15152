"""Facts about the installed numba and the processor, through their public interfaces."""

import functools
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from metanneal.compiler.timing import clock_stopped


def is_jitted(function: Any) -> bool:
    """Whether `function` was decorated with `numba.njit`."""
    if "numba" not in sys.modules:
        return False
    from numba import extending

    return extending.is_jitted(function) and not function.targetoptions.get("forceobj")


@contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """Pause the search for cycles while millions of objects are made. It takes a fifth of numba's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def _numba() -> Any:
    with clock_stopped(), garbage_collection_paused():
        import numba
    return numba


def jit_is_disabled() -> bool:
    return bool(_numba().config.DISABLE_JIT)


def numba_version() -> tuple[tuple[int, int], str]:
    """The major and minor version, and the full version as text."""
    return _numba().version_info.short, _numba().__version__


def processor_name() -> str:
    from llvmlite.binding import get_host_cpu_name

    return get_host_cpu_name()


_CODE_SETTINGS = (
    *("BOUNDSCHECK", "CPU_FEATURES", "CPU_NAME", "DEBUG_NRT", "DEBUGINFO_DEFAULT", "ENABLE_AVX"),
    *("LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE", "USING_SVML"),
)


def toolchain() -> str:
    """All that machine code depends on besides its source: the versions, numba's settings and the processor."""
    settings = [getattr(_numba().config, name, None) for name in _CODE_SETTINGS]
    return f"{_versions()} {settings} {_processor(_numba().config.CPU_NAME, _numba().config.CPU_FEATURES)}"


@functools.cache
def _versions() -> str:
    import llvmlite
    import numpy

    # Builds of one Python release differ only in `sys.version`, and run the same code.
    python = sys.implementation.name, sys.version_info[:], getattr(sys, "abiflags", "")
    return f"{python} {numpy.__version__} {_numba().__version__} {llvmlite.__version__}"


@functools.cache
def _processor(chosen_name: str | None, chosen_features: str | None) -> str:
    from llvmlite import binding
    from numba.core.codegen import get_host_cpu_features

    name = processor_name() if chosen_name is None else chosen_name
    features = get_host_cpu_features() if chosen_features is None else chosen_features
    return f"{binding.get_process_triple()} {name} {features}"
