import json

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal.learning.markers import markers_in
from metanneal_synaptic import SynapticAnnealingRegressor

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


@pytest.fixture
def air():
    """The target is twice the gas. A tenth of the gas's readings are missing."""
    gas = RNG.uniform(1, 9, 400)
    return pd.DataFrame({"gas": np.where(np.arange(400) % 10, gas, -200), "co": 2 * gas})


def test_an_estimator_reads_a_marker_as_missing_and_says_so(air):
    fitted = SynapticAnnealingRegressor(random_state=0).fit(air[["gas"]].to_numpy(), air.co)
    marked, empty, known = fitted.predict([[-200], [np.nan], [2]])
    assert (marked, known) == (empty, pytest.approx(4, abs=0.3))
    assert "-200 as missing in x0" in fitted.notes_[0]


def test_a_marker_as_a_target_is_refused_unless_markers_are_stated(air):
    X, y = air[["co"]], air.gas
    for learn in SynapticAnnealingRegressor(steps=10).fit, lambda X, y: ma.compare(X, y, ["linear_model"]):
        with pytest.raises(ma.MetannealError, match="The target is -200 in 40 of the rows"):
            learn(X, y)
    X.attrs["markers"] = {}
    assert ma.compare(X, y, ["linear_model"]).rows == 400


@pytest.mark.parametrize(("marker", "flags"), [(-200, ()), (0, ("--missing", "0"))])
def test_predict_reads_a_marker_as_fit_did(cli, tmp_path, air, marker, flags):
    air.replace(-200, marker).to_csv(tmp_path / "air.csv", index=False)
    cli("fit", tmp_path / "air.csv", "--model", "linear_model", *flags, "-o", tmp_path / "model.json")
    (tmp_path / "new.csv").write_text(f"gas,co\n{marker},1\n,1\n2,1\n")
    run = cli("predict", tmp_path / "model.json", tmp_path / "new.csv", "--json")
    marked, empty, known = json.loads(run.out)["prediction"]
    assert (marked, known) == (empty, pytest.approx(4, abs=0.3))


def test_glitches_spoil_neither_the_score_nor_the_model(cli, tmp_path):
    x = RNG.uniform(1, 9, 400)
    y = [f"{each:.2f}%" for each in np.where(np.arange(400) == 7, 48_213, 2 * x)]
    pd.DataFrame({"x": np.where(np.arange(400) == 99, 31_722, x), "y": y}).to_csv(
        tmp_path / "wet.csv", index=False
    )
    run = cli("fit", tmp_path / "wet.csv", "--model", "linear_model", "-o", tmp_path / "model.json", "--json")
    found = json.loads(run.out)
    assert min(found["score"], found["train_score"]) > 0.99
    assert "The scores leave out 2 rows with a glitch." in found["notes"]
    assert sum("left out 1 row" in note for note in found["notes"]) == 1
    run = cli("predict", tmp_path / "model.json", tmp_path / "wet.csv", "--json")
    assert json.loads(run.out)["prediction"][0] == pytest.approx(2 * x[0], abs=0.1)
