"""The compact networks as scikit-learn estimators."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np
from sklearn.utils import check_random_state

import metanneal as ma
from metanneal.errors import InputError, suggest
from metanneal.learning import Network, NetworkClassifier, NetworkRegressor, metric_of, model_factory
from metanneal.parts import check_number, check_whole, clock, resolve
from metanneal_compact.costs import PenalisedLoss
from metanneal_compact.moves import SEARCHES, moves_of
from metanneal_compact.output_biases import STEPS_PER_OUTPUT, tune_biases
from metanneal_compact.spaces import BYTE_COST, networks

_RIDGE_TIME, _START_TIME, _BIAS_TIME = 0.25, 0.5, 0.1
"""Shares of `seconds`: by when the ridge and the start must be chosen, and what is kept for the output biases."""


@attrs.define(slots=False, eq=False, repr=False)
class _Compact:
    max_bytes: int = 256
    search: str = "both"
    steps: int | None = None
    seconds: float | None = None
    random_state: Any = None
    max_instructions: int | None = attrs.field(default=None, kw_only=True)
    features: Any = attrs.field(default=None, kw_only=True)
    channel_names: Any = attrs.field(default=None, kw_only=True)
    cost: Any = attrs.field(default="auto", kw_only=True)
    moves: Any = attrs.field(default=None, kw_only=True)
    ridge: Any = attrs.field(default="auto", kw_only=True)
    byte_cost: float = attrs.field(default=BYTE_COST, kw_only=True)
    schedule: Any = attrs.field(default="auto", kw_only=True)
    categorical_features: Any = attrs.field(default="from_dtype", kw_only=True)

    _task: ClassVar[str]
    _groups: ClassVar[Any]
    _takes_windows: ClassVar[bool] = True

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that the release which pickled it did not have gets its default."""
        defaults = {field.name: field.default for field in attrs.fields(type(self))}
        super().__setstate__(defaults | state)  # type: ignore[misc]

    @property
    def n_bytes_(self) -> int:
        """The size of all the constants in the C export, which is at most `max_bytes`."""
        return self.network_.n_bytes  # type: ignore[attr-defined]

    def _train(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> tuple[Network, Any]:
        if not isinstance(self.search, str) or self.search not in SEARCHES:
            raise InputError(f"There is no search {self.search!r}. {suggest(self.search, SEARCHES)}")
        steps = None if self.steps is None else check_whole("steps", self.steps)
        seconds = math.inf if self.seconds is None else check_number("seconds", self.seconds, at_least=0)
        began, rng, cost = clock(), _generator(self.random_state), PenalisedLoss(self.byte_cost)

        def time_until(share: float) -> float | None:
            return None if self.seconds is None else max(began + share * seconds - clock(), 0)

        space = networks(
            X,
            y,
            self.max_bytes,
            task=self._task,
            ridge=None if _is_auto(self.ridge) else self.ridge,
            sample_weight=sample_weight,
            groups=self._groups,
            categorical_features=self.categorical_features,
            max_instructions=self.max_instructions,
            features=self.features,
            channel_names=self.channel_names,
            _seconds=_RIDGE_TIME * seconds,
        )
        named = "accuracy" if isinstance(self.cost, str) and self.cost == "misclassified" else self.cost
        metric = None if _is_auto(named) else metric_of(named, space.data.table, space.data.rows)
        start = space.start(rng, began + _START_TIME * seconds)
        moves: Any = moves_of(space, self.search) if self.moves is None else self._own_moves()
        problem = ma.Problem(space=space, start=start, moves=moves, cost=cost)
        if steps is None and self.seconds is None:
            steps = _default_steps(problem) if self.moves is not None else round(sum(moves.values()))
        bias_steps = STEPS_PER_OUTPUT * space.data.outputs * (metric is not None)
        if self.steps is not None:
            bias_steps = min(bias_steps, self.steps // 2)
            steps = self.steps - bias_steps
        result = ma.anneal(
            problem,
            steps,
            time_until(1 - _BIAS_TIME * (metric is not None)),
            schedule=self.schedule,
            adapt=False,
            seed=rng,
        )
        self.n_instructions_ = space.data.sizes.most_instructions(result.state)
        if metric is None:
            return space.network(result.state), result
        options = {"steps": bias_steps, "seconds": time_until(1), "seed": rng}
        state, tuning = tune_biases(space, result.state, metric, **options)
        both = ma.Result.of_stages([result, tuning], same_cost=False)
        return space.network(state), attrs.evolve(result, state=state, steps=both.steps, seconds=both.seconds)

    def _own_moves(self) -> list[tuple[Any, Any]]:
        given = self.moves if isinstance(self.moves, Mapping | list | tuple) else [self.moves]
        pairs = given.items() if isinstance(given, Mapping) else [(each, 1) for each in given]
        return [(resolve(move, "moves", prefer="compact"), weight) for move, weight in pairs]


def _default_steps(problem: ma.Problem) -> int:
    """As many as take the time of a default run, in which a structure move is worth hundreds of the others."""
    weight_moves, structure_moves = problem.space.planned_moves()
    work = [
        1 / (weight_moves if move.kind == "weights" else structure_moves)
        for move, _ in problem.weighted_moves
    ]
    return round(2 / np.average(work, weights=[weight for _, weight in problem.weighted_moves]))


def _is_auto(setting: Any) -> bool:
    return isinstance(setting, str) and setting == "auto"


def _generator(seed: Any) -> np.random.Generator:
    if seed is None or isinstance(seed, np.random.RandomState):
        seed = check_random_state(seed).randint(2**31)
    elif not isinstance(seed, np.random.Generator):
        seed = check_whole("random_state, the seed,", seed)
    return np.random.default_rng(seed)


@attrs.define(slots=False, eq=False, repr=False)
class CompactClassifier(_Compact, NetworkClassifier):
    """The best fixed-point network that annealing finds within a number of bytes. It takes raw features,
    or an array of (windows, samples, channels).

    Args:
        max_bytes: The limit on all the constants of the C export: weights, biases, scales and column numbers.
        search: "both", "weights" (the structure stays as it starts) or "topology" (structure moves only).
        steps: The number of proposals; by default chosen from the data and the budget.
        seconds: The time for the whole fit. Without `steps`, the fit takes all of it.
        random_state: A seed.
        max_instructions: The limit on the instructions of one prediction, on a Cortex-M0.
        features: For windows, the names of the families of features to choose from; by default all built-in ones.
        channel_names: For windows, what explanations and the header call the channels.
        cost: A score such as "f1", a cost matrix, or `f(y_true, y_pred)`, a loss or a score. It sets the output
            biases.
        moves: A move, a list or a dict of weights, in place of those of `search`.
        ridge: The strength of the penalty on the weights; by default chosen by cross-validation. Giving one
            also turns off the imitation of larger models on a small table.
        byte_cost: How much a byte must lower the training loss, in nats, to be spent.
        schedule: How the temperature falls.
        categorical_features: Names, positions or a mask; by default taken from a data frame's dtypes.
        class_weight: "balanced", or a dict from label to weight.

    Attributes:
        n_instructions_: An upper bound on the instructions of one prediction, on a Cortex-M0.
    """

    class_weight: Any = attrs.field(default=None, kw_only=True)

    _task: ClassVar[str] = "classification"


@attrs.define(slots=False, eq=False, repr=False)
class CompactRegressor(_Compact, NetworkRegressor):
    """`CompactClassifier` for one or several real outputs, with all its parameters but `class_weight`."""

    _task: ClassVar[str] = "regression"


MODELS = {
    "network": model_factory(
        "The best fixed-point network in max_bytes, with weights and structure annealed together.",
        CompactClassifier,
        CompactRegressor,
    )
}
