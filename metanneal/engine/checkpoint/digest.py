"""A digest of a problem and its settings, by which a checkpoint recognises its run."""

import functools
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import attrs
import numpy as np

from metanneal.compiler import processor_name
from metanneal.digests import is_cache
from metanneal.engine.chains.chain import Chain
from metanneal.engine.chains.releases import releases_of
from metanneal.parts.functions import name_of

_DEEPEST = 30
DATA = ("space", "cost", "constraints")
_ROUNDED = (*DATA, "moves")
"""They hold numbers worked out from the user's, which another processor may round differently."""
_PARTS = (*_ROUNDED, "start", "schedule", "acceptance")
"""Their digests follow private classes and defaults, which another release may change."""


def identity_of(chain: Chain) -> dict[str, str]:
    """One digest for each thing that must not differ, under the name that a message gives it."""
    problem, settings = chain.problem, attrs.asdict(chain.settings, recurse=False)
    described = {
        "space": problem.space,
        "moves": problem.weighted_moves,
        "cost": problem.costs,
        "constraints": problem.constraints,
        **settings,
        "start": (problem.start, settings["start"]),
        "schedule": (problem.schedule, settings["schedule"]),
    }
    if problem.constraint_weights:
        described["constraint_weights"] = problem.constraint_weights
    return {name: digest_of_content(value) for name, value in described.items()}


def digest_of_content(value: Any) -> str:
    return _digest(_content(value, ()))


def origin_of(chain: Chain) -> dict[str, Any]:
    return {"releases": releases_of(chain), "arithmetic": f"NumPy {np.__version__} on {processor_name()}"}


def unexplained(differing: list[str], stored_origin: dict[str, Any], origin: dict[str, Any]) -> list[str]:
    """Return the mismatches that a new version or processor does not explain."""
    if stored_origin["releases"] != origin["releases"]:
        return [name for name in differing if name not in _PARTS]
    return [name for name in differing if name not in _ROUNDED or stored_origin == origin]


def _digest(pieces: Iterator[Any]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(f"{piece}\0".encode(errors="backslashreplace") if isinstance(piece, str) else piece)
    return digest.hexdigest()[:16]


def _content(value: Any, within: tuple[int, ...]) -> Iterator[Any]:
    """The configuration and data to digest. Of a function or class only the name counts: `UserData` has the rest.

    A field at its default is left out, so a part may gain parameters and still match its old checkpoints.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | complex | str | bytes | range | PurePath):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.shape}{value.dtype.kind}"
        yield np.ascontiguousarray(value).tobytes()
    elif id(value) not in within and len(within) < _DEEPEST:
        yield name_of(value) if callable(value) else type(value).__name__
        members = (_digest(_content(member, (*within, id(value)))) for member in _members(value))
        yield from sorted(members) if isinstance(value, set | frozenset) else members


def _members(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist() if value.ndim else [value.item()]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, functools.partial):
        return value.args, value.keywords
    if attrs.has(type(value)):
        pairs = [(field, getattr(value, field.name, None)) for field in attrs.fields(type(value))]
        return [(field.name, item) for field, item in pairs if not _is_default(item, field.default)]
    if callable(value):
        return ()
    if hasattr(value, "to_numpy"):  # A data frame, whose attributes are caches and not its cells.
        return value.to_numpy(), list(getattr(value, "columns", ()))
    return [pair for pair in getattr(value, "__dict__", {}).items() if not is_cache(type(value), pair[0])]


def _is_default(item: Any, default: Any) -> bool:
    return (
        type(item) is type(default) and isinstance(item, bool | int | float | str | None) and item == default
    )
