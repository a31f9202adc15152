"""Which tables are split by subject, in time or with their copies, and which are left to shuffled folds."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import metanneal as ma
from metanneal.learning import Layer, NetworkClassifier, TrainingSet, load_dataset
from metanneal.learning.dependence import Dependence, dependence_of, splits_of

ROWS = 900
NEAREST = {"nearest": make_pipeline(KNeighborsClassifier(1))}
"""It scores 1 wherever a test row's twin is among the training rows."""


def frame(values):
    return pd.DataFrame(values).add_prefix("f")


def people(rng, shuffled=True):
    who = np.repeat(np.arange(60), 15)
    who = rng.permutation(who) if shuffled else who
    X = frame(rng.normal(size=(60, 4))[who] + 0.05 * rng.normal(size=(ROWS, 4)))
    return X, rng.permutation(60)[who] % 2, who


def log(rng):
    return frame(rng.normal(size=(ROWS, 5)).cumsum(axis=0)), np.arange(ROWS) // 25 % 2


def independent(rng, rows=ROWS):
    X = frame(rng.normal(size=(rows, 4)))
    return X, (X.f0 + X.f1 + rng.normal(size=rows) > 0).to_numpy(int)


def with_subjects(name, spelt=int, shuffled=True):
    def build(rng):
        X, y, who = people(rng, shuffled)
        return X.assign(**{name: list(map(spelt, who))}), y

    return build


def rows_of(table, rows):
    return table[0].iloc[rows], table[1][rows]


def shuffled_log(rng, **clock):
    X, y = log(rng)
    X = X.assign(**clock) if clock else X.set_index(pd.date_range("2025-01-01", periods=ROWS, freq="min"))
    return rows_of((X, y), rng.permutation(ROWS))


def coin_flips(rng, rows):
    return frame(rng.normal(size=(rows, 3)).round(2)), rng.integers(2, size=rows)


def replicated(rng, times):
    X, y = rows_of(coin_flips(rng, ROWS), np.arange(ROWS) // times)
    return X + 0.03 * rng.normal(size=X.shape), y


UNLEARNABLE = {
    "subject": with_subjects("subject"),
    "PatientID": with_subjects("PatientID"),
    "device": with_subjects("device"),
    "cow_id": with_subjects("cow_id"),
    "unnamed blocks": with_subjects("who", shuffled=False),
    "blocks without a column": lambda rng: people(rng, shuffled=False)[:2],
    "a log": log,
    "a log as an array": lambda rng: (log(rng)[0].to_numpy(), log(rng)[1]),
    "a log with noisy columns": lambda rng: (
        log(rng)[0].join(coin_flips(rng, ROWS)[0].add_prefix("n")),
        log(rng)[1],
    ),
    "a shuffled log with dates": shuffled_log,
    "a shuffled log with timestamps": lambda rng: shuffled_log(rng, timestamp=1.7e9 + np.arange(ROWS) / 100),
    "only a clock tells": lambda rng: (
        coin_flips(rng, ROWS)[0].assign(millis=20 * np.arange(ROWS)),
        log(rng)[1],
    ),
    "a log joined to itself": lambda rng: rows_of(log(rng), np.tile(np.arange(ROWS), 2)),
    "pairs of replicates": lambda rng: replicated(rng, 2),
    "triplicates": lambda rng: replicated(rng, 3),
    "copies": lambda rng: rows_of(coin_flips(rng, 300), rng.permutation(ROWS) % 300),
    "some copies": lambda rng: rows_of(coin_flips(rng, 600), rng.permutation(ROWS) % 600),
}


@pytest.mark.parametrize("name", UNLEARNABLE)
def test_labels_that_cannot_be_learnt_score_as_chance(name):
    X, y = UNLEARNABLE[name](np.random.default_rng(0))
    honest, shuffled = (ma.compare(X, y, NEAREST, groups=groups) for groups in (None, False))
    assert honest.best.score < 0.7 < 0.74 < shuffled.best.score
    assert "groups=False" in honest.notes[0]


def test_an_oversampled_class_is_not_found_by_its_copies():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(510, 5)), np.arange(510) >= 500
    rows = rng.permutation(np.append(np.arange(500), np.repeat(np.arange(500, 510), 30)))
    assert ma.compare(X[rows], y[rows], NEAREST).to_dict()["recall"]["nearest"]["True"] < 0.2


