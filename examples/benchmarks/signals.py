"""Compact networks on raw windows, against their own start, a greedy choice of features, and a full forest.

python signals.py [--data DATA] [--seeds 2]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from signal_kinds import KINDS, generated
from sklearn.ensemble import RandomForestClassifier
from tables import show

from metanneal.learning import Windows
from metanneal_compact import CompactClassifier
from metanneal_compact.windows import screening


def watch(data):
    """Each third of the subjects in turn is new."""
    path = data / "signals" / "watch_raw.csv.gz"
    log = pd.read_csv(path)
    firsts = [at for _, rows in log.groupby("rec") for at in rows.index[: len(rows) - 63 : 32]]
    X = log[["ax", "ay", "az"]].to_numpy()[np.add.outer(firsts, np.arange(64))]
    y, subjects = log.exercise.to_numpy(str)[firsts], log.subject.to_numpy()[firsts]
    return [
        (X[~new], y[~new], X[new], y[new], subjects[~new]) for new in (subjects % 3 == at for at in range(3))
    ]


def summaries(X):
    slopes = np.abs(np.diff(X, axis=1)).mean(axis=1)
    crossings = np.diff(X.mean(axis=1, keepdims=True) < X, axis=1).sum(axis=1)
    return np.hstack(
        [X.mean(axis=1), X.std(axis=1), *np.quantile(X, [0, 0.25, 0.5, 0.75, 1], axis=1), slopes, crossings]
    )


def greedy_features(X, y, count):
    """Forward selection from the whole pool, for a linear model."""
    windows = Windows.of(X)
    pool = screening.pool_of(windows, None)
    values = screening.standardised_values(windows, pool, X)
    targets = np.equal.outer(y, np.unique(y)).astype(float)
    return [pool[at] for at in screening.forward_selection(values, targets - targets.mean(axis=0), count)]


def measure(max_bytes, X, y, X_test, y_test, groups):
    def fitted(**parameters):
        return CompactClassifier(max_bytes, random_state=0, **parameters).fit(X, y, groups=groups)

    began = time.process_time()
    model = fitted()
    seconds, count = time.process_time() - began, len(model.network_.encoding.columns)
    forest = RandomForestClassifier(300, random_state=0).fit(summaries(X), y)
    return {
        "compact": model.score(X_test, y_test),
        "its start": fitted(steps=0).score(X_test, y_test),
        "greedy": fitted(features=greedy_features(X, y, count)).score(X_test, y_test),
        "forest": forest.score(summaries(X_test), y_test),
        "features": count,
        "seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    CompactClassifier(steps=10).fit([[0], [1]], [0, 1])  # Compiling is not timed.
    cases = {
        kind.__name__: (512, [generated(kind, seed) for seed in range(100, 100 + options.seeds)])
        for kind in KINDS
    }
    if options.data:
        cases |= {f"watch, {size} B": (size, watch(options.data)) for size in (256, 1024)}
    rows = {
        name: pd.DataFrame(measure(size, *each) for each in splits).mean()
        for name, (size, splits) in cases.items()
    }
    show(pd.DataFrame(rows).T.round(3))


if __name__ == "__main__":
    main()
