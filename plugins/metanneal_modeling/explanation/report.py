"""`Explanation`: the findings about a solution, as text and as a dict."""

from typing import Any

import attrs

from metanneal_modeling.explanation.conflict import Conflict
from metanneal_modeling.explanation.findings import Absence, Elements
from metanneal_modeling.labels.meaning import text_of
from metanneal_modeling.plans import as_json
from metanneal_modeling.rules import Violation, bracketed
from metanneal_modeling.summary import section

_LISTED = 5


def _at(elements: Elements) -> str:
    if not elements or not elements[0]:
        return ""
    more = f", and {len(elements) - _LISTED:,} more" * (len(elements) > _LISTED)
    return f", at {', '.join(map(bracketed, elements[:_LISTED]))}{more}"


def _reason(absence: Absence) -> str:
    if absence.rules:
        return f"kept out by {' or '.join(absence.rules)}"
    if absence.rise is None:
        return "absent through other choices of the plan"
    if absence.rise < 0:
        return f"it fits, and would gain {-absence.rise:.6g}. Try more seconds."
    return (
        f"it fits, but the objective would be worse by {absence.rise:.6g}"
        if absence.rise
        else "it fits, and gains nothing"
    )


@attrs.frozen(eq=False, repr=False)
class Explanation:
    """What `Solution.explain` returns. Print it to read it."""

    costs: dict[str, Any]
    """What each soft rule costs."""
    tight: dict[str, Elements]
    """For each inequality that has no room to spare somewhere, the labels or indices of those elements."""
    _headline: str
    _paid: dict[str, Elements]
    _absences: list[Absence]
    _violations: tuple[Violation, ...]
    _conflict: Conflict | None
    _is_impossible: bool

    @property
    def left_out(self) -> dict[tuple[str, Any], list[str]]:
        """By the variable's name and the label of what is absent: the rules that keep it out, if any."""
        return {(each.variable, each.label): each.rules for each in self._absences}

    @property
    def conflict(self) -> list[str]:
        """The names of a few rules that the search could not meet together. Empty if it found no such set."""
        return self._conflict.names if self._conflict else []

    @property
    def proved(self) -> bool:
        """Whether no plan can meet the rules in `conflict`."""
        return bool(self._conflict and self._conflict.is_proved)

    def to_dict(self) -> dict[str, Any]:
        """The same in what JSON can hold."""
        left_out = [
            {
                "variable": each.variable,
                "label": each.label,
                "rules": each.rules,
                "objective_worse_by": each.rise,
            }
            for each in self._absences
        ]
        broken = [
            {"name": each.name, "at": each.labels, "amounts": each.amounts} for each in self._violations
        ]
        found = {"feasible": not broken, "costs": self.costs, "paid_at": self._paid, "tight": self.tight}
        return as_json(
            found | {"left_out": left_out, "broken": broken, "conflict": self.conflict, "proved": self.proved}
        )

    def _verdict(self) -> list[str]:
        if self._conflict is None:
            return []
        if self._conflict.has_found_a_plan:
            return ["The rules do not conflict: a further search met them all. Try more seconds."]
        if not self.conflict:
            return [
                "No small set of rules in conflict was found."
                + " Try more seconds." * (not self._is_impossible)
            ]
        found = "No plan meets" if self.proved else "The search found no plan that meets"
        proof = "That is proved." if self.proved else "That is not proved."
        if len(self.conflict) == 1:
            return [f"{found} the rule {self.conflict[0]}, within the bounds and pins. {proof} Ease it."]
        return [
            *section(f"{found} these rules together", self.conflict),
            f"{proof} Without any one of them, the others were met.",
        ]

    def __repr__(self) -> str:
        costs = sorted(self.costs.items(), key=lambda each: -each[1])
        absent = [f"{each.variable} {text_of(each.label)}: {_reason(each)}" for each in self._absences]
        lines = [
            self._headline,
            *section("It breaks", list(map(str, self._violations)), "more rules"),
            *self._verdict(),
            *section(
                "Soft rules cost", [f"{name}: {cost:.10g}{_at(self._paid[name])}" for name, cost in costs]
            ),
            *section("No room to spare", [f"{name}{_at(elements)}" for name, elements in self.tight.items()]),
            *section("Left out, as found by trying each with the rest of the plan unchanged", absent),
        ]
        return "\n".join(lines)
