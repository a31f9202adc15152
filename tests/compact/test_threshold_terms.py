"""A rule such as "light above 365" in a few bytes, and the same answers in every form of the network."""

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import Encoding, FixedInputs, FixedLayer, FixedPointNetwork, Network, Numeric
from metanneal_compact import CompactRegressor


def rooms(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"heat": rng.normal(21, 2, count), "light": rng.uniform(0, 900, count)})
    return X, 5 * (X.light > 365) + 0.5 * X.heat + rng.normal(0, 0.1, count)


@pytest.fixture(scope="module")
def model():
    return CompactRegressor(20, ridge=0.1, random_state=0).fit(*rooms(400, 0))


def test_a_jump_is_learnt_as_a_threshold_and_named(model, tmp_path):
    X, y = rooms(500, 1)
    assert model.score(X, y) > 0.95
    explanation = ma.explain(model, X, y)
    assert "sign(light - 3" in str(explanation)
    assert explanation.features == ["heat", "light"]
    assert explanation.bytes_by_purpose["thresholds"] <= 2.5
    explanation.plot(tmp_path / "rooms.png")


def test_the_real_layers_and_a_model_file_give_the_same_function(model, tmp_path):
    X, network = rooms(500, 2)[0], model.network_
    real = Network(network.encoding, network.layers, None, network.outputs)
    np.testing.assert_allclose(real.predict(X), model.predict(X), atol=0.2)
    ma.save(model, tmp_path / "rooms.json")
    np.testing.assert_array_equal(ma.load(tmp_path / "rooms.json").predict(X), model.predict(X))


def wide_network(columns, units):
    rng = np.random.default_rng(0)
    inputs = FixedInputs(
        encoding=Encoding(tuple(Numeric(f"x{at}") for at in range(columns))),
        indices=[1, 3],
        shifts=[7, 7],
        offsets=[0, 0],
        unit_bits=7,
        offset_shift=6,
        range_bits=10,
        pairs=[(0, 1)],
        thresholds=[(0, 8), (1, -16)],
    )
    hidden = FixedLayer(rng.integers(-3, 4, (5, units)), rng.integers(-9, 9, units), "relu")
    return FixedPointNetwork.of(inputs, [hidden, FixedLayer(np.ones((units, 1)), [0])], np.arange(2))


def test_real_layers_with_products_are_exact_and_grow_linearly_with_the_columns():
    network = wide_network(2000, 4)
    X = np.random.default_rng(0).integers(-8, 8, (40, 2000)) / 4  # Nothing here is rounded.
    real = Network(network.encoding, network.layers, network.classes)
    np.testing.assert_allclose(real.decision_function(X), network.decision_function(X), atol=1e-3)
    assert sum(layer.weights.size for layer in network.layers) < 13 * 2000


def test_a_file_that_would_need_huge_real_layers_is_refused(tmp_path, monkeypatch):
    ma.save(wide_network(100, 4), tmp_path / "wide.json")
    monkeypatch.setattr("metanneal.learning.model_files.fixed_point._MAX_THRESHOLD_WEIGHTS", 600)
    with pytest.raises(InputError, match="too wide"):
        ma.load(tmp_path / "wide.json")


@pytest.mark.usefixtures("compiler")
@pytest.mark.parametrize("to", ["c", "onnx"])
def test_exports_agree_on_both_sides_of_the_level(model, to):
    X = pd.DataFrame({"heat": 20.0, "light": [*range(300, 440), np.nan, 1e9]})
    assert ma.verify(model, to, X)
    assert ma.verify(model.network_.in_plain_arrays(), to, X)
