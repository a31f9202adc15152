"""TSPLIB rounds distances to whole numbers, which suits its own instances but wipes out those in degrees."""

import numpy as np

from metanneal.errors import InputError
from metanneal_graphs.tours import metric

_EUCLIDEAN_RULES = {"none": metric.EXACT, "nearest": metric.ROUNDED, "up": metric.CEILING}
_SAMPLED_CITIES, _NEAREST_LEGS = 1000, 3
_MOST_DISTORTION = 0.1


def chosen_rule(file: str, kind: str, rule: int, points: np.ndarray, rounding: str | None) -> int:
    """The rule of `metric` for a file whose EDGE_WEIGHT_TYPE is `kind`, which stands for `rule`."""
    own = "up" if rule in (metric.CEILING, metric.ATT) else "down" if rule == metric.GEO else "nearest"
    is_euclidean = rule in _EUCLIDEAN_RULES.values()
    choices = _EUCLIDEAN_RULES if is_euclidean else {own: rule}
    if rounding is not None:
        if not isinstance(rounding, str) or rounding not in choices:
            raise InputError(
                f"For {kind} the rounding must be {' or '.join(map(repr, choices))}, not {rounding!r:.40}."
            )
        return choices[rounding]
    if (
        rule not in (metric.EXACT, metric.GEO)
        and (distortion := _distortion(points, rule)) > _MOST_DISTORTION
    ):
        mend = (
            "Pass --rounding none for true distances" if is_euclidean else "Multiply the coordinates by 1,000"
        )
        raise InputError(
            f"{file}: {kind} rounds distances to whole numbers, which would change those between neighbouring "
            f"cities by {distortion:.0%}. {mend}, or pass --rounding {own} to round all the same. "
            "In Python or TOML that is the parameter rounding of graphs.tsp."
        )
    return rule


def _distortion(points: np.ndarray, rule: int) -> float:
    """The mean relative error of the shortest legs. Whole coordinates are taken to be made for rounding."""
    if len(points) <= 3 or not (points % 1).any():  # Three cities have only one tour.
        return 0
    from scipy.spatial import KDTree

    places = np.unique(points, axis=0) / (10**0.5 if rule == metric.ATT else 1)
    norm = {metric.MANHATTAN: 1, metric.MAXIMUM: np.inf}.get(rule, 2)
    legs, _ = KDTree(places).query(places[:: len(places) // _SAMPLED_CITIES + 1], _NEAREST_LEGS + 1, p=norm)
    legs = legs[(legs > 0) & (legs < np.inf)]
    rounded = np.ceil(legs) if rule in (metric.CEILING, metric.ATT) else np.floor(legs + 0.5)
    return float(abs(rounded / legs - 1).mean()) if len(legs) else 0
