"""Facts about the installed numba and the processor, through their public interfaces."""

import functools
import sys
from typing import Any

from metanneal.compiler.timing import clock_stopped


def is_jitted(function: Any) -> bool:
    """Whether `function` was decorated with `numba.njit`."""
    if "numba" not in sys.modules:
        return False
    from numba import extending

    return extending.is_jitted(function) and not function.targetoptions.get("forceobj")


@functools.cache
def _numba() -> Any:
    with clock_stopped():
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
