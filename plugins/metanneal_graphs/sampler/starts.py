"""The sampler's initial states, and the order in which it visits the variables."""

from collections.abc import Iterator, Mapping
from typing import Any

import dimod
import numpy as np

from metanneal.errors import InputError

_GENERATORS = ("random", "tile", "none")


def parsed_starts(bqm: Any, given: Any, generator: Any, count: int | None) -> tuple[np.ndarray, list[Any]]:
    """Rows of bits for the first reads or for all, and the labels of their columns.

    The labels come in dwave-samplers' order: sorted if they can be, and otherwise as given.
    """
    if generator not in _GENERATORS:
        raise InputError(
            f"initial_states_generator must be one of {', '.join(_GENERATORS)}; not {generator!r:.40}."
        )
    bits, labels = (np.empty((0, len(bqm.variables))), bqm.variables) if given is None else _bits(given)
    if unmatched := set(labels) ^ set(bqm.variables):
        raise InputError(
            f"initial_states must have the model's variables, but only one of them has {unmatched.pop()!r:.60}."
        )
    ordered = dimod.SampleSet.from_samples((bits[:count], labels), "BINARY", np.zeros(len(bits[:count])))
    bits, needed = ordered.record.sample.astype(np.int8), count or len(bits) or 1
    if generator == "tile" and len(bits):
        bits = bits[np.arange(needed) % len(bits)]
    if generator != "random" and len(bits) < needed:
        raise InputError(
            f"initial_states_generator={generator!r} cannot make {needed:,} reads from {len(bits):,} "
            "initial_states. Give more of those, or use 'random'."
        )
    return bits, list(ordered.variables)


def _bits(given: Any) -> tuple[np.ndarray, Any]:
    """dimod converts between spins and bits in the array's own type, which unsigned ones cannot bear."""
    if isinstance(given, Iterator):
        given = list(given)
    if isinstance(given, list) and all(
        isinstance(each, Mapping) and each.keys() == given[0].keys() for each in given
    ):
        # dimod 0.12 mixes up the values of dicts whose keys come in different orders.
        given = [{label: each[label] for label in given[0]} for each in given]
    values, labels = dimod.as_samples(given)
    is_set = values == 1
    if not ((is_set | (values == 0)).all() or (is_set | (values == -1)).all()):
        raise InputError(
            f"initial_states must be all spins, -1 or 1, or all bits, 0 or 1; not {np.unique(values)!s:.60}."
        )
    return is_set.astype(np.int8), labels