def discrete(rng, values):
    return frame(values), (values @ rng.normal(size=values.shape[1]) * 7 % 1 > 0.5) * 1


def with_derived(values):
    return np.column_stack(
        (values, values.sum(axis=1), values[:, 0] / values[:, 1] ** 2, values.prod(axis=1))
    )


def sorted_by(*keys):
    def build(rng):
        X, y = independent(rng)
        X = X.assign(twice=2 * X.f0 + 0.1 * rng.normal(size=ROWS), square=X.f0**2)
        return rows_of((X, y), X.assign(y=y).sort_values(list(keys)).index)

    return build


def beside(**columns):
    def build(rng):
        X, y = independent(rng)
        return X.assign(**{name: make(X, rng) for name, make in columns.items()}), y

    return build


INDEPENDENT = {
    "plain": independent,
    "sorted by class": sorted_by("y"),
    "sorted by a feature": sorted_by("f0"),
    "sorted by class and feature": sorted_by("y", "f0"),
    "few levels": lambda rng: discrete(rng, rng.integers(3, size=(200, 4))),
    "counts": lambda rng: discrete(rng, rng.poisson(0.5, (ROWS, 9))),
    "one-hot": lambda rng: discrete(rng, np.eye(5)[rng.integers(5, size=(ROWS, 5))].reshape(ROWS, -1)),
    "derived columns": lambda rng: discrete(rng, with_derived(rng.integers(1, 7, (ROWS, 4)))),
    "a grid": lambda rng: discrete(rng, np.array(list(itertools.product(range(30), repeat=2)))),
    "an idle state": lambda rng: rows_of(independent(rng), rng.permutation(np.arange(ROWS).clip(300))),
    "a reading named sensor": beside(sensor=lambda X, rng: (20 * X.f0).round()),
    "a count of users": beside(users=lambda X, rng: rng.poisson(np.exp(X.f1))),
    "a current named Id": beside(Id=lambda X, rng: (30 * X.f1 + rng.normal(size=ROWS)).round()),
    "a category's id": beside(store_id=lambda X, rng: rng.integers(20, size=ROWS)),
    "kinds of customer": beside(customer=lambda X, rng: rng.integers(3, size=ROWS)),
    "timestamps": beside(timestamp=lambda X, rng: 1.7e9 + np.arange(ROWS)),
    "a duration": beside(time=lambda X, rng: np.exp(X.f0)),
    **{name: lambda rng, name=name: load_dataset(name) for name in ("iris", "wine", "circles", "monk1")},
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_get_scikit_learns_shuffled_folds(name):
    X, y = INDEPENDENT[name](np.random.default_rng(0))
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=1, random_state=0)
    expected = cross_val_score(NEAREST["nearest"], X, y, cv=folds)
    assert ma.compare(X, y, NEAREST).best.fold_scores == expected.tolist()


def test_of_the_shared_tables_only_the_wines_have_copies(shared_data):
    from metanneal.learning.tables import Reading, read_dataset

    folder = shared_data / "tabular"
    found = {
        each.file: read_dataset(str(folder / each.file), Reading(), each.target).dependence.tested_on
        for each in pd.read_csv(folder / "index.csv").itertuples()
    }
    assert {file for file in found if found[file] != "shuffled rows"} == {
        "winequality-red.csv",
        "winequality-white.csv",
    }


