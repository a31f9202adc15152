import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metanneal as ma
from metanneal.learning import load_dataset
from metanneal.learning.backprop import Backprop

X, y = load_dataset("wine")


class Spy(ClassifierMixin, BaseEstimator):
    """Notes what it is trained on, and can be told to fail."""

    seen = []  # noqa: RUF012
    fails_at = None

    def fit(self, X, y):
        if len(self.seen) == self.fails_at:
            raise KeyboardInterrupt
        self.seen.append(X)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > 0) * 1]


@pytest.fixture(autouse=True)
def _fresh_spy(monkeypatch):
    monkeypatch.setattr(Spy, "seen", [])


def test_scores_are_scikit_learns_on_the_same_folds():
    folds = StratifiedKFold(4, shuffle=True, random_state=1)
    outcome = ma.compare(X, y, ["linear_model"], cv=folds, metric="f1")["linear_model"]
    expected = cross_val_score(
        make_pipeline(StandardScaler(), LogisticRegression()), X, y, cv=folds, scoring="f1_macro"
    )
    assert outcome.fold_scores == pytest.approx(expected)
    assert (outcome.hidden_units, outcome.parameters) == (0, 42)
    assert np.sum(outcome.confusion, axis=1).tolist() == [59, 71, 48]


def test_every_model_gets_the_same_folds_scaled_within_each():
    ma.compare(X, y, {"one": Spy(), "two": Spy()}, cv=3)
    for first, second in zip(Spy.seen[:3], Spy.seen[3:], strict=True):
        np.testing.assert_array_equal(first, second)
        assert (first.mean(axis=0), first.std(axis=0)) == (pytest.approx(0, abs=1e-9), pytest.approx(1))


def test_the_corrected_test_and_the_advice():
    comparison = ma.compare(
        X,
        y,
        {"forest": "forest", "tree": "tree", "linear": "linear_model", "guess": DummyClassifier()},
        settings={"forest": {"n_estimators": 20}},
    )
    plain = stats.ttest_rel(comparison.best.fold_scores, comparison["tree"].fold_scores).statistic
    assert comparison.p_value(comparison["tree"]) == pytest.approx(
        2 * stats.t.sf(plain / np.sqrt(1 + 5 / 4), 4)
    )
    assert comparison.is_worse(comparison["guess"])
    assert comparison.advice.startswith("Pick linear")


def test_a_slow_published_method_is_left_out_with_a_line(monkeypatch):
    monkeypatch.setattr(
        "metanneal.learning.comparison.run.DEFAULT_MODELS", {"classification": ("synaptic.published", "tree")}
    )
    comparison = ma.compare(*load_dataset("digits"))
    assert [model.name for model in comparison] == ["tree"]
    assert "--models synaptic.published" in comparison.notes[0]


def test_a_time_limit_reaches_the_annealers_only():
    comparison = ma.compare(
        X, y, ["synaptic", "tree"], cv=2, seconds=0.05, settings={"synaptic.network": {"steps": 10**12}}
    )
    assert 0 < comparison["synaptic"].steps < 10**8


def test_finished_folds_are_kept(tmp_path, monkeypatch):
    path = tmp_path / "folds.json"
    monkeypatch.setattr(Spy, "fails_at", 3)
    with pytest.raises(KeyboardInterrupt):
        ma.compare(X, y, {"spy": Spy()}, checkpoint=path)
    monkeypatch.setattr(Spy, "fails_at", None)
    resumed = ma.compare(X, y, {"spy": Spy()}, checkpoint=path)
    assert len(Spy.seen) == 5
    assert resumed["spy"].fold_scores == ma.compare(X, y, {"spy": Spy()})["spy"].fold_scores
    content = path.read_text()
    with pytest.raises(ma.MetannealError, match="other data or other settings"):
        ma.compare(X + 1, y, {"spy": Spy()}, checkpoint=path)
    assert path.read_text() == content
    path.write_text(content.replace('"score": 0.', '"score": 1.'))
    with pytest.raises(ma.MetannealError, match="damaged"):
        ma.compare(X, y, {"spy": Spy()}, checkpoint=path)


def test_users_text_stays_text(tmp_path):
    labels = y.map({"class_0": "<script>alert(1)</script>", "class_1": '$\\frac{é"', "class_2": "=1+1"})
    comparison = ma.compare(X, labels, {"<b>$x^$</b>": "tree", "linear": "linear_model"}, cv=2)
    comparison.report(tmp_path / "page.html", title="<img src=x>")
    page = (tmp_path / "page.html").read_text()
    for markup in (page, comparison._repr_html_()):
        assert "&lt;b&gt;$x^$" in markup
        assert not any(tag in markup for tag in ("<script", "<b>", "<img src=x"))
    assert "&lt;script&gt;" in page
    assert page.count('src="') == page.count('src="data:image/png') == 2


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"models": ["synaptik"]}, "Did you mean 'synaptic'"),
        ({"models": []}, "no models"),
        ({"models": {"a": 3}}, "a name or a scikit-learn estimator"),
        ({"models": ["tree"], "settings": {"mlp": {"alpha": 1}}}, "not among the models"),
        ({"models": ["tree"], "settings": {"tree": {"max_depth": -1}}}, "tree: .*max_depth"),
        ({"cv": 1}, "at least 2"),
        ({"cv": 100}, "at most 71 folds"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"task": "regression"}, "must hold numbers"),
    ],
)
def test_mistakes(arguments, complaint):
    with pytest.raises(ma.MetannealError, match=complaint):
        ma.compare(X, y, **arguments)


def test_a_class_of_one_row_is_mentioned():
    assert "'odd'" in ma.compare(X, ["odd", *y[1:]], ["tree"]).notes[0]


def test_a_network_is_warmed_up_once_and_not_in_every_fold(monkeypatch):
    budgets, train = [], Backprop._train
    monkeypatch.setattr(
        Backprop, "_train", lambda self, *table: budgets.append(self.steps) or train(self, *table)
    )
    ma.compare(X, y, {"short": Backprop(steps=20)}, cv=3)
    assert budgets == [10, 20, 20, 20]
