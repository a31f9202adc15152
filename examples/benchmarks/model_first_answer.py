"""The time from starting Python to a model's first answer, against importing scikit-learn's MLP.

Each figure comes from a new process, after `metanneal warm` has filled an empty cache. No model's own code is
ever in that cache. Instances are read beforehand, so that only the package's work counts.
"""

import argparse
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from families import instances

WORK = {
    "qap": "tai100a",
    "gap": "d20200",
    "mkp": "30.500-00",
    "setcover": "scpd1",
    "facility": "pmed25",
    "binpacking": "u500_00",
    "colouring": "DSJC500.1",
    "rostering": "Instance7",
    "cvrp": "X-n200-k36",
    "vrptw": "C101",
    "jobshop": "ta21",
}
PROGRAM = """
import pickle, sys
from families import models
from metanneal_modeling import Model

m = Model()
with open(sys.argv[2], "rb") as file:
    getattr(models, sys.argv[1])(m, *pickle.load(file))
assert m.solve(steps=1000, seed=0).result.compiled
"""
IMPORT = "import sklearn.neural_network"


def seconds_of(cache, *arguments):
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments],
        cwd=Path(__file__).parent,
        env={**os.environ, "NUMBA_CACHE_DIR": cache},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("families", nargs="*")
    options, ratios = parser.parse_args(), []
    print("| Family | Instance | Seconds | Times the import |\n|---|---|---:|---:|")
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
        seconds_of(cache, "-m", "metanneal", "warm", "modeling")
        for family in options.families or WORK:
            path = Path(folder, family)
            path.write_bytes(pickle.dumps(instances.read(options.data, family, WORK[family])))
            # One run only, since a second could use code that the first had added to the cache.
            seconds = seconds_of(cache, "-c", PROGRAM, family, path)
            ratios.append(seconds / seconds_of(cache, "-c", IMPORT))
            print(f"| {family} | {WORK[family]} | {seconds:.2f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| Median | | | {statistics.median(ratios):.2f} |\n| Worst | | | {max(ratios):.2f} |")


if __name__ == "__main__":
    main()
