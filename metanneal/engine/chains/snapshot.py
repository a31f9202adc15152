"""A chain's whole run state as plain numbers and arrays, for another process or a checkpoint."""

from collections.abc import Iterator
from types import MethodType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from metanneal.compiler import CompiledApart
from metanneal.engine.adapters import private_copy
from metanneal.engine.chains.chain import Chain
from metanneal.engine.loop.counters import COUNTERS, NOW

_known_paths: WeakKeyDictionary[Chain, list[str]] = WeakKeyDictionary()
"""Cached, because finding them builds a second chain, and both checkpoints and remote workers need them."""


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
    elif isinstance(value, CompiledApart):
        yield from _leaves(path, value.method, depth)
    elif isinstance(value, tuple):
        for name, item in zip(getattr(value, "_fields", range(len(value))), value, strict=True):
            yield from _leaves(f"{path}.{name}", item, depth)
    elif depth == 0 and not callable(value):
        for name, item in getattr(value, "__dict__", {}).items():
            if isinstance(item, int | float | np.integer | np.floating):
                yield f"{path}.{name}", _Attribute(value, name)
            else:
                yield from _leaves(f"{path}.{name}", item, depth + 1)


def _components(chain: Chain) -> tuple[Any, ...]:
    """The objects whose `STORED` attributes a snapshot holds."""
    return chain, chain.temperature, chain.costs, chain.adaptation, chain.calibrator


def _leaves_by_path(chain: Chain) -> dict[str, Any]:
    kernels = chain.kernels
    roots = {
        # The engine's come first, so that they keep their names when a kernel holds them too.
        **({} if kernels.holds_object else {"state": kernels.state, "best": kernels.best_copy}),
        "terms": kernels.objective.terms,
        "rows": kernels.objective.rows,
        "penalties": kernels.objective.penalties,
        "mix": kernels.selection,
        "space": kernels.space,
        **{f"move{number}": kernel for number, kernel in enumerate(kernels.moves)},
        **{f"cost{number}": kernel for number, kernel in enumerate(kernels.objective.kernels)},
        "acceptance": kernels.acceptance,
        "replicas": kernels.replicas,
    }
    return {path: leaf for name, root in roots.items() for path, leaf in _leaves(name, root)}


def mutable_paths(chain: Chain) -> list[str]:
    """The paths of the arrays that may change: those not shared with a second, identical chain. Each comes once."""
    if chain in _known_paths:
        return _known_paths[chain]
    twins = _leaves_by_path(Chain(chain.problem, chain.settings, chain.number))
    places: dict[Any, str] = {}
    for path, leaf in _leaves_by_path(chain).items():
        twin = twins[path]
        if isinstance(leaf, _Attribute):
            if leaf.owner is not twin.owner:
                places[path] = path
        elif leaf.size and not np.may_share_memory(leaf, twin):
            places.setdefault((leaf.ctypes.data, leaf.nbytes), path)
    return _known_paths.setdefault(chain, list(places.values()))


def take(chain: Chain, paths: list[str]) -> Snapshot:
    kernels, leaves = chain.kernels, _leaves_by_path(chain)
    arrays = {path: leaves[path].copy() for path in paths if isinstance(leaves[path], np.ndarray)}
    stream = kernels.generator.bit_generator.state
    arrays["stream"] = stream["state"]["state"]
    arrays["trace"], arrays["latest"] = np.concatenate(chain.recorder.blocks), chain.recorder.latest
    arrays["sample"] = np.concatenate([np.empty(0), *chain.temperature.sample])
    numbers = {
        "now": {name: type(value)(getattr(kernels.now, name)) for name, value in NOW.items()},
        "tally": {name: type(value)(getattr(kernels.counters, name)) for name, value in COUNTERS.items()},
        "chain": {name: getattr(owner, name) for owner in _components(chain) for name in owner.STORED},
        "is_cooling": chain.temperature.cooling is not None,
        "half_word": [stream["has_uint32"], stream["uinteger"]],
        "attributes": {
            path: np.asarray(getattr(*leaves[path])).item() for path in paths if path not in arrays
        },
    }
    return Snapshot(
        numbers,
        arrays,
        private_copy((kernels.state[0], kernels.best_copy[0])) if kernels.holds_object else None,
    )


def fitting_paths(chain: Chain, paths: list[str], snapshot: Snapshot) -> list[str]:
    """The paths for which the snapshot has a number, or an array of the right shape and type."""
    leaves, arrays = _leaves_by_path(chain), snapshot.arrays

    def fits(path: str, leaf: Any) -> bool:
        if isinstance(leaf, _Attribute):
            return path in snapshot.numbers["attributes"]
        return path in arrays and (leaf.shape, leaf.dtype) == (arrays[path].shape, arrays[path].dtype)

    return [path for path in paths if fits(path, leaves[path])]


def restore(chain: Chain, paths: list[str], snapshot: Snapshot) -> None:
    """Restore the counters, the stream, the trace, and the values at `paths`, which must fit."""
    (numbers, arrays, objects), kernels, leaves = snapshot, chain.kernels, _leaves_by_path(chain)
    for path in paths:
        leaf = leaves[path]
        if isinstance(leaf, _Attribute):
            setattr(*leaf, numbers["attributes"][path])
        else:
            leaf[...] = arrays[path]
    half_word = dict(zip(("has_uint32", "uinteger"), numbers["half_word"], strict=True))
    kernels.generator.bit_generator.state = {
        "bit_generator": "SFC64",
        "state": {"state": arrays["stream"]},
        **half_word,
    }
    for owner, names, section in (
        (kernels.now, NOW, "now"),
        (kernels.counters, COUNTERS, "tally"),
        *((owner, owner.STORED, "chain") for owner in _components(chain)),
    ):
        # A counter that an earlier release lacked keeps its first value.
        for name in numbers[section].keys() & names:
            setattr(owner, name, numbers[section][name])
    chain.recorder.budget = chain.budget
    chain.recorder.blocks, chain.recorder.latest = [arrays["trace"]], arrays["latest"]
    chain.temperature.resume(arrays["sample"], chain.budget, numbers["is_cooling"])
    if kernels.holds_object:
        kernels.state[0], kernels.best_copy[0] = private_copy(objects)
