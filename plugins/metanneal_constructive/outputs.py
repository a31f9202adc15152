"""Trainers of the output layer."""

import itertools
import math
import warnings
from typing import Any, NamedTuple, Protocol, runtime_checkable

import attrs
import numpy as np

from metanneal.errors import MetannealWarning
from metanneal.parts import clock, compiled, number, reorder_sums, whole

READOUT_RIDGE = 1e-3
_FEWEST_ITERATIONS = 4
_LEAST_SECONDS = 0.5
"""A trainer gets this long even after the deadline, since an untrained output layer is of no use."""
_SECONDS_PER_PRODUCT = 4e-10
_INITIAL_RUN_FACTOR = 3.0
_WARM_START_SCALE = 30.0
"""Scales up the least-squares start, so that perceptron updates of size 1 refine it and do not erase it."""


class Cells(NamedTuple):
    """The output layer's training data. Rows with the same hidden outputs and class are merged into one."""

    outputs: np.ndarray
    """A constant 1, and then each hidden unit's -1 or 1."""
    targets: np.ndarray
    weights: np.ndarray
    classes: int
    deadline: float = math.inf
    """When, by `metanneal.parts.clock`, a slow trainer should settle for what it has."""

    @classmethod
    def merging(cls, fires: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> "Cells":
        keys = np.hstack((np.packbits(fires, axis=1), targets[:, None].astype(">u2").view(np.uint8)))
        as_bytes = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
        _, rows, cell = np.unique(as_bytes, return_index=True, return_inverse=True)
        outputs = np.insert(np.where(fires[rows], 1.0, -1.0), 0, 1.0, axis=1)
        return cls(
            np.ascontiguousarray(outputs), targets[rows], np.bincount(cell, weights), targets.max() + 1
        )

    def log_loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the weighted log loss, and its gradient with respect to the scores."""
        own = np.arange(len(scores)), self.targets
        scores = scores - scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        totals = odds.sum(axis=1)
        slopes = odds * (self.weights / totals)[:, None]
        slopes[own] -= self.weights
        return float(self.weights @ (np.log(totals) - scores[own])), slopes


@runtime_checkable
class Output(Protocol):
    def train(self, cells: Cells) -> tuple[np.ndarray, float]:
        """Return the output weights ("votes"), and the factor that turns scores into log odds.

        The weights have shape (1 + units, classes), with the biases first.
        """


@attrs.frozen
class Softmax:
    """Softmax regression on the hidden units' outputs, with an L2 penalty of strength `ridge`."""

    ridge: float = attrs.field(default=1 / 32, validator=number(above=0))

    def train(self, cells: Cells) -> tuple[np.ndarray, float]:
        from scipy.optimize import minimize

        outputs = cells.outputs
        # Units are strongly correlated. In whitened coordinates L-BFGS needs far fewer iterations.
        values, vectors = np.linalg.eigh(outputs.T * cells.weights @ outputs)
        basis = vectors / np.sqrt(0.02 * np.maximum(values, 0) + 2 * self.ridge)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            votes = basis @ flat.reshape(-1, cells.classes)
            loss, slopes = cells.log_loss(outputs @ votes)
            gradient = basis.T @ (outputs.T @ slopes + 2 * self.ridge * votes)
            return loss + self.ridge * (votes**2).sum(), gradient.ravel()

        deadline, iterations = max(cells.deadline, clock() + _LEAST_SECONDS), itertools.count(1)

        def stop_if_late(_: Any) -> None:
            if next(iterations) >= _FEWEST_ITERATIONS and clock() > deadline:
                _warn_of_haste()
                raise StopIteration

        start = np.zeros(outputs.shape[1] * cells.classes)
        found = minimize(
            objective,
            start,
            jac=True,
            method="L-BFGS-B",
            callback=stop_if_late,
            options={"maxiter": 100, "ftol": 1e-7},
        )
        return basis @ found.x.reshape(-1, cells.classes), 1.0


@attrs.frozen
class Pocket:
    """Gallant's pocket algorithm with ratchet; for more than two classes, on a linear machine.

    With `warm` it starts from the least-squares output layer that `errors_and_units` uses, otherwise from 0.
    """

    steps: int = attrs.field(default=100_000, validator=whole(0, 10**8))
    warm: bool = True

    def train(self, cells: Cells) -> tuple[np.ndarray, float]:
        votes = np.zeros((cells.classes, cells.outputs.shape[1]))
        if self.warm:
            votes += _WARM_START_SCALE * _least_squares(cells).T
        shares = cells.weights / cells.weights.sum()
        affordable = max(cells.deadline - clock(), _LEAST_SECONDS) / (_SECONDS_PER_PRODUCT * votes.size)
        if affordable < self.steps:
            _warn_of_haste()
        draws = np.random.default_rng(0).choice(len(shares), int(min(self.steps, affordable)), p=shares)
        votes = _pocket(cells.outputs, cells.targets, shares, draws, votes).T
        return votes, _log_odds_scale(cells, cells.outputs @ votes)


def _warn_of_haste() -> None:
    warnings.warn(
        "The time limit cut short the training of the output layer, which is slow with many classes. "
        "Allow more seconds for a better fit.",
        MetannealWarning,
        stacklevel=2,
    )


def _least_squares(cells: Cells) -> np.ndarray:
    """Return least-squares output weights. For two classes, the bias is set to make the fewest errors."""
    signs = np.where(cells.targets[:, None] == np.arange(cells.classes), 1.0, -1.0)
    weighted = cells.outputs.T * cells.weights
    votes = np.linalg.solve(
        weighted @ cells.outputs + READOUT_RIDGE * np.eye(len(weighted)), weighted @ signs
    )
    if cells.classes == 2:
        levels, level = np.unique((cells.outputs @ votes[:, 1]).round(9), return_inverse=True)
        cuts = np.concatenate(([levels[0] - 1], (levels[1:] + levels[:-1]) / 2, [levels[-1] + 1]))
        errors = np.cumsum(np.append(0, np.bincount(level, cells.weights * signs[:, 1])))
        votes[0] += cuts[errors.argmin()] * np.array([1, -1])
    return votes


@compiled
@reorder_sums
def _winner(votes: np.ndarray, outputs: np.ndarray) -> int:
    winner, highest = 0, -np.inf
    for label in range(len(votes)):
        score = 0.0
        for unit in range(len(outputs)):
            score += votes[label, unit] * outputs[unit]
        if score > highest:
            winner, highest = label, score
    return winner


@compiled
def _errors(
    votes: np.ndarray, outputs: np.ndarray, targets: np.ndarray, shares: np.ndarray, limit: float
) -> float:
    errors = 0.0
    for cell in range(len(targets)):
        errors += shares[cell] * (_winner(votes, outputs[cell]) != targets[cell])
        if errors >= limit:
            break
    return errors


@compiled
def _pocket(
    outputs: np.ndarray, targets: np.ndarray, shares: np.ndarray, draws: np.ndarray, votes: np.ndarray
) -> np.ndarray:
    pocket, fewest = votes.copy(), _errors(votes, outputs, targets, shares, np.inf)
    # Credit a warm start with a long run of correct answers. Otherwise nearly every update would be followed
    # by a count of the errors on all rows.
    run, pocket_run, is_evaluated = (
        0,
        int(_INITIAL_RUN_FACTOR / max(fewest, 1e-9)) if votes.any() else 0,
        True,
    )
    for cell in draws:
        if fewest == 0:
            break
        winner = _winner(votes, outputs[cell])
        if winner != targets[cell]:
            for unit in range(outputs.shape[1]):
                votes[targets[cell], unit] += outputs[cell, unit]
                votes[winner, unit] -= outputs[cell, unit]
            run, is_evaluated = 0, False
            continue
        run += 1
        if run > pocket_run and not is_evaluated:
            errors, is_evaluated = _errors(votes, outputs, targets, shares, fewest), True
            if errors < fewest:  # The ratchet: a long run alone is not enough.
                pocket, fewest, pocket_run = votes.copy(), errors, run
    return pocket


def _log_odds_scale(cells: Cells, scores: np.ndarray) -> float:
    """Return the factor on the scores with the lowest log loss.

    A small penalty keeps it finite when there are no errors.
    """
    spread = float(np.ptp(scores, axis=1).mean()) or 1.0
    factors = np.geomspace(0.1, 100, 31)
    losses = [cells.log_loss(scores * factor / spread)[0] + factor**2 / 200 for factor in factors]
    return float(factors[np.argmin(losses)]) / spread
