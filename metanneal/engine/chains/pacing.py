"""Advances one chain in chunks that are short enough for the clock and Ctrl-C."""

from metanneal.engine.chains.chain import Chain
from metanneal.parts import clock

_CHUNK_SECONDS = 0.03


def run_chunks(chain: Chain, until: int, duration: float) -> None:
    """Advance up to the step `until`, for about `duration` seconds at most."""
    began, spent, limit = clock(), chain.seconds, chain.settings.seconds
    while not chain.stop_reason and chain.step < until and chain.seconds - spent < duration:
        if limit is None or chain.seconds < limit:
            chain.chunk = _chunk_size(chain)
            chain.advance(min(chain.chunk, until - chain.step))
            chain.seconds = spent + clock() - began
        if limit is not None and chain.seconds >= limit:
            chain.stop_reason = chain.stop_reason or "seconds"


def _chunk_size(chain: Chain) -> int:
    """As many steps as fit in about 30 ms, growing gradually because the first timings are rough."""
    if not chain.seconds_per_step:
        return 1
    duration, seconds = _CHUNK_SECONDS, chain.settings.seconds
    if seconds is not None:
        duration = min(duration, seconds / 50, seconds - chain.seconds)
    return max(1, min(int(duration / chain.seconds_per_step), 512 * chain.chunk))
