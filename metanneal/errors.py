"""The exceptions and warnings that metanneal raises, and helpers for their messages."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

__all__ = [
    "InputError",
    "InputTypeError",
    "MetannealError",
    "MetannealWarning",
    "MissingFileError",
    "NoFiniteCostError",
    "UnwritableFileError",
    "default_float_errors",
    "suggest",
]


class MetannealError(Exception):
    """An error that the user can fix. The message says what is wrong and what to do."""


class InputError(MetannealError, ValueError):
    """An invalid value."""


class InputTypeError(MetannealError, TypeError):
    """An argument of the wrong type, or one that is missing or unknown."""


class MissingFileError(MetannealError, FileNotFoundError):
    """A file that does not exist."""


class NoFiniteCostError(MetannealError):
    """A run saw only NaN and infinite costs."""


class UnwritableFileError(MetannealError, OSError):
    """A file that could not be written. Any earlier file at that path is unchanged."""


class MetannealWarning(UserWarning):
    """A problem that did not stop the run, but that the user should check."""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[object]) -> str:
    return ", ".join(map(str, names[:10])) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def suggest(word: object, known: Iterable[str]) -> str:
    """Return a sentence with the known words nearest to `word`, or a list of them if none is near."""
    by_lower_case = {name.lower(): name for name in known}
    text = str(word).lower()
    near = [name for name in by_lower_case if name.partition(".")[2] == text]
    near = near or difflib.get_close_matches(text, by_lower_case, n=3)
    if near:
        return f"Did you mean {' or '.join(repr(by_lower_case[name]) for name in near)}?"
    if not by_lower_case:
        return "There are none to choose from."
    names = list(by_lower_case.values())
    return f"Choose from: {', '.join(names[:40])}{', ...' if len(names) > 40 else ''}."


def unreadable(path: object, error: OSError) -> InputError:
    return InputError(f"Could not read {path}: {error.strerror}. Check the path and its permissions.")


@contextmanager
def default_float_errors() -> Iterator[None]:
    """NumPy's default handling of floating-point errors, as a context or a decorator.

    The setting is global, and some libraries make even a harmless underflow raise when they are imported.
    """
    import numpy as np

    with np.errstate(all="warn", under="ignore"):
        yield
