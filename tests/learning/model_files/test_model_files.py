import json
import pickle
import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.ensemble import RandomForestClassifier

import metanneal as ma
from metanneal.errors import InputError, MissingFileError
from metanneal.learning import Layer
from metanneal.learning.model_files import reading
from metanneal_synaptic import SynapticAnnealingClassifier

VERSION_1 = Path(__file__).parent / "version_1"
VERSION_3 = VERSION_1.with_name("version_3")
SORTS = [
    "float",
    "int8",
    "ternary",
    "products",
    "voting",
    "regression",
    "two outputs",
    "graph",
    "time series",
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def saved(network, path):
    ma.save(network, path)
    return json.loads(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("sort", SORTS)
def test_a_round_trip_is_exact(build, table, path, sort):
    network = build.named(sort)
    ma.save(network, path)
    loaded = ma.load(path)
    assert loaded.network_.encoding == network.encoding
    for before, after in zip(network.layers, loaded.network_.layers, strict=True):
        np.testing.assert_equal(attrs.asdict(after), attrs.asdict(before))
    np.testing.assert_array_equal(loaded.predict(table), network.predict(table))
    if network.classes is not None:
        np.testing.assert_array_equal(loaded.predict_proba(table), network.predict_proba(table))


@pytest.mark.parametrize("file", sorted(VERSION_1.glob("*.json")), ids=lambda file: file.stem)
def test_files_of_version_1_still_predict_the_same(file):
    rows, model = pd.read_csv(VERSION_1 / "rows.csv"), ma.load(file)
    expected = pd.read_csv(VERSION_1 / "predictions.csv").filter(regex=f"^{file.stem}( |$)")
    if is_classifier(model):
        assert list(model.predict(rows)) == list(expected.iloc[:, 0])
        np.testing.assert_allclose(model.predict_proba(rows)[:, 0], expected.iloc[:, 1], atol=1e-9)
    else:
        np.testing.assert_allclose(model.predict(rows).reshape(len(rows), -1), expected, rtol=1e-9)


def test_a_loaded_model_acts_as_a_fitted_estimator(build, table, path):
    network = build.named("float")
    ma.save(network, path)
    model = pickle.loads(pickle.dumps(ma.load(path)))
    assert is_classifier(model)
    assert model.score(table.iloc[:, ::-1].assign(extra=1), network.predict(table)) == 1
    assert list(model.predict(table.to_numpy())) == list(network.predict(table))
    assert list(model.classes_) == ["cat", "dog", "emu"]
    assert list(model.feature_names_in_) == list(table.columns)
    assert (model.n_features_in_, model.n_hidden_units_, model.n_parameters_) == (5, 6, 69)
    assert [each.shape for each in model.coefs_ + model.intercepts_] == [(7, 6), (6, 3), (6,), (3,)]
    with pytest.raises(InputError, match="no column 'year'"):
        model.predict(table.drop(columns="year"))
    with pytest.raises(ma.MetannealError, match="Fit a new estimator"):
        model.fit(table, network.predict(table))
    ma.save(build.named("regression"), path)
    assert is_regressor(ma.load(path))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["1", "2"]),
        np.array([3, 7], np.uint8),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([1.0, 2.0]),
        np.array([False, True]),
        np.array([np.int64(1), np.int64(2)], object),
        np.array(["a\0", "\udc80"], object),
    ],
    ids=repr,
)
def test_labels_keep_their_type(build, path, labels):
    ma.save(attrs.evolve(build.named("int8"), classes=labels), path)
    expected = [each.item() if isinstance(each, np.generic) else each for each in labels]
    assert repr(ma.load(path).classes_.tolist()) == repr(expected)


