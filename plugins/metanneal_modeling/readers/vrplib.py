"""Vehicle routing from a VRPLIB file."""

import re
from typing import Any

from metanneal import Problem
from metanneal.errors import InputError
from metanneal.parts import lines_of
from metanneal_modeling.readers import distances
from metanneal_modeling.readers.routing import Instance, routing_problem
from metanneal_modeling.readers.vrplib_file import VrplibFile

_ROUNDINGS = {"EUC_2D": "nearest", "CEIL_2D": "up", "FLOOR_2D": "down", "EXACT_2D": "none", "ATT": "up"}
_FRACTIONAL_COST = re.compile(
    r"(?:^|\b(?:OPT|BEST|BKS|VALUE|COST)[A-Z_ :=]*)\d+\.(?P<decimals>\d+)\s*(?:$|\))"
)


def vrplib(source: Any, rounding: str | None = None) -> Problem:
    """The shortest routes under capacities and time windows, from a VRPLIB file. The answer has "routes".

    `rounding` is "none", "nearest", "up", "down" or "tenths". It is needed where the file leaves it in doubt.
    """
    chosen = None if rounding is None else distances.rounding_named(rounding)
    with lines_of(source) as lines:
        file = VrplibFile(lines)
    value, kind = file.values.get, file.values["EDGE_WEIGHT_TYPE"]
    points, service = file.section("NODE_COORD_SECTION"), file.section("SERVICE_TIME_SECTION")
    display = file.section("DISPLAY_DATA_SECTION")
    instance = Instance(
        labels=file.labels,
        demand=file.section("DEMAND_SECTION"),
        capacity=file.values["CAPACITY"],
        vehicles=value("VEHICLES"),
        points=points if display is None else display,
        service=value("SERVICE_TIME", 0) if service is None else service,
        windows=file.section("TIME_WINDOW_SECTION"),
        longest_shift=value("DISTANCE"),
        longest_route=value("VEHICLES_MAX_DISTANCE"),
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


def _implied_rounding(source: Any, file: VrplibFile, points: Any, has_windows: bool) -> distances.Rounding:
    """Only EUC_2D is used for several conventions. The other types name theirs."""
    kind = file.values["EDGE_WEIGHT_TYPE"]
    if kind != "EUC_2D":
        return distances.usual_rounding(source, _ROUNDINGS[kind], points, None)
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
