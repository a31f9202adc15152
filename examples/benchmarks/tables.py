"""The networks against scikit-learn's models on public tables: the same five folds, one thread."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import metanneal as ma
from metanneal.learning import load_dataset
from metanneal.learning.tables import Reading, read_dataset

SET_ASIDE = {"cancer", "ecoli", "mammography", "sonar", "titanic", "wheat-seeds", "winequality-white"}
"""No default was chosen with these."""
LARGE = 10_000
"""Tables with more rows get only the first of their five folds."""
LBFGS = ma.use("mlp_lbfgs")


class RoundedMLP(ClassifierMixin, BaseEstimator):
    """An MLP of tanh units, given step units and ternary weights after training."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        mlp = ma.use(
            "mlp", activation="tanh", solver="lbfgs", alpha=1, max_iter=200, random_state=self.random_state
        ).fit(X, y)
        self.classes_, self.intercepts_, self.coefs_ = mlp.classes_, mlp.intercepts_, []
        for weights in mlp.coefs_:
            kept = np.abs(weights) > 0.7 * np.abs(weights).mean()
            self.coefs_.append(np.sign(weights) * kept * np.abs(weights[kept]).mean())
        return self

    def predict(self, X):
        scores = (
            np.where(X @ self.coefs_[0] + self.intercepts_[0] >= 0, 1, -1) @ self.coefs_[1]
            + self.intercepts_[1]
        )
        return self.classes_[scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0) * 1]


def tables(folder, task):
    if task == "classification":
        yield from ((name, *load_dataset(name)) for name in ("wine", "iris", "cancer", "digits"))
    for entry in pd.read_csv(folder / "index.csv").query("task == @task").itertuples():
        table = read_dataset(str(folder / entry.file), Reading(), target=entry.target)
        yield Path(entry.file).stem, table.X, table.y


def measure(named_tables, models, seed=0, **options):
    rows = []
    for name, X, y in named_tables:
        folds = 5
        if len(y) > LARGE:
            folds = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y))[:1]
        for each in ma.compare(X, y, models, folds, seed, **options):
            rows.append((name, y.nunique(), each.name, each.score, each.fit_seconds, each.parameters))
    return pd.DataFrame(rows, columns=["table", "classes", "model", "score", "seconds", "parameters"])


def show(frame):
    print(
        "|",
        " | ".join([frame.index.name or "", *map(str, frame.columns)]),
        "|\n|---|" + "---:|" * frame.shape[1],
    )
    for name, row in frame.iterrows():
        print("|", " | ".join([str(name), *map(str, row)]), "|")
    print(flush=True)


def wide(results, column):
    return results.pivot_table(column, "table", "model", sort=False)


def geometric_mean(frame):
    return np.exp(np.log(frame).mean())


def classification(folder):
    models = {
        "synaptic": "synaptic",
        "ternary": "synaptic.ternary",
        "constructive": "constructive",
        "MLP, Adam": "mlp",
        "MLP, L-BFGS": LBFGS,
        "MLP, rounded": RoundedMLP(),
        "logistic": "linear_model",
        "SVC": SVC(),
        "forest": "forest",
    }
    results = measure(tables(folder, "classification"), models)
    scores, seconds, sizes = (
        100 * wide(results, "score"),
        wide(results, "seconds"),
        wide(results, "parameters"),
    )
    aside = scores.index.isin(SET_ASIDE)
    show(scores.map("{:.1f}".format).rename(lambda name: name + " *" * (name in SET_ASIDE)))
    summary = {
        "Accuracy, all": scores.mean().map("{:.2f}".format),
        "tuning tables": scores[~aside].mean().map("{:.2f}".format),
        "set aside": scores[aside].mean().map("{:.2f}".format),
        "Fit, ms": (1000 * geometric_mean(seconds)).map("{:.0f}".format),
        "Times faster than Adam": geometric_mean(seconds.rdiv(seconds["MLP, Adam"], axis=0)).map(
            "{:.1f}".format
        ),
        "than L-BFGS": geometric_mean(seconds.rdiv(seconds["MLP, L-BFGS"], axis=0)).map("{:.1f}".format),
        "Median parameters": sizes.median().map("{:,.0f}".format),
    }
    show(pd.DataFrame(summary))
    few = results.table[results.classes <= 3].unique()
    ratio = (sizes["MLP, Adam"] / sizes.constructive)[few].median()
    print(f"With up to three classes, constructive has a median of {ratio:.1f} times fewer parameters.")
    against = seconds["MLP, L-BFGS"] / seconds.synaptic
    print("Synaptic is slower than L-BFGS on:", against[against < 1].round(2).to_dict() or "none")
    print(f"On wine it is {seconds['MLP, Adam'].wine / seconds.synaptic.wine:.1f} times faster than Adam.\n")


def other_folds(folder):
    """How much of a gap in accuracy is the luck of one split."""
    models = {"synaptic": "synaptic", "MLP, L-BFGS": LBFGS}
    named, means = list(tables(folder, "classification")), {}
    for seed in range(1, 6):
        scores = 100 * wide(measure(named, models, seed=seed, n_jobs=-1), "score")
        aside = scores.index.isin(SET_ASIDE)
        groups = {"all": scores, "tuning tables": scores[~aside], "set aside": scores[aside]}
        means[seed] = pd.concat({name: group.mean() for name, group in groups.items()})
    over_seeds = pd.DataFrame(means).apply(lambda row: f"{row.mean():.2f} ± {row.std():.2f}", axis=1)
    show(over_seeds.unstack(0, sort=False).rename_axis("Accuracy over five other splits"))


def regression(folder):
    models = {
        "synaptic": "synaptic",
        "MLP, defaults": MLPRegressor(hidden_layer_sizes=(20,)),
        "MLP, 1,000 epochs": "mlp",
        "ridge": "linear_model",
    }
    results = measure(tables(folder, "regression"), models, task="regression")
    show(
        wide(results, "score").map("{:.3f}".format)
        + (1000 * wide(results, "seconds")).map(" in {:.0f} ms".format)
    )


def imbalanced(folder):
    """Every table of two classes whose rarer one has under 36% of the rows."""
    chosen = []
    for name, X, y in tables(folder, "classification"):
        shares = y.value_counts(normalize=True)
        if len(shares) == 2 and shares.min() < 0.36:
            chosen.append((name, X, (y == shares.idxmin()).astype(int)))
    models = {
        "synaptic on F1": ma.use("synaptic.network", cost="f1"),
        "synaptic default": "synaptic",
        "MLP, tuned threshold": TunedThresholdClassifierCV(ma.use("mlp"), scoring="f1"),
    }
    scores = wide(measure(chosen, models, metric="f1", n_jobs=-1), "score")
    scores.loc["mean"] = scores.mean()
    show(scores.map("{:.3f}".format))


def main():
    parts = {
        "classification": classification,
        "other_folds": other_folds,
        "regression": regression,
        "imbalanced": imbalanced,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    with threadpool_limits(1):
        for name in [arguments.only] if arguments.only else parts:
            parts[name](arguments.data / "tabular")


if __name__ == "__main__":
    main()
