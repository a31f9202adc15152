"""A schedule as people and programs keep it, which is by its start times."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.kinds.schedules.kernels import MISFITS, SPANS, STARTS
from metanneal_modeling.kinds.schedules.timing import NOT_BEFORE, PRESENT
from metanneal_modeling.kinds.schedules.waiting import LATEST_TIME
from metanneal_modeling.labels.meaning import AxisLabels, Meaning
from metanneal_modeling.labels.times import minutes_in
from metanneal_modeling.labels.values import conformed, in_pandas
from metanneal_modeling.plans import Plan, Plans, Record, as_json, recorded
from metanneal_modeling.variables import broadcast

_ROUNDING = 1e-9


class SchedulePlans(Plans):
    def _starts_and_presence(self, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        times, present = Evaluator([self.variable.times(), self.variable.present])(*plan)
        return times[STARTS], present > 0

    def shown(self, plan: Plan) -> Any:
        return in_pandas(self._starts_and_presence(plan)[0], self.meaning)

    def frame(self, handle: Any, solution: Any) -> Any:
        """A row for each task that is present, in the order of their starts. Named levels get a column each."""
        import pandas as pd

        variable, names = self.variable, self.variable.names
        machines, present = Evaluator([variable.machines, variable.present])(solution.result.state)
        machines = variable.machine_labels[machines]
        columns = {
            "task": np.arange(variable.size) if names.tasks is None else names.tasks.to_flat_index(),
            "machine": machines if names.machines is None else names.machines.to_flat_index()[machines],
            **{name: pd.Series(solution[getattr(handle, name)]).array for name in ("start", "end")},
        }
        frame = pd.DataFrame(columns).drop(columns=["machine"] * (not variable.timing.shop.has_machines))
        levels = [] if names.tasks is None else list(names.tasks.names)
        if len(levels) > 1 and all(levels) and len({*levels, *frame}) == len(levels) + frame.shape[1]:
            frame = names.tasks.to_frame(index=False).join(frame.drop(columns="task"))
        return frame[present > 0].sort_values("start", kind="stable", ignore_index=True)

    def record(self, plan: Plan) -> Record:
        (starts, present), time = self._starts_and_presence(plan), self.meaning.time
        values = [
            start if is_present else None for start, is_present in zip(starts.tolist(), present, strict=True)
        ]
        origin = as_json(time and time.origin)
        return {
            "axes": list(map(recorded, self.indexes)),
            "options": None,
            "origin": origin,
            "values": values,
        }

    def known(self, record: Record) -> np.ndarray:
        known, origin = super().known(record), self.meaning.time and self.meaning.time.origin
        if origin is None or not record.get("origin"):
            return known
        import pandas as pd

        return known + minutes_in(np.array(pd.Timestamp(record["origin"]), object), origin)

    def place(self, state: np.ndarray, record: Record, guide: Any) -> None:
        """A new task comes as soon as its predecessors have. One that waited waits again, where that may pay."""
        variable, known = self.variable, self.known(record)
        state[variable.cells] = variable.cells_for(np.nan_to_num(known, nan=-1.0))
        if waits := variable.timing.waiting.not_before.variable:
            state[waits.cells] = 0
            is_early = self._starts_and_presence(Plan(state))[0] < known
            state[waits.cells] = np.where(is_early & variable.timing.waiting.rewarded, known, 0).clip(
                0, LATEST_TIME
            )
            state[waits.cells] = state[waits.cells] if waits.is_real else np.floor(state[waits.cells])

    def write(self, plan: Plan, record: Record | None, value: Any) -> tuple[Plan, np.ndarray]:
        variable, node = self.variable, self.variable.times()
        inputs = Evaluator(node.args)(*plan)
        is_present = inputs[PRESENT] > 0
        record = self.record_of(value) if record is None else record
        if record is None:
            starts = broadcast("The plan", conformed(value, variable.meaning, variable.shape), variable.shape)
        else:
            starts = np.zeros(variable.size)
            starts[is_present] = self.whole(record, lambda array: array[is_present])
        starts = np.where(is_present, starts, 0)
        if not variable.timing.is_real and (starts % 1).any():
            raise InputError(
                f"The plan starts a task at {starts[starts % 1 > 0][0]:g}, but the times are whole numbers."
            )
        inputs[0] = plan.state[variable.cells] = variable.cells_for(starts)
        inputs[NOT_BEFORE], waiting = 1.0 * starts, variable.timing.waiting
        free = attrs.evolve(waiting, longest_wait=LATEST_TIME, horizon=waiting.horizon + starts.max())
        times = attrs.evolve(variable.timing, waiting=free).value(*inputs)
        delays = times[STARTS] - starts
        times[STARTS], times[MISFITS] = starts, times[MISFITS] * (delays == 0)
        times[SPANS] *= is_present
        given = *plan.given, (variable.timing, times.astype(float if variable.timing.is_real else np.int64))
        return Plan(plan.state, given), np.where(delays > _ROUNDING * abs(starts), delays, 0)

    def changes(self, handle: Any, record: Record) -> Any:
        self.variable.timing.waiting.old_starts = self.known(record)
        return super().changes(handle, record)

    def absences(
        self, handle: Any, plan: Plan, slopes: dict[Node, np.ndarray]
    ) -> Iterator[tuple[Any, Iterator[np.ndarray]]]:
        variable, presence = self.variable, Evaluator([self.variable.present])
        is_absent, switches = presence(plan.state)[0] == 0, dict[int, Any]()
        bits = (
            node.op.variable
            for node in in_order([variable.present])
            if getattr(node.op.variable, "is_binary", False)
        )
        for cell in (
            cell for each in bits for cell in each.first + np.flatnonzero(plan.state[each.cells] == 0)
        ):
            state = np.where(np.arange(len(plan.state)) == cell, 1, plan.state)
            is_added = is_absent & (presence(state)[0] > 0)
            switches |= dict.fromkeys(np.flatnonzero(is_added).tolist(), (state, is_added))
        labels = Meaning((AxisLabels(self.indexes[0]),))
        for task in np.flatnonzero(is_absent).tolist():
            yield (
                labels.describe([task])[0],
                self._with_job(plan, *switches[task]) if task in switches else iter(()),
            )

    def _with_job(self, plan: Plan, state: np.ndarray, is_added: np.ndarray) -> Iterator[np.ndarray]:
        """Behind all others, before all others, and among them."""
        starts = self._starts_and_presence(plan)[0]
        for time in (starts.max() + 1, -1, *np.quantile(starts, [0.25, 0.5, 0.75])):
            tried = state.copy()
            tried[self.variable.cells] = self.variable.cells_for(np.where(is_added, time, starts))
            yield tried
