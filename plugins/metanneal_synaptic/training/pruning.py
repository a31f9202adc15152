"""Takes synapses away until a limit on weights or on features holds."""

from typing import Any

import attrs
import numpy as np

from metanneal.parts import Setup, compiled
from metanneal_synaptic.costs import SquaredError
from metanneal_synaptic.spaces import Weights
from metanneal_synaptic.topology import Topology


@compiled
def _measure(
    kernel: Any, state: np.ndarray, positions: np.ndarray, ends: np.ndarray, rises: np.ndarray
) -> None:
    kernel.refresh(state)
    for group in range(len(ends)):
        members = positions[ends[group - 1] if group else 0 : ends[group]]
        for position in members:
            rises[group] += kernel.delta_weight(state, (position, 0.0))
            kernel.commit_weight(state, (position, 0.0))
        for position in members:
            kernel.delta_weight(state, (position, state[position]))
            kernel.commit_weight(state, (position, state[position]))


def _missed(kernel: Any, state: np.ndarray, positions: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rise in loss without each group of weights. They go together, since they may only cancel each other."""
    counts = np.unique(groups, return_counts=True)[1]
    rises = np.zeros(len(counts))
    _measure(kernel, state, positions[np.argsort(groups, kind="stable")], counts.cumsum(), rises)
    return rises


def pruned(
    space: Weights,
    state: np.ndarray,
    loss: SquaredError,
    weights: int | None,
    features: int | None,
    rounds: int,
) -> tuple[Weights, np.ndarray]:
    """One of `rounds` equal steps, by ratio, towards the limits. What would be missed least goes first."""
    topology, kernel = space.topology, loss.kernel(Setup(space, None, state))
    synapses = np.arange(len(topology.sources))
    kept = np.ones(len(synapses), bool)
    is_weight, is_used = topology.sources > 0, state[synapses] != 0
    if features is not None:
        reads_input = is_weight & (topology.sources < topology.first_unit)
        columns = space.training_set.encoding.input_columns[topology.sources[reads_input] - 1]
        present = np.unique(columns)
        worth = _missed(kernel, state, synapses[reads_input], columns)
        kept[reads_input] = np.isin(columns, present[_most_worthy(worth, features, rounds)])
    if weights is not None:
        rises = _missed(kernel, state, synapses, synapses)
        (candidates,) = np.nonzero(kept & is_weight)
        worth = np.where(is_used, rises, -np.inf)[candidates]
        chosen = np.zeros(len(kept), bool)
        chosen[candidates[_most_worthy(worth, weights, rounds)]] = True
        kept = _with_a_path(topology, ~is_weight | chosen, kept, rises)
    kept &= _useful(topology, kept)
    smaller = attrs.evolve(space, topology=topology.keeping(kept))
    return smaller, np.concatenate((state[: len(kept)][kept], state[len(kept) :]))


def _most_worthy(worth: np.ndarray, limit: int, rounds: int) -> np.ndarray:
    count = round(limit * (len(worth) / limit) ** (1 - 1 / rounds))
    return np.argsort(-worth, kind="stable")[:count]


def _useful(topology: Topology, kept: np.ndarray) -> np.ndarray:
    """The synapses on some path from an input to an output, with their units' biases and the outputs'."""
    sources, targets = topology.sources, topology.targets
    fed, heard = (
        np.arange(topology.nodes) < topology.first_unit,
        np.arange(topology.nodes) >= topology.first_output,
    )
    for _ in topology.sizes:
        fed[targets[kept & (sources > 0) & fed[sources]]] = True
        heard[sources[kept & heard[targets]]] = True
    return fed[sources] & (fed & heard)[targets] | (sources == 0) & (targets >= topology.first_output)


def _with_a_path(
    topology: Topology, chosen: np.ndarray, offered: np.ndarray, rises: np.ndarray
) -> np.ndarray:
    """Under a very tight limit the worthiest weights may not join up; then take the worthiest single path."""
    is_weight = topology.sources > 0
    if (chosen & is_weight & _useful(topology, chosen)).any() or (chosen & is_weight).sum() < len(
        topology.sizes
    ) - 1:
        return chosen
    worth = np.where(offered & is_weight & _useful(topology, offered), rises, -np.inf)
    path, leads_on = ~is_weight, topology.targets >= topology.first_output
    for _ in topology.sizes[1:]:
        synapse = np.where(leads_on, worth, -np.inf).argmax()
        path[synapse], leads_on = True, topology.targets == topology.sources[synapse]
    return path
