"""When a run's checkpoint is read and written."""

from typing import Any

from metanneal.engine import snapshots
from metanneal.engine.checkpoints import Checkpoint
from metanneal.engine.ensemble import Ensemble
from metanneal.engine.identity import identity_of
from metanneal.files import remove_leftovers
from metanneal.parts import clock

_SNAPSHOT_SHARE = 0.005


class Keeper:
    """An exception can leave a chain half way through a step, so a recent snapshot is always at hand."""

    def __init__(self, checkpoint: Checkpoint, interval: float, ensemble: Ensemble) -> None:
        self.checkpoint, self.interval, self.ensemble = checkpoint, interval, ensemble
        self.identity, self.paths = identity_of(ensemble.chains[0]), snapshots.own_paths(ensemble.chains[0])
        self.unwritten: Any = None
        self.next_snapshot = self.next_write = 0.0

    def begin(self) -> None:
        """Resume, or start and find out at once whether the file can be written."""
        ensemble, header = self.ensemble, self.checkpoint.header
        if header:
            with self.checkpoint.refusing_damage():
                stored = self.checkpoint.snapshots(self.identity, ensemble.chains[0].parts.holds_object)
                for chain, snapshot in zip(ensemble.chains, stored, strict=True):
                    snapshots.restore(chain, self.paths, snapshot)
                ensemble.resume(header["ensemble"])
            remove_leftovers(self.checkpoint.path)
        else:
            ensemble.begin()
            self.checkpoint.write(*self._take())
        self.next_write = clock() + self.interval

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
            self.checkpoint.write_or_warn(*self.unwritten)
        self.unwritten, self.next_write = None, clock() + self.interval

    def _take(self) -> tuple[dict[str, Any], list[snapshots.Snapshot]]:
        ensemble = self.ensemble
        run = {"seed": ensemble.settings.seed, "identity": self.identity, "ensemble": ensemble.saved()}
        return run, [snapshots.take(chain, self.paths) for chain in ensemble.chains]
