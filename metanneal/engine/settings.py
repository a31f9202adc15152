"""The checked arguments of `anneal` that decide what a chain does."""

from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, suggest
from metanneal.parts import Acceptance, Schedule, check_whole, number, resolve, whole

TRACES = ("summary", "proposals")
MAX_CHAINS = 1024
MAX_PROPOSALS = 20_000_000


def _schedule(given: Any) -> Schedule:
    return resolve(given, "schedules", Schedule)


def _acceptance(given: Any) -> Acceptance:
    return resolve(given, "acceptances", Acceptance)


def checked_jobs(n_jobs: Any) -> int | None:
    """As joblib counts them: -1 is every core, and None is 1 unless `parallel_config` says otherwise."""
    if n_jobs is not None and not check_whole("n_jobs", n_jobs, -10_000, 10_000):
        raise InputError("n_jobs must not be 0. Pass 1 for one core, or -1 for all.")
    return None if n_jobs is None else int(n_jobs)


def _seed(seed: Any) -> int:
    if seed is None:
        return int(np.random.default_rng().integers(2**32))
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        return int.from_bytes(seed.bytes(4), "little")
    return check_whole("seed", seed, 0, 2**128)


@attrs.frozen(kw_only=True)
class Settings:
    steps: int | None = attrs.field(validator=whole(optional=True))
    seconds: float | None = attrs.field(validator=number(at_least=0, optional=True))
    target: float | None = attrs.field(validator=number(optional=True))
    patience: int | None = attrs.field(validator=whole(1, 2**61, optional=True))
    schedule: Schedule = attrs.field(converter=_schedule)
    acceptance: Acceptance = attrs.field(converter=_acceptance)
    adapt: bool
    chains: int = attrs.field(validator=whole(1, MAX_CHAINS))
    tempering: bool
    seed: int = attrs.field(converter=_seed)
    check: bool
    trace: str
    start: Any

    def __attrs_post_init__(self) -> None:
        if self.trace not in TRACES:
            raise InputError(f"There is no trace {self.trace!r}. {suggest(self.trace, TRACES)}")
        if self.trace != "summary" and (self.steps is None or self.steps * self.chains > MAX_PROPOSALS):
            raise InputError(
                f"trace={self.trace!r} keeps every step, so give steps= of at most {MAX_PROPOSALS // self.chains:,}."
            )
