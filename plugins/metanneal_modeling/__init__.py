"""State a problem in NumPy notation, and get compiled deltas and moves."""

from typing import Any

from metanneal import hookimpl
from metanneal_modeling.kinds.arrays import balance, elements, grids, groups, pivot, quantities, together
from metanneal_modeling.kinds.arrays.variable import bits, choices, integers, reals
from metanneal_modeling.kinds.lists.kind import lists
from metanneal_modeling.kinds.lists.search import moves as on_lists
from metanneal_modeling.kinds.lists.search.reload_moves import MoveReload, MoveTrip
from metanneal_modeling.kinds.lists.search.ruin_recreate import ReinsertItems, RuinRecreate
from metanneal_modeling.kinds.orderings import moves as on_orderings
from metanneal_modeling.kinds.orderings.variable import permutation, subset
from metanneal_modeling.kinds.schedules import moves as on_schedules
from metanneal_modeling.kinds.schedules.arguments import schedule
from metanneal_modeling.kinds.schedules.insertion_moves import ReinsertJob, ReinsertTask
from metanneal_modeling.kinds.schedules.resource_moves import Justify, OvertakeTask
from metanneal_modeling.kinds.schedules.restoring import RestoreTasks
from metanneal_modeling.kinds.schedules.waiting_moves import DelayTask, LevelTasks
from metanneal_modeling.kinds.screening.move import Screen
from metanneal_modeling.model import Model
from metanneal_modeling.operations.accumulate import Accumulate
from metanneal_modeling.operations.apply import Apply
from metanneal_modeling.operations.bincount import Bincount
from metanneal_modeling.operations.concatenate import Concatenate
from metanneal_modeling.operations.elementwise import ufunc
from metanneal_modeling.operations.lookup import Lookup
from metanneal_modeling.operations.reduce import reduction
from metanneal_modeling.operations.view import View
from metanneal_modeling.readers.dimacs import dimacs
from metanneal_modeling.readers.flexible_job_shop import flexible_job_shop
from metanneal_modeling.readers.job_shop import job_shop
from metanneal_modeling.readers.li_lim import li_lim
from metanneal_modeling.readers.projects import patterson, psplib
from metanneal_modeling.readers.qaplib import qaplib
from metanneal_modeling.readers.solomon import solomon
from metanneal_modeling.readers.vrplib import vrplib

__all__ = ["Model"]


@hookimpl
def metanneal_variables() -> dict[str, Any]:
    return {
        "bits": bits,
        "choices": choices,
        "integers": integers,
        "reals": reals,
        "permutation": permutation,
        "subset": subset,
        "lists": lists,
        "schedule": schedule,
    }


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return {
        "assign": elements.Assign,
        "swap": elements.Swap,
        "swap_related": elements.SwapRelated,
        "eject": elements.Eject,
        "screen": Screen,
        "assign_together": together.AssignTogether,
        "swap_together": together.SwapTogether,
        "balance": balance.Balance,
        "pivot": pivot.Pivot,
        "regroup": groups.Regroup,
        "fill": grids.Fill,
        "swap_lines": grids.SwapLines,
        "swap_stretches": grids.SwapStretches,
        "exchange": on_orderings.Exchange,
        "reverse": on_orderings.Reverse,
        "insert": on_orderings.Insert,
        "replace": on_orderings.Replace,
        "shift": quantities.Shift,
        "transfer": quantities.Transfer,
        "extrapolate": quantities.Extrapolate,
        "relocate": on_lists.Relocate,
        "swap_items": on_lists.SwapItems,
        "reverse_items": on_lists.ReverseItems,
        "exchange_tails": on_lists.ExchangeTails,
        "move_reload": MoveReload,
        "move_trip": MoveTrip,
        "reinsert_items": ReinsertItems,
        "ruin_recreate": RuinRecreate,
        "shorten_longest_path": on_schedules.ShortenLongestPath,
        "advance_task": on_schedules.AdvanceTask,
        "shift_task": on_schedules.ShiftTask,
        "reassign_task": on_schedules.ReassignTask,
        "reinsert_task": ReinsertTask,
        "reinsert_job": ReinsertJob,
        "justify": Justify,
        "overtake_task": OvertakeTask,
        "delay_task": DelayTask,
        "restore_tasks": RestoreTasks,
        "level_tasks": LevelTasks,
    }


@hookimpl
def metanneal_readers() -> dict[str, Any]:
    return {
        "vrplib": vrplib,
        "solomon": solomon,
        "li_lim": li_lim,
        "job_shop": job_shop,
        "flexible_job_shop": flexible_job_shop,
        "psplib": psplib,
        "patterson": patterson,
        "qaplib": qaplib,
        "dimacs": dimacs,
    }


@hookimpl
def metanneal_operations() -> dict[str, Any]:
    return {
        "ufunc": ufunc,
        "reduce": reduction,
        "accumulate": Accumulate,
        "bincount": Bincount,
        "concatenate": Concatenate,
        "view": View,
        "lookup": Lookup,
        "apply": Apply,
    }


@hookimpl
def metanneal_warm_ups() -> dict[str, Any]:
    from metanneal_modeling.warm_ups import WARM_UPS

    return WARM_UPS
