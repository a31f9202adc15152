"""Decides when a run's checkpoint is written, and resumes from it."""

import warnings
from collections.abc import Callable
from typing import Any

from metanneal.engine.chains import probes, snapshot
from metanneal.engine.chains.chain import Chain
from metanneal.engine.chains.coordinator import Coordinator
from metanneal.engine.chains.releases import format_releases
from metanneal.engine.checkpoint import migration
from metanneal.engine.checkpoint.digest import DATA, identity_of, origin_of, unexplained
from metanneal.engine.checkpoint.file import Checkpoint
from metanneal.engine.checkpoint.user_data import UserData
from metanneal.errors import InputError, MetannealWarning
from metanneal.files import remove_leftovers
from metanneal.parts import clock

_SNAPSHOT_SHARE = 0.005
_LISTED = 5


class CheckpointManager:
    """An exception can leave a chain half way through a step, so a recent snapshot is always kept."""

    def __init__(self, checkpoint: Checkpoint, interval: float, coordinator: Coordinator) -> None:
        self.checkpoint, self.interval, self.coordinator = checkpoint, interval, coordinator
        first = coordinator.chains[0]
        self.identity, self.origin = identity_of(first), origin_of(first)
        self.user_data = UserData(first)
        self.paths = snapshot.mutable_paths(first)
        self.unwritten: Any = None
        self.next_snapshot = self.next_write = 0.0

    def begin(self) -> None:
        """Resume, or start and find out at once whether the file can be written."""
        if self.checkpoint.header:
            self._resume()
            remove_leftovers(self.checkpoint.path)
        else:
            self.coordinator.begin()
            self._write(self._take(), is_last=False)
        self.next_write = clock() + self.interval

    def _resume(self) -> None:
        checkpoint, chains, header = self.checkpoint, self.coordinator.chains, self.checkpoint.header
        with checkpoint.reading():
            origin = header["origin"]
            stored = header["identity"]
            differing = [
                name for name in stored | self.identity if stored.get(name) != self.identity.get(name)
            ]
            if refused := unexplained(differing, origin, self.origin):
                raise checkpoint.mismatch_error(refused)
            if changed := self.user_data.resume(header.get("user_data")):
                raise checkpoint.mismatch_error(changed[:_LISTED])
            pairs = list(zip(chains, checkpoint.snapshots(chains[0].kernels.holds_object), strict=True))
            is_exact = (
                not differing
                and origin["releases"] == self.origin["releases"]
                and all(
                    snapshot.fitting_paths(chain, self.paths, each) == self.paths for chain, each in pairs
                )
            )
            restore = snapshot.restore if is_exact else migration.restore_states
            for chain, taken in pairs:
                try:
                    restore(chain, self.paths, taken)
                except InputError:
                    raise checkpoint.mismatch_error(differing or ["space"]) from None
            self.coordinator.resume(header["ensemble"])
        costs = chains[0].problem.costs if origin["releases"] != self.origin["releases"] else ()
        slack = sum(abs(weight) * cost.slack for cost, weight in costs)
        if self.user_data.exists:
            self._verify_costs(*pairs[0], restore, slack)
        if not is_exact:
            self._verify_migration(differing, slack)

    def _verify_costs(
        self, chain: Chain, taken: snapshot.Snapshot, restore: Callable[..., None], slack: float
    ) -> None:
        """No digest sees a file or a database that a function reads."""
        if probes.start_has_changed(chain, taken, slack) or probes.states_have_changed(
            chain, taken, lambda copy: restore(copy, self.paths, taken), slack
        ):
            raise self.checkpoint.mismatch_error(["what its states cost"])

    def _verify_migration(self, differing: list[str], slack: float) -> None:
        """Where digests cannot tell whether the data are the same, compare the stored states' costs."""
        costs_agree = [migration.cost_is_unchanged(chain, slack) for chain in self.coordinator.chains]
        if not all(costs_agree) and (suspects := [name for name in differing if name in DATA]):
            raise self.checkpoint.mismatch_error(suspects)
        if differing or self.coordinator.running:
            writers = format_releases(self.checkpoint.header["origin"]["releases"])
            doubt = f" Check that you have not changed its {', '.join(differing)}." if differing else ""
            warnings.warn(
                f"{self.checkpoint.path} was written by other code or on another processor ({writers}). The run "
                f"goes on from its states, but will not end exactly as an unbroken one would.{doubt}",
                MetannealWarning,
                stacklevel=7,
            )

    def save_if_due(self, is_last: bool) -> None:
        began = clock()
        is_due = is_last or began >= self.next_write
        if is_due or began >= self.next_snapshot:
            self.unwritten = self._take()
            self.next_snapshot = began + (clock() - began) / _SNAPSHOT_SHARE
        if is_due:
            self.flush(is_last)

    def flush(self, is_last: bool) -> None:
        if self.unwritten:
            with self.checkpoint.warning_if_unwritable():
                self._write(self.unwritten, is_last)
        self.unwritten, self.next_write = None, clock() + self.interval

    def _write(self, taken: Any, is_last: bool) -> None:
        run, snapshots = taken
        self.checkpoint.write(run | {"user_data": self.user_data.saved(is_last)}, snapshots)

    def _take(self) -> tuple[dict[str, Any], list[snapshot.Snapshot]]:
        coordinator = self.coordinator
        run = {
            "seed": coordinator.settings.seed,
            "identity": self.identity,
            "origin": self.origin,
            "ensemble": coordinator.saved(),
        }
        return run, [snapshot.take(chain, self.paths) for chain in coordinator.chains]
