"""Prunes synapses to meet `max_weights` and `max_features`."""

from typing import Any

import attrs
import numpy as np

from metanneal.parts import Setup, compiled
from metanneal_synaptic.costs import SquaredError
from metanneal_synaptic.spaces import Weights
from metanneal_synaptic.topology import Topology


@compiled
def _measure_saliencies(
    kernel: Any, state: np.ndarray, positions: np.ndarray, ends: np.ndarray, deltas: np.ndarray
) -> None:
    kernel.refresh(state)
    for group in range(len(ends)):
        members = positions[ends[group - 1] if group else 0 : ends[group]]
        for position in members:
            deltas[group] += kernel.delta_weight(state, (position, 0.0))
            kernel.commit_weight(state, (position, 0.0))
        for position in members:
            kernel.delta_weight(state, (position, state[position]))
            kernel.commit_weight(state, (position, state[position]))


def _saliencies(kernel: Any, state: np.ndarray, positions: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The increase in loss when each group of weights is set to 0.

    A group is removed as a whole, because its weights may do nothing but cancel each other.
    """
    counts = np.unique(groups, return_counts=True)[1]
    deltas = np.zeros(len(counts))
    _measure_saliencies(kernel, state, positions[np.argsort(groups, kind="stable")], counts.cumsum(), deltas)
    return deltas


def prune(
    space: Weights,
    state: np.ndarray,
    loss: SquaredError,
    weights: int | None,
    features: int | None,
    rounds: int,
) -> tuple[Weights, np.ndarray]:
    """Remove the least salient weights and features, and return the smaller space and its state.

    Each call removes the same fraction, so that the limits are met after the remaining `rounds`.
    """
    topology, kernel = space.topology, loss.kernel(Setup(space, None, state))
    synapses = np.arange(len(topology.sources))
    kept = np.ones(len(synapses), bool)
    is_weight, is_used = topology.sources > 0, state[synapses] != 0
    if features is not None:
        reads_input = is_weight & (topology.sources < topology.first_unit)
        columns = space.training_set.encoding.input_columns[topology.sources[reads_input] - 1]
        present = np.unique(columns)
        saliency = _saliencies(kernel, state, synapses[reads_input], columns)
        kept[reads_input] = np.isin(columns, present[_most_salient(saliency, features, rounds)])
    if weights is not None:
        deltas = _saliencies(kernel, state, synapses, synapses)
        (candidates,) = np.nonzero(kept & is_weight)
        saliency = np.where(is_used, deltas, -np.inf)[candidates]
        chosen = np.zeros(len(kept), bool)
        chosen[candidates[_most_salient(saliency, weights, rounds)]] = True
        kept = _ensure_path(topology, ~is_weight | chosen, kept, deltas)
    kept &= _connected(topology, kept)
    smaller = attrs.evolve(space, topology=topology.with_synapses(kept))
    return smaller, np.concatenate((state[: len(kept)][kept], state[len(kept) :]))


def _most_salient(saliency: np.ndarray, limit: int, rounds: int) -> np.ndarray:
    count = round(limit * (len(saliency) / limit) ** (1 - 1 / rounds))
    return np.argsort(-saliency, kind="stable")[:count]


def _connected(topology: Topology, kept: np.ndarray) -> np.ndarray:
    """Which synapses lie on a path from an input to an output, or are biases of its units or of an output."""
    sources, targets = topology.sources, topology.targets
    from_input, to_output = (
        np.arange(topology.nodes) < topology.first_unit,
        np.arange(topology.nodes) >= topology.first_output,
    )
    for _ in topology.sizes:
        from_input[targets[kept & (sources > 0) & from_input[sources]]] = True
        to_output[sources[kept & to_output[targets]]] = True
    is_output_bias = (sources == 0) & (targets >= topology.first_output)
    return from_input[sources] & (from_input & to_output)[targets] | is_output_bias


def _ensure_path(
    topology: Topology, chosen: np.ndarray, available: np.ndarray, deltas: np.ndarray
) -> np.ndarray:
    """Under a very tight limit `chosen` may connect no input to an output. Then pick one path by saliency."""
    is_weight = topology.sources > 0
    too_few_for_a_path = (chosen & is_weight).sum() < len(topology.sizes) - 1
    if too_few_for_a_path or (chosen & is_weight & _connected(topology, chosen)).any():
        return chosen
    saliency = np.where(available & is_weight & _connected(topology, available), deltas, -np.inf)
    path, extends_path = ~is_weight, topology.targets >= topology.first_output
    for _ in topology.sizes[1:]:
        synapse = np.where(extends_path, saliency, -np.inf).argmax()
        path[synapse], extends_path = True, topology.targets == topology.sources[synapse]
    return path
