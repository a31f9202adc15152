"""Named numbers that both Python and compiled code read and write as attributes."""

import functools
from typing import Any

import numpy as np


class Record:
    """NumPy's own records would do, but Python takes ten times as long over each attribute."""

    dtype: np.dtype

    def __init__(self) -> None:
        self.words = np.zeros(self.dtype.itemsize // 8, np.int64)
        self.views = {int: self.words.data, float: self.words.view(np.float64).data}


def new_record(initial: dict[str, int | float]) -> Any:
    fields: Any = tuple((name, type(value)) for name, value in initial.items())
    record = _record_class(fields)()
    for name, value in initial.items():
        setattr(record, name, value)
    return record


@functools.cache
def _record_class(fields: Any) -> type:
    members = {name: _field(position, kind) for position, (name, kind) in enumerate(fields)}
    return type("Record", (Record,), {**members, "dtype": np.dtype(list(fields), align=True)})


def _field(position: int, kind: type) -> property:
    def write(record: Record, value: Any) -> None:
        record.views[kind][position] = value

    return property(lambda record: record.views[kind][position], write)
