import json

import pytest
from sample_instances import FLEXIBLE_JOB_SHOP, PATTERSON, PSPLIB

import metanneal as ma


@pytest.mark.parametrize(
    ("suffix", "text", "key", "expected"),
    [
        (".fjs", FLEXIBLE_JOB_SHOP, "machines", [[2, 1], [1]]),
        (".rcp", PATTERSON, "starts", [0, 0, 2, 2, 5]),
        (".mm", PSPLIB, "modes", [1, 2, 2, 1]),
    ],
    ids=["flexible job shop", "Patterson", "PSPLIB"],
)
def test_the_optimum_comes_in_the_files_own_numbers(cli, tmp_path, suffix, text, key, expected):
    (path := tmp_path / f"instance{suffix}").write_text(text)
    result = json.loads(cli("solve", path, "--steps", 3000, "--seed", 0, "--json").out)
    assert (result["feasible"], result["cost"], result["answer"][key]) == (True, 5, expected)


FAULTS = {
    "ends after 2 of its 3 jobs": ("flexible_job_shop", FLEXIBLE_JOB_SHOP.replace("2 2 1.33", "3 2")),
    "line 3: the line ends within task 1": ("flexible_job_shop", FLEXIBLE_JOB_SHOP[:-2]),
    "a duration must be a whole number": ("flexible_job_shop", FLEXIBLE_JOB_SHOP.replace("1 3\n", "1 2.5\n")),
    "machines 0 and 2": ("flexible_job_shop", FLEXIBLE_JOB_SHOP.replace("1 3\n", "0 3\n")),
    "not in Patterson's format: something is missing": ("patterson", PATTERSON[:-3]),
    "do not add up to 5 tasks": ("patterson", PATTERSON + "1 1 0"),
    "successors of task 2 must be from 1 to 5": ("patterson", PATTERSON.replace("1 4", "1 6")),
    "task 3 needs more of a resource": ("patterson", PATTERSON.replace("3 2 1", "3 4 1")),
    "counted from 0: The precedences form a cycle": ("patterson", PATTERSON.replace("1 4", "1 1")),
    "not in PSPLIB's format: Pattern 'PRECEDENCE": ("psplib", PATTERSON),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_refused_with_its_cause(tmp_path, message):
    reader, text = FAULTS[message]
    (path := tmp_path / "instance").write_text(text)
    with pytest.raises(ma.MetannealError, match=message):
        ma.use(f"modeling.{reader}", source=path)
