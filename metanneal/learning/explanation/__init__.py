"""`explain`: describes a trained network in terms of its table's columns. See docs/export.md."""

from typing import Any

import numpy as np

from metanneal.errors import InputError, default_float_errors
from metanneal.learning.categories import category_name
from metanneal.learning.explanation.footprint import footprint_of
from metanneal.learning.explanation.result import Explanation
from metanneal.learning.explanation.rules import rules_of
from metanneal.learning.explanation.units import units_of
from metanneal.learning.explanation.wiring import Wiring
from metanneal.learning.fixed_point import FixedPointNetwork
from metanneal.learning.model_files import network_of
from metanneal.learning.network import Network
from metanneal.learning.training_set import checked_targets

__all__ = ["Explanation", "explain"]


@default_float_errors()
def explain(model: Any, X: Any = None, y: Any = None) -> Explanation:
    """Describe a fitted estimator or a `Network`: its size, features, units and how they combine.

    With rows `X`, it says how often each threshold unit is on, and prints enough digits to put each row on
    the correct side of each inequality. The decision boundary then shows the rows too, coloured by `y`.
    """
    network = network_of(model)
    if X is None and y is not None:
        raise InputError("y was given without X. Pass X too, since y only colours its rows in the plot.")
    whole = network
    if isinstance(whole, FixedPointNetwork) and len(whole.inputs.thresholds):
        network = whole.with_threshold_columns()
    codes = None if X is None else network.encoding.codes(X)
    targets = None if codes is None or y is None else _targets(network, checked_targets(y, len(codes)))
    wiring, width = Wiring.of(network), network.layers[-1].width
    units, labels = units_of(wiring, codes), [] if network.classes is None else network.classes.tolist()
    columns = list(zip(whole.encoding.columns, whole.used_columns, strict=True))
    return Explanation(
        features=[column.name for column, is_used in columns if is_used],
        unused_features=[column.name for column, is_used in columns if not is_used],
        parameters=whole.n_parameters,
        **footprint_of(whole)._asdict(),
        units=units[:-width],
        outputs=units[-width:],
        rules={labels[winner]: rule for winner, rule in rules_of(wiring).items()},
        wiring=wiring,
        whole=Wiring.of(whole),
        codes=codes,
        targets=targets,
    )


def _targets(network: Network, y: np.ndarray) -> np.ndarray:
    first = y.reshape(len(y), -1)[:, 0]
    if network.classes is None:
        try:
            return first.astype(np.float64)
        except (TypeError, ValueError):
            raise InputError("The target should hold numbers, since this model is a regression.") from None
    known = {category_name(label): index for index, label in enumerate(network.classes)}
    try:
        return np.array([known[category_name(label)] for label in first])
    except KeyError as error:
        raise InputError(
            f"The target holds {error!s:.60}, which is not one of the model's classes. Check the target column."
        ) from None
