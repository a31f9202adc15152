"""The schedule of a box."""

import attrs
import numpy as np

from metanneal.parts import Schedule, number

_COOLING_SHARE = 0.75
_FINAL_FACTOR = 1e-14


@attrs.frozen
class Settling(Schedule):
    """Geometric from start to end for three quarters of the time, then down by a further factor of 1e14.

    Each real variable keeps the cost about T/2 above its minimum, so the last digits need a very low T.
    After that, `greedy_share` of the run is at 0, for a minimum with details far finer than calibration saw.
    """

    start: float = attrs.field(default=None, validator=number(above=0, optional=True))
    end: float = attrs.field(default=None, validator=number(above=0, optional=True))
    greedy_share: float = 0.0
    least_ratio: float = 0.0
    """Of a calibrated `end` to `start`."""

    def calibrated(self, hot: float, cold: float) -> Schedule:
        return super().calibrated(hot, max(cold, self.least_ratio * hot))

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        progress = progress / (1 - self.greedy_share)
        cooled = np.minimum(progress / _COOLING_SHARE, 1)
        settled = np.maximum(progress - _COOLING_SHARE, 0) / (1 - _COOLING_SHARE)
        return self.start ** (1 - cooled) * self.end**cooled * _FINAL_FACTOR**settled * (progress <= 1)
