import numpy as np
import pytest

import metanneal as ma


@pytest.fixture(scope="session")
def blobs():
    """Overlapping Gaussian classes."""

    def make(rows=90, inputs=3, classes=2, seed=0, apart=1.5):
        rng = np.random.default_rng(seed)
        y = np.arange(rows) % classes
        return rng.normal(size=(rows, inputs)) + apart * rng.normal(size=(classes, inputs))[y], y

    return make


@pytest.fixture(scope="session")
def layer_of(blobs):
    def make(rows=90, inputs=3, classes=2, **settings):
        X, y = blobs(rows, inputs, classes, apart=0.8)
        return ma.use("constructive.hidden_layer", X=X, y=y, **settings)

    return make


@pytest.fixture(scope="session")
def rings():
    """The paper's four circles."""
    radius, angle = np.repeat([1, 2, 3, 4], 30), np.arange(120) * 2 * np.pi / 30
    return np.column_stack((radius * np.cos(angle), radius * np.sin(angle))), np.isin(radius, (2, 3))


@pytest.fixture(scope="session")
def sums_of():
    """A unit's sum on encoded inputs, in plain NumPy."""
    from metanneal_constructive.state.layout import terms_of, weights_of

    def sums(unit, inputs):
        columns = np.insert(inputs, 0, 1.0, axis=1)
        first, second = np.divmod(terms_of(unit).astype(int), columns.shape[1])
        return (columns[:, first] * columns[:, second]) @ weights_of(unit)

    return sums
