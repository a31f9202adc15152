"""How long commands take to start, against importing scikit-learn's MLP."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CITIES = "".join(f"{city + 1} {city * 37 % 101} {city * 59 % 103}\n" for city in range(20))


def seconds_of(*arguments, repeats=5, **environment):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, env=os.environ | environment
        )
        times.append(time.perf_counter() - began)
    return min(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        tour = Path(folder, "small.tsp")
        tour.write_text(
            f"TYPE: TSP\nDIMENSION: 20\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{CITIES}EOF\n"
        )
        unit = seconds_of("-c", "import sklearn.neural_network")
        print("| Command | Seconds | Times the import | Target |\n|---|---:|---:|---:|")
        print(f"| `import sklearn.neural_network` | {unit:.2f} | 1 | |")
        for name, arguments, target in (
            ("--help", ["--help"], 0.4),
            ("solve`, 20 cities, warm cache", ["solve", tour], 2),
        ):
            seconds = seconds_of("-m", "metanneal", *arguments)
            print(f"| `{name}{'`' * ('`' not in name)} | {seconds:.2f} | {seconds / unit:.2f} | {target} |")
        first, later = (
            seconds_of("-m", "metanneal", "compare", "wine", repeats=1, NUMBA_CACHE_DIR=folder)
            for _ in range(2)
        )
        print(f"| `compare wine`, warm cache | {later:.1f} | | |")
        print(f"| compiling, the first time | {first - later:.1f} | | 60 s |")


if __name__ == "__main__":
    main()
