"""The inputs that a network may use: how each becomes an integer, and what must be stored for it."""

import warnings
from typing import Any, Self

import attrs
import numpy as np

from metanneal.errors import InputError, MetannealWarning
from metanneal.learning import Categorical, Encoding, FixedInputs, TrainingSet
from metanneal_compact.kernels.size import FLAG, NUMBER, SIGN, Sizes

UNIT_BITS = 7
"""A standard deviation of a column is about 2**7 in integers. Its offset has steps of half that."""
RANGE_BITS = UNIT_BITS + 3
MAX_OFFSET_BITS = 22
MAX_SPREADS_FROM_0 = 2**20
"""Further from 0, a float32 has steps of over a tenth of the values' standard deviation."""
_MAX_SHIFT = 96
_MAX_INPUTS = 512


@attrs.frozen(eq=False)
class Candidates:
    """Some inputs of an encoding. A number is measured from near its median, which also replaces a missing value."""

    encoding: Encoding
    indices: np.ndarray
    shifts: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, table: TrainingSet, targets: np.ndarray) -> Self:
        """`targets` has a row of outputs for each of the table's first rows."""
        encoding, rows = table.encoding, len(targets)
        indices = _most_relevant(table.inputs[:rows], targets, table.weights[:rows])
        columns = [encoding.columns[position] for position in encoding.input_columns[indices]]
        fills, scales = (
            np.array([getattr(each, name, 1.0) for each in columns]) for name in ("fill", "scale")
        )
        room = MAX_OFFSET_BITS + UNIT_BITS - 1 - np.frexp(fills)[1]
        shifts = np.minimum(UNIT_BITS - np.round(np.log2(scales)), room).astype(np.int64)
        varies = np.asarray(table.inputs.any(axis=0))[indices]
        for column, shift, fill, scale, is_varying in zip(
            columns, shifts, fills, scales, varies, strict=True
        ):
            if abs(shift) > _MAX_SHIFT:
                raise InputError(
                    f"The values of the column {column.name!r} are too {'large' if shift < 0 else 'small'} for "
                    "fixed point. Change its unit, or leave it out."
                )
            if is_varying and abs(fill) > MAX_SPREADS_FROM_0 * scale:
                warnings.warn(
                    f"The column {column.name!r} lies near {fill:.6g} and spreads over only {scale:.3g}, which "
                    "the 32-bit floats that the model takes barely resolve. Subtract an offset from it.",
                    MetannealWarning,
                    stacklevel=2,
                )
        return cls(
            encoding, indices, shifts, np.round(fills * 2.0 ** (shifts - UNIT_BITS + 1)).astype(np.int64)
        )

    def fixed(self, used: Any = slice(None), pairs: Any = ()) -> FixedInputs:
        """The `used` candidates, and the products of `pairs` of positions among those."""
        return FixedInputs(
            encoding=self.encoding,
            indices=self.indices[used],
            shifts=self.shifts[used],
            offsets=self.offsets[used],
            unit_bits=UNIT_BITS,
            offset_shift=UNIT_BITS - 1,
            range_bits=RANGE_BITS,
            pairs=pairs,
        )

    def sizes(self, output_bits: int, max_bits: int) -> Sizes:
        input_columns = self.encoding.input_columns
        positions = input_columns[self.indices]
        kinds = np.array([_kind(self.encoding.columns[position]) for position in positions])
        codes = self.indices - np.searchsorted(input_columns, positions)
        offset_bits = [max(each, ~each).bit_length() + 1 if each else 0 for each in self.offsets.tolist()]
        return Sizes(positions, kinds, codes, self.shifts, np.array(offset_bits), output_bits, max_bits)


def _kind(column: Any) -> int:
    if not isinstance(column, Categorical):
        return NUMBER
    return SIGN if len(column.categories) == 2 else FLAG


def _most_relevant(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """All inputs or, of too many, those that vary most with the targets."""
    if inputs.shape[1] <= _MAX_INPUTS:
        return np.arange(inputs.shape[1])
    covariances = inputs.T @ ((targets - np.average(targets, 0, weights)) * weights[:, None])
    return np.sort(np.argsort(-(covariances**2).sum(axis=1), kind="stable")[:_MAX_INPUTS])
