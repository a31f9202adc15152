"""Vehicle routing from a VRPLIB file."""

import re
from typing import Any

import numpy as np

from metanneal import Problem, use
from metanneal.errors import InputError
from metanneal.parts import lines_of
from metanneal_modeling.expressions.nodes import check_size
from metanneal_modeling.readers import distances
from metanneal_modeling.readers.routing import Fleet, Instance, routing_problem
from metanneal_modeling.readers.vrplib_file import VrplibFile

_ROUNDINGS = {"EUC_2D": "nearest", "CEIL_2D": "up", "FLOOR_2D": "down", "EXACT_2D": "none", "ATT": "up"}
_TYPES_WITH_FINE_DISTANCES = "HFVRP", "MDVRPTW", "SDVRPTW"
_FRACTIONAL_COST = re.compile(
    r"(?:^|\b(?:OPT|BEST|BKS|VALUE|COST)[A-Z_ :=]*)\d+\.(?P<decimals>\d+)\s*(?:$|\))"
)


def vrplib(source: Any, rounding: str | None = None) -> Problem:
    """The cheapest routes, from a VRPLIB file or one of PyVRP's variants. The answer has "routes".

    `rounding` is "none", "nearest", "up", "down", "tenths" or "thousandths". It is needed where the file leaves it
    in doubt.
    """
    chosen = None if rounding is None else distances.rounding_named(rounding)
    with lines_of(source) as lines:
        file = VrplibFile(lines)
    if file.is_tour:
        return use("graphs.tsp", source=source, rounding=rounding)
    value, kind = file.values.get, file.values["EDGE_WEIGHT_TYPE"]
    points, service = file.section("NODE_COORD_SECTION"), file.section("SERVICE_TIME_SECTION")
    display = file.section("DISPLAY_DATA_SECTION")
    instance = Instance(
        labels=file.labels,
        depots=file.depot_count,
        fleet=_fleet(source, file),
        demand=file.section("DEMAND_SECTION"),
        points=points if display is None else display,
        service=value("SERVICE_TIME", 0) if service is None else service,
        windows=file.section("TIME_WINDOW_SECTION"),
        release=file.section("RELEASE_TIME_SECTION"),
        pickups=file.section("BACKHAUL_SECTION"),
        pickups_come_last=value("TYPE") == "VRPB",
        prizes=file.section("PRIZE_SECTION"),
        groups=_groups(source, file),
        longest_work=value("DISTANCE"),
    )
    instance.check(source)
    if kind == "EXPLICIT":
        if rounding not in (None, "none"):
            raise InputError(
                f"{source} lists its distances, which are used as given. Leave out the rounding."
            )
        return routing_problem(instance, file.matrix(), distances.AS_GIVEN)
    points = points.astype(float)
    chosen = chosen or _implied_rounding(source, file, points, has_windows=instance.windows is not None)
    return routing_problem(
        instance, distances.distance_matrix(points, chosen, 10 if kind == "ATT" else 1), chosen
    )


vrplib.suffixes = (".vrp", ".vrptw")  # type: ignore[attr-defined]


def _fleet(source: Any, file: VrplibFile) -> Fleet:
    depots, reloads = file.nodes_in("VEHICLES_DEPOT_SECTION"), file.nodes_in("VEHICLES_RELOAD_DEPOT_SECTION")
    allowed, may_serve = file.nodes_in("VEHICLES_ALLOWED_CLIENTS_SECTION"), None
    if file.depot_count > 1 and not depots:
        raise InputError(f"{source} has several depots. Give each vehicle's in VEHICLES_DEPOT_SECTION.")
    for node in (each for row in depots + reloads for each in row if each >= file.depot_count):
        raise InputError(
            f"{source}: node {file.labels[node]} is a vehicle's depot. List it in DEPOT_SECTION too."
        )
    if len(set(map(frozenset, reloads))) > 1:
        raise InputError(
            f"{source}: VEHICLES_RELOAD_DEPOT_SECTION differs by vehicle, which is not modelled. Give all the same."
        )
    if allowed:
        check_size([len(file.labels), len(allowed)])
        may_serve = np.column_stack([np.isin(np.arange(len(file.labels)), each) for each in allowed])
    return Fleet(
        size=file.values.get("VEHICLES"),
        capacity=file.by_vehicle("CAPACITY"),
        depot=np.concatenate(depots) if depots else 0,
        fixed_cost=file.by_vehicle("VEHICLES_FIXED_COST", 0),
        rate=file.by_vehicle("VEHICLES_UNIT_DISTANCE_COST", 1),
        longest_shift=file.by_vehicle("VEHICLES_MAX_DURATION"),
        longest_route=file.by_vehicle("VEHICLES_MAX_DISTANCE"),
        reloads=reloads[0] if reloads else (),
        may_serve=may_serve,
    )


def _groups(source: Any, file: VrplibFile) -> np.ndarray | None:
    rows, groups = (
        list(filter(None, file.nodes_in("MUTUALLY_EXCLUSIVE_GROUP_SECTION"))),
        np.full(len(file.labels), -1),
    )
    for number, row in enumerate(rows):
        for node in row:
            if groups[node] >= 0 or node < file.depot_count:
                raise InputError(
                    f"{source}: node {file.labels[node]} is a depot, or in a group twice. Take it out."
                )
            groups[node] = number
    return groups if rows else None


def _implied_rounding(source: Any, file: VrplibFile, points: Any, has_windows: bool) -> distances.Rounding:
    """Only EUC_2D is used for several conventions. The other types name theirs."""
    kind = file.values["EDGE_WEIGHT_TYPE"]
    if kind != "EUC_2D":
        return distances.usual_rounding(source, _ROUNDINGS[kind], points, None)
    if file.values.get("TYPE") in _TYPES_WITH_FINE_DISTANCES:
        return distances.usual_rounding(source, "thousandths", points, None)
    costs = filter(None, map(_FRACTIONAL_COST.search, file.remarks))
    # A published cost with more decimals than rounded distances could add up to settles it.
    if any(len(cost["decimals"].rstrip("0")) > has_windows for cost in costs):
        return distances.ROUNDINGS["none"]
    doubt = distances.doubt_about(points)
    if has_windows:
        return distances.usual_rounding(source, "tenths", points, doubt)
    if file.has_decimal_coordinates:
        doubt = doubt or "the coordinates are written as decimals"
    return distances.usual_rounding(source, "nearest", points, doubt)