def test_awkward_text_stays_text(awkward, path):
    ma.save(awkward, path)
    assert ma.load(path).network_.encoding == awkward.encoding
    assert "é" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_loads(build, path, encoding):
    ma.save(build.named("float"), path)
    path.write_text(path.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    assert ma.load(path).n_parameters_ == 69


def test_what_has_no_network_is_refused_and_the_old_file_kept(build, path):
    path.write_text("old")
    dates = np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]")
    for model, message in [
        (RandomForestClassifier(), "RandomForestClassifier holds no metanneal network.*'synaptic'"),
        (SynapticAnnealingClassifier(), "Call its fit first"),
        (build.network(Layer(np.full((7, 1), np.nan), [0])), "not a finite number"),
        (attrs.evolve(build.named("int8"), classes=dates), r"astype\(str\)"),
    ]:
        with pytest.raises(ma.MetannealError, match=message):
            ma.save(model, path)
    assert path.read_text() == "old"


def test_loading_imports_no_plugin_and_no_compiler():
    code = "import metanneal as ma, sys; ma.load(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, VERSION_1 / "ternary.json"], text=True)
    assert "metanneal_" not in loaded
    assert "numba" not in loaded.split()


def test_a_newer_file_asks_for_an_upgrade(build, path):
    path.write_text(json.dumps(saved(build.named("float"), path) | {"version": 5, "novelty": 1}))
    with pytest.raises(InputError, match=r"format version 5.*Upgrade metanneal"):
        ma.load(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON"),
        (pickle.dumps(print), "not JSON"),
        (b"9" * 100_000, "not JSON"),
        (b"[1, 2]", 'lacks "format"'),
        (b"[" * 500_000, "nested too deeply"),
        (b"[" + b"[]," * 3_000_000, "lists and objects"),
    ],
    ids=["empty", "pickle", "long number", "other JSON", "deep", "wide"],
)
def test_what_is_no_model_file_is_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        ma.load(path)


def test_a_missing_or_huge_file_or_a_folder_is_refused(path):
    with pytest.raises(MissingFileError):
        ma.load(path)
    with pytest.raises(InputError, match="Could not read"):
        ma.load(path.parent)
    with path.open("wb") as file:
        file.truncate(reading.MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        ma.load(path)


@pytest.mark.parametrize(
    ("sort", "key", "value", "message"),
    [
        ("float", "weights", [[0.0] * 6] * 6, r"layers\[0\].weights has 6 entries, but should have 7"),
        ("float", "biases", [float("nan")] * 6, "biases holds something that is not a finite number"),
        ("float", "activation", "__import__", "activation should be one of"),
        ("float", "wieghts", 1, "'wieghts' is not a known key"),
        ("ternary", "weights", [[2] * 9] * 7, "whole numbers from -1 to 1"),
        ("products", "pairs", [[0, 7]] * 12, "whole numbers from 0 to 6"),
        ("graph", "ticks", 10**12, "ticks should be from 1 to 10,000"),
    ],
)
def test_damage_is_located(build, path, sort, key, value, message):
    document = saved(build.named(sort), path)
    document["layers"][0][key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        ma.load(path)


def test_a_small_file_cannot_ask_for_endless_work(build, path):
    document = saved(build.named("graph"), path)
    layer = document["layers"][0] | {"ticks": 10_000}
    following = layer | {"weights": layer["weights"][: layer["outputs"]]}
    column = {"name": "n" * 10**5, "categories": list(map(str, range(5000)))}
    for change, message in (
        ({"layers": [layer, following]}, "ticks in all"),
        ({"columns": [column]}, "too long"),
    ):
        path.write_text(json.dumps(document | change))
        with pytest.raises(InputError, match=message):
            ma.load(path)


@pytest.mark.parametrize(("name", "guesses"), [("classifier", [3, 5, 6, 7]), ("regressor", [3, 6, 7])])
def test_a_stored_file_of_version_3_predicts_the_same_and_marks_the_same_guesses(name, guesses):
    rows, model = pd.read_csv(VERSION_3 / "rows.csv"), ma.load(VERSION_3 / f"{name}.json")
    expected = rows[name].tolist()
    assert model.predict(rows).tolist() == (expected if is_classifier(model) else pytest.approx(expected))
    assert np.flatnonzero(model.is_guess(rows)).tolist() == guesses


def test_a_network_is_saved_in_the_oldest_version_that_holds_it(path):
    for version in (1, 2, 3):
        stored = next(VERSION_1.with_name(f"version_{version}").glob("*.json"))
        assert saved(ma.load(stored), path)["version"] == version
