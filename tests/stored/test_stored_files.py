"""Files that released versions wrote. They are opened as they are, with their real digests."""

import json
import pickle
import shutil
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from sample_models import (
    REPRODUCE,
    comparison,
    data_for,
    estimators,
    estimators_since_0_2,
    estimators_since_0_3,
    ranking,
    with_close_p_values,
)
from sample_problems import (
    PROBLEMS,
    PROBLEMS_SINCE_0_2,
    assignment,
    compact_network,
    hidden_layer,
    job_shop,
    labelled_day,
    routes,
    stored_settings,
    weights,
)
from sklearn.base import clone, is_classifier

import metanneal as ma
from metanneal.errors import MetannealWarning

STORED = Path(__file__).parent
RELEASES = ["0.1.0", "0.2.0", "0.3.0"]
ESTIMATORS = estimators() | estimators_since_0_2() | estimators_since_0_3()
MODELS = [
    *(("0.1.0", name) for name in estimators()),
    *(("0.2.0", name) for name in estimators() | estimators_since_0_2()),
    *(("0.3.0", name) for name in ESTIMATORS),
]
CHECKPOINTS = [
    *(("0.1.0", path, build) for path in ("0.1.0/{}.npz", "other_processor/{}-1.npz") for build in PROBLEMS),
    *((each, each + "/{}.npz", build) for each in RELEASES[1:] for build in PROBLEMS + PROBLEMS_SINCE_0_2),
]
SCALES_ITS_DATA = (weights, hidden_layer, compact_network)
"""Another processor may round the scaled table differently, which changes the space's digest."""
MODELLED = (assignment, routes, job_shop)
"""Their digests follow the tables that each release derives from a model."""


def expected(release):
    return json.loads((STORED / release / "expected.json").read_text())


@pytest.mark.parametrize(("release", "pattern", "build"), CHECKPOINTS)
def test_a_run_checkpoint_resumes(release, pattern, build, tmp_path):
    path = shutil.copy(STORED / pattern.format(build.__name__), tmp_path)
    with np.load(path) as arrays:
        chains = json.loads(arrays["header"].tobytes())["chains"]
        costs = [arrays[f"{number}/trace"][:, 2] for number in range(len(chains))]
    # `check` would count as another setting, so drift tests the rebuilt caches: it would be a second warning.
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", MetannealWarning)
        result = ma.anneal(build(), 120, checkpoint=path, **stored_settings(build))
    messages = [str(each.message) for each in warned if each.category is MetannealWarning]
    if release != version("metanneal") or (messages and build in SCALES_ITS_DATA):
        message = messages.pop(0)
        assert f"metanneal {release}" in message or release == version("metanneal")
        doubted = message.partition("have not changed its ")[2]
        of_models = ("space, cost.", "space, moves, cost.") * (build in MODELLED)
        assert doubted in ("", "space." * (build in SCALES_ITS_DATA), *of_models)
    assert not messages
    for chain, stored, before in zip(result.chains, chains, costs, strict=True):
        assert (chain.resumed_at, chain.steps) == (60, 120)
        np.testing.assert_array_equal(chain.trace.cost[:60], before)
        assert chain.cost <= stored["tally"]["best"] + 1e-3 * abs(stored["tally"]["best"])
        assert chain.cost == pytest.approx(ma.anneal(build(), 0, start=chain.state).cost, rel=1e-4)


def test_a_plan_scores_the_same():
    plan = json.loads((STORED / "plan-1.json").read_text())
    assert labelled_day().evaluate(plan).to_dict() == plan


def assert_predicts_as_stored(model, release, name):
    predicted = model.predict(data_for(name)[0])
    if is_classifier(model):
        assert predicted.tolist() == expected(release)[name]
    else:
        np.testing.assert_allclose(predicted, expected(release)[name], rtol=1e-9)


@pytest.mark.parametrize(("release", "name"), MODELS)
def test_a_model_file_predicts_the_same(release, name):
    assert_predicts_as_stored(ma.load(STORED / release / f"{name}.model.json"), release, name)


@pytest.mark.parametrize(("release", "name"), MODELS)
def test_a_pickled_estimator_is_whole(release, name, tmp_path):
    model = pickle.loads((STORED / release / f"{name}.pickle").read_bytes())
    assert_predicts_as_stored(model, release, name)
    assert repr(clone(model)) == repr(ESTIMATORS[name])
    assert f"after {model.result_.steps:,} steps" in model.result_.summary()
    assert pickle.loads(pickle.dumps(model)).result_.trace.step[-1] == model.result_.trace.step[-1]
    ma.save(model, tmp_path / "model.json")
    assert_predicts_as_stored(ma.load(tmp_path / "model.json"), release, name)


@pytest.mark.parametrize("release", RELEASES)
def test_a_compare_checkpoint_keeps_its_finished_folds(release, tmp_path):
    # The times of the fits are part of the result, so a fold that ran again would differ.
    resumed = comparison(shutil.copy(STORED / release / "compare.json", tmp_path))
    found, stored = json.loads(json.dumps(resumed.to_dict())), expected(release)["compare"]
    assert {key: found[key] for key in stored} == stored | {"models": with_close_p_values(stored["models"])}


@pytest.mark.parametrize("key", ["thresholds", "plain", "windows"])
def test_each_part_of_format_4_has_a_model_file(key):
    document = json.loads((STORED / "0.3.0" / f"{key}.model.json").read_text())
    assert document["version"] == 4
    assert key in document | document["fixed_inputs"]


@pytest.mark.parametrize("release", RELEASES[2:])
def test_a_study_checkpoint_keeps_its_finished_runs(release, tmp_path):
    resumed = ranking(shutil.copy(STORED / release / "study.json", tmp_path))
    assert resumed.runs.to_dict("list") == expected(release)["study"]


@pytest.mark.parametrize("release", RELEASES)
def test_a_reproduce_checkpoint_keeps_its_finished_runs(release, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("joblib.delayed", lambda function: pytest.fail("A finished run was started again."))
    path = shutil.copy(STORED / release / "reproduce.json", tmp_path)
    assert cli(*REPRODUCE, "--checkpoint", path).status == 0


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
