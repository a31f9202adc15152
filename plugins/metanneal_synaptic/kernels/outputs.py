"""The network's outputs on every row, for a metric that is written in Python."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled, simd
from metanneal_synaptic.kernels.data import CHUNK


class Outputs(NamedTuple):
    """`compute` fills `outputs`, which has one line for each output."""

    forward: Any
    scratch: Any
    outputs: np.ndarray

    @compiled
    def compute(self, state: np.ndarray) -> None:
        self.scratch.load_weights(state)
        for start in range(0, self.outputs.shape[1], CHUNK):
            values = self.forward.run(start)
            for output in range(len(self.outputs)):
                for offset in range(0, CHUNK, simd.WIDTH):
                    result = simd.load(values, self.scratch.wiring.first_output + output, offset)
                    simd.store(self.outputs, output, start + offset, result)
