"""Decides what ties a table's rows together, from what the user says or else from the table."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from metanneal.errors import InputError
from metanneal.learning.dependence.columns import codes_of, named_columns, ranks
from metanneal.learning.dependence.copies import copies_in, replicates_in
from metanneal.learning.dependence.order import Series, is_sorted, numeric_clocks
from metanneal.learning.dependence.subjects import subject_columns
from metanneal.learning.training_set import checked_groups

_INNER_PERIODS = 20
_FEWEST_TIMES = 12
_OVERRULE = "(--independent, or groups=False, shuffles the rows instead)"


@attrs.frozen(eq=False)
class Dependence:
    """Each row's subject, rank in time and original, where those matter. With none, the rows are independent."""

    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    copies: np.ndarray | None = None
    columns: tuple[str, ...] = ()
    """The columns that were found to name subjects or count time."""
    notes: tuple[str, ...] = ()
    """What was found. There is none on what the user said."""

    @property
    def inner_groups(self) -> np.ndarray | None:
        """What a model should hold out together for its own choices: the subjects, or else stretches of time."""
        if self.groups is not None or self.times is None:
            return self.groups
        return periods(self.times, _INNER_PERIODS)

    @property
    def tested_on(self) -> str:
        kinds = {
            "later rows": self.times,
            "new groups": self.groups,
            "rows without their copies": self.copies,
        }
        return next((kind for kind, values in kinds.items() if values is not None), "shuffled rows")


def periods(times: np.ndarray, count: int) -> np.ndarray:
    """Number the rows by which of `count` successive periods they lie in. Equal times share a period."""
    distinct, order = np.unique(times, return_inverse=True)
    return order * min(count, len(distinct)) // len(distinct)


def dependence_of(
    X: Any,
    y: np.ndarray,
    has_classes: bool,
    groups: Any = None,
    times: Any = None,
    *,
    labels: Mapping[str, np.ndarray] | None = None,
    dates: Mapping[str, np.ndarray] | None = None,
    subjects: Mapping[str, np.ndarray] | None = None,
    with_copies: bool = True,
) -> Dependence:
    """Take `groups` and `times` if either is given, and otherwise look at the table.

    `groups` may be False for independent rows, or an earlier answer. `labels` and `dates` are columns that are no
    features, but may name subjects or hold ranks in time. `subjects` are such columns that surely do, as codes.
    """
    if isinstance(groups, Dependence):
        return groups
    if groups is not None or times is not None:
        return Dependence(
            None if groups is None or groups is False else checked_groups(groups, len(y)),
            None if times is None else _checked_times(times, len(y)),
        )
    if (target := _target(y, has_classes)) is None:
        return Dependence()
    columns, dates = named_columns(X), dict(dates or {})
    if isinstance(index := getattr(X, "index", None), pd.DatetimeIndex) and not index.hasnans:
        dates[str(index.name or "the index")] = _checked_times(index, len(y))
    subjects = subject_columns(columns | dict(labels or {}), target) | dict(subjects or {})
    features = {name: values for name, values in columns.items() if name not in subjects}
    found = _by_subject(subjects, target) or _by_time(features, target, dates) or _by_replicate(features)
    found = attrs.evolve(found, columns=(*subjects, *found.columns))
    features = {name: values for name, values in features.items() if name not in found.columns}
    if not with_copies or found.groups is not None or not features:
        return found
    return _with_copies(found, copies_in(features.values(), target))


def _with_copies(found: Dependence, copies: np.ndarray | None) -> Dependence:
    if copies is None:
        return found
    _, firsts, originals = np.unique(copies, return_index=True, return_inverse=True)
    count = len(copies) - len(firsts)
    if found.times is not None:  # A slow sensor repeats itself, but within one period.
        period = periods(found.times, _INNER_PERIODS)
        if np.count_nonzero(period != period[firsts][originals]) < count / 2:
            return found
    note = f"{count:,} rows are copies of others, so each is held out with its original {_OVERRULE}."
    return attrs.evolve(found, copies=copies, notes=(*found.notes, note))


