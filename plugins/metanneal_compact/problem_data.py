"""A table as the kernels need it: inputs on their integer grid, in blocks of rows, and what each costs to store."""

import math
from typing import Any, Self

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning import TrainingSet, Windows
from metanneal.parts import simd
from metanneal_compact.candidates import MAX_OFFSET_BITS, MAX_SPREADS_FROM_0, UNIT_BITS, Candidates
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.edits import PROBES
from metanneal_compact.kernels.forward import new_forward
from metanneal_compact.kernels.losses import Loss
from metanneal_compact.kernels.refit import Refit, new_refit
from metanneal_compact.kernels.size import Sizes

_TARGET_BITS = 12
"""A regression's outputs have steps of about 2**-12 of their standard deviation."""
_OUTPUT_SHIFT_BITS, _EXPONENT_BITS = 5, 8
MAX_ROWS, MAX_UNITS, MAX_PRODUCTS = 32_768, 64, 32
_BLOCK_ROWS = 256


@attrs.frozen(eq=False)
class TargetScaling:
    """The network predicts (target - center) / 2**exponent. Its outputs keep `precision` bits after the point."""

    centers: np.ndarray
    exponents: np.ndarray
    precision: int

    @classmethod
    def of(cls, table: TrainingSet) -> Self:
        centers = np.array([each.center for each in table.outputs])
        scales = np.array([each.scale for each in table.outputs])
        exponents = np.round(np.log2(scales)).astype(np.int64)
        if max(np.abs(centers).max(), scales.max(), 1 / scales.min()) > 1e20:
            raise InputError("The target is too large or too small for fixed point. Change its unit.")
        if (table.targets.any(axis=0) & (np.abs(centers) > MAX_SPREADS_FROM_0 * scales)).any():
            raise InputError(
                "The target varies too little, for its size, to be predicted as a 32-bit float. "
                "Subtract an offset from it."
            )
        center_bits = int(np.abs(centers / 2.0**exponents).max() + 1).bit_length()
        return cls(centers, exponents, min(_TARGET_BITS, MAX_OFFSET_BITS - center_bits))

    @property
    def bits(self) -> int:
        largest = np.abs(self.centers * 2.0 ** (self.precision - self.exponents)).max()
        center_bits = int(largest + 1).bit_length()
        return _OUTPUT_SHIFT_BITS + len(self.centers) * (_EXPONENT_BITS + center_bits + 1)


