"""Checks the arguments of `m.schedule`, and makes the variable of them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.data import constant, labels_only
from metanneal_modeling.expressions.nodes import Node, check_size, range_of
from metanneal_modeling.kinds.schedules.calendars import FROM, TO, checked_calendars
from metanneal_modeling.kinds.schedules.decoder import UNPINNED
from metanneal_modeling.kinds.schedules.lags import check_lags_agree, checked_lags
from metanneal_modeling.kinds.schedules.naming import Names, in_numbers
from metanneal_modeling.kinds.schedules.precedences import checked_precedences
from metanneal_modeling.kinds.schedules.resources import Capacities, check_needs, checked_capacities
from metanneal_modeling.kinds.schedules.setups import checked_setups
from metanneal_modeling.kinds.schedules.shop import Shop
from metanneal_modeling.kinds.schedules.timing import Timing
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.kinds.schedules.waiting import LaterVariable, Waiting
from metanneal_modeling.labels.meaning import text_of
from metanneal_modeling.notation.expression import node_of, owner_of
from metanneal_modeling.operations.elementwise import cast, elementwise
from metanneal_modeling.operations.view import reshaped, view
from metanneal_modeling.variables import broadcast


def schedule(
    durations: Any,
    precedences: Any = None,
    machines: Any = None,
    release: Any = None,
    setups: Any = None,
    *,
    needs: Any = None,
    capacity: Any = None,
    lags: Any = None,
    max_lags: Any = None,
    closed: Any = None,
    pausable: Any = False,
    present: Any = None,
    families: Any = None,
) -> Schedule:
    """The start times of tasks that take turns on machines, and share resources."""
    plain, names = in_numbers(dict(locals()))
    return _schedule(names, **plain)


def _schedule(
    names: Names,
    durations: Any,
    precedences: Any,
    machines: Any,
    release: Any,
    setups: Any,
    *,
    needs: Any,
    capacity: Any,
    lags: Any,
    max_lags: Any,
    closed: Any,
    pausable: Any,
    present: Any,
    families: Any,
) -> Schedule:
    if owner_of(precedences, release, closed, pausable):
        raise InputTypeError(
            "precedences, release, closed and pausable must be constants. durations, machines, needs and present "
            "may be expressions."
        )
    owner, durations = owner_of(durations, machines, needs, present), node_of(durations)
    if len(durations.shape) != 1 or not durations.size:
        raise InputError(
            f"durations has one number for each task, not the shape {durations.shape}. Use .ravel()."
        )
    size, shape, has_machines = durations.size, durations.shape, machines is not None or needs is None
    if not has_machines and (setups is not None or closed is not None):
        raise InputError(
            "setups and closed are about machines, but with needs and no machines the tasks have none. Give "
            "machines, or close a resource by a capacity of 0."
        )
    given = node_of(machines if machines is not None else 0 if has_machines else np.arange(size))
    labels, machines = _numbered(given, shape)
    present, (needs, capacities) = _presence(present, shape), _resources(needs, capacity, size)
    tasks = range(size) if names.tasks is None else list(map(text_of, names.tasks))
    resources = range(needs.shape[1]) if names.resources is None else list(map(text_of, names.resources))
    releases = broadcast("release", 0 if release is None else release, shape)
    arcs, calendars = checked_precedences(precedences, tasks), checked_calendars(closed, labels)
    least, most = checked_lags(lags, max_lags, len(arcs.pairs))
    shop = Shop(
        precedences=arcs,
        lags=least,
        max_lags=most,
        release=releases.astype(float),
        machine_count=len(labels),
        has_machines=has_machines,
        setups=checked_setups(setups, families, size, labels),
        calendars=calendars,
        pausable=(_presence(pausable, shape, "pausable").data != 0) & (calendars.closed_count > 0),
        capacities=capacities,
        needs_are_whole=needs.dtype != "f" or (needs.is_constant and not (needs.data % 1).any()),
        needs_vary=not needs.is_constant,
        is_sure=present.low > 0,
    )
    waiting = _waiting(shop, durations, needs)
    check_needs(needs, capacities, shop.is_sure & (durations.low > 0), tasks, resources)
    spans = np.column_stack([durations.low, np.where(shop.pausable, math.inf, durations.high)])
    check_lags_agree(arcs, least, most, spans, shop.is_sure, tasks)
    _check_machines_open(
        shop, durations, machines, labels if names.machines is None else names.machines[labels], tasks
    )
    is_real = "f" in (durations.dtype, releases.dtype.kind, shop.setups.tables.dtype.kind)
    is_real |= bool((np.concatenate([least, most[np.isfinite(most)], calendars.finite_times]) % 1).any())
    is_by_task = families is None and hasattr(setups, "shape") and len(setups.shape) == 2
    by_resource = capacity.T if hasattr(capacity, "iloc") else None
    return Schedule(
        shape=shape,
        low=0,
        high=size - 1,
        timing=Timing(shop, is_real, waiting),
        durations=durations,
        machines=machines,
        present=present,
        needs=needs,
        machine_labels=labels,
        labels_by_task=[labels_only(each) for each in (release, pausable, families)],
        labels_by_resource=labels_only(by_resource if needs.shape[1] > 1 else None),
        labels_of_setups=labels_only(setups if is_by_task else None),
        names=names,
        meaning=names.meaning,
        owner=owner,
    )


def _presence(flags: Any, shape: tuple[int, ...], what: str = "present") -> Node:
    """As 0 and 1, for each task."""
    node = node_of(True if flags is None else flags)
    low, high = range_of(node)
    if node.shape not in (shape, ()) or node.dtype == "f" or low < 0 or high > 1:
        raise InputError(
            f"{what} has a boolean or a bit for each of the {shape[0]:,} tasks, but it has the shape {node.shape} "
            f"and values from {low:g} to {high:g}."
        )
    return view(cast(node, "i"), lambda array: np.broadcast_to(array, shape))


def _resources(needs: Any, capacity: Any, size: int) -> tuple[Node, Capacities]:
    if (needs is None) != (capacity is None):
        raise InputError("needs and capacity go together. Give both, or neither.")
    node = node_of(np.zeros((size, 0), int) if needs is None else needs)
    if node.shape[:1] != (size,) or len(node.shape) > 2:
        raise InputError(
            f"needs has a row for each of the {size:,} tasks and a column for each resource, not the shape "
            f"{node.shape}."
        )
    table = reshaped(node, (size, node.size // size))
    return table, checked_capacities([] if needs is None else capacity, table.shape[1], len(node.shape) == 1)


def _waiting(shop: Shop, durations: Node, needs: Node) -> Waiting:
    tables, size, periods = shop.setups.tables, shop.size, shop.calendars.periods
    horizon = 0.0
    for what, (low, high), count in (
        ("durations", range_of(durations), size),
        ("release", (shop.release.min(), shop.release.max()), 1),
        ("setups", (tables.min(initial=0), tables.max(initial=0)), size),
        ("lags", (0, np.maximum(shop.lags, 0).sum()), 1),
        ("closed", (0, max(shop.calendars.finite_times.max(initial=0), shop.capacities.times[-1])), 1),
    ):
        horizon += count * float(high)
        if not (low >= 0 and horizon < 2**53):
            raise InputError(
                f"{what} can go from {low:g} to {high:g}, but times must not be negative, and must add up to less "
                "than 2**53. Limit an expression with np.clip. To forbid a machine, use allowed= on its choice."
            )
    closes_for_ever = (np.isfinite(periods[:, FROM]) & np.isinf(periods[:, TO])).any()
    may_lack_room = closes_for_ever or (needs.high > shop.capacities.levels[-1]).any() or shop.has_max_lags
    later = LaterVariable(size, 0), LaterVariable(size, UNPINNED)
    return Waiting(*later, horizon, horizon, bool(may_lack_room), np.zeros(size, bool))


def _check_machines_open(
    shop: Shop, durations: Node, machines: Node, labels: Any, tasks: Sequence[Any]
) -> None:
    if not shop.calendars.closed_count or not machines.is_constant:
        return
    is_shut = np.isinf(shop.calendars.periods[shop.calendars.firsts[1:] - 2, TO])[machines.data]
    for task in np.flatnonzero(is_shut & shop.is_sure & (durations.low > 0)).tolist():
        machine, work = machines.data[task], durations.low[task]
        if shop.calendars.first_span(machine, shop.release[task], work, shop.pausable[task])[0] == math.inf:
            raise InputError(
                f"Task {tasks[task]} takes {work:g}, but machine {labels[machine]} is never open for that long "
                "after its release. Open the machine for longer, or make the task pausable."
            )


def _numbered(machines: Node, shape: tuple[int, ...]) -> tuple[np.ndarray, Node]:
    """The machines' own numbers, and each task's place among them."""
    if machines.dtype == "f":
        raise InputTypeError("machines must be whole numbers. Use .astype(int).")
    if machines.shape not in (shape, ()):
        raise InputError(f"machines has the shape {machines.shape}, but there are {shape[0]:,} tasks.")
    machines = view(cast(machines, "i"), lambda array: np.broadcast_to(array, shape))
    low, high = range_of(machines)
    if low < 0:
        raise InputError(
            f"machines can be {low:g}, but they count from 0. Give a task that needs none its own."
        )
    if machines.is_constant:
        labels, places = np.unique(machines.data, return_inverse=True)
        return labels, constant(places)
    check_size([int(high) + 1])
    # A rounded real could pass its inferred bound by one.
    within = elementwise("minimum", elementwise("maximum", machines, 0), int(high))
    return np.arange(int(high) + 1), within
