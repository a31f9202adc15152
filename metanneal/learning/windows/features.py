"""A window's features. They are computed in integers, exactly as the C export computes them."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, suggest

STATISTICS = ("mean", "spread", "least", "most", "crossings", "above", "peak", "agreement")
PARTS = 32
"""A feature's stretch begins and ends at multiples of this share of the window."""
FRACTION_BITS = 4
MAX_SAMPLES, MAX_CHANNELS = 4096, 64
FIELDS = ("statistic", "width", "lag", "start", "rest", "channel", "other")
_WIDTHS = tuple(2**each for each in range(8))
_LAGS = (0, *(2**each for each in range(11)))
_VALUES_AT_ONCE = 2**21


def _plain(given: Any) -> Any:
    return given.item() if isinstance(given, np.generic) else given


def _among(known: Any) -> Any:
    def check(_: object, field: Any, given: Any) -> None:
        if type(given) is not type(known[0]) or given not in known:
            listed = f"from {known[0]} to {known[-1]}" if isinstance(known, range) else f"among {known}"
            advice = suggest(given, known) if isinstance(known[0], str) else f"Give a whole number {listed}."
            raise InputError(f"A window feature's {field.name} cannot be {given!r:.40}. {advice}")

    return check


@attrs.frozen
class WindowFeature:
    """A statistic of one channel over a stretch of a window, from `start` to `stop` 32nds of it.

    With a `lag`, it is of the rises over so many samples. Those, or the samples, are first averaged `width` at a
    time. Both are powers of two. "agreement" is with the channel `other`.
    """

    statistic: str = attrs.field(converter=_plain, validator=_among(STATISTICS))
    channel: int = attrs.field(converter=_plain, validator=_among(range(MAX_CHANNELS)))
    start: int = attrs.field(default=0, converter=_plain, validator=_among(range(PARTS)))
    stop: int = attrs.field(default=PARTS, converter=_plain, validator=_among(range(1, PARTS + 1)))
    lag: int = attrs.field(default=0, kw_only=True, converter=_plain, validator=_among(_LAGS))
    width: int = attrs.field(default=1, kw_only=True, converter=_plain, validator=_among(_WIDTHS))
    other: int = attrs.field(default=0, kw_only=True, converter=_plain, validator=_among(range(MAX_CHANNELS)))

    def stretch(self, samples: int) -> tuple[int, int]:
        """Its first sample in a window of this length, and the one after its last."""
        return self.start * samples // PARTS, self.stop * samples // PARTS

    def count(self, samples: int) -> int:
        """How many values the statistic is of. A feature with none does not fit the window."""
        first, end = self.stretch(samples)
        return end - first - self.lag - self.width + 1

    @property
    def stored(self) -> tuple[int, ...]:
        """The numbers that C keeps of it. All are 0 for the first channel's mean, and then take no bits."""
        sizes = self.width.bit_length() - 1, self.lag.bit_length(), self.start, PARTS - self.stop
        return STATISTICS.index(self.statistic), *sizes, self.channel, self.other

    def name(self, samples: int, channels: Sequence[str]) -> str:
        (first, end), series = self.stretch(samples), channels[self.channel]
        series += f"[{first}:{end}]" * (end - first < samples)
        details = [f"lag {self.lag}"] * (self.lag > 0) + [f"width {self.width}"] * (self.width > 1)
        others = [channels[self.other]] if self.statistic == "agreement" else []
        return f"{self.statistic}({', '.join([series, *others, *details])})"


def feature_values(counts: np.ndarray, features: Sequence[WindowFeature]) -> np.ndarray:
    """(windows, features), for (windows, samples, channels) of 16-bit counts. They are multiples of 1/16."""
    values = np.empty((len(counts), len(features)))
    samples, size = counts.shape[1], _VALUES_AT_ONCE // counts[0].size + 1
    by_filter = sorted(enumerate(features), key=lambda pair: _filter_of(pair[1]))
    for first in range(0, len(counts), size):
        rows = slice(first, first + size)
        channels = np.ascontiguousarray(counts[rows].T, np.int32)
        filtered, key = channels[0], None
        for at, each in by_filter:
            if _filter_of(each) != key:
                filtered, key = _filtered(channels[each.channel], each), _filter_of(each)
            start = each.stretch(samples)[0]
            stretch = slice(start, start + each.count(samples))
            values[rows, at] = _statistic(each.statistic, filtered[stretch], channels[each.other, stretch])
    return values / 2**FRACTION_BITS


def _filter_of(feature: WindowFeature) -> tuple[int, int, int]:
    return feature.channel, feature.lag, feature.width


def _filtered(series: np.ndarray, feature: WindowFeature) -> np.ndarray:
    """Time is the first axis."""
    series = series[feature.lag :] - series[: -feature.lag] if feature.lag else series
    doublings = feature.width.bit_length() - 1
    for gap in (2**each for each in range(doublings)):
        series = series[gap:] + series[:-gap]
    return series >> doublings


def _statistic(name: str, series: np.ndarray, other: np.ndarray) -> np.ndarray:
    """In sixteenths."""

    def mean(values: np.ndarray) -> np.ndarray:
        return (values.sum(axis=0, dtype=np.int32).astype(np.int64) << FRACTION_BITS) // len(series)

    if name in ("least", "most", "peak"):
        reduce: Any = {"least": np.min, "most": np.max, "peak": np.argmax}[name]
        return reduce(series, axis=0) << FRACTION_BITS
    if name == "mean":
        return mean(series)
    centred = series - (mean(series) >> FRACTION_BITS).astype(np.int32)
    if name == "spread":
        return mean(np.abs(centred))
    if name == "agreement":
        return mean(np.where(other * len(other) > other.sum(axis=0), centred, -centred))
    is_above = centred > 0
    changes = is_above[1:] != is_above[:-1] if name == "crossings" else is_above
    return changes.sum(axis=0) << FRACTION_BITS


def summary_features(samples: int, channels: int) -> list[WindowFeature]:
    """What one would write by hand: of each channel the level, spread, extremes, crossings and roughness."""
    found = []
    for channel in range(channels):
        found += [WindowFeature(name, channel) for name in STATISTICS[:5]]
        found.append(WindowFeature("spread", channel, lag=1))
        found += [
            WindowFeature("agreement", channel, other=other) for other in range(max(channel - 5, 0), channel)
        ]
    return [each for each in found if each.count(samples) > 0]
