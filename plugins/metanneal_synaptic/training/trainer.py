"""The default way to train: a few short annealings, each starting from the one before.

1. On a sample of the rows, under less and less regularisation, until the rows held out say stop.
2. With limits on weights or features, while synapses are taken away.
3. On more and more rows, and at last on all.
4. With a metric as the cost, on that metric: first the outputs' thresholds, and then every weight.
"""

import math
import warnings
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from metanneal.errors import MetannealWarning
from metanneal.learning import Network
from metanneal_synaptic.costs import (
    Anchor,
    Metric,
    Misclassified,
    SquaredError,
    WeightNorm,
    in_users_terms,
    usual_loss,
)
from metanneal_synaptic.moves import Thresholds
from metanneal_synaptic.spaces import Weights
from metanneal_synaptic.training.pruning import pruned
from metanneal_synaptic.training.stages import Annealer, Stage
from metanneal_synaptic.training.step_thresholds import centred
from metanneal_synaptic.training.validation import HeldOut, is_overfitting, likeliest_ridge

RIDGES = (8.0, 2.7, 0.9, 0.3, 0.1, 0.033, 0.011)
FEW_ROWS = 150
"""With fewer the ridges shrink in proportion, or they would flatten any network."""
SAMPLE_ROWS = 3000
SWEEPS = 20
"""For each ridge and 300 weights. Smaller networks get more, because theirs cost little."""
HEAT = 0.03
"""A stage's first temperature, as a share of its ridge."""
FEW_INPUTS = 12
"""With more the heat falls in proportion, since every weight's jitter adds to its unit's."""
ROUGH_SWEEPS = 22
"""How many times as many a cost gets that changes in jumps."""
ROUGH_TEMPERATURES = (2.0, 0.3, 0.05)
ROUGH_CHARGE = 0.25
"""What a ternary weight costs if it is not 0."""
PRUNING_ROUNDS = 10
THRESHOLD_STEPS = 300
ANCHOR = 300.0
"""How firmly training on a metric is held to the network that it starts from, so as not to fit single rows."""


