"""The visiting distribution that suits a move whose step sizes adapt."""

import attrs
import numpy as np

from metanneal.parts import SymmetricVisiting


@attrs.frozen
class Steady(SymmetricVisiting):
    """Jumps of 0.85 to 1.15 either way, so that none is wasted on a step much too small or too large."""

    def size_exceeded(self, probability: np.ndarray) -> np.ndarray:
        return 1.15 - 0.3 * probability
