"""A table as the kernels need it: inputs on their integer grid, in blocks of rows, and what each costs to store."""

import math
import warnings
from typing import Any, Self

import attrs
import numpy as np

from metanneal.errors import InputError, MetannealWarning
from metanneal.learning import FixedInputs, TrainingSet
from metanneal.parts import simd
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.edits import PROBES
from metanneal_compact.kernels.losses import Loss
from metanneal_compact.kernels.refit import Refit, new_refit
from metanneal_compact.kernels.size import Sizes

UNIT_BITS = 7
"""A standard deviation of a column is about 2**7 in integers. Its offset has steps of half that."""
_RANGE_BITS = UNIT_BITS + 3
_MAX_SHIFT, _MAX_OFFSET_BITS = 96, 22
_MAX_SPREADS_FROM_0 = 2**20
"""Further from 0, a float32 has steps of over a tenth of the values' standard deviation."""
_TARGET_BITS = 12
"""A regression's outputs have steps of about 2**-12 of their standard deviation."""
_OUTPUT_SHIFT_BITS, _EXPONENT_BITS = 5, 8
MAX_ROWS, MAX_INPUTS, MAX_UNITS, MAX_PRODUCTS = 32_768, 512, 64, 32
_BLOCK_ROWS = 256


@attrs.frozen(eq=False)
class TargetScaling:
    """The network predicts (target - center) / 2**exponent. Its outputs keep `precision` bits after the point."""

    centers: np.ndarray
    exponents: np.ndarray
    precision: int

    @classmethod
    def of(cls, table: TrainingSet) -> Self:
        outputs = table.outputs
        centers, scales = (
            np.array([getattr(each, name) for each in outputs]) for name in ("center", "scale")
        )
        exponents = np.round(np.log2(scales)).astype(np.int64)
        if max(np.abs(centers).max(), scales.max(), 1 / scales.min()) > 1e20:
            raise InputError("The target is too large or too small for fixed point. Change its unit.")
        if (table.targets.any(axis=0) & (np.abs(centers) > _MAX_SPREADS_FROM_0 * scales)).any():
            raise InputError(
                "The target varies too little, for its size, to be predicted as a 32-bit float. "
                "Subtract an offset from it."
            )
        center_bits = int(np.abs(centers / 2.0**exponents).max() + 1).bit_length()
        return cls(centers, exponents, min(_TARGET_BITS, _MAX_OFFSET_BITS - center_bits))

    @property
    def bits(self) -> int:
        center_bits = int(
            np.abs(self.centers * 2.0 ** (self.precision - self.exponents)).max() + 1
        ).bit_length()
        return _OUTPUT_SHIFT_BITS + len(self.centers) * (_EXPONENT_BITS + center_bits + 1)