@attrs.frozen(kw_only=True)
class Recipe:
    space: Weights
    cost: Any
    ridge: float | None
    max_weights: int | None
    max_features: int | None
    annealer: Annealer

    @property
    def is_rough(self) -> bool:
        """Whether the cost changes in jumps, so that it takes real heat and many sweeps to get anywhere."""
        return self.space.activation == "step" or self.space.grid == "ternary"

    @property
    def has_metric(self) -> bool:
        return isinstance(self.cost, Metric | Misclassified)

    @cached_property
    def loss(self) -> Any:
        """What shapes the network. A metric is flat nearly everywhere, so it only has the last word."""
        return usual_loss(self.space) if self.has_metric else self.cost

    def train(self) -> Network:
        space, state, ridge, sharpness = self._choose_ridge()
        self.annealer.plan(self._later_stages(ridge))
        for rounds in range(self._pruning_rounds(), 0, -1):
            space, state = pruned(space, state, self.loss, self.max_weights, self.max_features, rounds)
            state = self._anneal(space, state, ridge)
        if self._pruning_rounds():
            sharpness = HeldOut(space, state).sharpness()
        for rows in self._growth():
            space = attrs.evolve(space, row_count=rows)
            state = self._anneal(space, state, ridge)
        if self.has_metric:
            cost = [(self.cost, _per_row(self.cost, space)), (Anchor(state), ANCHOR)]
            state = self.annealer.next_stage(space, cost, state, (4.0, 0.1), Thresholds(step_size=0.3))
            state = self.annealer.next_stage(space, cost, state, (0.1, 0.01))
        table = space.training_set
        return table.network(centred(space.layers(state), table.inputs), sharpness)

    def _pruning_rounds(self) -> int:
        return PRUNING_ROUNDS * (self.max_weights is not None or self.max_features is not None)

    def _sample_rows(self) -> int:
        return min(self.space.row_count - self.space.row_count // 4, SAMPLE_ROWS)

    def _sweeps(self) -> float:
        sweeps = SWEEPS * math.sqrt(300 / min(max(self.space.size, 30), 3000))
        return sweeps * ROUGH_SWEEPS if self.is_rough else sweeps

    def _growth(self) -> list[int]:
        growth = [self.space.row_count]
        while growth[0] > 5 * self._sample_rows():
            growth.insert(0, growth[0] // 3)
        return growth

    def _ridges(self) -> list[float]:
        space = self.space
        if self.ridge is not None:
            return [self.ridge]
        if self.is_rough:
            return [ROUGH_CHARGE / space.scales[0] ** 2]
        share = min(space.training_set.weights.sum() / FEW_ROWS, 1)
        return [share * ridge for ridge in (RIDGES if self._sample_rows() < space.row_count else RIDGES[2:3])]

    def _later_stages(self, ridge: float) -> list[Stage]:
        space, sample, sweeps = self.space, self._sample_rows(), self._sweeps()
        # A table that asks for a low ridge has much to teach, and a network is slow to learn it.
        final = sweeps * (0.7 if self.is_rough else 2.5 / min(max(ridge, 0.1), RIDGES[0]) ** 0.3)
        stages = [Stage(sample, sweeps)] * self._pruning_rounds()
        stages += [Stage(rows, final * min((4 / 3 * sample / rows) ** 0.25, 1)) for rows in self._growth()]
        if self.has_metric:
            thresholds = Stage(space.row_count, THRESHOLD_STEPS * space.topology.sizes[-1] / space.size)
            stages += [thresholds, Stage(space.row_count, min(stages[-1].sweeps / 2, 20))]
        return stages

    def _choose_ridge(self) -> tuple[Weights, np.ndarray, float, float]:
        space, ridges = attrs.evolve(self.space, row_count=self._sample_rows()), self._ridges()
        self.annealer.plan(
            [Stage(space.row_count, self._sweeps())] * len(ridges) + self._later_stages(ridges[0])
        )
        tried: list[HeldOut] = []
        for ridge in ridges:
            tried.append(HeldOut(space, self._anneal(space, tried[-1].state if tried else None, ridge)))
            if tried[-1].is_nearly_perfect() or is_overfitting(tried):
                break
        ridge, nearest = likeliest_ridge(ridges, tried)
        return space, nearest.state, ridge, nearest.sharpness()

    def _anneal(self, space: Weights, state: np.ndarray | None, ridge: float) -> np.ndarray:
        loss, hot = self.loss, HEAT * min(FEW_INPUTS / space.topology.sizes[0], 1) * max(ridge, RIDGES[-1])
        temperatures = hot, hot / 10
        if self.is_rough:
            first, middle, last = ROUGH_TEMPERATURES
            temperatures = (first, middle) if state is None else (middle * 1.5, last)
            if isinstance(loss, SquaredError):  # Rounding can tip a step unit on a row at its threshold.
                loss = attrs.evolve(loss, _precision=0.1)
        return self.annealer.next_stage(space, [(loss, 1), (WeightNorm(), ridge)], state, temperatures)


def _per_row(cost: Any, space: Weights) -> float:
    """The weight at which one row of the rarest class, put right, is worth about 1."""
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
    targets = table.targets[table.origins]
    wrong = -targets if table.classes is None else (targets + 1) % len(table.classes)
    worst, best = (
        cost.metric(in_users_terms(table, targets), in_users_terms(table, each)) for each in (wrong, targets)
    )
    if worst < best:
        warnings.warn(
            "The cost is lower for wrong predictions than for right ones, and it is minimised. "
            "If it is a score, pass its negative.",
            MetannealWarning,
            stacklevel=2,
        )
    return rows / abs(worst - best) if 0 < abs(worst - best) < math.inf else rows
