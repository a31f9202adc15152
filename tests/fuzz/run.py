"""Feeds spoilt files to one reader, under limits on memory and time. Each must give a result or a clear error.

    python tests/fuzz/run.py toml --cases 5000 --seed 1 [--compiled]

It prints one case of each kind of fault, which `--first N --cases 1` repeats, and the folder that keeps its file.
"""

import argparse
import faulthandler
import importlib
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path

READERS = {
    "tsplib": "graph_files",
    "gset": "graph_files",
    "vrplib": "instance_files",
    "solomon": "instance_files",
    "li_lim": "instance_files",
    "job_shop": "instance_files",
    "qaplib": "instance_files",
    "dimacs": "instance_files",
    "toml": "problem_files",
    "model": "model_files",
    "checkpoint": "checkpoint_files",
}
MOST_BYTES = 3 * 2**30
LONGEST_MESSAGE = 1500


class Hang(BaseException):
    """No handler of errors in the code under test may take it for its own."""


def hang(*_):
    raise Hang


def outcome_of(feed, rng, path, seconds):
    from metanneal.errors import MetannealError

    signal.setitimer(signal.ITIMER_PROF, seconds)
    faulthandler.dump_traceback_later(20 * seconds, exit=True)  # Compiled code heeds no signal.
    try:
        feed(rng, path)
    except MetannealError as error:
        if not 20 < len(str(error)) < LONGEST_MESSAGE:
            raise AssertionError(f"The message has {len(str(error))} characters.") from error
        return "refused"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.cancel_dump_traceback_later()
    return "used"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--compiled", action="store_true", help="with checks of bounds, and not interpreted")
    given = parser.parse_args()
    os.environ |= {"NUMBA_BOUNDSCHECK" if given.compiled else "NUMBA_DISABLE_JIT": "1"}
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Each thread reserves memory.
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, hang)
    faulthandler.enable()
    warnings.simplefilter("ignore")
    feed = getattr(importlib.import_module(READERS[given.reader]), given.reader)
    folder, counts, faults = Path(tempfile.mkdtemp(prefix="fuzz-")), Counter(), set()
    for case in range(given.first, given.first + given.cases):
        path, rng = folder / str(case), random.Random(f"{given.seed}/{case}")
        try:
            counts[outcome_of(feed, rng, path, 120 if given.compiled else 15)] += 1
        except (Exception, Hang) as error:
            counts["faults"] += 1
            frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
            ours = [each for each in frames if "metanneal" in each.filename] or frames
            if (kind := (type(error), ours[-1].filename, ours[-1].lineno)) not in faults:
                faults.add(kind)
                print(f"Case {case}: {error!r:.200}\n{''.join(traceback.format_list(ours[-2:]))}", flush=True)
                continue
        path.unlink(missing_ok=True)
    print(f"{counts['used']} used, {counts['refused']} refused, {counts['faults']} faults")
    if faults:
        sys.exit(f"The files are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
