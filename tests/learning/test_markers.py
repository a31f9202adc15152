import numpy as np
import pytest

from metanneal.learning.markers import markers_in

RNG = np.random.default_rng(0)
CELSIUS, COUNTS = RNG.uniform(-20, 40, 300).round(1), RNG.integers(0, 500, 300).astype(float)


@pytest.mark.parametrize(
    ("readings", "markers"),
    [
        (RNG.lognormal(5, 0.8, 2000).round(), [-200] * 50),
        (CELSIUS, [-9999]),
        (CELSIUS, [-99.9] * 3),
        (CELSIUS, [-127] * 3),
        (CELSIUS, [-999, -888, 9999]),
        (CELSIUS, [6553.5]),
        (CELSIUS, [9.96921e36]),
        (CELSIUS, [np.float32(-999.9)]),
        (COUNTS, [65535]),
        (COUNTS, [-32768]),
        (RNG.integers(18, 80, 300), [-1] * 9),
        (RNG.integers(0, 2, 300), [-999] * 9),
    ],
)
def test_markers_are_found(readings, markers):
    assert markers_in(np.concatenate((readings, markers, [np.nan]))) == tuple(np.unique(markers))


@pytest.mark.parametrize(
    "readings",
    [
        np.append(RNG.normal(400, 9, 300), [0] * 200),  # A lamp that is off.
        np.append(RNG.uniform(0, 41_000, 300), [99_999] * 9),  # A cap.
        np.append(RNG.uniform(0, 60_000, 300), [65_535] * 9),  # A converter at its limit.
        np.append(COUNTS, [-1] * 3),
        np.append(CELSIUS, [-200]),
        np.append(CELSIUS.clip(-10), [1200] * 3),
        np.resize([-1, 0, 1], 99),
        np.resize([-1, 1], 99),
        np.resize([0, 255], 99),
        np.resize([-100, 0, 100, 200], 99),
        np.full(9, -999),
        10 ** RNG.uniform(18, 25, 300),
        np.full(9, np.nan),
    ],
)
def test_readings_are_not_taken_for_markers(readings):
    assert markers_in(readings.astype(float)) == ()
