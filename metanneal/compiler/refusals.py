"""Why something has no compiled form, and what to say when numba is newer than any that was tested."""

from collections.abc import Iterator
from contextlib import contextmanager

from metanneal.errors import InputTypeError

NEWEST_TESTED = (0, 68)


class CannotCompileError(InputTypeError):
    """The message says which piece has no compiled form."""


class UntestedNumbaError(CannotCompileError):
    """The fault may lie in a change to numba's internals, so the work should go on interpreted."""


def refusal(reason: str) -> CannotCompileError:
    import numba

    if numba.version_info.short <= NEWEST_TESTED:
        return CannotCompileError(reason)
    major, minor = NEWEST_TESTED
    return UntestedNumbaError(
        f"{reason}\nThis metanneal is tested up to numba {major}.{minor}, but {numba.__version__} is installed. "
        f'For compiled speed, upgrade metanneal, or: pip install "numba<{major}.{minor + 1}"'
    )


@contextmanager
def blaming_untested_numba() -> Iterator[None]:
    """Under a tested numba, an unforeseen error is the user's own or ours, and passes through."""
    try:
        yield
    except Exception as error:
        failure = refusal(f"compiling failed with {error!r:.200}.")
        if isinstance(failure, UntestedNumbaError):
            raise failure from error
        raise
