"""Units' outputs on the training rows, stored as one bit for each row."""

from typing import Any

import numpy as np

from metanneal.parts import compiled, reorder_sums
from metanneal_constructive.state.layout import terms_of, weights_of

WORD = 32
MASKS = np.uint32(1) << np.arange(WORD, dtype=np.uint32)
_BLOCK = 32 * WORD


def padded(values: np.ndarray) -> np.ndarray:
    """Pad the last axis with zeros to a multiple of the word size."""
    result = np.zeros((*values.shape[:-1], -(-values.shape[-1] // WORD) * WORD), values.dtype)
    result[..., : values.shape[-1]] = values
    return result


def packed(flags: np.ndarray) -> np.ndarray:
    return np.packbits(padded(flags), axis=-1, bitorder="little").view("<u4").astype(np.uint32)


@compiled
@reorder_sums
def compute_bits(unit: np.ndarray, columns: np.ndarray, words: np.ndarray) -> None:
    """Set the bits of the rows on which the unit's sum is not negative. `columns` is (columns, rows)."""
    terms, weights = terms_of(unit), weights_of(unit)
    sums = np.empty(_BLOCK)
    for start in range(0, columns.shape[1], _BLOCK):
        rows = min(_BLOCK, columns.shape[1] - start)
        for row in range(rows):
            sums[row] = 0.0
        for term in range(len(terms)):
            first, second = divmod(int(terms[term]), len(columns))
            left, right, weight = columns[first, start:], columns[second, start:], weights[term]
            for row in range(rows):
                sums[row] += weight * left[row] * right[row]
        for word in range(rows // WORD):
            bits, part = 0, sums[word * WORD :]
            for bit in range(WORD):
                bits |= (part[bit] >= 0) << bit
            words[start // WORD + word] = bits


@compiled
def weighted_hamming(first: np.ndarray, second: np.ndarray, planes: np.ndarray) -> int:
    """Return the total weight of the rows on which two bitsets differ.

    Row p of `planes` holds bit p of each training row's weight.
    """
    total = 0
    for plane in range(len(planes)):
        count = 0
        for word in range(len(first)):
            count += _popcount(np.int64((first[word] ^ second[word]) & planes[plane, word]))
        total += count << plane
    return total


def _popcount(bits: Any) -> int:
    bits -= (bits >> 1) & 0x55555555
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    return (((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF
