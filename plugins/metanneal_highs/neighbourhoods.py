"""Chooses which bits of the best solution to set free, and learns how many and in which way."""

from collections.abc import Sequence

import attrs
import numpy as np

from metanneal_highs.runs import Outcome

_FIRST_BITS, _MOST_AXES = 150, 6
_MEMORY = 0.7


@attrs.define
class Neighbourhood:
    length: int
    """It frees some positions along every axis of this length. With 0, the relaxation chooses."""
    share: float
    fixes_quantities: bool = False
    """Whether the quantities elsewhere stay as they are too."""
    gain: float = 0.0
    seconds: float = 0.0

    def learn(self, gain: float, seconds: float, allowed: float, is_finished: bool) -> None:
        self.gain, self.seconds = _MEMORY * self.gain + gain, _MEMORY * self.seconds + seconds
        growth = 0.7 if not is_finished else 1.05 if gain else 1.5 if seconds < allowed / 8 else 1.15
        self.share = min(self.share * growth, 1.0)


class Neighbourhoods:
    def __init__(
        self,
        blocks: Sequence[np.ndarray],
        is_binary: np.ndarray,
        relaxation: Outcome | None,
        rng: np.random.Generator,
        has_quantities: bool,
    ) -> None:
        self.blocks, self.is_binary, self.relaxation, self.rng = blocks, is_binary, relaxation, rng
        sizes: dict[int, int] = {}
        for block in blocks:
            for length in set(block.shape) if is_binary[block[block >= 0]].any() else ():
                sizes[length] = sizes.get(length, 0) + block.size
        lengths = sorted((each for each in sizes if each > 4), key=lambda each: -sizes[each])[:_MOST_AXES]
        share = min(_FIRST_BITS / max(is_binary.sum(), 1), 0.25)
        self.kinds = [Neighbourhood(each, share) for each in [0, *lengths]]
        self.kinds[1:1] = [Neighbourhood(each, share, True) for each in lengths * has_quantities]

    def keep_the_small(self) -> None:
        """With all of a large program's quantities free, HiGHS runs for seconds before it looks at the clock."""
        self.kinds = [each for each in self.kinds if each.fixes_quantities] or self.kinds

    def next(self) -> Neighbourhood:
        """Each is tried, and then taken about as often as it has paid."""
        if untried := [each for each in self.kinds if not each.seconds]:
            return untried[0]
        rates = np.array([each.gain / each.seconds for each in self.kinds])
        weights = rates / (rates.sum() or 1) + 0.2 / len(rates)
        return self.kinds[self.rng.choice(len(rates), p=weights / weights.sum())]

    def free(self, kind: Neighbourhood, values: np.ndarray) -> np.ndarray:
        is_free = self._along_axes(kind) if kind.length else self._cheapest(kind, values)
        return is_free if kind.fixes_quantities else is_free | ~self.is_binary

    def _cheapest(self, kind: Neighbourhood, values: np.ndarray) -> np.ndarray:
        """The bits that the relaxation would have otherwise, and those that it would change for least."""
        rng, relaxation, scores = self.rng, self.relaxation, 1e-9 * self.rng.random(len(values))
        if relaxation and relaxation.values is not None and relaxation.reduced_costs is not None:
            prices = abs(relaxation.reduced_costs)
            typical = np.quantile(prices[self.is_binary], kind.share)
            scores += np.where(
                abs(relaxation.values - values) > 0.01, typical / 4, prices + typical / 2
            ) * rng.lognormal(0, 0.5, len(values))
        return scores <= np.quantile(scores[self.is_binary], kind.share)

    def _along_axes(self, kind: Neighbourhood) -> np.ndarray:
        """A stretch of positions, as suits days, or any of them, as suits people."""
        count, rng = min(max(round(kind.share * kind.length), 2), kind.length), self.rng
        first = np.clip(rng.integers(1 - count, kind.length), 0, kind.length - count)
        positions = (
            first + np.arange(count) if rng.random() < 0.5 else rng.choice(kind.length, count, replace=False)
        )
        is_outside, is_free = (
            ~np.isin(np.arange(kind.length), positions),
            np.ones(len(self.is_binary) + 1, bool),
        )
        for block in (each for each in self.blocks if kind.length in each.shape):
            axis = rng.choice(np.flatnonzero(np.equal(block.shape, kind.length)))
            is_free[np.compress(is_outside, block, axis)] = False
        return is_free[:-1]
