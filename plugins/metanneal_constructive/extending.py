"""What a move may read of a unit. docs/network-moves.md describes it."""

from metanneal_constructive.state.layout import candidate_of, terms_of, weights_of

__all__ = ["candidate_of", "terms_of", "weights_of"]
