"""The scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np

from metanneal import Problem, anneal
from metanneal.learning import Network, NetworkClassifier
from metanneal.parts import resolve
from metanneal_constructive.errors_and_units import ErrorsAndUnits, affordable_types
from metanneal_constructive.pool import Pool
from metanneal_constructive.space import HiddenLayer

PAPER_MOVES = ("activate", "deactivate", "swap", "cross_point")


@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class ConstructiveAnnealingClassifier(NetworkClassifier):
    """A small network of first- and second-order threshold units, whose number it finds by itself."""

    max_units: int | None = 20
    unit_costs: Any = (3, 3.5, 4)
    complexity_limit: float = 20
    overfit_penalty: float = 1
    moves: Any = PAPER_MOVES
    output: Any = "softmax"
    schedule: Any = "auto"
    steps: int | None = None
    seconds: float | None = None
    categorical_features: Any = "from_dtype"
    class_weight: Any = None
    random_state: Any = None

    @classmethod
    def published(cls, **parameters: Any) -> Self:
        """The method of Milenković, Obradović and Litovski."""
        return cls(**{"max_units": None, "unit_costs": (1, 1, 1), "output": "pocket", **parameters})

    def _train(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> tuple[Network, Any]:
        space = HiddenLayer(
            X,
            y,
            Pool(affordable_types(self.unit_costs)),
            self.output,
            self.max_units,
            sample_weight,
            self.categorical_features,
        )
        weighted = self.moves if isinstance(self.moves, Mapping) else dict.fromkeys(self.moves, 1)
        moves = [(resolve(move, "moves", prefer="constructive"), weight) for move, weight in weighted.items()]
        cost = ErrorsAndUnits(self.unit_costs, self.complexity_limit, self.overfit_penalty)
        problem = Problem(space=space, moves=moves, cost=cost)
        result = anneal(
            problem, self.steps, self.seconds, schedule=self.schedule, adapt=False, seed=self.random_state
        )
        return space.network(result.state), result
