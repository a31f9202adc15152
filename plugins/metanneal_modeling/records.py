"""Finds each variable's part of an earlier plan: a solution, its dict, or values by name."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError, suggest
from metanneal_modeling.plans import Plan, Record, plans_of
from metanneal_modeling.variables import VariableKind

FORMAT = "metanneal plan 1"


def named(name: Any, variables: Sequence[VariableKind]) -> VariableKind:
    by_name = {each.name: each for each in variables}
    if not isinstance(name, str) or name not in by_name:
        raise InputError(f"The model has no variable named {name!r:.60}. {suggest(str(name), by_name)}")
    return by_name[name]


def records_of(variables: Sequence[VariableKind], plan: Plan) -> dict[str, Record]:
    own = (each for each in variables if not each.is_added_by_model)
    return {
        each.name: {"kind": each.noun, "shape": each.shape, **plans_of(each).record(plan)} for each in own
    }


def is_recorded(plan: Any) -> bool:
    is_dict = (
        isinstance(plan, Mapping) and isinstance(form := plan.get("format"), str) and "metanneal" in form
    )
    return is_dict or hasattr(plan, "records")


def matched(plan: Any, variables: Sequence[VariableKind]) -> dict[VariableKind, Record]:
    """By name. Where a name is missing, those of one kind pair up in their order."""
    records = plan.records() if hasattr(plan, "records") else _checked(plan)
    variables = [each for each in variables if not each.is_added_by_model]
    has_name = {
        name: not re.fullmatch(rf"{re.escape(each['kind'])}_\d+", name) for name, each in records.items()
    }
    pairs = {each: each.name for each in variables if has_name.get(each.name)}
    for kind in dict.fromkeys(each["kind"] for each in records.values()):
        own = [name for name, each in records.items() if each["kind"] == kind and name not in pairs.values()]
        others = [each for each in variables if each.noun == kind and each not in pairs]
        for name, other in itertools.product(filter(has_name.get, own), others):
            if other.is_named and tuple(records[name]["shape"]) == other.shape:
                raise InputError(
                    f"The start has {name!r}, and the model has {other.name!r} instead. If they are the same, "
                    "give them one name. If not, pass a dict from the model's names to values as start=."
                )
        unnamed = [name for name in own if not has_name[name]], [each for each in others if not each.is_named]
        in_order = zip(*(unnamed if all(unnamed) else (own, others)), strict=False)
        pairs |= {other: name for name, other in in_order if not (has_name[name] and other.is_named)}
    if not pairs:
        raise InputError(
            "The start has none of the model's variables. Give them the same names in both models."
        )
    for variable, name in pairs.items():
        if records[name]["kind"] != variable.noun:
            raise InputError(
                f"The start has {name} as {records[name]['kind']}, where the model has {variable.noun}. "
                "Give the new variable another name."
            )
        try:
            plans_of(variable).known(records[name])
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise (error if isinstance(error, InputError) else _damaged_plan()) from None
    return {each: records[pairs[each]] for each in variables if each in pairs}


def values_in(plan: Any, handles: Mapping[VariableKind, Any]) -> dict[VariableKind, Any]:
    """For a dict from variables, or their names, to values as users write them."""
    if not isinstance(plan, Mapping):
        raise InputTypeError(
            f"A plan is a solution, its to_dict(), or a dict from variables to values, not {plan!r:.60}."
        )
    by_handle = {id(handle): each for each, handle in handles.items()}
    found = {by_handle.get(id(key)) or named(key, list(handles)): value for key, value in plan.items()}
    return {each: found[each] for each in handles if each in found}


def is_plan(value: Any, handles: Mapping[VariableKind, Any]) -> bool:
    """Whether it has the values of a model's variables, and is not itself the value of one."""
    if is_recorded(value):
        return True
    if not isinstance(value, Mapping):
        return False
    names, ids = {each.name for each in handles}, set(map(id, handles.values()))
    return any(id(key) in ids or (isinstance(key, str) and key in names) for key in value)


def _damaged_plan() -> InputError:
    return InputError(
        "This dict is not as Solution.to_dict() wrote it. Store it again, and leave it as it is."
    )


def _checked(plan: Mapping[str, Any]) -> dict[str, Record]:
    if plan["format"] != FORMAT:
        raise InputError(
            f"This plan has the format {plan['format']!r:.40}, and not {FORMAT!r}. Upgrade metanneal."
        )
    records = plan.get("variables")
    if not isinstance(records, dict) or not all(
        isinstance(each, dict) and isinstance(each.get("kind"), str) and np.iterable(each.get("shape"))
        for each in records.values()
    ):
        raise _damaged_plan()
    return records
