"""A chain's whole run state as plain numbers and arrays, for another process or a checkpoint."""

from collections.abc import Iterator
from types import MethodType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from metanneal.engine.chain import Chain
from metanneal.engine.functions import private_copy
from metanneal.engine.tally import NOW, TALLY

_BOOKKEEPING = (
    "budget",
    "stop_reason",
    "seconds",
    "seconds_per_step",
    "chunk",
    "cooling_began",
    "calibration_end",
    "temperature_range",
    "held_temperature",
    "adapted_at",
    "first_cost",
    "first_terms",
    "largest_cost",
    "has_drifted",
)
_known_paths: WeakKeyDictionary[Chain, list[str]] = WeakKeyDictionary()
"""A checkpoint and remote workers both ask, and a twin takes as much time and memory as a chain."""


class Snapshot(NamedTuple):
    numbers: dict[str, Any]
    """What JSON can hold."""
    arrays: dict[str, np.ndarray]
    objects: Any
    """The current and the best state where they are Python objects, or else None."""


class _Attribute(NamedTuple):
    """A number in a kernel that is an ordinary Python object."""

    owner: Any
    name: str


def _leaves(path: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray):
        if value.flags.writeable and not value.dtype.hasobject:
            yield path, value
    elif isinstance(value, MethodType):
        yield from _leaves(path, value.__self__, depth)
    elif isinstance(value, tuple):
        for name, item in zip(getattr(value, "_fields", range(len(value))), value, strict=True):
            yield from _leaves(f"{path}.{name}", item, depth)
    elif depth == 0 and not callable(value):
        for name, item in getattr(value, "__dict__", {}).items():
            if isinstance(item, int | float | np.integer | np.floating):
                yield f"{path}.{name}", _Attribute(value, name)
            else:
                yield from _leaves(f"{path}.{name}", item, depth + 1)


def _everything(chain: Chain) -> dict[str, Any]:
    parts = chain.parts
    roots = {
        # The engine's come first, so that they keep their names when a kernel holds them too.
        **({} if parts.holds_object else {"state": parts.state, "best": parts.best_copy}),
        "terms": parts.objective.terms,
        "penalties": parts.objective.penalties.first_weights,
        "mix": parts.mix,
        "space": parts.space,
        **{f"move{number}": kernel for number, kernel in enumerate(parts.moves)},
        **{f"cost{number}": kernel for number, kernel in enumerate(parts.objective.kernels)},
        "acceptance": parts.acceptance,
    }
    return {path: leaf for name, root in roots.items() for path, leaf in _leaves(name, root)}


def own_paths(chain: Chain) -> list[str]:
    """Where the arrays are that this chain does not share with a twin, and so may change; each one once."""
    if chain in _known_paths:
        return _known_paths[chain]
    twins = _everything(Chain(chain.problem, chain.settings, chain.number))
    places: dict[Any, str] = {}
    for path, leaf in _everything(chain).items():
        twin = twins[path]
        if isinstance(leaf, _Attribute):
            if leaf.owner is not twin.owner:
                places[path] = path
        elif leaf.size and not np.may_share_memory(leaf, twin):
            places.setdefault((leaf.ctypes.data, leaf.nbytes), path)
    return _known_paths.setdefault(chain, list(places.values()))


def take(chain: Chain, paths: list[str]) -> Snapshot:
    parts, leaves = chain.parts, _everything(chain)
    arrays = {path: leaves[path].copy() for path in paths if isinstance(leaves[path], np.ndarray)}
    stream = parts.generator.bit_generator.state
    arrays["stream"] = (parts.rng.words if chain.compiled else stream["state"]["state"]).copy()
    arrays["trace"], arrays["latest"] = np.concatenate(chain.recorder.blocks), chain.recorder.latest
    arrays["sample"] = np.concatenate([np.empty(0), *chain.sample])
    numbers = {
        "now": {name: type(value)(getattr(parts.now, name)) for name, value in NOW.items()},
        "tally": {name: type(value)(getattr(parts.tally, name)) for name, value in TALLY.items()},
        "chain": {name: getattr(chain, name) for name in _BOOKKEEPING},
        "is_cooling": chain.cooling is not None,
        "half_word": [stream["has_uint32"], stream["uinteger"]],
        "attributes": {
            path: np.asarray(getattr(*leaves[path])).item() for path in paths if path not in arrays
        },
    }
    return Snapshot(
        numbers, arrays, private_copy((parts.state[0], parts.best_copy[0])) if parts.holds_object else None
    )


def fitting_paths(chain: Chain, paths: list[str], snapshot: Snapshot) -> list[str]:
    """Those for which the snapshot has a number, or an array of the right shape and type."""
    leaves, arrays = _everything(chain), snapshot.arrays

    def fits(path: str, leaf: Any) -> bool:
        if isinstance(leaf, _Attribute):
            return path in snapshot.numbers["attributes"]
        return path in arrays and (leaf.shape, leaf.dtype) == (arrays[path].shape, arrays[path].dtype)

    return [path for path in paths if fits(path, leaves[path])]


def restore(chain: Chain, paths: list[str], snapshot: Snapshot) -> None:
    """Restore the counters, the stream, the trace, and what lies at `paths`, which must fit."""
    (numbers, arrays, objects), parts, leaves = snapshot, chain.parts, _everything(chain)
    for path in paths:
        leaf = leaves[path]
        if isinstance(leaf, _Attribute):
            setattr(*leaf, numbers["attributes"][path])
        else:
            leaf[...] = arrays[path]
    if chain.compiled:
        parts.rng.words[:] = arrays["stream"]
    half_word = dict(zip(("has_uint32", "uinteger"), numbers["half_word"], strict=True))
    parts.generator.bit_generator.state = {
        "bit_generator": "SFC64",
        "state": {"state": arrays["stream"]},
        **half_word,
    }
    for owner, names, section in (
        (parts.now, NOW, "now"),
        (parts.tally, TALLY, "tally"),
        (chain, _BOOKKEEPING, "chain"),
    ):
        # A counter that an earlier release lacked keeps its first value.
        for name in numbers[section].keys() & names:
            setattr(owner, name, numbers[section][name])
    chain.recorder.budget = chain.budget
    chain.recorder.blocks, chain.recorder.latest = [arrays["trace"]], arrays["latest"]
    chain.sample = [arrays["sample"]]
    chain.cooling = chain.new_cooling() if numbers["is_cooling"] else None
    if parts.holds_object:
        parts.state[0], parts.best_copy[0] = private_copy(objects)
