"""Errors for code that cannot be compiled, and the fallback under a numba newer than any tested."""

from collections.abc import Iterator
from contextlib import contextmanager

from metanneal.compiler.backend.host import numba_version
from metanneal.errors import InputTypeError

NEWEST_TESTED = (0, 68)
"""pyproject.toml caps numba here too, because the guard catches exceptions but not wrong code."""


class CannotCompileError(InputTypeError):
    """The message says which piece has no compiled form."""


class UntestedNumbaError(CannotCompileError):
    """The fault may lie in a change to numba's internals, so the work should go on interpreted."""


def compile_error(reason: str) -> CannotCompileError:
    minor_version, installed = numba_version()
    if minor_version <= NEWEST_TESTED:
        return CannotCompileError(reason)
    major, minor = NEWEST_TESTED
    return UntestedNumbaError(
        f"{reason}\nThis metanneal is tested up to numba {major}.{minor}, but {installed} is installed. "
        f'For compiled speed, upgrade metanneal, or: pip install "numba<{major}.{minor + 1}"'
    )


@contextmanager
def untested_numba_guard() -> Iterator[None]:
    """Turn any error into `UntestedNumbaError` under an untested numba. Otherwise it passes through."""
    try:
        yield
    except Exception as error:
        failure = compile_error(f"compiling failed with {error!r:.200}.")
        if isinstance(failure, UntestedNumbaError):
            raise failure from error
        raise
