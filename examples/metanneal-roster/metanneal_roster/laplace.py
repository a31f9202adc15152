"""A visiting distribution. Rosters have no use for it; any move or estimator that takes `visiting=` has."""

import attrs
import numpy as np

from metanneal.parts import SymmetricVisiting, number


@attrs.frozen
class Laplace(SymmetricVisiting):
    """The two-sided exponential distribution, whose jumps have the mean size `scale`."""

    scale: float = attrs.field(default=1.0, validator=number(above=0))

    def size_exceeded(self, probability: np.ndarray) -> np.ndarray:
        return -self.scale * np.log(probability)
