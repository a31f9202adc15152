"""Turns raw features into the integers that a fixed-point network sums."""

from typing import Any

import attrs
import numpy as np

from metanneal.learning.encoding import Encoding, Numeric

NUMBER, FLAG, SIGN = range(3)
"""The kinds of input: a number, one category of a column, or a column of two categories."""
MAX_SHIFT = 96
SATURATION = 2**29
"""A shifted feature is exact below this. Offsets and the limit must stay so far within it that larger ones clip."""
MULTIPLIER_BITS = 13
LEVEL_SHIFT = 2
_MAX_BATCH_VALUES = 2**20


def integers(values: Any) -> np.ndarray:
    return np.array(values, dtype=np.int64)


def in_batches(rows: np.ndarray, width: int) -> list[np.ndarray]:
    """Split the rows so that `width` values for each row of a batch take little memory."""
    return np.array_split(rows, len(rows) * width // _MAX_BATCH_VALUES + 1)


def _pairs(values: Any) -> np.ndarray:
    return integers(values).reshape(-1, 2)


@attrs.frozen(eq=False, kw_only=True, getstate_setstate=False)
class FixedInputs:
    """Some of an encoding's inputs as integers, in which 1 is `2**unit_bits`, and their products and thresholds.

    A number is `trunc(feature * 2**shift) - offset * 2**offset_shift`, or 0 if it is missing. It is clipped to
    a signed integer of `range_bits` bits besides the sign.
    """

    encoding: Encoding
    indices: np.ndarray = attrs.field(converter=integers)
    """The inputs of `encoding` that are used, in rising order."""
    shifts: np.ndarray = attrs.field(converter=integers)
    """One for each of `indices`, like `offsets`. A category's are ignored."""
    offsets: np.ndarray = attrs.field(converter=integers)
    unit_bits: int
    offset_shift: int
    range_bits: int
    pairs: np.ndarray = attrs.field(default=(), converter=_pairs)
    """(products, 2): positions in `indices`. Each adds a term: half the product of the two."""
    multipliers: np.ndarray | None = None
    """If given, each clipped number is multiplied by its entry, in units of 2**-13."""
    thresholds: np.ndarray = attrs.field(default=(), converter=_pairs)
    """(thresholds, 2): a position in `indices`, and a level. Each adds a term after the products: 1 if that input is
    at least the level times 2**`LEVEL_SHIFT`, and else -1."""

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """0.2.0 pickled no thresholds."""
        for name, value in {"thresholds": _pairs(()), **state}.items():
            object.__setattr__(self, name, value)

    @property
    def term_count(self) -> int:
        return len(self.indices) + len(self.pairs) + len(self.thresholds)

    @property
    def one(self) -> int:
        return 1 << self.unit_bits

    @property
    def limit(self) -> int:
        return 1 << self.range_bits

    @property
    def positions(self) -> np.ndarray:
        """Each input's raw column."""
        return self.encoding.input_columns[self.indices]

    @property
    def kinds(self) -> np.ndarray:
        kinds = [
            NUMBER if isinstance(column, Numeric) else SIGN if len(column.categories) == 2 else FLAG
            for column in self.encoding.columns
        ]
        return integers(kinds)[self.positions]

    @property
    def category_codes(self) -> np.ndarray:
        """For each input that is a category, the code that makes it 1."""
        first = np.searchsorted(self.encoding.input_columns, self.positions)
        return self.indices - first + (self.kinds == SIGN)

    def bounds(self) -> list[int]:
        """The largest magnitude of each term, for any features."""
        inputs = [self.limit if kind == NUMBER else self.one for kind in self.kinds]
        products = [(inputs[a] * inputs[b] >> self.unit_bits + 1) + 1 for a, b in self.pairs]
        return inputs + products + [self.one] * len(self.thresholds)

    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """Each input's shift and whole offset. A category's turn its code into 1, and the code before into -1."""
        is_number = self.kinds == NUMBER
        return (
            np.where(is_number, self.shifts, self.unit_bits + 1),
            np.where(is_number, self.offsets << self.offset_shift, (2 * self.category_codes - 1) * self.one),
        )

    def transform(self, X: Any) -> np.ndarray:
        """The inputs, products and thresholds, for a table of raw features, which are first rounded to float32."""
        codes = self.encoding.codes(X)
        return np.concatenate([self.terms(rows) for rows in in_batches(codes, len(self.indices))])

    def terms(self, codes: np.ndarray) -> np.ndarray:
        """Like `transform`, but takes `encoding.codes(X)`."""
        with np.errstate(over="ignore"):
            features = codes[:, self.positions].astype(np.float32).astype(np.float64)
        (shifts, offsets), kinds = self.scaling(), self.kinds
        values = (np.trunc(features * 2.0**shifts) - offsets).clip(-self.limit, self.limit - 1)
        values = np.nan_to_num(values).astype(np.int64)
        is_kept = (kinds == NUMBER) | (values == self.one) | ((kinds == SIGN) & (values == -self.one))
        values *= is_kept
        if self.multipliers is not None:
            values = np.where(kinds == NUMBER, values * self.multipliers >> MULTIPLIER_BITS, values)
        products = values[:, self.pairs[:, 0]] * values[:, self.pairs[:, 1]] >> self.unit_bits + 1
        is_reached = values[:, self.thresholds[:, 0]] >> LEVEL_SHIFT >= self.thresholds[:, 1]
        return np.hstack((values, products, np.where(is_reached, self.one, -self.one)))

    def real_encoding(self) -> Encoding:
        """The encoding whose inputs are these, divided by `one`, but for rounding and clipping."""
        columns = list(self.encoding.columns)
        for at, position in enumerate(self.positions.tolist()):
            if isinstance(column := columns[position], Numeric):
                step = 2.0 ** -int(self.shifts[at])
                center = float(self.offsets[at] << self.offset_shift) * step
                factor = 1.0 if self.multipliers is None else int(self.multipliers[at]) / 2**MULTIPLIER_BITS
                scale = self.one * step / factor
                columns[position] = attrs.evolve(
                    column, fill=center, center=center, scale=scale, limit=np.inf
                )
        return attrs.evolve(self.encoding, columns=tuple(columns))
