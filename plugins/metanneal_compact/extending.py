"""What a move may read of a state, and remove from a copy of one. docs/network-moves.md describes it."""

from metanneal_compact.kernels.edits import remove_term, remove_unit
from metanneal_compact.kernels.layout import OUTPUTS, first_unit, row_length, step_at, term_count, unit_count

__all__ = [
    "OUTPUTS",
    "first_unit",
    "remove_term",
    "remove_unit",
    "row_length",
    "step_at",
    "term_count",
    "unit_count",
]
