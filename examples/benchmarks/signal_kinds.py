"""Generated signals. Each function gives one window of a class, as (samples, channels)."""

import numpy as np


def ramps(rng, label):
    """A plateau, a rise or a fall, at a random place in noise."""
    time, start = np.arange(128), rng.integers(16, 32)
    share = (time - start) / rng.integers(32, 96)
    shape = ((share >= 0) & (share <= 1)) * [1, share, 1 - share][label]
    return ((6 + rng.normal()) * shape + rng.normal(size=128))[:, None]


def drifts(rng, label):
    """A process that is steady, cycles, drifts up or down, or jumps up or down."""
    time, sign = np.arange(60), (-1) ** label
    cycle = rng.uniform(10, 15) * np.sin(2 * np.pi * time / rng.uniform(10, 15))
    drift, jump = rng.uniform(0.2, 0.5) * time, rng.uniform(7.5, 20) * (time > rng.integers(20, 40))
    shape = [0, cycle, sign * drift, sign * drift, sign * jump, sign * jump][label]
    return (30 + rng.uniform(-6, 6, 60) + shape)[:, None]


def days(rng, label):
    """A day's demand, whose evening peak is a little later and lower in one class."""
    hour = np.arange(24)
    peaks = [
        (10 + rng.normal(0, 0.7), rng.normal(1, 0.15)),
        (18 + label + rng.normal(0, 0.4), rng.normal(1 - 0.15 * label, 0.15)),
    ]
    demand = sum(height * np.exp(-((hour - at) ** 2) / 12) for at, height in peaks) + rng.normal(0, 0.05, 24)
    return ((demand - demand.mean()) / demand.std())[:, None]


def bearings(rng, label):
    """A hum, with faults that add knocks or another tone."""
    time = np.arange(1500)
    hum = rng.uniform(0.7, 1.4) * np.sin(time * rng.uniform(0.09, 0.11)) + rng.normal(
        0, rng.uniform(0.3, 0.5), 1500
    )
    knocks = np.convolve(rng.random(1500) < 0.006, np.cos(2.2 * time[:12]) * 0.7 ** time[:12], "same")
    return (hum + [0, 2 * knocks, 0.35 * np.sin(0.7 * time), 0.4 * np.sin(0.02 * time)][label])[:, None]


def gaits(rng, label):
    """Six axes, whose pace and whose phases against one another make the class."""
    phase = np.arange(100)[:, None] * rng.normal([0.3, 0.3, 0.4, 0.4][label], 0.03) + rng.uniform(0, 7)
    swings = rng.lognormal(0, 0.3, 6) * np.sin(phase + np.arange(6) * [0.5, 0.9][label % 2])
    return swings + rng.normal(0, 0.5, 6) + rng.normal(0, 0.6, (100, 6))


def outlines(rng, label):
    """Smooth curves that differ a little, and are stretched at random."""
    place = np.linspace(0, 1, 250) ** rng.lognormal(0, 0.1)
    harmonics = np.random.default_rng(label).normal(0, 0.25, 8) + np.random.default_rng(99).normal(size=8)
    curve = np.sin(np.pi * np.outer(place, np.arange(1, 9))) @ (
        (harmonics + rng.normal(0, 0.2, 8)) / np.arange(1, 9)
    )
    return ((curve - curve.mean()) / curve.std())[:, None]


KINDS = {
    ramps: (3, 40),
    drifts: (6, 90),
    days: (2, 60),
    bearings: (4, 100),
    gaits: (4, 40),
    outlines: (5, 150),
}
"""The classes of each, and its training windows."""


def generated(kind, seed, tests=600):
    (classes, count), rng = KINDS[kind], np.random.default_rng(seed)
    y = np.arange(count + tests) % classes
    X = np.array([kind(rng, label) for label in y])
    return X[:count], y[:count], X[count:], y[count:], None
