import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import Layer, TrainingSet

STORED = Path(__file__).parents[1] / "stored" / "0.2.0"


def network_for(X, unused=()):
    table = TrainingSet.from_table(X, np.arange(len(X)) % 2)
    weights = ~np.isin(table.encoding.input_columns, unused)
    return table.network([Layer(weights[:, None], [0])])


@pytest.fixture(scope="module")
def network():
    rng, rows = np.random.default_rng(0), np.arange(500)
    columns = {
        "temp": rng.normal(60, 10, 500),
        "wind": np.where(rows % 10, rng.normal(5, 1, 500), np.nan),
        "mode": rng.choice(["eco", "full", "idle"], 500),
        "cabin": np.where(rows < 30, rows.astype(str), "none"),
        "spare": rng.normal(size=500),
    }
    return network_for(pd.DataFrame(columns), unused=[4])


def rows_with(*changes):
    usual = {"temp": 60, "wind": 5, "mode": "eco", "cabin": "none", "spare": 0}
    return pd.DataFrame([usual | each for each in changes])


@pytest.mark.parametrize(
    ("change", "is_guess"),
    [
        ({}, False),
        ({"temp": 95}, False),
        ({"temp": 140}, True),
        ({"temp": -9999}, True),
        ({"temp": np.nan}, True),
        ({"wind": np.nan}, False),
        ({"mode": "ECO"}, False),
        ({"mode": "turbo"}, True),
        ({"mode": None}, True),
        ({"cabin": "B52"}, False),
        ({"spare": np.nan}, False),
    ],
    ids=str,
)
def test_what_makes_a_guess(network, tmp_path, change, is_guess):
    ma.save(network, tmp_path / "model.json")
    for each in (network, ma.load(tmp_path / "model.json").network_, pickle.loads(pickle.dumps(network))):
        assert each.encoding == network.encoding
        assert each.is_guess(rows_with({}, change)).tolist() == [False, is_guess]


@pytest.mark.parametrize("distribution", ["standard_normal", "random", "standard_exponential", "lognormal"])
@pytest.mark.parametrize("rows", [30, 1000])
def test_new_rows_from_the_same_source_are_hardly_ever_guesses(distribution, rows):
    X = getattr(np.random.default_rng(0), distribution)(size=(rows + 5000, 5))
    assert network_for(X[:rows]).is_guess(X[rows:]).mean() < (0.05 if rows < 100 else 0.002)


@pytest.mark.parametrize("glitch", [54321.0, 65535.0])
def test_a_glitch_in_training_does_not_make_the_next_one_ordinary(glitch):
    X = np.random.default_rng(0).normal(22, 2, (500, 1))
    X[7] = glitch
    assert network_for(X).is_guess([[glitch], [500], [np.nan], [23]]).tolist() == [True, True, True, False]


def test_predict_marks_guesses_and_names_their_cause(network, cli, tmp_path):
    model, rows, output = (tmp_path / name for name in ("model.json", "rows.csv", "out.csv"))
    ma.save(network, model)
    rows_with({}, {"temp": 140}, {"mode": None}).to_csv(rows, index=False)
    printed = cli("predict", model, rows)
    assert pd.read_csv(io.StringIO(printed.out)).guess.tolist() == [0, 1, 1]
    assert "In data row 2, 'temp' is 140, where training had" in printed.err
    found = json.loads(cli("predict", model, rows, "--json").out)
    assert found["guess"] == [False, True, True]
    assert "2 of 3 rows" in found["notes"][-1]
    assert [cli("predict", model, rows, "-o", output).status for _ in range(2)] == [0, 0]
    rows_with({}, {"temp": 70}).to_csv(rows, index=False)
    assert cli("predict", model, rows).out.split()[0] == "prediction"


@pytest.mark.parametrize("name", ["synaptic", "compact"])
def test_an_older_model_does_not_claim_that_a_row_is_no_guess(name, cli, tmp_path):
    from sample_models import table

    X, path = table()[0], STORED / f"{name}.model.json"
    for model in (ma.load(path), pickle.loads((STORED / f"{name}.pickle").read_bytes())):
        with pytest.raises(InputError, match="no record of its training data"):
            model.network_.is_guess(X)
        assert "int model_is_guess(" not in ma.export(model, "c")
    pd.DataFrame(X).to_csv(tmp_path / "rows.csv", index=False, header=hasattr(X, "columns"))
    printed = cli("predict", path, tmp_path / "rows.csv", "--json")
    assert json.loads(printed.out)["guess"] is None
    assert "guesses are not marked" in printed.err
