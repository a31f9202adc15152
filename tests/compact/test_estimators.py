import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from cortex_m0 import Firmware
from sklearn.metrics import f1_score, recall_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import load_dataset
from metanneal_compact import CompactClassifier, CompactRegressor

WINE = load_dataset("wine")


@parametrize_with_checks([CompactClassifier(24, steps=20, ridge=1), CompactRegressor(24, steps=20, ridge=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def digits():
    X, y = load_dataset("digits")
    return CompactClassifier(64, random_state=0).fit(X[::2], y[::2]), X[1::2], y[1::2]


def test_ten_digits_are_told_apart_in_64_bytes(digits, compiler):
    model, X, y = digits
    assert 56 <= model.n_bytes_ <= 64
    assert model.score(X, y) > 0.85
    assert model.result_.compiled
    assert model.result_.cost < model.result_.trace.cost[0]
    assert ma.verify(model, "c", X)


def test_the_ridge_falls_far_enough_for_rings_that_no_strong_ridge_can_fit():
    X, y = load_dataset("circles")
    assert CompactClassifier(32, steps=500, random_state=0).fit(X, y).score(X, y) > 0.9


def test_spare_bytes_on_few_rows_of_many_columns_are_not_spent_on_their_noise():
    X, y = load_dataset("digits")
    odd = y.astype(int) % 2
    imitating, alone = (
        CompactClassifier(steps=2000, ridge=ridge, random_state=0).fit(X[:1500:10], odd[:1500:10])
        for ridge in ("auto", 1)
    )
    assert imitating.n_bytes_ <= 256
    assert imitating.score(X, odd) > alone.score(X, odd) + 0.02


def test_a_distilled_fit_is_the_same_for_weighted_and_repeated_rows():
    rng = np.random.default_rng(0)
    X, counts = rng.normal(size=(30, 2)), rng.integers(3, size=30)
    y, model = X @ [[1, 0], [2, -1]], CompactRegressor(32, steps=0, random_state=0)
    weighted = model.fit(X, y, counts).predict(X)
    np.testing.assert_array_equal(model.fit(X.repeat(counts, 0), y.repeat(counts, 0)).predict(X), weighted)
    assert model.score(X, y) > 0.95


def test_products_are_used_where_they_pay():
    X = np.random.default_rng(0).normal(size=(400, 6))
    y = 5e4 + 20 * X[:, 1] * X[:, 4]
    model = CompactRegressor(20, random_state=0).fit(X[:300], y[:300])
    assert ma.explain(model).features == ["x1", "x4"]
    assert model.score(X[300:], y[300:]) > 0.97


def test_the_flash_stays_within_400_bytes_of_the_budget(digits, tmp_path):
    if not shutil.which("arm-none-eabi-gcc"):
        pytest.skip("there is no compiler for ARM")
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.normal(size=400), "b": rng.normal(size=400), "c": rng.choice(list("xyz"), 400)}
    )
    y = X.a * X.b + abs(X.a) * (X.c == "x")
    for model in (digits[0], *(CompactRegressor(size, random_state=0).fit(X, y) for size in (40, 140))):
        assert len(Firmware(ma.export(model, "c"), tmp_path).image) <= model.max_bytes + 400


def test_a_budget_that_nothing_fits_is_refused_with_the_least_that_does():
    with pytest.raises(InputError, match="The smallest takes") as refusal:
        CompactClassifier(3).fit(*WINE)
    least = int(re.search(r"takes (\d+) bytes", str(refusal.value))[1])
    assert CompactClassifier(least, steps=100).fit(*WINE).n_bytes_ <= least
    with pytest.raises(InputError, match=f"takes {least} bytes"):
        CompactClassifier(least - 1).fit(*WINE)


def test_a_seed_repeats_a_fit_and_steps_are_a_cap():
    one, other = (CompactClassifier(32, steps=500, cost="f1", random_state=1).fit(*WINE) for _ in range(2))
    assert ma.export(one, "c") == ma.export(other, "c")
    assert one.result_.steps == 500


def test_seconds_alone_are_spent():
    assert CompactClassifier(32, seconds=0.1, ridge=1).fit(*WINE).result_.stop_reason == "seconds"


def test_a_metric_a_matrix_or_a_function_moves_the_threshold():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = np.where(X[:, 0] + rng.normal(size=600) > 2, "rare", "common")

    def predicted(**options):
        return CompactClassifier(16, steps=400, random_state=0, **options).fit(X, y).predict(X) == "rare"

    def minus_f1(truth, guess):
        return (
            -2
            * np.sum((truth == "rare") & (guess == "rare"))
            / (np.sum(truth == "rare") + np.sum(guess == "rare"))
        )

    plain, truth = predicted(), y == "rare"
    assert f1_score(truth, predicted(cost="f1")) > f1_score(truth, plain) + 0.03
    np.testing.assert_array_equal(predicted(cost=minus_f1), predicted(cost="f1"))
    for options in ({"cost": [[0, 1], [20, 0]]}, {"class_weight": "balanced"}):
        assert recall_score(truth, predicted(**options)) > recall_score(truth, plain) + 0.3


def test_groups_give_a_stronger_ridge_where_subjects_can_be_memorised():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 15)
    X, y = rng.normal(size=(20, 6))[groups] + rng.normal(0, 0.05, (300, 6)), rng.integers(2, size=20)[groups]
    plain, grouped = (ma.use("compact.networks", X=X, y=y, groups=each).ridge for each in (None, groups))
    assert grouped > 3 * plain
    fits = [CompactClassifier(steps=0, random_state=0).fit(X, y, groups=each) for each in (False, groups)]
    assert fits[1].predict_proba(X).std() < fits[0].predict_proba(X).std()
    with pytest.raises(InputError, match="one group for each of 300 rows"):
        CompactClassifier().fit(X, y, groups=[1, 2])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"search": "weight"}, "Did you mean 'weights'"),
        ({"max_bytes": 1.5}, "max_bytes"),
        ({"ridge": -1}, "ridge"),
        ({"cost": "f3"}, "no cost 'f3'"),
        ({"cost": [[0, 1], [1, 0]]}, "3 by 3"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ma.MetannealError, match=message):
        CompactClassifier(**parameters).fit(*WINE)


