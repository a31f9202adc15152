"""A rule such as "light above 365" in a few bytes, and the same answers in every form of the network."""

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal.learning import Network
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


@pytest.mark.usefixtures("compiler")
@pytest.mark.parametrize("to", ["c", "onnx"])
def test_exports_agree_on_both_sides_of_the_level(model, to):
    X = pd.DataFrame({"heat": 20.0, "light": [*range(300, 440), np.nan, 1e9]})
    assert ma.verify(model, to, X)
    assert ma.verify(model.network_.in_plain_arrays(), to, X)
