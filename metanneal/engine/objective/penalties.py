"""Finds the weight of each constraint's penalty while the chain runs."""

from typing import Any

import numpy as np

_FEASIBLE_SHARE = 0.3
_FACTOR = 1.1
_RANGE = 1e9


class Penalties:
    """A weight rises while its constraint is seldom met and falls otherwise.

    That keeps the chain near the edge of the feasible states, where the best ones usually lie.
    """

    def __init__(self, terms: Any) -> None:
        self.terms = terms
        self.first_weights = np.zeros(len(terms.weights))

    def adapt(self, steps: int, temperature: float) -> None:
        """Use what the last `steps` steps saw."""
        terms = self.terms
        for index in range(terms.costs, len(terms.weights)):
            if first := self.first_weights[index]:
                factor = _FACTOR if terms.met[index] < _FEASIBLE_SHARE * steps else 1 / _FACTOR
                terms.weights[index] = min(max(terms.weights[index] * factor, first / _RANGE), first * _RANGE)
            elif terms.moved[index]:
                # To begin with, a typical change of the violation weighs as much as the temperature.
                first = (temperature or 1.0) * terms.moved[index] / terms.movement[index]
                terms.weights[index] = self.first_weights[index] = first
        terms.met[:] = 0
