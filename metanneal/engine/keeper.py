"""When a run's checkpoint is read and written."""

import warnings
from typing import Any

from metanneal.engine import carry_over, snapshots
from metanneal.engine.checkpoints import Checkpoint
from metanneal.engine.ensemble import Ensemble
from metanneal.engine.identity import DATA, identity_of, named, origin_of, unexplained
from metanneal.errors import InputError, MetannealWarning
from metanneal.files import remove_leftovers
from metanneal.parts import clock

_SNAPSHOT_SHARE = 0.005


class Keeper:
    """An exception can leave a chain half way through a step, so a recent snapshot is always at hand."""

    def __init__(self, checkpoint: Checkpoint, interval: float, ensemble: Ensemble) -> None:
        self.checkpoint, self.interval, self.ensemble = checkpoint, interval, ensemble
        first = ensemble.chains[0]
        self.identity, self.origin = identity_of(first), origin_of(first)
        self.paths = snapshots.own_paths(first)
        self.unwritten: Any = None
        self.next_snapshot = self.next_write = 0.0

    def begin(self) -> None:
        """Resume, or start and find out at once whether the file can be written."""
        if self.checkpoint.header:
            self._resume()
            remove_leftovers(self.checkpoint.path)
        else:
            self.ensemble.begin()
            self.checkpoint.write(*self._take())
        self.next_write = clock() + self.interval

    def _resume(self) -> None:
        checkpoint, chains, header = self.checkpoint, self.ensemble.chains, self.checkpoint.header
        with checkpoint.reading():
            origin = header["origin"]
            differing = [name for name, each in header["identity"].items() if each != self.identity.get(name)]
            if refused := unexplained(differing, origin, self.origin):
                raise checkpoint.mismatch_error(refused)
            pairs = list(zip(chains, checkpoint.snapshots(chains[0].parts.holds_object), strict=True))
            is_exact = (
                not differing
                and origin["releases"] == self.origin["releases"]
                and all(
                    snapshots.fitting_paths(chain, self.paths, each) == self.paths for chain, each in pairs
                )
            )
            for chain, snapshot in pairs:
                try:
                    (snapshots.restore if is_exact else carry_over.take_states)(chain, self.paths, snapshot)
                except InputError:
                    raise checkpoint.mismatch_error(differing or ["space"]) from None
            self.ensemble.resume(header["ensemble"])
        if not is_exact:
            self._carry_on(differing)

    def _carry_on(self, differing: list[str]) -> None:
        """Where digests cannot tell whether the data are the same, the stored states' costs do."""
        costs_agree = [carry_over.measure_afresh(chain) for chain in self.ensemble.chains]
        if not all(costs_agree) and (doubted := [name for name in differing if name in DATA]):
            raise self.checkpoint.mismatch_error(doubted)
        if differing or self.ensemble.running:
            writers = named(self.checkpoint.header["origin"]["releases"])
            doubt = f" Check that you have not changed its {', '.join(differing)}." if differing else ""
            warnings.warn(
                f"{self.checkpoint.path} was written by other code or on another processor ({writers}). The run "
                f"goes on from its states, but will not end exactly as an unbroken one would.{doubt}",
                MetannealWarning,
                stacklevel=4,
            )

    def attend(self, is_last: bool) -> None:
        began = clock()
        is_due = is_last or began >= self.next_write
        if is_due or began >= self.next_snapshot:
            self.unwritten = self._take()
            self.next_snapshot = began + (clock() - began) / _SNAPSHOT_SHARE
        if is_due:
            self.flush()

    def flush(self) -> None:
        if self.unwritten:
            with self.checkpoint.warning_if_unwritable():
                self.checkpoint.write(*self.unwritten)
        self.unwritten, self.next_write = None, clock() + self.interval

    def _take(self) -> tuple[dict[str, Any], list[snapshots.Snapshot]]:
        ensemble = self.ensemble
        run = {
            "seed": ensemble.settings.seed,
            "identity": self.identity,
            "origin": self.origin,
            "ensemble": ensemble.saved(),
        }
        return run, [snapshots.take(chain, self.paths) for chain in ensemble.chains]
