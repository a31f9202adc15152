"""Reading a numeric CSV of 100,000 rows and 20 columns, against `pandas.read_csv`."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from metanneal.learning.tables import Reading, read_dataset


def seconds_and_peak(read):
    seconds = []
    for _ in range(5):
        began = time.process_time()
        read()
        seconds.append(time.process_time() - began)
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak / 1e6


def main():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 20))).add_prefix("c")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        table.to_csv(path, index=False, float_format="%.6f")
        theirs = seconds_and_peak(lambda: pd.read_csv(path))
        ours = seconds_and_peak(lambda: read_dataset(str(path), Reading()))
    print("| | pandas | metanneal | Ratio | Target |\n|---|---:|---:|---:|---:|")
    for name, their, our, target in zip(("Seconds", "Peak MB"), theirs, ours, (3, 2), strict=True):
        print(f"| {name} | {their:.3g} | {our:.3g} | {our / their:.1f} | {target} |")


if __name__ == "__main__":
    main()