@pytest.mark.parametrize(
    "classes",
    [np.arange(ROWS) // 300, (np.arange(ROWS) > 300) * (np.arange(ROWS) // 50 % 2), np.arange(ROWS) > 800],
)
def test_no_fold_of_a_log_is_tested_on_a_class_that_it_has_not_seen(classes):
    X, _ = log(np.random.default_rng(0))
    for training, test in splits_of(5, X, classes, True, 1, 0, dependence_of(X, classes, True)):
        assert set(classes[training]) == set(classes)
        for each in set(classes[test]):
            assert training[classes[training] == each].max() < test[classes[test] == each].min()


def test_three_subjects_give_three_folds_and_a_subject_that_is_the_class_gives_none():
    X, y = independent(np.random.default_rng(0))
    assert len(ma.compare(X.assign(user=np.arange(ROWS) // 300), y, NEAREST).best.fold_scores) == 3
    who = np.arange(ROWS) % 6
    assert dependence_of(X.assign(user=who), who, True).groups is None


def test_a_period_of_one_class_is_scored_with_the_next():
    X, _ = log(np.random.default_rng(0))
    y = (np.arange(ROWS) // 25 % 2) * (np.arange(ROWS) // 300 != 1)
    assert ma.compare(X.assign(f0=X.f0 + 99 * y), y, NEAREST, metric="f1").best.fold_scores == [1, 1, 1]


def test_a_class_that_one_subject_alone_has_is_refused_by_name():
    X, _, who = people(np.random.default_rng(0))
    with pytest.raises(ma.MetannealError, match=r"train on the class False alone.*--independent"):
        ma.compare(X.assign(subject=who), who == 7, NEAREST)


class Spy(NetworkClassifier):
    def _train(self, X, y, sample_weight):
        self.groups_ = self._groups
        table = TrainingSet.from_table(X, y)
        return table.network([Layer(np.zeros((table.inputs.shape[1], 1)), [0.0])]), None


def test_an_estimator_finds_what_to_hold_out():
    rng = np.random.default_rng(0)
    X, y, who = people(rng)
    fitted = Spy().fit(X.assign(subject=who), y)
    assert (fitted.groups_ == who).all()
    assert "'subject' names 60 subjects" in fitted.notes_[0]
    periods = Spy().fit(*log(rng)).groups_
    assert (periods[-1], set(np.diff(periods))) == (19, {0, 1})
    assert Spy().fit(*log(rng), groups=False).groups_ is None
    assert Spy().fit(*independent(rng)).groups_ is None


@pytest.mark.parametrize(
    ("flags", "is_feature"), [((), False), (("--drop", "subject"), False), (("--keep", "subject"), True)]
)
def test_fit_splits_by_a_subject_whether_or_not_it_is_a_feature(cli, tmp_path, flags, is_feature):
    X, y, who = people(np.random.default_rng(0))
    X.assign(subject=who, y=y).to_csv(path := tmp_path / "people.csv", index=False)
    run = cli("fit", path, "--model", "linear_model", *flags, "-o", tmp_path / "model.json", "--json")
    found = json.loads(run.out)
    assert (found["tested_on"], list(found["recall"])) == ("new groups", ["0", "1"])
    assert found["notes"] == [line for line in run.err.splitlines() if not line.startswith("Validating")]
    assert ("subject" in ma.load(tmp_path / "model.json").feature_names_in_) == is_feature


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M"])
def test_compare_splits_a_file_by_its_dates(cli, tmp_path, spelling):
    X, y = log(np.random.default_rng(0))
    dates = pd.date_range("2025-01-01", periods=ROWS, freq="15min").strftime(spelling)
    X.assign(when=dates, y=y).to_csv(path := tmp_path / "log.csv", index=False)
    honest, shuffled = (
        json.loads(cli("compare", path, "--models", "tree", "--jobs", 1, "--json", *flags).out)
        for flags in ((), ["--independent"])
    )
    assert honest["models"][0]["score"] < 0.65 < 0.8 < shuffled["models"][0]["score"]
    assert any("a log in the order of 'when'" in note for note in honest["notes"])


def test_folds_given_as_masks_become_rows():
    is_test, y = np.arange(6) >= 4, np.arange(6) % 2
    ((training, test),) = splits_of([(~is_test, is_test)], None, y, True, 1, 0, Dependence())
    assert (training.tolist(), test.tolist()) == ([0, 1, 2, 3], [4, 5])