@attrs.frozen(eq=False)
class ProblemData:
    table: TrainingSet
    candidates: Candidates
    inputs: np.ndarray
    """(blocks, candidates, rows)."""
    loss: Loss
    spreads: np.ndarray
    sizes: Sizes
    scaling: TargetScaling | None
    windows: Windows | None
    """Where the table's columns are features of windows."""

    @classmethod
    def of(
        cls,
        table: TrainingSet,
        X: Any,
        sources: np.ndarray,
        max_bytes: int,
        max_instructions: int | None,
        windows: Windows | None,
    ) -> Self:
        """`sources` has the position in `X` of each of the table's rows."""
        weights, scaling = table.weights[:MAX_ROWS], None
        if table.classes is None:
            scaling = TargetScaling.of(table)
            targets = (
                table.targets[:MAX_ROWS] * [each.scale for each in table.outputs] / 2.0**scaling.exponents
            )
        else:
            count = len(table.classes)
            targets = table.targets[:MAX_ROWS, None] == np.arange(count == 2, count)
        candidates = Candidates.of(table, targets)
        inputs = candidates.fixed().transform(X)[sources[:MAX_ROWS]] / 2**UNIT_BITS
        inputs[table.glitches[:MAX_ROWS, table.encoding.input_columns[candidates.indices]]] = 0
        means = np.average(inputs, 0, weights)
        spreads = np.sqrt(np.average((inputs - means) ** 2, 0, weights))
        loss = Loss(in_blocks(targets), in_blocks(weights[:, None])[:, 0], int(scaling is not None))
        sizes = candidates.sizes(
            0 if scaling is None else scaling.bits, 8 * max_bytes, max_instructions, windows
        )
        return cls(table, candidates, in_blocks(inputs), loss, spreads, sizes, scaling, windows)

    @property
    def rows(self) -> int:
        return min(len(self.table.weights), MAX_ROWS)

    @property
    def outputs(self) -> int:
        return self.loss.targets.shape[1]

    def with_weights(self, weights: np.ndarray) -> Self:
        """Return these data with another weight for each row."""
        return attrs.evolve(self, loss=self.loss._replace(weights=in_blocks(weights[:, None])[:, 0]))

    def with_rows(self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """Return these data with other rows to train on, of which the first are the table's."""
        loss = self.loss._replace(targets=in_blocks(targets))
        return attrs.evolve(self, inputs=in_blocks(inputs), loss=loss).with_weights(weights)

    def predictions(self, state: np.ndarray, inputs: np.ndarray, rows: int) -> np.ndarray:
        """A network's probabilities, or a regression's outputs, for inputs that are in blocks."""
        forward, blocks = new_forward(inputs, state, 1), []
        for block in range(len(inputs)):
            forward.run(state, block, 0)
            blocks.append(forward.outputs[0] * layout.gain_of(state))
        scores = from_blocks(np.array(blocks, np.float64), rows)
        return scores if self.scaling else probabilities(scores)

    def empty_state(self, inputs: Any, units: int, hidden_bits: int, output_bits: int) -> np.ndarray:
        """A network of these candidate inputs whose weights are all 0."""
        width = max(len(self.spreads) + MAX_PRODUCTS + PROBES, MAX_UNITS) + 1
        state = np.zeros((layout.OUTPUTS + self.outputs + MAX_UNITS, width), np.float32)
        header = len(inputs), units, hidden_bits, output_bits, 0, self.outputs
        state[layout.HEADER, : layout.HEADER_LENGTH] = header
        state[layout.FIRST, 1 : len(inputs) + 1] = inputs
        state[layout.SECOND, 1 : len(inputs) + 1] = layout.NO_INPUT
        return state

    def blank_state(self) -> np.ndarray:
        """For where only a state's shape matters."""
        return self.empty_state([0], 0, layout.MAX_BITS, layout.MAX_BITS)

    def random_state(
        self, inputs: Any, units: int, bits: tuple[int, int], rng: np.random.Generator
    ) -> np.ndarray:
        """A network of small real weights, from which a refit can start."""
        state = self.empty_state(inputs, units, *bits)
        state[layout.HEADER, layout.GAIN] = 0 if self.scaling else 1
        for row in range(layout.OUTPUTS, layout.end_row(state)):
            length = layout.row_length(state, row)
            state[row, :length] = rng.normal(0, 0.7 / math.sqrt(length), length)
        return state

    def keep_strongest(self, state: np.ndarray, count: int) -> np.ndarray:
        """Cut a network without products down to `count` inputs. Return the others, the strongest first."""
        terms, rows = layout.term_count(state), range(layout.first_layer(state), layout.end_row(state))
        inputs, weights = state[layout.FIRST, 1 : terms + 1].astype(np.int64), state[rows, 1 : terms + 1]
        outgoing = np.array([layout.outgoing_norm(state, row) for row in rows])
        order = np.argsort(-(outgoing**2 @ weights**2) * self.spreads[inputs] ** 2, kind="stable")
        state[layout.FIRST, 1 : count + 1] = inputs[order[:count]]
        state[rows, 1 : count + 1] = weights[:, order[:count]]
        state[layout.HEADER, layout.TERMS] = count
        return inputs[order[count:]]

    def refit(self, ridge: float) -> Refit:
        return new_refit(self.inputs, self.loss, ridge, self.blank_state())


def probabilities(scores: np.ndarray) -> np.ndarray:
    """From the log odds of the second of two classes, or of each of more."""
    if scores.shape[1] == 1:
        return (1 + np.tanh(scores / 2)) / 2
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def in_blocks(values: np.ndarray) -> np.ndarray:
    """Lay (rows, lines) out as (blocks, lines, rows of a block), padded with 0."""
    blocks, lines = math.ceil(len(values) / _BLOCK_ROWS), values.shape[1]
    length = 2 * simd.WIDTH * math.ceil(len(values) / blocks / (2 * simd.WIDTH))
    result = simd.aligned_zeros(blocks * lines, length).reshape(blocks, lines, length)
    for block in range(blocks):  # Dealing the rows out fills the blocks equally.
        result[block, :, : len(values[block::blocks])] = values[block::blocks].T
    return result


def from_blocks(values: np.ndarray, rows: int) -> np.ndarray:
    """The reverse of `in_blocks`."""
    return values.transpose(2, 0, 1).reshape(-1, values.shape[1])[:rows]
