"""Fixed-point C on an emulated Cortex-M0: linked flash, instructions, and agreement with Python.

Needs gcc-arm-none-eabi, unicorn, and a C compiler for this machine.
"""

import argparse
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from tables import show, tables

import metanneal as ma

sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
from cortex_m0 import Firmware

BUDGETS, ROWS = (64, 256, 1024), 3000
TARGET_CODE, TARGET_RATIO, TARGET_SECONDS = 400, 15, 5


def compact(task, X, y, folder):
    for budget in BUDGETS:
        began = time.process_time()
        model = ma.use("compact.network", task=task, max_bytes=budget, random_state=0).fit(X, y)
        seconds, network = time.process_time() - began, model.network_
        firmware, codes = Firmware(ma.export(model, "c"), folder), network.encoding.codes(X)
        answers, instructions = firmware.run(codes)
        yield {
            "max_bytes": budget,
            "code": len(firmware.image) - model.n_bytes_,
            "flash over max_bytes": len(firmware.image) - budget,
            "instructions": instructions,
            "rows": len(X),
            "differ on the M0": np.sum(answers != network.answers(codes)[:, 0]),
            "differ on the host": len(ma.verify(model, "c", X).differing),
            "seconds": seconds,
        }


def converted(X, y, folder):
    """An int8 synaptic network of ReLU units, exported both ways."""
    model = ma.use("synaptic.network", weights="int8", activation="relu", random_state=0).fit(X, y)
    row, codes = {}, model.network_.encoding.codes(X)
    for arithmetic in ("integer", "fixed"):
        firmware = Firmware(ma.export(model, ma.use("c", arithmetic=arithmetic)), folder)
        row |= {
            f"{arithmetic}: flash": len(firmware.image),
            f"{arithmetic}: instructions": firmware.run(codes[:10])[1],
        }
    row["ratio"] = row["integer: instructions"] / row["fixed: instructions"]
    return row | {
        "rows": len(X),
        "differ": len(ma.verify(model, ma.use("c", arithmetic="fixed"), X).differing),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    data = parser.parse_args().data / "tabular"
    warnings.simplefilter("ignore")
    ma.use("compact.network", steps=10).fit([[0], [1]], [0, 1])  # Compiling is not timed.
    compacts, conversions = [], {}
    with tempfile.TemporaryDirectory() as folder:
        for task in ("classification", "regression"):
            for name, X, y in tables(data, task):
                rows = np.random.default_rng(0).permutation(len(y))[:ROWS]
                compacts += compact(task, X.iloc[rows], y.iloc[rows], folder)
                if task == "classification":
                    conversions[name] = converted(X.iloc[rows], y.iloc[rows], folder)
    summary = {
        "code": "median",
        "flash over max_bytes": "max",
        "instructions": "median",
        **dict.fromkeys(("rows", "differ on the M0", "differ on the host"), "sum"),
        "seconds": "max",
    }
    print(
        f"Compact networks. Targets: flash at most {TARGET_CODE} over, and a fit under {TARGET_SECONDS} s.\n"
    )
    show(pd.DataFrame(compacts).groupby("max_bytes").agg(summary).round(1))
    print(f"An int8 network. Target: a ratio of {TARGET_RATIO}.\n")
    frame = pd.DataFrame(conversions).T
    show(pd.concat((frame, frame.agg(["median", "min", "sum"]))).round(1))


if __name__ == "__main__":
    main()
