"""Synaptic annealing as scikit-learn estimators."""

from typing import Any, ClassVar, Self

import attrs
import numpy as np
from sklearn.utils import check_random_state

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import (
    SCORES,
    Network,
    NetworkClassifier,
    NetworkRegressor,
    TracesErrors,
    configured,
    model_factory,
)
from metanneal.parts import Cost, check_number, check_whole, resolve
from metanneal_synaptic import spaces
from metanneal_synaptic.costs import Metric, Misclassified, SquaredError, WeightNorm, default_loss
from metanneal_synaptic.hybrid import HybridClassifier
from metanneal_synaptic.moves import AllWeights, OneWeight
from metanneal_synaptic.training.rotation import RotatedCurve, principal_axes, rotated, rotated_back
from metanneal_synaptic.training.stages import StageRunner
from metanneal_synaptic.training.trainer import Trainer

_SPACE_OPTIONS = (
    "hidden_layer_sizes",
    "activation",
    "output_activation",
    "weights",
    "mask",
    "graph",
    "ticks",
    "time_series",
    "scaling",
    "initial_range",
    "categorical_features",
)


@attrs.define(slots=False, eq=False, repr=False)
class _SynapticAnnealing(TracesErrors):
    hidden_layer_sizes: Any = (20,)
    activation: str = "tanh"
    weights: str = "float"
    cost: Any = "auto"
    random_state: Any = None
    ridge: Any = attrs.field(default="auto", kw_only=True)
    max_weights: int | None = attrs.field(default=None, kw_only=True)
    max_features: int | None = attrs.field(default=None, kw_only=True)
    steps: int | None = attrs.field(default=None, kw_only=True)
    seconds: float | None = attrs.field(default=None, kw_only=True)
    chains: int = attrs.field(default=1, kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    categorical_features: Any = attrs.field(default="from_dtype", kw_only=True)
    mask: Any = attrs.field(default=None, kw_only=True)
    graph: Any = attrs.field(default=None, kw_only=True)
    ticks: int | None = attrs.field(default=None, kw_only=True)
    time_series: bool = attrs.field(default=False, kw_only=True)
    output_activation: str = attrs.field(default="identity", kw_only=True)
    scaling: str = attrs.field(default="standard", kw_only=True)
    initial_range: float | None = attrs.field(default=None, kw_only=True)
    moves: Any = attrs.field(default="auto", kw_only=True)
    visiting: Any = attrs.field(default="auto", kw_only=True)
    anisotropy: Any = attrs.field(default="isotropic", kw_only=True)
    step_size: float | None = attrs.field(default=None, kw_only=True)
    schedule: Any = attrs.field(default="auto", kw_only=True)
    acceptance: Any = attrs.field(default="metropolis", kw_only=True)
    adapt: bool = attrs.field(default=True, kw_only=True)

    _task: ClassVar[str]

    @classmethod
    def published(
        cls,
        visiting: Any = "tsallis",
        anisotropy: Any = "weight_based",
        cost: Any = "squared_error",
        **parameters: Any,
    ) -> Self:
        """Create the estimator with the thesis's settings. Any other parameter overrides the thesis's value."""
        thesis = {
            "visiting": ma.use("tsallis", q=2.6, limit=100) if visiting == "tsallis" else visiting,
            "anisotropy": anisotropy,
            "cost": cost,
            "moves": "all_weights",
            "step_size": 0.01,
            "schedule": ma.use("fast", start=100, reanneal_every=100_000),
            "steps": 300_000,
            "adapt": False,
            "ridge": 0.0,
            "output_activation": "tanh",
            "scaling": "range",
            "initial_range": 0.1,
        }
        return configured(cls(**thesis), parameters)

    @property
    def coefs_(self) -> list[np.ndarray]:
        """One (inputs, outputs) array for each layer, acting on encoded, scaled inputs."""
        return [layer.weights for layer in self.network_.layers]  # type: ignore[attr-defined]

    @property
    def intercepts_(self) -> list[np.ndarray]:
        """One vector of biases for each layer."""
        return [layer.biases for layer in self.network_.layers]  # type: ignore[attr-defined]

    def _train(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> tuple[Network, Any]:
        runner = self._stage_runner()
        ridge = None if _is_auto(self.ridge) else check_number("ridge", self.ridge, at_least=0)
        options = {name: getattr(self, name) for name in _SPACE_OPTIONS}
        space = spaces.weights(X, y, task=self._task, sample_weight=sample_weight, **options)
        cost, groups = self._cost(space), self._groups_of_rows(space, sample_weight)
        cost.check_fits(space)
        limits = self._limits(cost)
        if _is_auto(self.schedule):
            space = attrs.evolve(space, training_set=space.training_set.counted(10))
            may_rotate = self._task == "regression" and not any(limits.values())
            axes = principal_axes(space) if may_rotate else None
            if axes is not None and self._curve:
                runner.curve = RotatedCurve(self._curve, axes)
            network = Trainer(
                space=space if axes is None else rotated(space, axes),
                cost=cost,
                ridge=ridge,
                runner=runner,
                groups=groups,
                is_collinear=axes is not None,
                **limits,
            ).train()
            network = network if axes is None else rotated_back(network, axes)
        else:
            sharpness = 1.0
            if ridge is None:
                ridge, sharpness = _ridge_for_one_run(space, cost, runner, groups)
            state = runner.run(
                space, [(cost, 1), (WeightNorm(), ridge)], None, self.schedule, runner.steps, 1
            )
            network = attrs.evolve(space.network(state), sharpness=sharpness)
        result = runner.result()
        if self._curve:
            self._curve.record(result.steps, network)
        return network, result

    def _groups_of_rows(self, space: spaces.Weights, sample_weight: np.ndarray) -> np.ndarray | None:
        """A time series keeps its order, so it is validated on its last rows in any case."""
        if self._groups is None or space.time_series:  # type: ignore[attr-defined]
            return None
        groups = np.full(space.row_count, len(sample_weight))
        np.minimum.at(groups, space.training_set.origins, self._groups[sample_weight > 0])  # type: ignore[attr-defined]
        return groups if np.ptp(groups) else None

    def _cost(self, space: spaces.Weights) -> Any:
        cost = default_loss(space) if _is_auto(self.cost) else self.cost
        if isinstance(cost, str) and cost not in SCORES:
            try:
                cost = resolve(cost, "costs", prefer="synaptic")
            except InputError as error:
                raise InputError(f"{error} A cost may also be a metric: {', '.join(SCORES)}.") from None
        return cost if isinstance(cost, Cost) else Metric(cost)

    def _limits(self, cost: Any) -> dict[str, Any]:
        given = {"max_weights": self.max_weights, "max_features": self.max_features}
        limits = {
            name: None if limit is None else check_whole(name, limit, 1) for name, limit in given.items()
        }
        can_prune = isinstance(cost, SquaredError | Metric | Misclassified)
        if any(limits.values()) and (self.graph is not None or not _is_auto(self.schedule) or not can_prune):
            raise InputError(
                "max_weights and max_features need layers, schedule='auto' and one of this plugin's costs. "
                "For any other setup, remove synapses with mask= or graph=."
            )
        return limits

    def _stage_runner(self) -> StageRunner:
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        elif not isinstance(seed, np.random.Generator):
            seed = check_whole("random_state, the seed,", seed)
        return StageRunner(
            moves=self._moves(),
            adds_extrapolation=_is_auto(self.moves),
            scales_step_size=self.step_size is None,
            steps=None if self.steps is None else check_whole("steps", self.steps),
            seconds=None if self.seconds is None else check_number("seconds", self.seconds, at_least=0),
            seeds=np.random.default_rng(seed),
            options={name: getattr(self, name) for name in ("acceptance", "adapt", "chains", "n_jobs")},
            curve=self._curve,
        )

    def _moves(self) -> Any:
        if isinstance(self.moves, dict):
            return [(self._move(move), weight) for move, weight in self.moves.items()]
        if isinstance(self.moves, list | tuple):
            return [self._move(move) for move in self.moves]
        return self._move("one_weight" if _is_auto(self.moves) else self.moves)

    def _move(self, given: Any) -> Any:
        """Resolve a move. If all_weights or one_weight is given by name, it takes the estimator's settings."""
        move = resolve(given, "moves", prefer="synaptic")
        if not isinstance(given, str) or not isinstance(move, AllWeights | OneWeight):
            return move
        step_size = move.step_size if self.step_size is None else self.step_size
        visiting = move.visiting if _is_auto(self.visiting) else self.visiting
        return attrs.evolve(move, visiting=visiting, anisotropy=self.anisotropy, step_size=step_size)

    def _expected_seconds(self, rows: int, inputs: int, classes: int) -> float:
        if self.moves != "all_weights" or self.seconds is not None:
            return self.seconds or 0.0
        return (self.steps or 0) * 20 * (inputs + classes + 10) * (rows + 150) * 3e-11


def _ridge_for_one_run(
    space: spaces.Weights, cost: Any, runner: StageRunner, groups: np.ndarray | None
) -> tuple[float, float]:
    """Choose it with the default moves and outside `steps`, so that every schedule gets the same ridge."""
    search = attrs.evolve(
        runner,
        moves=OneWeight(),
        scales_step_size=True,
        adds_extrapolation=True,
        steps=None,
        seconds=runner.seconds and runner.seconds / 2,
        options={"chains": 1, "n_jobs": None},
        curve=None,
    )
    table = space.training_set.counted(10)
    trainer = Trainer(space=attrs.evolve(space, training_set=table), cost=cost, runner=search, groups=groups)
    ridge, sharpness = trainer.ridge_for_one_run()
    return ridge * space.training_set.weights.mean() / table.weights.mean(), sharpness


def _is_auto(setting: Any) -> bool:
    return isinstance(setting, str) and setting == "auto"


@attrs.define(slots=False, eq=False, repr=False)
class SynapticAnnealingClassifier(_SynapticAnnealing, NetworkClassifier):
    """A neural network whose weights are found by annealing, with no gradient. It takes raw features.

    Args:
        hidden_layer_sizes: The number of units in each hidden layer. One layer is by far the fastest.
            "auto" is one that suits step units, and grows with the classes and the rows.
        activation: "tanh", "relu", "step" or "power_series".
        weights: "float", "int8" or "ternary".
        cost: A cost's name, a score such as "f1", a cost matrix, or `f(y_true, y_pred)`, a loss or a score.
        random_state: A seed.
        ridge: The strength of the L2 penalty on the weights; by default chosen on held-out training rows.
        max_weights: The maximum number of non-zero entries in `coefs_`.
        max_features: The maximum number of input columns to use.
        steps: The number of proposals in the whole fit; by default chosen from the data and the network.
        seconds: A time limit for the whole fit.
        chains: How many times to run each stage, keeping the best.
        n_jobs: How many chains to run at once.
        categorical_features: Names, positions or a mask; by default taken from a data frame's dtypes.
        mask: One array for each layer, shaped like `coefs_`. A synapse whose entry is 0 does not exist.
        graph: An arbitrary topology instead of layers, as a square matrix or a networkx graph.
        ticks: How many times a graph's units fire for each row; by default the length of its longest path.
        time_series: Whether a graph's units keep their values from one row to the next.
        output_activation: "identity" or "tanh".
        scaling: How numeric columns are scaled: "standard", "range" or "none".
        initial_range: Initial weights are drawn uniformly between minus and plus this value.
        moves: A move, a list, or a dict from move to weight; by default `one_weight` with `extrapolate`.
        visiting: The visiting distribution (of jumps), for moves that are given by name.
        anisotropy: The anisotropy policy (a shift added to each jump), for moves that are given by name.
        step_size: The initial step size, for moves that are given by name.
        schedule: Anything but "auto" replaces the default training stages with a single annealing run,
            before which the ridge is still chosen.
        acceptance: The acceptance rule.
        adapt: Whether step sizes and the mix of moves adapt.
        class_weight: "balanced", or a dict from label to weight.
    """

    class_weight: Any = attrs.field(default=None, kw_only=True)

    _task: ClassVar[str] = "classification"


@attrs.define(slots=False, eq=False, repr=False)
class SynapticAnnealingRegressor(_SynapticAnnealing, NetworkRegressor):
    """`SynapticAnnealingClassifier` for one or several real outputs, with all its parameters but `class_weight`."""

    _task: ClassVar[str] = "regression"


def _published(task: str = "classification", **parameters: Any) -> Any:
    """The thesis's method, which changes all weights at once."""
    estimator = SynapticAnnealingRegressor if task == "regression" else SynapticAnnealingClassifier
    return estimator.published(**parameters)


MODELS = {
    "network": model_factory(
        "A network whose weights are annealed one at a time.",
        SynapticAnnealingClassifier,
        SynapticAnnealingRegressor,
    ),
    "published": _published,
    "hybrid": model_factory("A constructed topology whose weights are then annealed.", HybridClassifier),
    "ternary": model_factory(
        "Step units and weights of -1, 0 or 1, which need no multiplier.",
        lambda: SynapticAnnealingClassifier("auto", "step", "ternary"),
        lambda: SynapticAnnealingRegressor("auto", "step", "ternary"),
    ),
}
