"""Files that released versions wrote. They are opened as they are, with their real digests."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from sample_models import REPRODUCE, comparison, estimators, table
from sample_problems import PROBLEMS, hidden_layer, stored_settings, weights
from sklearn.base import clone, is_classifier

import metanneal as ma
from metanneal.errors import MetannealWarning

RELEASE = Path(__file__).with_name("0.1.0")
OTHER_PROCESSOR = Path(__file__).with_name("other_processor")
EXPECTED = json.loads((RELEASE / "expected.json").read_text())
SCALES_ITS_DATA = (weights, hidden_layer)
"""Another processor may round the scaled table differently, which changes the space's digest."""


@pytest.mark.parametrize("build", PROBLEMS)
@pytest.mark.parametrize(
    "pattern", [RELEASE / "{}.npz", OTHER_PROCESSOR / "{}-1.npz"], ids=["release", "other"]
)
def test_a_run_checkpoint_resumes(build, pattern, tmp_path):
    path = shutil.copy(pattern.with_name(pattern.name.format(build.__name__)), tmp_path)
    with np.load(path) as arrays:
        chains = json.loads(arrays["header"].tobytes())["chains"]
        costs = [arrays[f"{number}/trace"][:, 2] for number in range(len(chains))]
    # `check` would count as another setting, so drift, which is an error here, tests the rebuilt caches.
    with pytest.warns(MetannealWarning, match=r"metanneal 0\.1\.0") as warned:
        result = ma.anneal(build(), 120, checkpoint=path, **stored_settings(build))
    [message] = (str(each.message) for each in warned)
    doubted = message.partition("have not changed its ")[2]
    assert doubted in ("", "space.") if build in SCALES_ITS_DATA else not doubted
    for chain, stored, before in zip(result.chains, chains, costs, strict=True):
        assert (chain.resumed_at, chain.steps) == (60, 120)
        np.testing.assert_array_equal(chain.trace.cost[:60], before)
        assert chain.cost <= stored["tally"]["best"] + 1e-3 * abs(stored["tally"]["best"])
        assert chain.cost == pytest.approx(ma.anneal(build(), 0, start=chain.state).cost, rel=1e-4)


def assert_predicts_as_stored(model, name):
    predicted = model.predict(table()[0])
    if is_classifier(model):
        assert predicted.tolist() == EXPECTED[name]
    else:
        np.testing.assert_allclose(predicted, EXPECTED[name], rtol=1e-9)


@pytest.mark.parametrize("name", estimators())
def test_a_model_file_predicts_the_same(name):
    assert_predicts_as_stored(ma.load(RELEASE / f"{name}.model.json"), name)


@pytest.mark.parametrize("name", estimators())
def test_a_pickled_estimator_is_whole(name, tmp_path):
    model = pickle.loads((RELEASE / f"{name}.pickle").read_bytes())
    assert_predicts_as_stored(model, name)
    assert repr(clone(model)) == repr(estimators()[name])
    assert f"after {model.result_.steps:,} steps" in model.result_.summary()
    assert pickle.loads(pickle.dumps(model)).result_.trace.step[-1] == model.result_.trace.step[-1]
    ma.save(model, tmp_path / "model.json")
    assert_predicts_as_stored(ma.load(tmp_path / "model.json"), name)


def test_a_compare_checkpoint_keeps_its_finished_folds(tmp_path):
    # The times of the fits are part of the result, so a fold that ran again would differ.
    resumed = comparison(shutil.copy(RELEASE / "compare.json", tmp_path))
    found = json.loads(json.dumps(resumed.to_dict()))
    assert {key: found[key] for key in EXPECTED["compare"]} == EXPECTED["compare"]


def test_a_reproduce_checkpoint_keeps_its_finished_runs(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("joblib.delayed", lambda function: pytest.fail("A finished run was started again."))
    assert cli(*REPRODUCE, "--checkpoint", shutil.copy(RELEASE / "reproduce.json", tmp_path)).status == 0


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("description_length DescriptionLength", "description_length"),
        ("errors_and_units ErrorsAndUnits", "errors_and_units"),
        ("moves CrossPoint", "cross_point"),
        ("outputs Pocket", "pocket"),
        ("pool Pool", "pool"),
        ("refit Refit", "refit"),
    ],
)
def test_constructive_parts_in_pickled_estimators_are_found(path, name):
    pickled_class = "cmetanneal_constructive.{}\n{}\n.".format(*path.split()).encode()
    assert pickle.loads(pickled_class) is type(ma.use(f"constructive.{name}"))
