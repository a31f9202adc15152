"""Frames, weights and seeds, where the estimators follow scikit-learn."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import BaggingClassifier

import metanneal as ma

RNG = np.random.default_rng(0)
TABLE = {
    "size": RNG.normal(size=90).tolist(),
    "town": RNG.choice(["Łódź", "Kraków", None], 90).tolist(),
    "smokes": (RNG.random(90) < 0.5).tolist(),
}
SMOKES = np.array(TABLE["smokes"])


@pytest.fixture(scope="module")
def fitted():
    return ma.use("synaptic.network", random_state=0).fit(pd.DataFrame(TABLE), SMOKES)


@pytest.mark.parametrize(("library", "build"), [("polars", "DataFrame"), ("pyarrow", "table")])
def test_any_frame_keeps_its_names_and_types(library, build, fitted):
    frame = getattr(pytest.importorskip(library), build)(TABLE)
    model = ma.use("synaptic.network", random_state=0).fit(frame, SMOKES)
    assert model.network_.encoding == fitted.network_.encoding
    assert list(model.feature_names_in_) == list(TABLE)
    reordered = frame.select(["smokes", "size", "town"])
    np.testing.assert_array_equal(model.network_.predict_proba(reordered), fitted.predict_proba(frame))
    assert ma.compare(frame, SMOKES, ["linear_model"]).best.score == 1


@pytest.mark.parametrize("dtype", [float, int, str])
def test_a_bool_column_may_come_back_as_numbers_or_text(dtype, fitted):
    table = pd.DataFrame(TABLE)
    np.testing.assert_array_equal(
        fitted.predict_proba(table.astype({"smokes": dtype})), fitted.predict_proba(table)
    )


@pytest.mark.parametrize("weighted", [[0, 2], [1]])
def test_a_class_of_weight_zero_is_known_but_never_predicted(weighted):
    X, y = load_iris(return_X_y=True)
    model = ma.use("synaptic.network", random_state=0).fit(X, y, sample_weight=np.isin(y, weighted))
    shares, scores = model.predict_proba(X), model.decision_function(X)
    assert model.classes_.tolist() == [0, 1, 2]
    assert np.flatnonzero(shares.any(axis=0)).tolist() == weighted == np.unique(model.predict(X)).tolist()
    assert shares.argmax(axis=1).tolist() == scores.argmax(axis=1).tolist() == model.predict(X).tolist()
    assert model.fit(X[:100], y[:100]).classes_.tolist() == [0, 1]


def test_bagging_survives_a_sample_without_the_rare_class():
    X = load_iris().data
    bagged = BaggingClassifier(ma.use("synaptic.network", steps=500), n_estimators=8, random_state=0)
    members = bagged.fit(X, np.arange(150) == 140).estimators_
    assert any(member.result_ is None for member in members)
    assert bagged.predict_proba(X)[:100, 1].max() < 0.5


@pytest.mark.parametrize("name", ["synaptic.network", "constructive.network"])
def test_without_a_seed_numpys_global_state_decides(name):
    seeds = []
    for seed in (0, 0, 1):
        np.random.seed(seed)  # noqa: NPY002
        seeds.append(ma.use(name, steps=20).fit(*load_iris(return_X_y=True)).result_.seed)
    assert seeds[0] == seeds[1] != seeds[2]


def test_a_console_that_lacks_a_labels_letters_shows_escapes(tmp_path):
    table = pd.DataFrame({"długość": TABLE["size"]})
    table.to_csv(tmp_path / "rows.csv", index=False)
    ma.save(
        ma.use("linear_model").fit(table, np.where(table["długość"] > 0, "Łódź", "Ełk")),
        tmp_path / "model.json",
    )
    command = [sys.executable, "-m", "metanneal", "predict", "model.json", "rows.csv"]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (run.returncode, rb"E\u0142k" in run.stdout, b"-o FILE writes UTF-8" in run.stderr) == (
        0,
        True,
        True,
    )


@pytest.mark.parametrize("name", ["synaptic.network", "compact.network", "constructive.network"])
def test_numpys_error_state_changes_nothing(name):
    """Importing emlearn makes NumPy raise on any underflow."""
    rng, y = np.random.default_rng(0), np.arange(210) % 3
    X = 30 * rng.normal(size=(3, 3))[y] + rng.normal(size=(210, 3))
    X[::25] *= 6
    expected = ma.use(name, random_state=0).fit(X, y).predict_proba(50 * X)
    with np.errstate(all="raise"):
        found = ma.use(name, random_state=0).fit(X, y).predict_proba(50 * X)
        assert np.geterr()["under"] == "raise"
    np.testing.assert_array_equal(found, expected)
