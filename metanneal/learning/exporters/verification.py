"""Compares an exported model's predictions with Python's."""

from typing import Any

import attrs
import numpy as np

from metanneal.errors import MetannealError
from metanneal.learning.encoding import Numeric
from metanneal.learning.network import Network
from metanneal.learning.seen import as_float32

TOLERANCE = 1e-4
"""A regression's allowed error, as a fraction of its output's scale, in addition to float rounding."""


@attrs.frozen
class Verdict:
    """The result of `verify`. It is true when no row differs. Rows count from 0."""

    rows: int
    differing: tuple[int, ...]
    lost_to_rounding: int
    """The number of differing rows whose prediction also changes in Python with 32-bit features."""
    largest_error: float | None
    """A regression's largest absolute error, in the target's units."""

    def __bool__(self) -> bool:
        return not self.differing

    def __str__(self) -> str:
        if self and self.largest_error is None:
            return f"The exported model gives Python's label on all {self.rows:,} rows."
        if self:
            return (
                f"The exported model is within {self.largest_error:.2g} of Python on all {self.rows:,} rows."
            )
        cause = (
            f"In {self.lost_to_rounding:,} of them the cause is the rounding of features to 32-bit floats. "
            "If a column's values are large relative to their spread, subtract an offset from it and fit again."
            if self.lost_to_rounding
            else "A row that lies on a boundary to within rounding can fall on either side; "
            "fitting with another seed moves the boundary."
        )
        return (
            f"The exported model differs from Python on {len(self.differing):,} of {self.rows:,} rows, "
            f"first in data row {self.differing[0] + 1}. {cause}"
        )


def verified(exporter: Any, network: Network, name: str, X: Any) -> Verdict:
    raw, content = network.encoding.features(X), exporter.write(network, name)
    codes = network.encoding.codes_of(raw)
    if network.encoding.windows:
        features = for_guesses = network.encoding.windows.counts(X)
    else:
        # Markers stay, as they would on a device. For a prediction, an unknown category is passed as missing.
        is_number = [isinstance(column, Numeric) for column in network.encoding.columns]
        features = np.ascontiguousarray(as_float32(np.where(is_number, raw, codes)))
        for_guesses = np.ascontiguousarray(as_float32(raw))
    expected = network.answers(codes)
    answers = np.asarray(exporter.run(content, network, name, features))
    if answers.size != expected.size:
        raise MetannealError(
            f"The exported model gave {answers.size:,} answers, not {expected.size:,}. "
            "Check the exporter's run method."
        )
    answers = answers.reshape(expected.shape)
    tolerance = getattr(exporter, "tolerance", TOLERANCE)
    differs, lost = _differ(network, answers, expected, tolerance), 0
    if differs.any():
        after_rounding = network.answers(as_float32(codes).astype(np.float64))
        lost = int(np.sum(differs & _differ(network, after_rounding, expected, tolerance)))
    if network.knows_training_data and hasattr(exporter, "run_guesses"):
        guesses = exporter.run_guesses(content, network, name, for_guesses)
        differs |= guesses != network.unlike_training(raw).any(axis=1)
    error = float(np.abs(answers - expected).max()) if network.classes is None else None
    return Verdict(len(codes), tuple(np.flatnonzero(differs).tolist()), lost, error)


def _differ(network: Network, answers: np.ndarray, expected: np.ndarray, tolerance: float) -> np.ndarray:
    if network.classes is not None:
        return (answers != expected)[:, 0]
    allowed = tolerance * np.array([each.scale for each in network.outputs]) + 1e-6 * np.abs(expected)
    return ~(np.abs(answers - expected) <= allowed).all(axis=1)