@attrs.frozen(eq=False)
class ProblemData:
    table: TrainingSet
    candidates: FixedInputs
    """The inputs that a network may use."""
    inputs: np.ndarray
    """(blocks, candidates, rows)."""
    loss: Loss
    spreads: np.ndarray
    sizes: Sizes
    scaling: TargetScaling | None

    @classmethod
    def of(cls, table: TrainingSet, codes: np.ndarray, max_bytes: int) -> Self:
        """`codes` has the raw features of each of the table's rows."""
        weights, scaling = table.weights[:MAX_ROWS], None
        if table.classes is None:
            scaling = TargetScaling.of(table)
            targets = (
                table.targets[:MAX_ROWS] * [each.scale for each in table.outputs] / 2.0**scaling.exponents
            )
        else:
            count = len(table.classes)
            targets = table.targets[:MAX_ROWS, None] == np.arange(count == 2, count)
        candidates = _candidates(table, _most_relevant(table.inputs[:MAX_ROWS], targets, weights))
        inputs = candidates.terms(codes[:MAX_ROWS]) / candidates.one
        means = np.average(inputs, 0, weights)
        spreads = np.sqrt(np.average((inputs - means) ** 2, 0, weights))
        loss = Loss(in_blocks(targets), in_blocks(weights[:, None])[:, 0], int(scaling is not None))
        offset_bits = [
            max(each, ~each).bit_length() + 1 if each else 0 for each in candidates.offsets.tolist()
        ]
        facts = (
            candidates.positions,
            candidates.kinds,
            candidates.codes,
            candidates.shifts,
            np.array(offset_bits),
        )
        sizes = Sizes(*facts, 0 if scaling is None else scaling.bits, 8 * max_bytes)
        return cls(table, candidates, in_blocks(inputs), loss, spreads, sizes, scaling)

    @property
    def rows(self) -> int:
        return min(len(self.table.weights), MAX_ROWS)

    @property
    def outputs(self) -> int:
        return self.loss.targets.shape[1]

    def with_weights(self, weights: np.ndarray) -> Self:
        """Return these data with another weight for each row."""
        return attrs.evolve(self, loss=self.loss._replace(weights=in_blocks(weights[:, None])[:, 0]))

    def empty_state(self, inputs: Any, units: int, hidden_bits: int, output_bits: int) -> np.ndarray:
        """A network of these candidate inputs whose weights are all 0."""
        width = max(len(self.spreads) + MAX_PRODUCTS + PROBES, MAX_UNITS) + 1
        state = np.zeros((layout.OUTPUTS + self.outputs + MAX_UNITS, width), np.float32)
        state[layout.HEADER, : layout.HEADER_LENGTH] = (
            len(inputs),
            units,
            hidden_bits,
            output_bits,
            0,
            self.outputs,
        )
        state[layout.FIRST, 1 : len(inputs) + 1] = inputs
        state[layout.SECOND, 1 : len(inputs) + 1] = layout.NO_INPUT
        return state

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

    def refit(self, ridge: float) -> Refit:
        return new_refit(self.inputs, self.loss, ridge, self.empty_state([0], 0, 8, 8))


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


def _most_relevant(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """All inputs or, of too many, those that vary most with the targets."""
    if inputs.shape[1] <= MAX_INPUTS:
        return np.arange(inputs.shape[1])
    covariances = inputs.T @ ((targets - np.average(targets, 0, weights)) * weights[:, None])
    return np.sort(np.argsort(-(covariances**2).sum(axis=1), kind="stable")[:MAX_INPUTS])


def _candidates(table: TrainingSet, indices: np.ndarray) -> FixedInputs:
    """A number is measured from near its median, which also stands in for a missing value."""
    encoding = table.encoding
    owners = [encoding.columns[position] for position in encoding.input_columns[indices]]
    fills, scales = (np.array([getattr(each, name, 1.0) for each in owners]) for name in ("fill", "scale"))
    room = _MAX_OFFSET_BITS + UNIT_BITS - 1 - np.frexp(fills)[1]
    shifts = np.minimum(UNIT_BITS - np.round(np.log2(scales)), room)
    varies = np.asarray(table.inputs.any(axis=0))[indices]
    for column, shift, fill, scale, is_varying in zip(owners, shifts, fills, scales, varies, strict=True):
        if abs(shift) > _MAX_SHIFT:
            raise InputError(
                f"The values of the column {column.name!r} are too {'large' if shift < 0 else 'small'} for "
                "fixed point. Change its unit, or leave it out."
            )
        if is_varying and abs(fill) > _MAX_SPREADS_FROM_0 * scale:
            warnings.warn(
                f"The column {column.name!r} lies near {fill:.6g} and spreads over only {scale:.3g}, which the "
                "32-bit floats that the model takes barely resolve. Subtract an offset from it.",
                MetannealWarning,
                stacklevel=2,
            )
    offsets = np.round(fills * 2.0 ** (shifts - UNIT_BITS + 1))
    return FixedInputs(encoding, indices, shifts, offsets, UNIT_BITS, UNIT_BITS - 1, _RANGE_BITS)
