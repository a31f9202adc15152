"""From an array of windows to 16-bit counts, and from those to the columns that a network reads."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning.encoding import Encoding
from metanneal.learning.limits import MAX_CELLS, check_limit
from metanneal.learning.windows.features import (
    FIELDS,
    MAX_CHANNELS,
    MAX_SAMPLES,
    WindowFeature,
    feature_values,
    summary_features,
)

MAX_SHIFT = 100
_COUNT_RANGE = -(2**15), 2**15 - 1
_TYPICAL_BITS = 12
"""Of nearly all training counts, which leaves room for values eight times as large."""
_FAR_FROM_0 = 8
_GLITCH_SHARE, _GLITCH_DISTANCE = 0.01, 32
"""So few windows may stretch a channel's scale by at most this many times the range of the others."""


def has_windows(X: Any) -> bool:
    try:
        return len(X.shape if hasattr(X, "shape") else np.shape(X[:1])) == 3
    except (TypeError, ValueError, KeyError):
        return False


def checked_windows(X: Any) -> np.ndarray:
    try:
        windows = np.asarray(np.ma.filled(X.astype(float), np.nan) if np.ma.isMA(X) else X)
    except ValueError:
        raise InputError("The windows differ in length. Cut or pad them to one.") from None
    if windows.ndim != 3 or not windows.size or windows.dtype.kind not in "biuf":
        raise InputError(
            f"Windows are an array of numbers, (windows, samples, channels), and not {windows.dtype} of the shape "
            f"{windows.shape}. For one channel, pass X[:, :, None]."
        )
    check_limit(windows.size, MAX_CELLS, "samples in all windows", "Use a longer hop, or fewer windows.")
    check_limit(windows.shape[1], MAX_SAMPLES, "samples in a window", "Use shorter windows, or a lower rate.")
    advice = "If the channels come before the samples, pass X.transpose(0, 2, 1)."
    check_limit(windows.shape[2], MAX_CHANNELS, "channels", advice)
    if (is_bad := ~np.isfinite(windows).all(axis=(1, 2))).any():
        raise InputError(
            f"{is_bad.sum():,} of the windows have a missing or infinite sample, first window {is_bad.argmax() + 1}. "
            "Fill it in, or leave those windows out."
        )
    return windows


@attrs.frozen
class Channel:
    """A sample's count is (value - offset) * 2**shift, rounded, and clipped to 16 bits."""

    name: str
    offset: float = 0.0
    shift: int = 0

    @classmethod
    def of(cls, name: str, values: np.ndarray) -> Self:
        """For (windows, samples) of values. Whole numbers that fit are their own counts."""
        values = values.astype(np.float64)
        if (values == values.round().clip(*_COUNT_RANGE)).all():
            return cls(name)
        least = np.quantile(values.min(axis=1), _GLITCH_SHARE, method="higher")
        most = np.quantile(values.max(axis=1), 1 - _GLITCH_SHARE, method="lower")
        if (margin := _GLITCH_DISTANCE * (most - least)) > 0:
            values = values.clip(least - margin, most + margin)
        low, middle, high = np.quantile(values, [0.001, 0.5, 0.999]).tolist()
        low, high = (low, high) if low < high else (float(values.min()), float(values.max()))
        offset = middle if abs(middle) > _FAR_FROM_0 * (high - low) else 0.0
        shift = _TYPICAL_BITS - int(np.frexp(max(high - offset, offset - low))[1])
        if abs(shift) > MAX_SHIFT:
            raise InputError(
                f"The values of the channel {name!r} are too large or too small. Change its unit."
            )
        return cls(name, offset, shift)


@attrs.frozen
class Windows:
    """The shape of a model's windows, and the features that it reads of each."""

    samples: int
    hop: int
    """The samples from one window of a log to the next."""
    channels: tuple[Channel, ...]
    features: tuple[WindowFeature, ...]

    @classmethod
    def of(cls, X: Any, names: Sequence[str] | None = None) -> Self:
        """For these windows, with their summary features."""
        windows = checked_windows(X)
        _, samples, count = windows.shape
        names = getattr(X, "channels", [f"x{at}" for at in range(count)]) if names is None else names
        if np.shape(names) != (count,) or len(set(map(str, names))) < count:
            raise InputError(
                f"channel_names must be a list of {count} different names, one for each channel."
            )
        channels = tuple(Channel.of(str(name), windows[..., at]) for at, name in enumerate(names))
        hop = X.hop if hasattr(X, "hop") else samples
        return cls(samples, hop, channels, tuple(summary_features(samples, count)))

    @property
    def names(self) -> list[str]:
        """Of the features."""
        channels = [each.name for each in self.channels]
        return [each.name(self.samples, channels) for each in self.features]

    @property
    def stored(self) -> np.ndarray:
        return np.array([each.stored for each in self.features], np.int64)

    def packed(self) -> tuple[dict[str, int], np.ndarray]:
        """The bits of each field of `stored`, and for each feature two words of those: its kind and its channels."""
        stored = self.stored
        widths = [each.bit_length() for each in stored.max(axis=0).tolist()]
        parts = slice(FIELDS.index("channel")), slice(FIELDS.index("channel"), None)
        words = [(stored[:, each] << np.cumsum([0, *widths[each]])[:-1]).sum(axis=1) for each in parts]
        return dict(zip(FIELDS, widths, strict=True)), np.transpose(words)

    def counts(self, X: Any) -> np.ndarray:
        """What a device passes to the C export."""
        windows = checked_windows(X)
        if windows.shape[1:] != (self.samples, len(self.channels)):
            raise InputError(
                f"The model takes the shape (windows, {self.samples}, {len(self.channels)}), not {windows.shape}."
            )
        counts = np.empty(windows.shape, np.int16)
        for at, each in enumerate(self.channels):
            with np.errstate(over="ignore"):
                scaled = (windows[..., at].astype(np.float64) - each.offset) * 2.0**each.shift
            counts[..., at] = scaled.round().clip(*_COUNT_RANGE)
        return counts

    def encoding(self, columns: Any) -> "WindowEncoding":
        """For a network whose columns are these features."""
        return WindowEncoding(tuple(columns), windows=self)

    def table(self, X: Any) -> Any:
        """A data frame of the features, in which no value stands for a missing one."""
        import pandas as pd

        table = pd.DataFrame(feature_values(self.counts(X), self.features), columns=self.names)
        table.attrs["markers"] = {}
        return table


@attrs.frozen
class WindowEncoding(Encoding):
    """Its columns are the features of `windows`, which it computes from an array of windows."""

    _windows: Windows = attrs.field(kw_only=True)

    @property
    def windows(self) -> Windows:
        return self._windows

    def features(self, X: Any) -> np.ndarray:
        return feature_values(self.windows.counts(X), self.windows.features)
