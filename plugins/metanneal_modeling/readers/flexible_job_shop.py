"""Flexible job shops in Brandimarte's format: "jobs machines", and for each job a line with its tasks' options."""

import functools
from typing import Any

import numpy as np

from metanneal import Problem
from metanneal.parts import Lines, lines_of
from metanneal_modeling.expressions.nodes import MAX_TERMS
from metanneal_modeling.model import Model
from metanneal_modeling.readers.job_shop import MAX_TASKS
from metanneal_modeling.readers.rows import LARGEST, cut_short, first_numbers, surplus

Options = dict[int, int]
"""A task's duration on each machine that can do it."""


def flexible_job_shop(source: Any) -> Problem:
    """The least makespan of a flexible job shop. The answer's "starts" and "machines" have a row for each job."""
    with lines_of(source) as lines:
        jobs = _read(lines)
    options, ends = [task for job in jobs for task in job], np.cumsum(list(map(len, jobs)))
    time_on = np.full((len(options), max(map(max, options)) + 1), -1)
    for task, own in enumerate(options):
        time_on[task, list(own)] = list(own.values())
    m, every = Model(), np.arange(len(options))
    machine = m.choices(len(options), time_on.shape[1], allowed=time_on >= 0, name="machines")
    earlier = np.setdiff1d(every, ends - 1)
    duration = m.constant(np.maximum(time_on, 0))[every, machine]
    m.minimize(
        m.schedule(duration, np.column_stack([earlier, earlier + 1]), machine, name="starts").end.max()
    )
    return m.problem(functools.partial(_answer, ends))


flexible_job_shop.suffixes = (".fjs", ".fjsp", ".txt")  # type: ignore[attr-defined]


def _answer(ends: np.ndarray, values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: [row.tolist() for row in np.split(values[name], ends[:-1])] for name in ("starts", "machines")
    }


def _read(lines: Lines) -> list[list[Options]]:
    """fjsplib is not used, since it cuts off fractions and short lines in silence."""
    header = first_numbers(lines, "the numbers of jobs and machines")
    if len(header) not in (2, 3):  # A third is the mean number of a task's options.
        raise lines.error(f"expected the numbers of jobs and machines, not {' '.join(header)!r:.60}.")
    count = lines.whole(header[0], "the number of jobs", 1, MAX_TASKS)
    machines = lines.whole(header[1], "the number of machines", 1, MAX_TASKS)
    jobs: list[list[Options]] = []
    tasks, most = 0, min(MAX_TASKS, MAX_TERMS // (machines + 1))
    for words in filter(None, map(lines.words, lines)):
        if len(jobs) == count:
            raise surplus(lines, count, "jobs")
        jobs.append(_job(lines, words, machines))
        if (tasks := tasks + len(jobs[-1])) > most:
            raise lines.error(f"there are more than {most:,} tasks, the limit for {machines:,} machines.")
    if len(jobs) < count:
        raise cut_short(lines, len(jobs), count, "jobs")
    if {0, machines} <= {machine for job in jobs for task in job for machine in task}:
        raise lines.error(
            f"the jobs use machines 0 and {machines}, but there are only {machines}. Correct one of them."
        )
    return jobs


def _job(lines: Lines, words: list[str], machines: int) -> list[Options]:
    job: list[Options] = []
    at = 1
    for _ in range(lines.whole(words[0], "the number of a job's tasks", 1, MAX_TASKS)):
        count = (
            lines.whole(words[at], "the number of a task's machines", 1, machines) if at < len(words) else 1
        )
        pairs, at = words[at + 1 : at + 1 + 2 * count], at + 1 + 2 * count
        if at > len(words):
            raise lines.error(
                f"the line ends within task {len(job) + 1} of its job. Keep each job on one line."
            )
        able = [lines.whole(word, "a machine", 0, machines) for word in pairs[::2]]
        durations = [lines.whole(word, "a duration", 0, LARGEST) for word in pairs[1::2]]
        if len(set(able)) < count:
            raise lines.error(f"task {len(job) + 1} of this job names a machine twice. Keep one of the two.")
        job.append(dict(zip(able, durations, strict=True)))
    if at < len(words):
        raise lines.error(f"the line goes on after the {len(job):,} tasks of its job. Correct their number.")
    return job
