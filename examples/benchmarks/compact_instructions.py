"""Accuracy within a number of instructions on an emulated Cortex-M0, beside emlearn's trees and forests.

emlearn gets 16-bit features, which spare it any floating point. Its shape is the one that validates best among those
that keep the limit. Needs gcc-arm-none-eabi, unicorn and emlearn.
"""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path

import emlearn
import numpy as np
import pandas as pd
from flash import TABLES
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score, train_test_split
from tables import show, tables

import metanneal as ma

sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
import cortex_m0

LIMITS, MAX_BYTES, ROWS, SEEDS = (500, 2000), 1024, 3000, 3
SHAPES = [(trees, depth) for trees in (1, 3, 7, 15, 30) for depth in (3, 5, 8)]
CALLER = "\n#define model_CLASSES\nstatic int model_predict(const int16_t *x) {{ return forest_predict(x, {}); }}\n"


def forests(X, y, X_test, y_test, folder):
    scales = 30_000 / np.abs(X).max(axis=0).clip(1e-9)
    X, X_test = ((each * scales).round().clip(-32767, 32767) for each in (X, X_test))
    for trees, depth in SHAPES:
        options = {"max_depth": depth, "bootstrap": trees > 1, "max_features": None if trees == 1 else "sqrt"}
        model = RandomForestClassifier(trees, random_state=0, **options).fit(X, y)
        source = emlearn.convert(model, method="inline").save(name="forest") + CALLER.format(X.shape[1])
        firmware = cortex_m0.Firmware(source, folder)
        accuracy = np.mean(firmware.run(X_test)[0] == y_test)
        yield (
            cross_val_score(model, X, y, cv=3).mean(),
            accuracy,
            firmware.most_instructions,
            len(firmware.image),
        )


def measure(X, y, folder, seed):
    rows = np.random.default_rng(0).permutation(len(y))[:ROWS]
    X, y = X.to_numpy(float)[rows], np.unique(y, return_inverse=True)[1][rows]
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed)
    peers = list(forests(X, y, X_test, y_test, folder))
    for limit in LIMITS:
        model = ma.use("compact.network", max_bytes=MAX_BYTES, max_instructions=limit, random_state=0).fit(
            X, y
        )
        firmware = cortex_m0.Firmware(ma.export(model, "c"), folder)
        ours = np.mean(model.classes_[firmware.run(X_test)[0]] == y_test)
        assert firmware.most_instructions <= limit
        _, theirs, *size = max(each for each in peers if each[2] <= limit)
        yield limit, 100 * ours, firmware.most_instructions, len(firmware.image), 100 * theirs, *size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    named = tables(parser.parse_args().data / "tabular", "classification")
    warnings.simplefilter("ignore")
    cortex_m0.GCC += ["-w", f"-I{emlearn.includedir}"]
    with tempfile.TemporaryDirectory() as folder:
        cases = [(name, X, y, seed) for name, X, y in named if name in TABLES for seed in range(SEEDS)]
        rows = [(name, *row) for name, X, y, seed in cases for row in measure(X, y, folder, seed)]
    columns = [
        f"{who} {what}" for who in ("compact", "emlearn") for what in ("accuracy", "instructions", "flash")
    ]
    results = pd.DataFrame(rows, columns=["table", "limit", *columns])
    show(results.groupby(["limit", "table"]).mean().round(1))
    show(results.groupby("limit")[columns].mean().round(1))


if __name__ == "__main__":
    main()
