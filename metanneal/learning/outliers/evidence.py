"""What the target says about the far values of an input."""

import functools
import math

import attrs
import numpy as np

_FAR_TARGET = 6
"""In standard deviations of the ordinary rows."""
_FITTED_ROWS = 2000
_NEIGHBOURS = 30
_LONGEST_REGIME = 1000
"""In fences. Keeping a longer tail would flatten the other values, so it takes more evidence."""
_LEVELS = 3
"""A regression's target is cut into this many classes, to see whether it changes along a tail."""
_MOST_SPLIT_CELLS = 2**22


@attrs.frozen(eq=False, slots=False)
class Evidence:
    values: np.ndarray
    """(rows, inputs), each measured from its median."""
    fences: np.ndarray
    """For each input, the magnitude beyond which a value is far."""
    targets: np.ndarray
    """Each row's class, or a row of a regression's outputs."""

    def needed_reach(self, at: int) -> float:
        """The magnitude up to which an input's values bear on the target. It is the fence if no far ones do."""
        values, fence = self.values[:, at], float(self.fences[at])
        reach = max(self._last_change(side * values, fence) for side in (1, -1))
        if self.targets.ndim == 1:
            return reach
        rows = np.flatnonzero(np.abs(values) > fence)
        rows = rows[np.argsort(np.abs(values[rows]))]
        distances, is_confirmed = np.abs(values[rows]), self._is_confirmed(at, rows)
        # One row may be confirmed by chance, so half of those that are nearly as far out must be too.
        counts, first = np.append(0, np.cumsum(is_confirmed)), np.searchsorted(distances, distances / 2)
        last = np.searchsorted(distances, distances, "right")
        is_backed = 2 * (counts[last] - counts[first]) >= last - first
        return float(distances[is_confirmed & is_backed].max(initial=reach))

    def stand_out(self, at: int, rows: np.ndarray) -> bool:
        """Whether the targets of some rows differ from the others', as those of glitches would not."""
        if self.targets.ndim == 2:
            effects = self._effects(at, rows)
            return bool((np.abs(effects.mean(axis=0)) * math.sqrt(len(rows)) > 3).any())
        return _differ(self.targets[rows], np.delete(self.targets, rows))

    def _last_change(self, values: np.ndarray, fence: float) -> float:
        """A value beyond the outermost change of the target along the upper tail, or else the fence."""
        order = np.argsort(values)
        inner, rows = np.split(order, [np.searchsorted(values[order], fence, "right")])
        reach, is_classification = fence, self.targets.ndim == 1
        # A tail with classes of its own is no heap of glitches, so a few rows are evidence enough.
        is_regime = (
            is_classification
            and len(rows) > 1
            and all(_differ(self.targets[rows], self.targets[each]) for each in (inner, inner[-_NEIGHBOURS:]))
        )
        while len(rows) > 1:
            is_lenient = is_regime and reach == fence and np.median(values[rows]) < _LONGEST_REGIME * fence
            if not (split := self._split(values, rows, is_lenient)):
                break
            rows = rows[split:]
            # Too few rows may be left to show that a regression's trend goes on.
            may_go_on = not is_classification and len(rows) < _NEIGHBOURS
            reach = float(values[rows[-1 if may_go_on else 0]])
        return reach

    def _split(self, values: np.ndarray, rows: np.ndarray, is_lenient: bool) -> int:
        """The place where the targets of sorted rows change most, if a G-test finds the change real. Or else 0."""
        places, best = np.flatnonzero(np.diff(values[rows], prepend=-np.inf)), 0
        for target in self.targets[rows].reshape(len(rows), -1).T:
            if self.targets.ndim == 2:
                target = np.searchsorted(np.quantile(target, np.arange(1, _LEVELS) / _LEVELS), target)
            classes, labels = np.unique(target, return_inverse=True)
            tried = places[:: len(places) * len(classes) // _MOST_SPLIT_CELLS + 1]
            counts = np.zeros((len(tried) + 1, len(classes)))
            np.add.at(counts, (np.searchsorted(tried, np.arange(len(rows)), "right"), labels), 1)
            below = np.cumsum(counts, axis=0)
            entropies = _entropy(below[:-1]) + _entropy(below[-1] - below[:-1])
            chance = 1.5 * math.log(len(rows)) + 3 * (len(classes) - 1) + (-2 if is_lenient else 9)
            if 2 * (entropies[0] - entropies.min()) > chance:
                best = max(best, int(tried[entropies.argmin()]))
        return best

    def _is_confirmed(self, at: int, rows: np.ndarray) -> np.ndarray:
        """Whether each row's target is far out too, or is nearer to the line with the value than with the fence."""
        slopes, _, noise = self._line
        values, fence, clipped = self.values[rows, at], self.fences[at], self._residuals(rows)
        whole = clipped - np.outer(values - values.clip(-fence, fence), slopes[at + 1])
        is_on_line = (clipped**2 - whole**2 > 4 * noise**2) & (2 * np.abs(whole) < np.abs(clipped))
        # The further out a value is, the further its target must be, or a noisy target would confirm glitches.
        least = np.maximum(_FAR_TARGET, np.sqrt(np.abs(values) / fence))
        return (is_on_line | (np.abs(self._effects(at, rows)) > least[:, None])).any(axis=1)

    def _effects(self, at: int, rows: np.ndarray) -> np.ndarray:
        """What the other inputs leave of the targets, in standard deviations of that among the ordinary rows."""
        slopes, ordinary, noise = self._line
        usual, fence = self.values[ordinary, at].clip(-self.fences[at], self.fences[at]), self.fences[at]
        own = np.outer(self.values[rows, at].clip(-fence, fence) - usual.mean(), slopes[at + 1])
        return (self._residuals(rows) + own) / np.hypot(noise, usual.std() * slopes[at + 1])

    def _terms(self, rows: np.ndarray) -> np.ndarray:
        return np.column_stack((np.ones(len(rows)), self.values[rows].clip(-self.fences, self.fences)))

    def _residuals(self, rows: np.ndarray) -> np.ndarray:
        return self.targets[rows] - self._terms(rows) @ self._line[0]

    @functools.cached_property
    def _line(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A ridge regression on rows with few far values: its weights, those rows, and each output's error."""
        far = (np.abs(self.values) > self.fences).sum(axis=1)
        rows = np.flatnonzero(far <= np.median(far))
        rows = rows[:: math.ceil(len(rows) / _FITTED_ROWS)]
        terms, targets = self._terms(rows), self.targets[rows]
        means, spreads = terms.mean(axis=0), terms.std(axis=0)
        spreads[spreads < 1e-9] = np.inf
        left, sizes, right = np.linalg.svd((terms - means) / spreads, full_matrices=False)
        crowding = terms.shape[1] / len(rows)
        shrunk = sizes / (sizes**2 + crowding * terms.shape[1])
        slopes = (right.T * shrunk) @ (left.T @ targets) / spreads[:, None]
        slopes[0] = targets.mean(axis=0) - means @ slopes
        # With many inputs, the rows that were fitted understate the error on others.
        noise = (targets - terms @ slopes).std(axis=0) * (1 + 2 * crowding)
        return slopes, rows, np.maximum(noise, 1e-3 * targets.std(axis=0)) + 1e-12


def _differ(some: np.ndarray, others: np.ndarray) -> bool:
    """Whether two samples have different shares of the classes, by a G-test at about the 1% level."""
    classes, labels = np.unique(np.append(some, others), return_inverse=True)
    first, second = (np.bincount(each, minlength=len(classes)) for each in np.split(labels, [len(some)]))
    gain = _entropy(first + second) - _entropy(first) - _entropy(second)
    return bool(2 * gain > 4 + 2.5 * min(len(classes) - 1, len(some)))


def _entropy(counts: np.ndarray) -> np.ndarray:
    """Of all the rows that are counted along the last axis, in nats."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return -(counts * np.log(np.where(counts > 0, shares, 1))).sum(axis=-1)
