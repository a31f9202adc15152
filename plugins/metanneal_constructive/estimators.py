"""The scikit-learn classifier."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state

from metanneal import Problem, anneal, use
from metanneal.errors import InputError, suggest
from metanneal.learning import Network, NetworkClassifier, configured
from metanneal.parts import check_number, check_whole, clock, resolve
from metanneal_constructive.default_method.description_length import DescriptionLength
from metanneal_constructive.default_method.refit import Refit
from metanneal_constructive.pool.candidates import Pool
from metanneal_constructive.published_method.errors_and_units import ErrorsAndUnits
from metanneal_constructive.published_method.inner_loop import anneal_to_steady_states
from metanneal_constructive.published_method.moves import FromPool
from metanneal_constructive.spaces import MAX_UNITS, HiddenLayer
from metanneal_constructive.state.layout import MAX_TERMS, SE, TYPES, term_count
from metanneal_constructive.unit_costs import allowed_types

INNER_LOOPS = ("fixed", "steady")
_PUBLISHED: dict[str, Any] = {
    "max_units": None,
    "cost": "errors_and_units",
    "unit_costs": (1, 1, 1),
    "moves": ("activate", "deactivate", "swap", "cross_point"),
    "output": "pocket",
    "inner_loop": "steady",
}
_GREEDY: dict[str, Any] = {
    **_PUBLISHED,
    "unit_costs": (0.5, math.inf, math.inf),
    "overfit_penalty": 0,
    "moves": "sweep",
    "acceptance": "greedy",
    "inner_loop": "fixed",
}
_FINAL_ROWS = 100_000
_SEARCH_SHARE = 0.7


@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class ConstructiveAnnealingClassifier(NetworkClassifier):
    """A small network of first- and second-order threshold units, whose number it finds by itself.

    Args:
        max_units: The most hidden units; with more than three classes, the most for each class.
        size_penalty: The price of a weight under `description_length`. More gives a smaller network.
        unit_costs: The price of an HP, an FE and an SE unit; math.inf leaves a type out.
        complexity_limit: The paper's H_max, under `errors_and_units`.
        overfit_penalty: The paper's c_f: the extra price of complexity above `complexity_limit`.
        cost: A part or its name. Parts that are given by name get the settings above.
        moves: A move, a list or a dict of weights.
        pool: The candidate units. The "auto" pool is built only if a move needs one.
        output: What trains the outputs: "softmax" or "pocket".
        schedule: The cooling schedule.
        acceptance: The acceptance rule.
        inner_loop: "fixed" spends equal steps at each temperature. "steady" stays at each until the cost
            has stopped falling.
        steps: The number of proposals; by default chosen from the size of the table.
        seconds: A time limit. Past it, the output layer gets half a second or a few iterations.
        chains: The number of independent searches. The best result is kept.
        n_jobs: How many of them to run at once.
        categorical_features: Names, positions or a mask; by default a data frame's columns of text.
        class_weight: "balanced", or a dict from label to weight.
        random_state: A seed.

    After `fit`, `unit_types_` has "hp", "fe" or "se" for each hidden unit.
    """

    max_units: int | None = 20
    size_penalty: float = 0.0
    unit_costs: Any = None
    complexity_limit: float = 20
    overfit_penalty: float = 1
    cost: Any = "description_length"
    moves: Any = "refit"
    pool: Any = "auto"
    output: Any = "softmax"
    schedule: Any = "auto"
    acceptance: Any = "metropolis"
    inner_loop: str = "fixed"
    steps: int | None = None
    seconds: float | None = None
    chains: int = 1
    n_jobs: int | None = None
    categorical_features: Any = "from_dtype"
    class_weight: Any = None
    random_state: Any = None

    _holds_out_rows: ClassVar[bool] = False

    @classmethod
    def published(cls, **parameters: Any) -> Self:
        """The method of Milenković, Obradović and Litovski: annealing over a pool of candidate units."""
        return configured(cls(**_PUBLISHED), parameters)

    @classmethod
    def greedy(cls, **parameters: Any) -> Self:
        """Adds the best hyperplane until none removes an error: our reading of the paper's baseline."""
        return configured(cls(**_GREEDY), parameters)

    def _train(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> tuple[Network, Any]:
        if self.inner_loop not in INNER_LOOPS:
            raise InputError(
                f"There is no inner_loop {self.inner_loop!r}. {suggest(self.inner_loop, INNER_LOOPS)}"
            )
        limit = math.inf if self.seconds is None else check_number("seconds", self.seconds, at_least=0)
        deadline, chains = clock() + limit, check_whole("chains", self.chains, 1, 10_000)
        problem = self._problem(X, y, sample_weight)
        space, final = problem.space, _final_refit(problem)

        jobs = None if self.n_jobs is None else check_whole("n_jobs", self.n_jobs, -10_000, 10_000)
        batches = math.ceil(chains / effective_n_jobs(jobs or None))

        def seconds(share: float) -> float | None:
            return None if self.seconds is None else max(deadline - clock(), 0) * share

        result = (anneal_to_steady_states if self.inner_loop == "steady" else anneal)(
            problem,
            steps=self._steps(problem),
            seconds=seconds((_SEARCH_SHARE if final else 1) / batches),
            schedule=self.schedule,
            acceptance=self.acceptance,
            adapt=False,
            chains=chains,
            n_jobs=jobs,
            seed=check_random_state(None) if self.random_state is None else self.random_state,
        )
        state = result.state
        if final and seconds(1) != 0:
            cold = use("constant", temperature=0)
            state = anneal(
                final, len(space.class_pairs), seconds(1), schedule=cold, start=state, seed=0
            ).state
        self.unit_types_ = space.unit_types(state)
        return space.network_by(deadline, state), result

    def _steps(self, problem: Problem) -> int | None:
        """Return the step budget. Passing one makes `seconds` a limit, and not a budget to use up."""
        if self.steps is None and self.inner_loop == "fixed":
            return problem.costs[0][0].default_steps(problem.space)
        return self.steps

    def _problem(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> Problem:
        moves, cost, pool = self._moves(), self._named(self.cost, "costs"), self.pool
        if isinstance(pool, str):
            is_needed = pool != "auto" or any(isinstance(move, FromPool) for move, _ in moves)
            pool = self._named("pool" if pool == "auto" else pool, "pools") if is_needed else None
        cap = self.max_units
        if cap is not None:
            classes = len(np.unique(y[sample_weight > 0]))
            cap = min(check_whole("max_units", cap, 1) * (classes if classes > 3 else 1), MAX_UNITS)
        space = HiddenLayer(X, y, pool, self.output, cap, sample_weight, self.categorical_features)
        return Problem(space=space, moves=moves, cost=cost)

    def _moves(self) -> list[tuple[Any, float]]:
        moves = self.moves
        if not isinstance(moves, Mapping):
            return [
                (self._named(move, "moves"), 1)
                for move in (moves if isinstance(moves, list | tuple) else [moves])
            ]
        return [(self._named(move, "moves"), weight) for move, weight in moves.items()]

    def _named(self, given: Any, kind: str) -> Any:
        """Resolve a part. One of this plugin's that is given by name receives the estimator's settings."""
        part = resolve(given, kind, prefer="constructive")
        if part is given:
            return part
        prices = {} if self.unit_costs is None else {"unit_costs": self.unit_costs}
        if isinstance(part, Pool | Refit):
            return attrs.evolve(part, types=allowed_types(self.unit_costs) if prices else TYPES)
        if isinstance(part, DescriptionLength):
            return attrs.evolve(part, size_penalty=self.size_penalty, **prices)
        if isinstance(part, ErrorsAndUnits):
            limits = {"complexity_limit": self.complexity_limit, "overfit_penalty": self.overfit_penalty}
            return attrs.evolve(part, **limits, **prices)
        return part

    def _remark(self) -> str | None:
        return "refits with gradients" if any(isinstance(move, Refit) for move, _ in self._moves()) else None

    def _expected_seconds(self, rows: int, inputs: int, classes: int) -> float:
        """Estimate how long the published method takes to fit."""
        terms, outputs = min(term_count(SE, inputs), MAX_TERMS), 1 if classes == 2 else classes
        step = 1e-5 + 2e-11 * terms**3 + rows * (4e-9 * outputs + 1.5e-10 * terms)
        return min((self.steps or 25_000) * step, math.inf if self.seconds is None else self.seconds)


def _final_refit(problem: Problem) -> Problem | None:
    """Return the problem of refitting the result on more rows, or None if the search needs no sample."""
    space, (cost, _) = problem.space, problem.costs[0]
    if not isinstance(cost, DescriptionLength) or not any(
        isinstance(move, Refit) for move, _ in problem.weighted_moves
    ):
        return None
    if np.bincount(space.data.targets)[space.class_pairs].sum(axis=1).max() <= cost.rows:
        return None
    rows = max(_FINAL_ROWS // math.isqrt(len(space.class_pairs)), cost.rows)
    move = Refit(_edits={"none": 1}, _iterations=60, _rows=rows)
    return Problem(space=space, moves=[move], cost=attrs.evolve(cost, _rows=rows))
