"""The part of a model file that says which features of a window its columns are. It came with version 4."""

import attrs

from metanneal.errors import InputError
from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.model_files.fields import Fields, FormatError
from metanneal.learning.windows.encoding import MAX_SHIFT, Channel, WindowEncoding, Windows
from metanneal.learning.windows.features import MAX_CHANNELS, MAX_SAMPLES, WindowFeature


def window_encoding_from(fields: Fields, encoding: Encoding) -> WindowEncoding:
    fields.allow_only(*attrs.fields_dict(Windows))
    samples, count = fields.whole("samples", MAX_SAMPLES), len(encoding.columns)
    channels = tuple(map(_channel, fields.objects("channels", MAX_CHANNELS)))
    features = tuple(map(_feature, fields.objects("features", count)))
    if len(features) < count or not all(
        isinstance(each, Numeric) and not each.markers for each in encoding.columns
    ):
        raise fields.error(
            "features", "should have one entry for each column, and all should be plain numbers"
        )
    if any(each.count(samples) < 1 or max(each.channel, each.other) >= len(channels) for each in features):
        raise fields.error("features", "has one that lies outside the window")
    windows = Windows(samples, fields.whole("hop", 2**31 - 1), channels, features)
    return WindowEncoding(encoding.columns, encoding.by_name, windows=windows)


def _channel(fields: Fields) -> Channel:
    fields.allow_only(*attrs.fields_dict(Channel))
    return Channel(
        fields.get("name", str), fields.number("offset"), fields.whole("shift", MAX_SHIFT, -MAX_SHIFT)
    )


def _feature(fields: Fields) -> WindowFeature:
    fields.allow_only(*attrs.fields_dict(WindowFeature))
    try:
        return WindowFeature(**{name: fields.get(name) for name in attrs.fields_dict(WindowFeature)})
    except InputError:
        raise FormatError(f"{fields.place.rstrip('.')} is not a feature of a window") from None
