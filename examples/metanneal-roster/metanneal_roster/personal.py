"""Costs that add up over people. A change touches one or two rows, and only those are scored again."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Cost, Setup, check_number, check_whole, copy_state, number, whole
from metanneal_roster.spaces import OFF, Assignment, Exchange, Rota, position


class _OverPeople(NamedTuple):
    rule: Any
    """A kernel with the method `score(person, row)`."""
    scores: np.ndarray
    pending: np.ndarray
    row: np.ndarray

    def evaluate(self, state: np.ndarray) -> float:
        total = 0.0
        for person in range(len(state)):
            total += self.rule.score(person, state[person])
        return total

    def refresh(self, state: np.ndarray) -> float:
        for person in range(len(state)):
            self.scores[person] = self.rule.score(person, state[person])
        return self.scores.sum()

    def rise(self, person: int) -> float:
        """If this person worked `self.row`."""
        self.pending[person] = self.rule.score(person, self.row)
        return self.pending[person] - self.scores[person]

    def delta_assign(self, state: np.ndarray, change: Assignment) -> float:
        person, day, shift = change
        copy_state(state[person], self.row)
        self.row[day] = shift
        return self.rise(person)

    def commit_assign(self, state: np.ndarray, change: Assignment) -> None:
        self.scores[change[0]] = self.pending[change[0]]

    def delta_trade(self, state: np.ndarray, change: Exchange) -> float:
        one, other, first, end = change
        total = 0.0
        for taker, giver in ((one, other), (other, one)):
            for day in range(len(self.row)):
                self.row[day] = state[giver if first <= day < end else taker, day]
            total += self.rise(taker)
        return total

    def commit_trade(self, state: np.ndarray, change: Exchange) -> None:
        for person in (change[0], change[1]):
            self.scores[person] = self.pending[person]


def _over_people(rule: Any, rota: Rota) -> _OverPeople:
    people = len(rota.staff)
    return _OverPeople(rule, np.zeros(people), np.zeros(people), np.zeros(rota.days, np.int64))


class _RestRule(NamedTuple):
    too_soon: np.ndarray

    def score(self, person: int, row: np.ndarray) -> int:
        breaches = 0
        for day in range(1, len(row)):
            breaches += self.too_soon[row[day - 1], row[day]]
        return breaches


@attrs.frozen
class Rest(Cost):
    """The number of shifts that begin less than `hours` after the end of the day before's."""

    hours: float = attrs.field(default=11, validator=number(at_least=0, below=24))

    space_type = Rota

    def kernel(self, setup: Setup) -> Any:
        starts, ends = np.transpose(list(setup.space.shifts.values()))
        too_soon = np.zeros((len(starts) + 1,) * 2, np.int64)
        too_soon[1:, 1:] = 24 + starts - ends[:, None] < self.hours
        return _over_people(_RestRule(too_soon), setup.space)


class _DaysOffRule(NamedTuple):
    on_leave: np.ndarray
    most_in_a_row: int

    def score(self, person: int, row: np.ndarray) -> int:
        breaches = streak = 0
        for day in range(len(row)):
            works = int(row[day] != OFF)
            streak = works * (streak + 1)
            breaches += int(streak > self.most_in_a_row) + works * self.on_leave[person, day]
        return breaches


@attrs.frozen(eq=False)
class DaysOff(Cost):
    """The number of shifts worked on leave, or after `most_in_a_row` working days.

    `leave` maps a person to a list of days.
    """

    most_in_a_row: int = attrs.field(default=5, validator=whole(1))
    leave: Mapping[str, Sequence[int]] = attrs.field(factory=dict, converter=dict)

    space_type = Rota

    def kernel(self, setup: Setup) -> Any:
        rota = setup.space
        on_leave = np.zeros((len(rota.staff), rota.days), np.int64)
        for name, days in self.leave.items():
            person = position(name, rota.staff, "person")
            for day in np.ravel(days).tolist():
                on_leave[person, check_whole(f"A day of {name}'s leave", day, 0, rota.days - 1)] = 1
        return _over_people(_DaysOffRule(on_leave, self.most_in_a_row), rota)


class _FairnessRule(NamedTuple):
    credit: np.ndarray
    owed: np.ndarray

    def score(self, person: int, row: np.ndarray) -> float:
        balance = -self.owed[person]
        for day in range(len(row)):
            balance += self.credit[day, row[day]]
        return balance * balance


@attrs.frozen(eq=False)
class Fairness(Cost):
    """The sum of squares of each person's hours over or under contract.

    A contract is `weekly_hours`, unless `part_time` has the person's own. An hour of a Saturday's or a
    Sunday's shift counts as `weekend` hours.
    """

    weekly_hours: float = attrs.field(default=36, validator=number(at_least=0))
    part_time: Mapping[str, float] = attrs.field(factory=dict, converter=dict)
    weekend: float = attrs.field(default=1.5, validator=number(at_least=0))

    space_type = Rota

    def kernel(self, setup: Setup) -> Any:
        rota = setup.space
        weekly = np.full(len(rota.staff), self.weekly_hours)
        for name, hours in self.part_time.items():
            weekly[position(name, rota.staff, "person")] = check_number(f"{name}'s hours", hours, at_least=0)
        lengths = [0, *(end - start for start, end in rota.shifts.values())]
        credit = np.outer(np.where(np.arange(rota.days) % 7 >= 5, self.weekend, 1), lengths)
        return _over_people(_FairnessRule(credit, weekly * rota.days / 7), rota)
