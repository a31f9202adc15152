"""Job shops as in OR-Library and JSPLIB: "jobs machines", and for each job a line of machine and duration pairs."""

import functools
from typing import Any

import numpy as np

from metanneal import Problem
from metanneal.parts import Lines, lines_of
from metanneal_modeling.model import Model
from metanneal_modeling.readers.rows import LARGEST, cut_short, first_numbers, surplus

MAX_TASKS = 200_000


def job_shop(source: Any) -> Problem:
    """The least makespan of a job shop. The answer's "starts" has a row of start times for each job."""
    with lines_of(source) as lines:
        machines, durations = _read(lines)
    tasks = np.arange(durations.size).reshape(durations.shape)
    precedences = np.column_stack([tasks[:, :-1].ravel(), tasks[:, 1:].ravel()])
    m = Model()
    starts = m.schedule(durations.ravel(), precedences, machines.ravel(), name="starts")
    m.minimize(starts.end.max())
    return m.problem(functools.partial(_answer, len(tasks)))


job_shop.suffixes = (".jsp", ".jss", ".txt")  # type: ignore[attr-defined]


def _answer(jobs: int, values: dict[str, Any]) -> dict[str, Any]:
    return {"starts": values["starts"].reshape(jobs, -1).tolist()}


def _read(lines: Lines) -> tuple[np.ndarray, np.ndarray]:
    header = first_numbers(lines, "the numbers of jobs and machines")
    if len(header) != 2:
        raise lines.error(
            f"expected the numbers of jobs and machines, not {' '.join(header)!r:.60}. Flexible job shops have the "
            "reader modeling.flexible_job_shop. Taillard's own layout with seeds and bounds is not read."
        )
    jobs = lines.whole(header[0], "the number of jobs", 1, MAX_TASKS)
    count = lines.whole(header[1], f"the number of machines for {jobs:,} jobs", 1, MAX_TASKS // jobs)
    machines: list[list[int]] = []
    durations = []
    for words in filter(None, map(lines.words, lines)):
        if len(machines) == jobs:
            raise surplus(lines, jobs, "jobs")
        if len(words) != 2 * count:
            raise lines.error(
                f"a job has a machine and a duration for each of {count:,} tasks, which makes {2 * count:,} "
                f"numbers, but this line has {len(words):,}."
            )
        machines.append([lines.whole(word, "a machine", 0, count) for word in words[::2]])
        durations.append([lines.whole(word, "a duration", 0, LARGEST) for word in words[1::2]])
    if len(machines) < jobs:
        raise cut_short(lines, len(machines), jobs, "jobs")
    if np.ptp(machines) == count:
        raise lines.error(
            f"the jobs use machines 0 and {count}, but there are only {count}. Correct one of them."
        )
    return np.array(machines), np.array(durations)
