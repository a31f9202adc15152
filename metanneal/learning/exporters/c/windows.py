"""The values that a header's template needs for a network of windows."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from metanneal.learning.windows.encoding import Windows
from metanneal.learning.windows.features import FIELDS, STATISTICS


def window_values(windows: Windows, labels: list[str]) -> dict[str, Any]:
    widths, words = windows.packed()
    fields = {}
    for word, names in (("code", FIELDS[:5]), ("channels", FIELDS[5:])):
        shift = 0
        for name in names:
            fields[name] = f"(int)({word} >> {shift} & {2 ** widths[name] - 1})" if widths[name] else "0"
            shift += widths[name]
    return {
        "windows": windows,
        "field": fields,
        "words": words.tolist(),
        "statistics": {STATISTICS[at]: at for at in np.unique(windows.stored[:, 0]).tolist()},
        "channel_names": identifiers(each.name for each in windows.channels),
        "class_names": identifiers(labels),
    }


def identifiers(texts: Iterable[str]) -> list[str]:
    """Suffixes for C names. If two would be equal, or one empty, each gets its index in front."""
    words = ["_".join(re.findall(r"[A-Za-z0-9]+", text))[:40] for text in texts]
    are_distinct = all(words) and len(set(words)) == len(words)
    return words if are_distinct else [f"{at}_{word}".rstrip("_") for at, word in enumerate(words)]
