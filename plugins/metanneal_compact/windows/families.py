"""The named families of window features. Each gives its members for a number of samples and channels."""

import itertools
from collections.abc import Iterator
from typing import Any

import attrs

from metanneal.learning import WindowFeature

_PARTS, _NEAR_CHANNELS = 32, 5


def _stretches(shortest: int) -> Iterator[tuple[int, int]]:
    """The whole window, then halves, quarters and so on, each overlapping the next by half."""
    for length in (each for each in (32, 16, 8, 4, 2, 1) if each >= shortest):
        yield from ((start, start + length) for start in range(0, _PARTS - length + 1, max(length // 2, 1)))


def _octaves(samples: int) -> list[int]:
    return [2**each for each in range(8) if 2**each <= samples // 4]


def _members(statistics: str, channels: int, shortest: int, *filters: dict[str, int]) -> list[WindowFeature]:
    return [
        WindowFeature(name, channel, *stretch, **options)
        for stretch in _stretches(shortest)
        for options, name, channel in itertools.product(filters or [{}], statistics.split(), range(channels))
    ]


@attrs.frozen
class Level:
    """The mean."""

    def features(self, samples: int, channels: int) -> list[WindowFeature]:
        return _members("mean", channels, 1)


@attrs.frozen
class Spread:
    """The mean distance from the mean."""

    def features(self, samples: int, channels: int) -> list[WindowFeature]:
        return _members("spread", channels, 4)


@attrs.frozen
class Extremes:
    """The least and the greatest value, and when the greatest comes."""

    def features(self, samples: int, channels: int) -> list[WindowFeature]:
        smoothed = [{"width": each} for each in _octaves(samples)[2::2]]
        return _members("least most", channels, 4) + _members("least most peak", channels, 16, {}, *smoothed)


@attrs.frozen
class Crossings:
    """How often the signal or its slope crosses its mean, and for how long it is above."""

    def features(self, samples: int, channels: int) -> list[WindowFeature]:
        slopes = [{"lag": each, "width": each} for each in _octaves(samples)]
        return _members("crossings above", channels, 8) + _members("crossings above", channels, 32, *slopes)


@attrs.frozen
class Slopes:
    """The mean rise, and the steepest rises and falls."""

    def features(self, samples: int, channels: int) -> list[WindowFeature]:
        slopes = [{"lag": each, "width": each} for each in _octaves(samples)]
        rises = _members("mean", channels, 2, {"lag": max(_octaves(samples // 8), default=1)})
        return rises + _members("least most", channels, 16, *slopes)


@attrs.frozen
class Bands:
    """The strength of each octave: the spread of the difference between neighbouring averages."""

    def features(self, samples: int, channels: int) -> list[WindowFeature]:
        octaves = _octaves(samples)
        bands = _members("spread", channels, 8, *({"lag": each, "width": each} for each in octaves))
        return bands + _members("spread", channels, 32, *({"lag": each} for each in octaves))


@attrs.frozen
class Relations:
    """Whether a channel, or its slope, is high while another is. Each is paired with the five on either side."""

    def features(self, samples: int, channels: int) -> list[WindowFeature]:
        filters = [{}, *({"lag": each, "width": each} for each in _octaves(samples)[::2])]
        return [
            WindowFeature("agreement", channel, other=other, **options)
            for options, channel, other in itertools.product(filters, range(channels), range(channels))
            if abs(channel - other) <= _NEAR_CHANNELS and (options or channel != other)
        ]


FAMILIES: dict[str, Any] = {
    each.__name__.lower(): each for each in (Level, Spread, Extremes, Crossings, Slopes, Bands, Relations)
}