def test_values_that_floats_cannot_hold_are_named():
    X = np.random.default_rng(0).normal(size=(40, 2))
    with pytest.raises(InputError, match="'x1' are too small"):
        CompactRegressor().fit(X * [1, 1e-40], X[:, 0])
    with pytest.raises(InputError, match=r"target varies too little.*Subtract an offset"):
        CompactRegressor().fit(X, X[:, 0] + 1e9)
    with pytest.raises(InputError, match=r"'x1'.*Subtract an offset"):
        CompactRegressor(steps=0).fit(X + np.array([0, 1e9]), X[:, 0])


def test_from_a_table_to_c_on_the_command_line(cli, tmp_path, compiler):
    model, header, rows = (tmp_path / name for name in ("model.json", "model.h", "rows.csv"))
    WINE[0].to_csv(rows, index=False)
    fitted = json.loads(cli("fit", "wine", "--max-bytes", 32, "--folds", 0, "-o", model, "--json").out)
    assert (fitted["model"], fitted["bytes"] <= 32, fitted["train_score"] > 0.9) == (
        "compact.network",
        True,
        True,
    )
    assert json.loads(cli("explain", model, "--json").out)["bytes"] == fitted["bytes"]
    assert "on all 178 rows" in cli("export", model, "--to", "c", "-o", header, "--verify", rows).out


def test_the_experiment_pairs_every_search_with_its_zero_temperature_run(cli):
    (experiment,) = json.loads(
        cli("reproduce", "weights_against_topology", "--quick", "--json", "--jobs", 1).out
    )["experiments"]
    summary, _, tests = (table["rows"] for table in experiment["tables"])
    assert len(summary) == 7
    assert all(float(row[2].split()[0]) <= 100 for row in summary)
    assert {"weights minus topology", "both minus both at T = 0"} <= {row[0] for row in tests}


def test_a_column_of_mostly_zeros_keeps_its_tiny_values():
    x = np.random.default_rng(0).normal(size=200).clip(0.5) - 0.5
    model = CompactRegressor(16, steps=0, ridge=0.01, random_state=0).fit(1e-10 * x[:, None], x)
    assert model.score(1e-10 * x[:, None], x) > 0.99
