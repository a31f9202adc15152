"""Expresses a classifier with a few threshold units as Boolean rules."""

import itertools

import numpy as np

from metanneal.learning.explanation.wiring import Wiring
from metanneal.learning.layers import activate

_MAX_UNITS = 6
_MAX_CLAUSES = 12


def rules_of(wiring: Wiring) -> dict[int, str]:
    """Return a rule for each class that can be predicted, or {} if rules would be no clearer than the scores."""
    network, first = wiring.network, wiring.network.layers[0]
    places = np.flatnonzero(wiring.live[0])
    is_layered = all(not hasattr(layer, "links") for layer in network.layers) and len(network.layers) > 1
    if network.classes is None or not is_layered or first.activation != "step":
        return {}
    if not 0 < len(places) <= _MAX_UNITS:
        return {}
    patterns = np.array(list(itertools.product((-1, 1), repeat=len(places))))
    scores = np.tile(activate(first.biases, "step"), (len(patterns), 1))
    scores[:, places] = patterns
    for layer in network.layers[1:]:
        scores = layer.forward(scores)
    winners = (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)
    clauses = {int(winner): _cover(patterns, winners == winner) for winner in np.unique(winners)}
    if sum(map(len, clauses.values())) > _MAX_CLAUSES:
        return {}
    names = [wiring.names[0][place] for place in places]
    return {winner: _format_rule(own, names) for winner, own in clauses.items()}


def _cover(patterns: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
    """Return clauses that together match exactly the wanted patterns. In a clause, 0 matches either value."""
    clauses = np.array(list(itertools.product((0, 1, -1), repeat=patterns.shape[1])))
    matches = (clauses[:, None] * patterns >= 0).all(axis=2)
    is_pure = ~matches[:, ~wanted].any(axis=1)
    clauses, matches = clauses[is_pure], matches[is_pure]
    chosen, left = [], wanted
    while left.any():
        best = np.lexsort((matches.sum(axis=1), matches[:, left].sum(axis=1)))[-1]
        chosen.append(clauses[best])
        left = left & ~matches[best]
    return chosen


def _format_rule(clauses: list[np.ndarray], names: list[str]) -> str:
    parts = [
        [name if sign > 0 else f"not {name}" for name, sign in zip(names, clause, strict=True) if sign]
        for clause in clauses
    ]
    joined = (
        f"({' and '.join(each)})" if len(each) > 1 < len(parts) else " and ".join(each) for each in parts
    )
    return " or ".join(joined) or "always"
