import re
import subprocess
import sys
from pathlib import Path

import pytest

CASES = {"tsplib": 200, "gset": 200, "toml": 200, "model": 200, "checkpoint": 100}
CASES |= dict.fromkeys(["vrplib", "solomon", "li_lim", "job_shop", "qaplib", "dimacs"], 100)


@pytest.mark.skipif(sys.platform != "linux", reason="the limit on memory is Linux's")
@pytest.mark.parametrize("reader", CASES)
def test_a_spoilt_file_gives_a_result_or_a_clear_error(reader):
    """run.py takes more cases and other seeds."""
    command = [sys.executable, Path(__file__).with_name("run.py"), reader, f"--cases={CASES[reader]}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    used, refused = map(int, re.search(r"(\d+) used, (\d+) refused", done.stdout).groups())
    assert min(used, refused) > CASES[reader] / 20