def _target(y: np.ndarray, has_classes: bool) -> np.ndarray | None:
    """None for a target that training will refuse, or too few rows to tell anything from."""
    first = y.reshape(len(y), -1)[:, 0]
    if len(y) < 4:
        return None
    try:
        return codes_of(first) if has_classes else ranks(first.astype(np.float64))
    except (TypeError, ValueError):
        return None


def _by_subject(subjects: Mapping[str, np.ndarray], target: np.ndarray) -> Dependence | None:
    # People before their sessions.
    for name, groups in sorted(subjects.items(), key=lambda pair: pair[1].max()):
        # A class that has only one subject cannot be learnt without it, as when the task is to tell who it is.
        if target.dtype.kind == "i":
            subjects_of_class = np.bincount(np.unique(np.column_stack((target, groups)), axis=0)[:, 0])
            if (subjects_of_class[target] == 1).mean() > 0.5:
                continue
        note = (
            f"{name!r} names {groups.max() + 1:,} subjects with several rows each, "
            f"so whole subjects are held out {_OVERRULE}."
        )
        return Dependence(groups, notes=(note,))
    return None


def _by_replicate(columns: Mapping[str, np.ndarray]) -> Dependence:
    if (runs := replicates_in(columns.values())) is None:
        return Dependence()
    note = f"The rows come in {runs[-1] + 1:,} runs of nearly equal ones, so whole runs are held out {_OVERRULE}."
    return Dependence(runs, notes=(note,))


def _by_time(
    columns: Mapping[str, np.ndarray], target: np.ndarray, dates: Mapping[str, np.ndarray]
) -> Dependence | None:
    counters = dict(numeric_clocks(columns))
    clocks = {**dates, **{name: columns[name] for name in counters}}
    sensors = {name: values for name, values in columns.items() if name not in counters}
    times, order = np.arange(len(target)), "in the order of time"
    for name, clock in sorted(clocks.items(), key=lambda pair: not is_sorted(pair[1])):
        series = Series(sensors, target, np.argsort(clock, kind="stable"))
        # A date on sorted rows is a log's own. Any other may be a birthday, and a time may be a model's input.
        is_stamped = counters.get(name, True) and is_sorted(clock)
        if len(np.unique(clock)) >= _FEWEST_TIMES and (
            series.moves_slowly()
            or (is_stamped and series.varies_with_time())
            or (sensors and series.has_long_episodes())
        ):
            times, order = _checked_times(clock, len(target)), f"in the order of {name!r}"
            break
    else:
        if not Series(sensors, target).moves_slowly():
            return None
    times, rows = _with_every_class_first(times, target) if target.dtype.kind == "i" else (times, "rows")
    note = f"The rows are a log {order}, so later {rows} are held out {_OVERRULE}."
    return Dependence(times=times, columns=tuple(counters), notes=(note,))


def _with_every_class_first(times: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, str]:
    """Times under which no fold tests on a class that it has not seen, apart from rare ones.

    The first period is stretched until the classes have come. If that takes most of the log, as when they were
    recorded one after another, each class is timed on its own.
    """
    by_class = pd.Series(times).groupby(classes)
    sizes, learnt_at = by_class.size(), by_class.quantile(0.05)
    common = sizes[sizes >= min(0.03 * len(times), sizes.nlargest(2).min())].index
    start = int(learnt_at[common].max())
    is_first = times <= start
    # Sorted by class, a log's later periods would each hold a single one.
    is_mixed = np.count_nonzero(np.diff(classes[np.argsort(times, kind="stable")])) >= len(sizes)
    if is_mixed and is_first.mean() <= 0.5 and len(np.unique(times[~is_first])) >= _FEWEST_TIMES:
        return np.maximum(times, start), "rows"
    shares = (by_class.rank(method="first") - 1) / sizes.to_numpy()[classes]
    return (1000 * shares).to_numpy(np.int64), "rows of each class"


def _checked_times(times: Any, rows: int) -> np.ndarray:
    """Each row's rank in time."""
    given = pd.Series(times) if np.ndim(times) == 1 else pd.Series([])
    if len(given) != rows or given.dtype.kind not in "iufmM" or given.isna().any():
        raise InputError(
            f"times must hold a number or a datetime for each of the {rows} rows, with none missing."
        )
    return given.rank(method="dense").to_numpy(np.int64)
