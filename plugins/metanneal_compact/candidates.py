"""The inputs that a network may use: how each becomes an integer, and what must be stored for it."""

from collections import Counter
from typing import Any, Self

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning import Categorical, Encoding, FixedInputs, Numeric, TrainingSet, Windows
from metanneal_compact.kernels.size import FLAG, NO_LIMIT, NUMBER, SIGN, Sizes

UNIT_BITS = 7
"""A standard deviation of a column is about 2**7 in integers. Its offset has steps of half that."""
_LEAST_RANGE_BITS, _MOST_RANGE_BITS = UNIT_BITS + 3, UNIT_BITS + 5
"""A wider range would cost the hidden units too many of their 32 bits, so a longer tail gets coarser steps."""
_HEADROOM = 1.25
MAX_OFFSET_BITS = 22
MAX_SPREADS_FROM_0 = 2**20
"""Further from 0, a float32 has steps of over a tenth of the values' standard deviation."""
_MAX_ROUNDING = 1 / 16
"""The same limit, as the error of a float32 in standard deviations."""
_MAX_SHIFT = 96
_MAX_INPUTS = 512
_FIRST_MARKER_CODE, _MARKER_CODE, _MARKER_RUN_CODE = 16, 32, 16
"""Upper bounds on the bytes of code for any markers, for each, and for each run of its columns without a mask."""
_MASK_COLUMNS = 32
_PASS_INSTRUCTIONS, _VALUE_INSTRUCTIONS, _WIDTH_INSTRUCTIONS = 300, 66, 30
"""Upper bounds for a pass over a stretch of a window, for each of its values, and each that the first averages."""


@attrs.frozen(eq=False)
class Candidates:
    """Some inputs of an encoding. A number is measured from near its median, which also replaces a missing value."""

    encoding: Encoding
    indices: np.ndarray
    shifts: np.ndarray
    offsets: np.ndarray
    range_bits: int

    @classmethod
    def of(cls, table: TrainingSet, targets: np.ndarray) -> Self:
        """`targets` has a row of outputs for each of the table's first rows."""
        encoding, rows = table.encoding, len(targets)
        indices = _most_relevant(table.inputs[:rows], targets, table.weights[:rows])
        owners = [encoding.columns[position] for position in encoding.input_columns]
        fills, scales = (
            np.array([getattr(each, name, 1.0) for each in owners]) for name in ("fill", "scale")
        )
        room = np.where(fills == 0, np.inf, MAX_OFFSET_BITS + UNIT_BITS - 1 - np.frexp(fills)[1])
        shifts = np.minimum(UNIT_BITS - np.round(np.log2(scales)), room).astype(np.int64)
        for at in indices:
            _check_column(owners[at], shifts[at])
        fences = 2.0 ** (_LEAST_RANGE_BITS - shifts.clip(-_MAX_SHIFT, _MAX_SHIFT)) / scales
        shortfalls = (table.needed_reach(fences) / fences)[indices]
        extra_bits = np.where(shortfalls > 1, np.ceil(np.log2(_HEADROOM * shortfalls)), 0).astype(np.int64)
        range_bits = min(_LEAST_RANGE_BITS + int(extra_bits.max()), _MOST_RANGE_BITS)
        shifts = shifts[indices] - np.maximum(_LEAST_RANGE_BITS + extra_bits - range_bits, 0)
        offsets = np.round(fills[indices] * 2.0 ** (shifts - UNIT_BITS + 1)).astype(np.int64)
        if table.classes is None:
            reaches = dict(
                zip(encoding.input_columns[indices].tolist(), 2.0 ** (range_bits - shifts), strict=True)
            )
            columns = (_guessing_beyond(each, reaches.get(at)) for at, each in enumerate(encoding.columns))
            encoding = attrs.evolve(encoding, columns=tuple(columns))
        return cls(encoding, indices, shifts, offsets, range_bits)

    def fixed(self, used: Any = slice(None), pairs: Any = (), thresholds: Any = ()) -> FixedInputs:
        """The `used` candidates, and products and thresholds by positions among those."""
        return FixedInputs(
            encoding=self.encoding,
            indices=self.indices[used],
            shifts=self.shifts[used],
            offsets=self.offsets[used],
            unit_bits=UNIT_BITS,
            offset_shift=UNIT_BITS - 1,
            range_bits=self.range_bits,
            pairs=pairs,
            thresholds=thresholds,
        )

    def sizes(
        self, output_bits: int, max_bits: int, max_instructions: int | None, windows: Windows | None
    ) -> Sizes:
        input_columns = self.encoding.input_columns
        positions = input_columns[self.indices]
        kinds = np.array([_kind(self.encoding.columns[position]) for position in positions])
        codes = self.indices - np.searchsorted(input_columns, positions)
        offset_bits = [max(each, ~each).bit_length() + 1 if each else 0 for each in self.offsets.tolist()]
        return Sizes(
            positions,
            kinds,
            codes,
            self.shifts,
            np.array(offset_bits),
            output_bits,
            max_bits,
            self._marker_code(),
            np.zeros((len(kinds), 0), np.int64) if windows is None else windows.stored[self.indices],
            self._reading_instructions(windows),
            max_instructions or NO_LIMIT,
        )

    def _reading_instructions(self, windows: Windows | None) -> np.ndarray:
        """For each input, what it takes to get its raw value: to compute a feature, or to look for markers."""
        if windows is None:
            return np.full(len(self.indices), self._marker_code() // 2)
        features = [windows.features[at] for at in self.indices]
        passes = np.array([1 if each.statistic == "mean" else 2 for each in features])
        values, widths = np.array([(each.count(windows.samples), each.width) for each in features]).T
        return passes * (_PASS_INSTRUCTIONS + _VALUE_INSTRUCTIONS * values + _WIDTH_INSTRUCTIONS * widths)

    def _marker_code(self) -> int:
        columns = self.encoding.columns
        counts = Counter(marker for column in columns for marker in getattr(column, "markers", ()))
        runs = sum(min(count, len(columns) - count + 1) for count in counts.values())
        lists = _MARKER_RUN_CODE * runs * (len(columns) > _MASK_COLUMNS)
        return _FIRST_MARKER_CODE * bool(counts) + _MARKER_CODE * len(counts) + lists


def _check_column(column: Numeric | Categorical, shift: int) -> None:
    if abs(shift) > _MAX_SHIFT:
        raise InputError(
            f"The values of the column {column.name!r} are too {'large' if shift < 0 else 'small'} for "
            "fixed point. Change its unit, or leave it out."
        )
    if not isinstance(column, Numeric) or not column.seen or column.seen.least == column.seen.most:
        return
    if max(column.seen.rounding, 2.0**-shift / 2) > _MAX_ROUNDING * column.scale:
        raise InputError(
            f"The column {column.name!r} lies near {column.fill:.6g} and spreads over only {column.scale:.3g}, "
            "which the 32-bit floats that the model takes cannot resolve. Subtract an offset from it, or "
            "leave it out."
        )


def _guessing_beyond(column: Numeric | Categorical, reach: float | None) -> Numeric | Categorical:
    """A regression cannot follow a value that it clips, so one that is clipped and new makes a guess."""
    if reach is None or not isinstance(column, Numeric) or not (seen := column.seen):
        return column
    low = max(seen.low, column.fill - reach) if seen.least > column.fill - reach else seen.low
    high = min(seen.high, column.fill + reach) if seen.most < column.fill + reach else seen.high
    return attrs.evolve(column, seen=attrs.evolve(seen, low=float(low), high=float(high)))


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
