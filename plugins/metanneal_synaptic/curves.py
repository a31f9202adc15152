"""Errors traced during a run, which the run itself never sees."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from metanneal import Event
from metanneal.errors import InputError
from metanneal.learning import Network
from metanneal_synaptic.spaces import Weights

_EVERY = 10
"""Of the callback's thousand calls."""


class ErrorCurve:
    """The share of rows misclassified, or the mean squared error, of the best network so far."""

    def __init__(self, training: tuple[Any, Any], validation: Any) -> None:
        if (
            not isinstance(validation, tuple | list)
            or len(validation) != 2
            or len(validation[0]) != len(validation[1])
        ):
            raise InputError("validation must be a pair (X, y) with one target for each row.")
        self.tables = {"training_error": training, "validation_error": validation}
        self.points: dict[str, list[float]] = {"step": [], "training_error": [], "validation_error": []}

    def watcher(self, space: Weights, steps_before: int) -> Callable[[Event], None]:
        calls = count(1)

        def watch(event: Event) -> None:
            if next(calls) % _EVERY == 0:
                self.record(steps_before + event.step, space.network(event.best_state))

        return watch

    def record(self, step: int, network: Network) -> None:
        if self.points["step"][-1:] == [step]:
            return
        self.points["step"].append(step)
        for name, (X, y) in self.tables.items():
            predicted = network.predict(X)
            truth = np.asarray(y).reshape(predicted.shape)
            errors = (predicted - truth) ** 2 if network.classes is None else predicted != truth
            self.points[name].append(float(errors.mean()))

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: np.array(values) for name, values in self.points.items()}
