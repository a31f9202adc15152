import numpy as np
import pytest

from metanneal.learning import (
    Categorical,
    Encoding,
    FixedInputs,
    FixedLayer,
    FixedOutputs,
    FixedPointNetwork,
    Numeric,
)

ENCODING = Encoding(
    (
        Numeric("a"),
        Categorical("b", tuple("uvwxy")),
        Numeric("c"),
        Categorical("d", ("no", "yes")),
        Numeric("e"),
    )
)
WILD = [np.nan, np.inf, -np.inf, 1e300, -3e38, 1e15, -1e9, 32767, -32767, 1e-45, -0.0, 0.5, -1, 7]


def random_network(seed):
    """Any mix of kinds of input, products, depth, bits and task."""
    rng = np.random.default_rng(seed)
    indices = np.flatnonzero(rng.random(9) < rng.choice([0.3, 0.6, 1])) if seed % 7 else [1, 2, 4]
    count = len(indices := indices if len(indices) else [7])
    shifts = rng.integers(-2, 8, count) * (seed % 3 > 0) + 5 if seed % 5 else rng.integers(-30, 30, count)
    inputs = FixedInputs(
        encoding=ENCODING,
        indices=indices,
        shifts=shifts,
        offsets=rng.integers(-4, 5, count) * (seed % 4 > 0),
        unit_bits=7,
        offset_shift=6,
        range_bits=10,
        pairs=rng.integers(count, size=(rng.choice([0, 3]), 2)),
        multipliers=rng.integers(1, 8193, count) if seed % 4 == 1 else None,
    )
    widths, layers = [len(inputs.bounds()), *rng.integers(1, 6, rng.integers(3)), rng.choice([1, 1, 3])], []
    for depth in range(1, len(widths)):
        largest, units = 2 ** rng.choice([1, 2, 4, 7]), widths[depth]
        activation = rng.choice(["relu", "relu", "step"]) if depth < len(widths) - 1 else "identity"
        weights, biases = (
            rng.integers(-largest, largest, (widths[depth - 1], units)),
            rng.integers(-20, 20, units),
        )
        layers.append(
            FixedLayer(
                weights,
                biases,
                str(activation),
                bias_shift=int(rng.integers(6)),
                shift=int(largest).bit_length() - 2,
            )
        )
    if seed % 2:
        return FixedPointNetwork.of(inputs, layers, np.arange(max(widths[-1], 2)), 0.01)
    scaling = FixedOutputs(
        rng.integers(-(2**23), 2**23, widths[-1]) >> seed % 20, rng.integers(-20, 20, widths[-1])
    )
    return FixedPointNetwork.of(inputs, layers, scaling)


@pytest.fixture(scope="session")
def random_fixed():
    return random_network


@pytest.fixture(scope="session")
def features():
    """Rows of codes: ordinary ones, and ones with extreme values, missing values and unknown categories."""
    rng = np.random.default_rng(0)
    rows = rng.normal(0, 3, (300, 5))
    rows[:, [1, 3]] = rng.integers([5, 2], size=(300, 2))
    rows[100:150] = rows[100:150].round()
    return np.where(
        rng.random(rows.shape) < np.linspace(-0.5, 1, 300)[:, None], rng.choice(WILD, rows.shape), rows
    )
