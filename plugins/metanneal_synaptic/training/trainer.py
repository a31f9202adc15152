"""The default training procedure: several short annealing runs, each starting from the previous result.

1. Choose the ridge: train on a sample with decreasing ridges, until the validation loss stops improving.
2. If weights or features are limited, alternate pruning and annealing.
3. Train on increasing numbers of rows, and finally on all of them.
4. If the cost is a metric, fine-tune on it: first the output biases, then all weights.
"""

import math
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from metanneal.learning import Network, metric_of
from metanneal_synaptic.costs import Anchor, Metric, Misclassified, SquaredError, WeightNorm, default_loss
from metanneal_synaptic.moves import Thresholds
from metanneal_synaptic.spaces import Weights
from metanneal_synaptic.training.groups import grouped_folds
from metanneal_synaptic.training.pruning import prune
from metanneal_synaptic.training.stages import Stage, StageRunner
from metanneal_synaptic.training.step_thresholds import centre_step_thresholds
from metanneal_synaptic.training.validation import (
    DEFAULT_SHARPNESS,
    Validation,
    is_overfitting,
    posterior_mean_ridge,
)

RIDGES = (8.0, 2.7, 0.9, 0.3, 0.1, 0.033, 0.011)
COLLINEAR_RIDGES = (0.0037, 0.0012, 0.0004)
COLLINEAR_PRIOR = 0.1
"""Collinear inputs may hold their signal in components of tiny variance, which need large weights."""
GROUPED_RIDGES_PER_ROW = 0.15 / 2.0 ** np.arange(14)
"""A network can learn each group's own offset, and the ridge that prevents it grows with the rows."""
FEW_ROWS = 150
"""With fewer rows the ridges are scaled down in proportion, or they would shrink every weight to 0."""
SAMPLE_ROWS = 3000
SWEEPS = 20
"""Sweeps for each ridge, in a network of 300 weights. Smaller networks get more, as their sweeps are cheap."""
TEMPERATURE_PER_RIDGE = 0.03
"""A stage's initial temperature, as a fraction of its ridge."""
FEW_INPUTS = 12
"""With more inputs the temperature is scaled down in proportion, as each weight adds noise to its unit's sum."""
DISCRETE_SWEEP_FACTOR = 22
"""Networks with step units or ternary weights get this many times the sweeps."""
DISCRETE_TEMPERATURES = (2.0, 0.3, 0.05)
L0_PENALTY = 0.25
"""Sets the fixed ridge of those networks, at which a non-zero ternary weight of the first layer costs this.
With both step units and ternary weights it is doubled, as such layers are wide and would fit the noise."""
PRUNING_ROUNDS = 10
THRESHOLD_STEPS = 300
ANCHOR_WEIGHT = 300.0
"""How strongly fine-tuning on a metric is held to its starting weights, so that it does not fit single rows."""


