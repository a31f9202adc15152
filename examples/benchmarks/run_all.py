"""Runs every benchmark in turn, each in a process of its own. Leave the machine idle meanwhile."""

import argparse
import subprocess
import sys
from pathlib import Path

ON_DATA = [
    "model_quality",
    "model_forms --peer",
    "model_steps",
    "cpmpy_solver ta01",
    "schedules --peer",
    "fleets --peer",
    "model_scale",
    "model_first_answer",
    "max_cut",
    "tours",
    "tours --large",
    "tables",
    "constructive",
    "flash",
    "compact",
    "compact --task regression",
    "compact_searches",
    "compact_searches --from-scratch",
    "compact_firmware",
    "compact_instructions",
    "signals",
]
ON_THEIR_OWN = [
    "model_kinds",
    "model_twins",
    "cpmpy_solver",
    "cpmpy_solver translation",
    "model_large_routing",
    "plans",
    "sampler",
    "queens",
    "continuous",
    "thesis_step",
    "reading",
    "many_rows",
    "many_classes",
    "long_runs",
    "startup",
    "study",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="the folder of public data; without it, what needs it is skipped"
    )
    data = parser.parse_args().data
    failed = []
    for command in ON_THEIR_OWN + ON_DATA * bool(data):
        name, *flags = command.split()
        print(f"\n## {command}\n", flush=True)
        flags += ["--data", data] * (command in ON_DATA)
        if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *flags]).returncode:
            failed.append(command)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
