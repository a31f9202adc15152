"""Accuracy in a given number of bytes: the compact network against the baselines that fit the same bytes.

Each baseline chooses its own shape by validation, and "best peer" is the one of the three that validates best.
Quantisation-aware training (QAT) chooses a width and 2, 3, 4 or 8 bits a weight in the same way. It is also run
at the shape that the compact network chose.
"""

import argparse
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from compact_qat import QuantisationAware, accuracy_at_shape_of
from sklearn.model_selection import KFold, StratifiedKFold
from tables import SET_ASIDE, show, tables
from threadpoolctl import threadpool_limits

import metanneal as ma
from metanneal.learning import TrainingSet

BUDGETS = (64, 128, 256, 1024)
TARGETS = dict(zip(BUDGETS, (1.5, 1.5, 1, 0), strict=True))
PEERS = ("pruned_tree", "int8_linear", "int8_mlp")
FOLDS = 3
LARGE = 4000
"""Tables with more rows get only the first of their folds."""
MAX_TRAINING_ROWS = 8000


def folds(X, y, task):
    splitter = StratifiedKFold if task == "classification" else KFold
    splits = list(splitter(FOLDS, shuffle=True, random_state=0).split(X, y))[: 1 if len(y) > LARGE else None]
    for training, test in splits:
        training = np.random.default_rng(0).permutation(training)[:MAX_TRAINING_ROWS]
        yield X.iloc[training], y.iloc[training], X.iloc[test], y.iloc[test]


def peer(name, task, budget, X, y, X_test, y_test):
    """Return the test score in points, and the validation score."""
    encoding = TrainingSet.from_table(X, y, task=task).encoding
    if task == "regression":
        y, y_test = (y - y.mean()) / y.std(), (y_test - y.mean()) / y.std()
    model = QuantisationAware(budget) if name == "QAT" else ma.use(name, task=task, max_bytes=budget)
    model.set_params(random_state=0).fit(encoding.transform(X), y.to_numpy())
    assert model.n_bytes_ <= budget
    return 100 * model.score(encoding.transform(X_test), y_test), model.validation_score_


def measure(name, X, y, task, peer):
    for fold in folds(X, y, task):
        for budget in BUDGETS:
            began = time.perf_counter()
            model = ma.use("compact.network", task=task, max_bytes=budget, random_state=0).fit(*fold[:2])
            row = {"table": name, "bytes": budget, "seconds": time.perf_counter() - began}
            row |= {"compact": 100 * model.score(*fold[2:]), "used": model.n_bytes_}
            peers = {each: peer(each, task, budget, *fold) for each in PEERS}
            row |= {each: score for each, (score, _) in peers.items()}
            row["best peer"] = max(peers.values(), key=lambda scores: scores[1])[0]
            if task == "classification":
                row["QAT"] = peer("QAT", task, budget, *fold)[0]
                row["QAT, same shape"] = 100 * accuracy_at_shape_of(model.network_, *fold)
            yield row


def report(results):
    by_table = results.groupby(["table", "bytes"], sort=False).mean()
    cells = by_table.apply(lambda row: f"{row['compact']:.1f} / {row['best peer']:.1f}", axis=1)
    print("Compact / best peer, on each table:\n")
    show(cells.unstack())
    is_set_aside = by_table.index.get_level_values("table").isin(SET_ASIDE)
    groups = {"All tables": by_table, "Tuning": by_table[~is_set_aside], "Set aside": by_table[is_set_aside]}
    for title, rows in groups.items():
        if len(rows):
            means, leads = (
                rows.groupby("bytes").mean(),
                (rows["compact"] - rows["best peer"]).groupby("bytes"),
            )
            print(f"{title}: means of {len(rows) // len(BUDGETS)}\n")
            extra = {"lead": leads.mean(), "its standard error": leads.sem(), "median lead": leads.median()}
            show(means.assign(**extra, target=pd.Series(TARGETS)).round(1))
    print(f"The longest fit took {results.seconds.max():.1f} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--task", default="classification", choices=("classification", "regression"))
    parser.add_argument("--cache", type=Path, help="A folder that keeps the peers' results between runs.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    ma.use("compact.network", steps=10).fit([[0], [1]], [0, 1])  # Compiling is not timed.
    cached = joblib.Memory(arguments.cache, verbose=0).cache(peer)
    with threadpool_limits(1):
        named = tables(arguments.data / "tabular", arguments.task)
        report(pd.DataFrame(row for table in named for row in measure(*table, arguments.task, cached)))


if __name__ == "__main__":
    main()
