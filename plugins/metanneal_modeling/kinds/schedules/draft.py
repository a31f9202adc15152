"""A move's own rough copy of a schedule, in which it lifts tasks off their machines and finds them better places."""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import Random, not_inlined, unsigned
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.schedules.options import Options
from metanneal_modeling.kinds.schedules.order import Order, move_within, sort_by
from metanneal_modeling.kinds.schedules.timetables import START
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import Editor

_MOST_LOAD_WEIGHT = 3.0
"""A unit of a machine's time counts up to this many of the path's, at random, since other tasks need it too."""
_NOISE = 0.3
"""As a share of the task's least duration."""


class Draft(NamedTuple):
    """It knows machines and precedences. A task's head is its start, and its tail the longest path from there on."""

    order: Order
    options: Options
    release: np.ndarray
    first_wait: int
    """The cell of the time before which task 0 does not start, if tasks wait."""
    keeps_times: bool
    """Whether other rules delay tasks too, so that none is expected to start earlier than it does."""
    tasks: np.ndarray
    machines: np.ndarray
    """The number after the last machine's stands for none."""
    durations: np.ndarray
    floors: np.ndarray
    heads: np.ndarray
    tails: np.ndarray
    by_machine: np.ndarray
    option_on: np.ndarray

    @not_inlined
    def copy(self, state: np.ndarray) -> None:
        order, times = self.order, self.order.times()
        if order.knows_causes:
            order.copy_by_start(state, self.tasks)
        else:
            order.copy_to(state, self.tasks)
        for task in range(len(self.tasks)):
            self.machines[task], self.durations[task] = order.machines[task], order.durations[task]
            self.floors[task] = times[task, START] if self.keeps_times else self.earliest(task)
            if not order.present[task] or (self.options.switches[task] != NONE and not order.durations[task]):
                self.leave_out(task, -1.0)

    def earliest(self, task: int) -> float:
        return max(self.release[task], self.order.not_before[task])

    def leave_out(self, task: int, floor: float) -> None:
        """It goes before all others with the floor -1, and behind them with a huge one."""
        self.machines[task], self.durations[task], self.floors[task] = len(self.option_on) - 1, 0, floor

    def lift(self, task: int) -> None:
        self.machines[task], self.floors[task] = len(self.option_on) - 1, self.earliest(task)
        if self.options.choices[task] != NONE or not self.order.durations[task]:
            self.durations[task] = math.inf
            for duration in self.options.durations[task]:
                self.durations[task] = min(self.durations[task], duration)
        else:
            self.durations[task] = self.order.durations[task]

    @not_inlined
    def find_heads(self) -> None:
        heads, durations, free, none = self.heads, self.durations, self.by_machine, len(self.option_on) - 1
        free[:] = -1.0
        for entry in self.tasks:
            task, machine = unsigned(entry), unsigned(self.machines[unsigned(entry)])
            head = max(self.floors[task], free[machine])
            for earlier in self.order.predecessors.of(entry):
                head = max(head, heads[unsigned(earlier)] + durations[unsigned(earlier)])
            heads[task], free[machine] = head, head + durations[task]
            free[none] = -1.0
        sort_by(self.tasks, heads)

    def find_tails(self) -> None:
        tails, behind, none = self.tails, self.by_machine, len(self.option_on) - 1
        behind[:] = 0.0
        for place in range(len(self.tasks) - 1, -1, -1):
            task = self.tasks[unsigned(place)]
            machine = unsigned(self.machines[unsigned(task)])
            tail = behind[machine]
            for later in self.order.successors.of(task):
                tail = max(tail, tails[unsigned(later)])
            tails[unsigned(task)] = behind[machine] = tail + self.durations[unsigned(task)]
            behind[none] = 0.0

    def window(self, task: int) -> tuple[int, int, int]:
        """Its place, and the first and last before which it may be put."""
        order, tasks = self.order, self.tasks
        order.mark_relatives(task)
        place = 0
        while tasks[unsigned(place)] != task:
            place += 1
        low, high = order.unmarked_around(tasks, place)
        return place, low, high + 1

    @not_inlined
    def insert(self, editor: Editor, state: np.ndarray, task: int, excluded: int, rng: Random) -> None:
        """Put a lifted task where the longest path through it is short, and it takes little of a machine's time."""
        self.find_heads()
        self.find_tails()
        editor.memory.counts[WORK] += 3 * len(self.tasks)
        options, tasks, free, option_on = self.options, self.tasks, self.by_machine, self.option_on
        cell, least = options.choices[task], self.durations[task]
        option_on[:], free[:] = NONE, self.heads[task]
        if cell == NONE:
            option_on[self.order.machines[task]] = 0
        else:
            for option in range(options.durations.shape[1]):
                machine, duration = options.machines[task, option], options.durations[task, option]
                is_better = (
                    option_on[machine] == NONE or duration < options.durations[task, option_on[machine]]
                )
                if duration < math.inf and machine != excluded and is_better:
                    option_on[machine] = option
        (own, low, high), rest = self.window(task), self.tails[task] - least
        load_weight, noise = _MOST_LOAD_WEIGHT * rng.uniform(), _NOISE * least
        best, best_place, best_machine, best_option = math.inf, own, NONE, NONE
        # After the tasks comes an end for each machine.
        for place in range(len(tasks) + len(option_on) - 1):
            other = tasks[unsigned(place)] if place < len(tasks) else NONE
            machine = self.machines[unsigned(other)] if other != NONE else place - len(tasks)
            option = option_on[unsigned(machine)]
            if option == NONE:
                continue
            if place >= low:
                duration = options.durations[task, option] if cell != NONE else least
                tail = max(rest, self.tails[unsigned(other)]) if other != NONE else rest
                score = free[machine] + (1 + load_weight) * duration + tail + noise * rng.uniform()
                if score < best:
                    best, best_place, best_machine, best_option = score, min(place, high), machine, option
            if place >= high:
                option_on[machine] = NONE
            else:
                free[machine] = max(free[machine], self.heads[other] + self.durations[other])
        if best_machine == NONE:
            self.machines[task] = self.order.machines[task]
            return
        move_within(tasks, own, best_place - (best_place > own))
        self.machines[task] = best_machine
        if cell != NONE:
            self.durations[task] = options.durations[task, best_option]
            editor.put(state, cell, best_option)
            if self.order.not_before[task] and rng.uniform() < 0.7:  # It waits until it can end when it did.
                wait = self.order.not_before[task] + self.order.durations[task] - self.durations[task]
                editor.put(state, self.first_wait + task, max(wait, 0.0))


def new_draft(order: Order, options: Options, variable: Schedule) -> Draft:
    size, timing, shop = variable.size, variable.timing, variable.timing.shop

    return Draft(
        order=order,
        options=options,
        release=read_only(shop.release),
        first_wait=getattr(timing.waiting.not_before.variable, "first", NONE),
        keeps_times=bool(
            timing.waiting.pins.variable or not shop.has_only_machines or shop.setups.tables.size
        ),
        tasks=np.zeros(size, np.int64),
        machines=np.zeros(size, np.int64),
        durations=np.zeros(size),
        floors=np.zeros(size),
        heads=np.zeros(size),
        tails=np.zeros(size),
        by_machine=np.zeros(shop.machine_count + 1),
        option_on=np.zeros(shop.machine_count + 1, np.int64),
    )
