"""Packs a fixed-point network's constants into one stream of bits, in the order that prediction reads them.

Each kind of field has the least width that holds all its values, and a field that never varies takes no bits.
The aligned layout is larger, and several times faster to read: each field takes whole bytes, the highest first.
An AVR limits the size of an array, so there each layer has a table of its own.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from metanneal.learning.fixed_point.inputs import FLAG, MULTIPLIER_BITS, NUMBER, FixedInputs
from metanneal.learning.fixed_point.layers import FixedLayer, FixedOutputs

MAX_FIELD = 2**23 - 1
"""C reads up to 24 bits at a time."""


class Field(NamedTuple):
    """The stream holds a value minus `base`, in two's complement. An aligned table holds it minus `least`."""

    purpose: str
    bits: int
    base: int = 0

    @property
    def least(self) -> int:
        return self.base - (1 << self.bits >> 1)


def _signed(purpose: str, values: np.ndarray) -> Field:
    largest = int(np.maximum(values, ~values).max(initial=0))
    return Field(purpose, largest.bit_length() + 1 if values.any() else 0)


def _between(purpose: str, least: int, most: int) -> Field:
    bits = int(most - least).bit_length()
    return Field(purpose, bits, int(least) + (1 << bits >> 1))


@attrs.define
class Packed:
    is_aligned: bool
    packs_ternary: bool
    """Even in the aligned layout, where a byte for each would take four times the room."""
    fields: dict[str, Field] = attrs.Factory(dict)
    bits_by_purpose: Counter[str] = attrs.Factory(Counter)
    written: set[str] = attrs.Factory(set)
    _digits: list[str] = attrs.Factory(list)
    _tables: dict[str, bytearray] = attrs.Factory(dict)

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays().values())

    def arrays(self) -> dict[str, np.ndarray]:
        """The stream and the aligned tables, but none that is empty."""
        stream = np.packbits(np.frombuffer("".join(self._digits).encode(), np.uint8) - ord("0"))
        arrays = {"stream": stream} | {name: np.array(table) for name, table in self._tables.items()}
        return {name: array for name, array in arrays.items() if array.size}

    def aligned_bytes(self, name: str) -> int:
        """What each value of a field takes in a table, or 0 if it is in none."""
        purpose, bits, _ = self.fields[name]
        is_ternary = purpose == "weights" and bits <= 2 and self.packs_ternary
        return -(-bits // 8) if self.is_aligned and not is_ternary else 0

    def write(self, name: str, values: Iterable[int], table: str = "terms") -> None:
        field, size = self.fields[name], self.aligned_bytes(name)
        for value in map(int, values if field.bits else ()):
            self.written.add(name)
            self.bits_by_purpose[field.purpose] += 8 * size or field.bits
            if size:
                self._tables.setdefault(table, bytearray()).extend((value - field.least).to_bytes(size))
            else:
                self._digits.append(f"{(value - field.base) % (1 << field.bits):0{field.bits}b}")


def write_constants(
    result: Packed, inputs: FixedInputs, layers: Sequence[FixedLayer], scaling: FixedOutputs | None
) -> None:
    _write_inputs(result, inputs)
    if scaling is not None:
        result.fields["last_shift"] = _between("output scaling", 0, 31)
        result.write("last_shift", [layers[-1].shift])
    for number, layer in enumerate(layers):
        result.fields[f"bias{number}"] = _signed("biases", layer.biases)
        result.fields[f"weight{number}"] = _signed("weights", layer.weights)
        for bias, weights in zip(layer.biases, layer.weights.T, strict=True):
            result.write(f"bias{number}", [bias], f"layer{number + 1}")
            result.write(f"weight{number}", weights, f"layer{number + 1}")
    if scaling is not None:
        result.fields["center"] = _signed("output scaling", scaling.centers)
        result.fields["exponent"] = Field("output scaling", 8)
        for center, exponent in zip(scaling.centers, scaling.exponents, strict=True):
            result.write("center", [center], "outputs")
            result.write("exponent", [exponent], "outputs")


def _write_inputs(result: Packed, inputs: FixedInputs) -> None:
    kinds, codes, gaps = inputs.kinds, inputs.category_codes, np.diff(inputs.positions, prepend=-1)
    present, shifts = np.unique(kinds), inputs.shifts[kinds == NUMBER]
    least_shift = int(shifts.min()) if len(shifts) else 0
    result.fields |= {
        "least_shift": Field("input scaling", 0, least_shift)
        if result.is_aligned
        else Field("input scaling", 8 * bool(len(shifts))),
        "gap": _between("columns", min(gaps.min(), 1), gaps.max()),
        "kind": _between("columns", 0, len(present) - 1),
        "shift": _between("input scaling", 0, shifts.max(initial=least_shift) - least_shift),
        "offset": _signed("input scaling", inputs.offsets[kinds == NUMBER]),
        "multiplier": _between("input scaling", 1, 2**MULTIPLIER_BITS),
        "code": _between("columns", 0, codes[kinds == FLAG].max(initial=0)),
        "factor": _between("products", 0, len(kinds) - 1),
    }
    result.write("least_shift", [least_shift])
    words = {}
    if windows := inputs.encoding.windows:
        result.fields["gap"] = Field("columns", 0)
        words = dict(zip(("statistic", "channels"), windows.packed()[1][inputs.positions].T, strict=True))
        result.fields |= {name: _between("features", 0, each.max()) for name, each in words.items()}
    for at, kind in enumerate(kinds):
        result.write("gap", [gaps[at]])
        result.write("kind", [np.searchsorted(present, kind)])
        if kind == NUMBER:
            result.write("shift", [inputs.shifts[at] - least_shift])
            result.write("offset", [inputs.offsets[at]])
        elif kind == FLAG:
            result.write("code", [codes[at]])
        for name, each in words.items():
            result.write(name, [each[at]])
        if kind == NUMBER and inputs.multipliers is not None:
            result.write("multiplier", [inputs.multipliers[at]])
    result.write("factor", inputs.pairs.ravel())
    result.fields["tested"] = _between("thresholds", 0, len(kinds) - 1)
    result.fields["level"] = _signed("thresholds", inputs.thresholds[:, 1])
    for position, level in inputs.thresholds:
        result.write("tested", [position])
        result.write("level", [level])
