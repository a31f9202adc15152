"""Scores on new subjects and later rows, and what they are shown beside."""

import json

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import GroupKFold, cross_validate

import metanneal as ma


def subjects(seed, count=24, rows=20):
    """Three inputs are constant for a subject, so a network can tell subjects apart and learn their offsets."""
    rng, groups = np.random.default_rng(seed), np.repeat(np.arange(count), rows)
    X = np.column_stack((rng.normal(size=(count, 3))[groups], rng.normal(size=(count * rows, 2))))
    return X, X @ [0.5, 0, 0, 1, 0.6] + rng.normal(size=count)[groups] + rng.normal(size=len(X)) / 2, groups


def spy(fits):
    class Spy(RegressorMixin, BaseEstimator):
        """Records the groups of the rows that it is fitted on."""

        def fit(self, X, y, groups=None):
            fits.append(groups)
            self.is_fitted_ = True
            return self

        def predict(self, X):
            return np.zeros(len(X))

    return {"spy": Spy()}


def test_with_groups_the_network_is_as_good_on_new_subjects_as_a_linear_model():
    gaps = []
    for seed in range(3):
        X, y, groups = subjects(seed)
        network, linear = ma.compare(X, y, ["synaptic", "linear_model"], groups=groups)
        (unaware,) = ma.compare(X, y, ["synaptic"], cv=list(GroupKFold(5).split(X, y, groups)), groups=False)
        gaps.append((linear.score - network.score, linear.score - unaware.score))
    assert np.mean(gaps, axis=0)[0] < 0.05 < np.mean(gaps, axis=0)[1]


def test_groups_do_not_keep_it_from_learning_a_curve():
    X, y, groups = subjects(0)
    network, linear = ma.compare(X, y + 3 * np.sin(2 * X[:, 3]), ["synaptic", "linear_model"], groups=groups)
    assert network.score > linear.score + 0.15


def test_groups_arrive_by_metadata_routing_in_any_row_order():
    X, y, groups = subjects(0)
    model, (training, _) = (
        ma.use("synaptic.network", task="regression", random_state=0),
        next(GroupKFold(2).split(X, y, groups)),
    )
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"cv": GroupKFold(2), "params": {"groups": groups}, "return_estimator": True}
        routed = cross_validate(model.set_fit_request(groups=True), X, y, **options)["estimator"][0]
    rows = training[::-1]
    np.testing.assert_allclose(model.fit(X[rows], y[rows], groups=groups[rows]).predict(X), routed.predict(X))
    assert not np.allclose(model.fit(X[rows], y[rows], groups=False).predict(X), routed.predict(X))


def test_each_subject_is_held_out_whole_and_once():
    X, y, groups = subjects(0)
    fits = []
    ma.compare(X, y, spy(fits), groups=np.char.add("p", groups.astype(str)))
    counts = np.array([np.bincount(each, minlength=24) for each in fits])
    assert (np.sort(counts, axis=0) == [[0], [20], [20], [20], [20]]).all()


def test_each_fold_trains_on_the_past():
    X, y, _ = subjects(0)
    days, fits = np.random.default_rng(0).permutation(480) // 2, []
    later = ma.compare(X, y + days, spy(fits), times=np.datetime64("2024-01-01") + days)
    assert [len(each) for each in fits] == [80, 160, 240, 320, 400]
    assert [each.max() for each in fits] == [3, 6, 9, 13, 16]  # Of 20 periods.
    assert later.baseline.score < -10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1, 2]}, "one group for each of 480 rows"),
        ({"groups": np.arange(480) % 3}, "Use at most 3 folds"),
        ({"groups": np.where(np.arange(480) == 4, np.nan, 1)}, "missing in data row 5"),
        ({"times": ["May"] * 480}, "a number or a datetime"),
        ({"times": np.zeros(480)}, "too few different times"),
    ],
)
def test_groups_and_times_that_cannot_split_are_refused(options, message):
    with pytest.raises(ma.MetannealError, match=message):
        ma.compare(*subjects(0)[:2], ["linear_model"], **options)


def test_the_majority_class_is_shown_and_a_hidden_rare_class_is_named():
    X, y = np.random.default_rng(0).normal(size=(400, 2)), np.where(np.arange(400) % 20, "ok", "faulty")
    comparison = ma.compare(X, y, ["linear_model"])
    assert comparison.to_dict()["baseline"] == {"name": "the majority class", "score": pytest.approx(0.95)}
    assert "Always answering the majority class scores 0.950. No model does better." in str(comparison)
    assert "hides the rare class 'faulty', which is 5.0% of the rows" in comparison.notes[0]
    assert not ma.compare(X, y, ["linear_model"], metric="balanced_accuracy").notes
    assert not ma.compare(X + 9 * (y == "ok")[:, None], y, ["linear_model"]).notes


def test_the_advice_names_a_model_that_can_be_saved():
    X = np.random.default_rng(0).normal(size=(300, 2))
    advice = ma.compare(X, X[:, 0] * X[:, 1] > 0, ["tree", "linear_model"]).advice
    assert advice.startswith("Pick linear_model")
    assert "This leaves out tree, which scores 0.9" in advice


def test_the_commands_take_a_group_or_a_time(cli, tmp_path):
    X, y, groups = subjects(0)
    path, output = tmp_path / "doses.csv", tmp_path / "model.json"
    pd.DataFrame(X).add_prefix("x").assign(level=y, patient=groups).to_csv(path, index=False)
    naive = cli("fit", path, "--target", "level", "--independent", "-o", output, "--json")
    honest = json.loads(cli("fit", path, "--group", "patient", "-o", output, "--json").out)
    assert honest["baseline"]["score"] < 0 < honest["score"] < json.loads(naive.out)["score"] - 0.15
    assert "patient" not in ma.load(output).feature_names_in_
    later = cli("compare", path, "--time", "patient", "--models", "linear_model", "--jobs", 1)
    assert "Always answering the mean" in later.out