@attrs.frozen(kw_only=True)
class Trainer:
    space: Weights
    cost: Any
    runner: StageRunner
    ridge: float | None = None
    max_weights: int | None = None
    max_features: int | None = None
    groups: np.ndarray | None = None
    """Each training row's group, if there are several."""
    is_collinear: bool = False

    @property
    def is_discrete(self) -> bool:
        """Whether the cost changes in jumps, which calls for higher temperatures and many more sweeps."""
        return self.space.activation == "step" or self.space.grid == "ternary"

    @property
    def has_metric(self) -> bool:
        return isinstance(self.cost, Metric | Misclassified)

    @cached_property
    def loss(self) -> Any:
        """The cost of stages 1 to 3. A metric is flat almost everywhere, so it is used only for fine-tuning."""
        return default_loss(self.space) if self.has_metric else self.cost

    def train(self) -> Network:
        space, state, ridge, sharpness = self._choose_ridge()
        self.runner.plan(self._later_stages(ridge))
        if self._pruning_rounds():
            space, state = self._pruned(space, state, ridge)
            sharpness = Validation(space, state).sharpness()
        for rows in self._row_counts():
            space = attrs.evolve(space, row_count=rows)
            state = self._anneal(space, state, ridge)
        if self.has_metric:
            cost = [(self.cost, _metric_weight(self.cost, space)), (Anchor(state), ANCHOR_WEIGHT)]
            state = self.runner.next_stage(space, cost, state, (4.0, 0.1), Thresholds(step_size=0.3))
            state = self.runner.next_stage(space, cost, state, (0.1, 0.01))
        table = space.training_set
        return table.network(centre_step_thresholds(space.layers(state), table.inputs), sharpness)

    def ridge_for_one_run(self) -> tuple[float, float]:
        """Stage 1 alone: the ridge to add to `cost`, and the sharpness of the probabilities."""
        ridges = self._ridges()
        ridge, sharpness = ridges[0], DEFAULT_SHARPNESS
        if len(ridges) > 1:
            _, _, ridge, sharpness = self._choose_ridge()
        return ridge / (_metric_weight(self.cost, self.space) if self.has_metric else 1), sharpness

    def _pruned(self, space: Weights, state: np.ndarray, ridge: float) -> tuple[Weights, np.ndarray]:
        table, left = space.training_set, PRUNING_ROUNDS
        if space.row_count == SAMPLE_ROWS:  # What only a rare class needs would be pruned on a plain sample.
            space = attrs.evolve(space, training_set=table.with_sample_first(SAMPLE_ROWS))
            state, left = self._anneal(space, state, ridge), left - 1
        for rounds in range(left, 0, -1):
            space, state = prune(space, state, self.loss, self.max_weights, self.max_features, rounds)
            state = self._anneal(space, state, ridge)
        return attrs.evolve(space, training_set=table), state

    def _pruning_rounds(self) -> int:
        return PRUNING_ROUNDS * (self.max_weights is not None or self.max_features is not None)

    def _sample_rows(self) -> int:
        return min(self.space.row_count - self.space.row_count // 4, SAMPLE_ROWS)

    def _sweeps(self) -> float:
        sweeps = SWEEPS * math.sqrt(300 / min(max(self.space.size, 30), 3000))
        return sweeps * DISCRETE_SWEEP_FACTOR if self.is_discrete else sweeps

    def _row_counts(self) -> list[int]:
        """The number of rows in each run of stage 3."""
        counts = [self.space.row_count]
        while counts[0] > 5 * self._sample_rows():
            counts.insert(0, counts[0] // 3)
        return counts

    def _ridges(self) -> list[float]:
        space = self.space
        if self.ridge is not None:
            return [self.ridge]
        if self.is_discrete:
            has_both = space.activation == "step" and space.grid == "ternary"
            return [(1 + has_both) * L0_PENALTY / space.scales[0] ** 2]
        share = min(space.training_set.weights.sum() / FEW_ROWS, 1)
        ridges = [share * ridge for ridge in self._ungrouped_ridges()]
        if self.groups is not None:
            grouped = GROUPED_RIDGES_PER_ROW * space.training_set.weights[: self._sample_rows()].sum()
            return grouped[grouped > ridges[-1]].tolist() or ridges
        return ridges if self._sample_rows() < space.row_count else ridges[2:3]

    def _ungrouped_ridges(self) -> tuple[float, ...]:
        return RIDGES + COLLINEAR_RIDGES * self.is_collinear

    def _later_stages(self, ridge: float) -> list[Stage]:
        space, sample, sweeps = self.space, self._sample_rows(), self._sweeps()
        # A low ridge suggests a complex target function, which takes more sweeps to learn.
        final = sweeps * (0.7 if self.is_discrete else 2.5 / min(max(ridge, 0.1), RIDGES[0]) ** 0.3)
        stages = [Stage(sample, sweeps)] * self._pruning_rounds()
        stages += [
            Stage(rows, final * min((4 / 3 * sample / rows) ** 0.25, 1)) for rows in self._row_counts()
        ]
        if self.has_metric:
            thresholds = Stage(space.row_count, THRESHOLD_STEPS * space.topology.sizes[-1] / space.size)
            stages += [thresholds, Stage(space.row_count, min(stages[-1].sweeps / 2, 20))]
        return stages

    def _choose_ridge(self) -> tuple[Weights, np.ndarray, float, float]:
        folds, ridges = [attrs.evolve(self.space, row_count=self._sample_rows())], self._ridges()
        if self.groups is not None:
            folds = grouped_folds(self.space, self.groups, SAMPLE_ROWS)[: None if len(ridges) > 1 else 1]
        stages = [Stage(fold.row_count, self._sweeps()) for fold in folds]
        self.runner.plan(stages * len(ridges) + self._later_stages(ridges[0]))
        trials: list[Validation] = []
        states: list[Any] = [None] * len(folds)
        for ridge in ridges:
            states = [self._anneal(fold, state, ridge) for fold, state in zip(folds, states, strict=True)]
            trials.append(Validation(folds[0], states[0]))
            for fold, state in zip(folds[1:], states[1:], strict=True):
                trials[-1].add(Validation(fold, state))
            if trials[-1].is_nearly_perfect() or is_overfitting(trials):
                break
        ridge, nearest = posterior_mean_ridge(ridges, trials, COLLINEAR_PRIOR if self.is_collinear else 1.0)
        if self.groups is not None and len(ridges) > 1:
            ridge *= self.space.row_count / np.mean([fold.row_count for fold in folds])
        return folds[0], nearest.state, ridge, nearest.sharpness()

    def _anneal(self, space: Weights, state: np.ndarray | None, ridge: float) -> np.ndarray:
        loss, inputs = self.loss, space.topology.sizes[0]
        weakest = self._ungrouped_ridges()[-1]
        initial = TEMPERATURE_PER_RIDGE * min(FEW_INPUTS / inputs, 1) * max(ridge, weakest)
        temperatures = initial, initial / 10
        if self.is_discrete:
            first, middle, last = DISCRETE_TEMPERATURES
            temperatures = (first, middle) if state is None else (middle * 1.5, last)
            if isinstance(loss, SquaredError):  # Rounding can flip a step unit near its threshold.
                loss = attrs.evolve(loss, _precision=0.1)
        return self.runner.next_stage(space, [(loss, 1), (WeightNorm(), ridge)], state, temperatures)


def _metric_weight(cost: Any, space: Weights) -> float:
    """The weight of a metric at which correcting one row of the rarest class lowers the cost by about 1."""
    table = space.training_set
    if isinstance(cost, Misclassified):
        return 1.0
    if isinstance(cost.metric, np.ndarray):
        return 1 / cost.metric[cost.metric > 0].mean()
    rows = (
        table.weights.sum() if table.classes is None else 2 * np.bincount(table.targets, table.weights).min()
    )
    if isinstance(cost.metric, str):
        return rows / table.weights.sum() if cost.metric != "accuracy" else 1.0
    targets, metric = table.targets, metric_of(cost.metric, table, space.row_count)
    if table.classes is None:
        wrong = (-targets).clip(targets.min(axis=0), targets.max(axis=0))
    else:
        wrong = (targets + 1) % len(table.classes)
    worst, best = metric(wrong), metric(targets)
    return rows / abs(worst - best) if 0 < abs(worst - best) < math.inf else rows
