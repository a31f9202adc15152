"""The command line of the scripts that take `FAMILY[:NAME,NAME] ...`, and their lists of best known values."""

import argparse
import csv
from pathlib import Path


def parsed_options(description, families, peer):
    """`families` are the default ones, and `peer` says what --peer runs."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("families", nargs="*", default=list(families))
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer", action="store_true", help=f"also run {peer}")
    return parser.parse_intermixed_args()


def chosen(options):
    """Each family, with the instances that were named after it."""
    for family, _, names in (each.partition(":") for each in options.families):
        yield family, names.split(",") if names else []


def best_known(folder, number=float):
    with open(folder / "best_known.csv") as file:
        return {row["name"]: number(row["value"]) for row in csv.DictReader(file)}
