"""A digest of a problem and its settings, by which a checkpoint knows its own run."""

import functools
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import attrs
import numpy as np

from metanneal.engine.chain import Chain
from metanneal.engine.functions import name_of

_DEEPEST = 30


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
        "schedule": chain.schedule,
        "steps": chain.budget,
    }
    return {name: _digest(_content(value, ())) for name, value in described.items()}


def _digest(pieces: Iterator[Any]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(f"{piece}\0".encode(errors="backslashreplace") if isinstance(piece, str) else piece)
    return digest.hexdigest()[:16]


def _content(value: Any, within: tuple[int, ...]) -> Iterator[Any]:
    """Configuration and data, but of code only the name. A field left at its default adds nothing,
    so a part may gain parameters and still know its old checkpoints."""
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
    return () if callable(value) else list(getattr(value, "__dict__", {}).items())


def _is_default(item: Any, default: Any) -> bool:
    return (
        type(item) is type(default) and isinstance(item, bool | int | float | str | None) and item == default
    )
