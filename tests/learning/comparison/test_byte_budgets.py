import json

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import load_dataset
from metanneal.learning.comparison.spending import fit_spending_seconds

BASELINES = ["pruned_tree", "int8_linear", "int8_mlp"]


def test_each_model_that_takes_a_budget_runs_at_each(cli, tmp_path):
    models = "compact,pruned_tree,linear_model"
    arguments = "--max-bytes", "64,24", "--set", "compact:steps=50", "--folds", 2, "--jobs", 1
    run = cli("compare", "wine", "--models", models, *arguments, "--json", "--report", tmp_path / "r.html")
    printed = json.loads(run.out)
    names = ["compact@24", "pruned_tree@24", "compact@64", "pruned_tree@64", "linear_model"]
    assert [each["name"] for each in printed["models"]] == names
    assert all(
        0 < each["bytes"] <= each["largest_bytes"] <= each["max_bytes"] for each in printed["models"][:4]
    )
    best = max(printed["models"][:2], key=lambda each: each["score"])
    assert f"Within 24 bytes, {best['name']} scores highest" in printed["advice"]
    assert "linear_model" not in printed["advice"]
    assert "compact@64" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare iris --max-bytes 64,1k", "1k"),
        ("compare iris --max-bytes 64 --models mlp", "None of these models takes max_bytes"),
        ("compare iris --spend-seconds", "no time to spend"),
        ("fit iris --max-bytes 64 --model synaptic -o m.json", "cannot keep to --max-bytes"),
        ("fit iris --max-bytes 2 -o m.json", "The smallest takes"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(cli, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cli(*arguments.split())
    assert run.status == 2
    assert message in run.err


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_keeps_to_its_bytes_and_uses_them(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 8))
    for task, y in (("classification", X[:, :4].argmax(axis=1)), ("regression", X[:, :4].sum(axis=1))):
        small, large = (ma.use(name, task=task, max_bytes=n, random_state=0).fit(X, y) for n in (12, 90))
        assert small.n_bytes_ <= 12 < large.n_bytes_ <= 90
        assert large.score(X, y) > small.score(X, y)


@pytest.mark.parametrize("count", [1, 2])
def test_a_baseline_fits_fewer_groups_than_it_has_folds(count):
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = ma.use("pruned_tree").fit(X, X[:, 0] > 0, groups=np.arange(60) % count)
    assert model.score(X, X[:, 0] > 0) == 1


def test_an_empty_list_of_budgets_is_refused():
    with pytest.raises(InputError, match="max_bytes is empty"):
        ma.compare(*load_dataset("iris"), max_bytes=[])


class Annealer(ClassifierMixin, BaseEstimator):
    def __init__(self, steps=None, seconds=None):
        self.steps, self.seconds = steps, seconds


def pretend_fit(most_steps):
    """A fit that takes 0.2 s, and 1 ms for each step."""

    def fit(model):
        model.result_ = type("Result", (), {"steps": min(model.steps or 100, most_steps)})
        return model, 0.2 + model.result_.steps / 1000

    return fit


def test_spending_finds_the_steps_that_fill_the_time():
    assert fit_spending_seconds(Annealer(seconds=10), pretend_fit(10**9))[1] == pytest.approx(9.5, abs=0.01)
    assert fit_spending_seconds(Annealer(seconds=10), pretend_fit(500))[1] == pytest.approx(0.7)
    assert fit_spending_seconds(Annealer(), pretend_fit(10**9))[0].steps is None
