"""Reads an instance into the arguments of its family's model. Each folder's SOURCES.md describes its format."""

import csv
from typing import NamedTuple

import numpy as np
import scipy.sparse
import scipy.spatial
import vrplib

TENTHS = 10
"""Instances with time windows count in tenths, since their distances are cut off after one decimal."""


class Ward(NamedTuple):
    """A nurse rostering instance. Shift 0 is a day off."""

    minutes: np.ndarray
    cannot_follow: np.ndarray
    most_of_shift: np.ndarray
    most_minutes: np.ndarray
    least_minutes: np.ndarray
    longest_work: np.ndarray
    shortest_work: np.ndarray
    shortest_rest: np.ndarray
    most_weekends: np.ndarray
    on_leave: np.ndarray
    dislike: np.ndarray
    needed: np.ndarray
    under_price: np.ndarray
    over_price: np.ndarray


def best_known(data, family):
    with open(data / family / "best_known.csv") as file:
        return {
            row["instance"]: float(row["best_known"]) for row in csv.DictReader(file) if row["best_known"]
        }


def path_of(data, family, name):
    return next(path for path in (data / family).iterdir() if path.stem == name)


def read(data, family, name):
    """Bin packing and colouring get one bin or colour more than the best known."""
    if family in ("cvrp", "vrptw"):
        return _routing(path_of(data, family, name))
    lines = path_of(data, family, name).read_text().splitlines()
    lines = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    if family == "rostering":
        return (_ward(lines),)
    if family == "colouring":
        lines = [" ".join(line.split()[-2:]) for line in lines if not line.startswith("c")]
    numbers = np.array(" ".join(lines).split(), float).astype(np.int64)
    arguments = globals()[f"_{family}"](numbers)
    if family in ("binpacking", "colouring"):
        return *arguments, int(best_known(data, family)[name]) + 1
    return arguments


def _qap(numbers):
    flow, distance = numbers[1:].reshape(2, numbers[0], -1)
    return flow, distance


def _gap(numbers):
    agents, jobs = numbers[:2]
    cost, use, capacity = np.split(numbers[2:], [agents * jobs, 2 * agents * jobs])
    return cost.reshape(agents, jobs), use.reshape(agents, jobs), capacity


def _mkp(numbers):
    items, resources = numbers[:2]
    profit, use, capacity = np.split(numbers[3:], [items, items + items * resources])
    return profit, use.reshape(resources, items), capacity


def _setcover(numbers):
    rows, columns = numbers[:2]
    covers, stream = np.zeros((rows, columns), np.int64), iter(numbers[2 + columns :].tolist())
    for row in covers:
        row[[next(stream) - 1 for _ in range(next(stream))]] = 1
    return numbers[2 : 2 + columns], scipy.sparse.csr_array(covers)


def _facility(numbers):
    lengths = np.zeros((numbers[0],) * 2)
    for one, other, length in numbers[3:].reshape(
        -1, 3
    ):  # An edge that is listed again takes its last length.
        lengths[one - 1, other - 1] = lengths[other - 1, one - 1] = length
    return scipy.sparse.csgraph.shortest_path(lengths).astype(np.int64), int(numbers[2])


def _binpacking(numbers):
    return numbers[3:], int(numbers[0])


def _colouring(numbers):
    return (numbers[2:].reshape(-1, 2) - 1,)


def _jobshop(numbers):
    tasks = numbers[2:].reshape(*numbers[:2], 2)
    return tasks[..., 0], tasks[..., 1]


def _routing(path):
    """Where the fleet is unlimited, a few vehicles more than the demand needs stand for that."""
    fields = vrplib.read_instance(path, "vrplib" if path.suffix == ".vrp" else "solomon", False)
    distance = scipy.spatial.distance.cdist(fields["node_coord"], fields["node_coord"])
    demand, capacity = fields["demand"], fields["capacity"]
    if "time_window" not in fields:
        return np.rint(distance).astype(int), demand, capacity, int(1.05 * demand.sum() / capacity) + 3
    times = *fields["time_window"].T, fields["service_time"] * (np.arange(len(demand)) > 0)
    return (TENTHS * distance).astype(int), demand, capacity, fields["vehicles"], *TENTHS * np.array(times)


def _ward(lines):
    starts = [at for at, line in enumerate(lines) if line.startswith("SECTION_")]
    section = {
        lines[at].removeprefix("SECTION_"): [line.split(",") for line in lines[at + 1 : end]]
        for at, end in zip(starts, [*starts[1:], None], strict=True)
    }
    shifts, people = ["", *(row[0] for row in section["SHIFTS"])], [row[0] for row in section["STAFF"]]
    shape = len(people), int(section["HORIZON"][0][0]), len(shifts)
    banned = [[], *(row[2].split("|") for row in section["SHIFTS"])]
    quotas = [dict(each.split("=") for each in row[1].split("|")) for row in section["STAFF"]]
    on_leave, dislike, cover = np.zeros(shape[:2], bool), np.zeros(shape, int), np.zeros((3, *shape[1:]), int)
    for person, *days in section["DAYS_OFF"]:
        on_leave[people.index(person), np.array(days, int)] = True
    for name, is_wanted in (("SHIFT_ON_REQUESTS", True), ("SHIFT_OFF_REQUESTS", False)):
        for person, day, shift, weight in section[name]:
            dislike[people.index(person), int(day)] += int(weight) * (
                (np.array(shifts) == shift) != is_wanted
            )
    for day, shift, *figures in section["COVER"]:
        cover[:, int(day), shifts.index(shift)] = figures
    return Ward(
        np.array([0, *(row[1] for row in section["SHIFTS"])], int),
        np.array([[bool(after) and after in row for after in shifts] for row in banned]),
        np.array([[quota.get(shift, shape[1]) for shift in shifts] for quota in quotas], int),
        *np.array([row[2:] for row in section["STAFF"]], int).T.copy(),
        on_leave,
        dislike,
        *cover,
    )
