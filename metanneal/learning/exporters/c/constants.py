"""A program's constants, as the arrays that its header declares."""

from collections.abc import Iterable

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning.exporters.c.program import Program, Stage
from metanneal.learning.network import Network

_MASK_CODE_BYTES = 24
"""The approximate size of the extra code that reads a bit mask."""


@attrs.frozen
class Constants:
    arrays: dict[str, np.ndarray]
    masked: frozenset[str]
    """The grids whose layers store a bit for each weight, and a value only for those that are not 0."""

    @property
    def bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())


def constants_of(network: Network, program: Program) -> Constants:
    numbers = [each for each in program.inputs if each.kind == "number"]
    arrays = {
        "positions": _indices([each.position for each in program.inputs]),
        "anchors": floats([each.anchor for each in numbers]),
        "gains": floats([each.gain for each in numbers]),
        "limits": floats([each.limit for each in numbers if each.limit < np.inf]),
        "codes": _indices([each.code for each in program.inputs[len(numbers) :]]),
    }
    masked = frozenset(grid for grid in ("float", "int8") if _mask_saves_space(grid, program.stages))
    for number, stage in enumerate(program.stages, 1):
        arrays |= {
            f"{name}{number}": array for name, array in _stage_arrays(stage, stage.grid in masked).items()
        }
    arrays["scales"] = floats([output.scale * program.gain for output in network.outputs])
    arrays["centers"] = floats([output.center for output in network.outputs])
    return Constants({name: array for name, array in arrays.items() if array.size}, masked)


def floats(values: Iterable[float] | np.ndarray) -> np.ndarray:
    exact, limits = np.array(values, dtype=np.float64).ravel(), np.finfo(np.float32)
    if not (np.abs(exact) <= limits.max).all():
        raise InputError(
            f"The constant {np.abs(exact).max():.3g} is beyond a 32-bit float, which C export uses. "
            "Rescale the columns and the target, and fit again."
        )
    return np.where(np.abs(exact) < limits.tiny, 0, exact).astype(np.float32)


def _indices(values: list[int] | np.ndarray) -> np.ndarray:
    return np.array(values, dtype=np.min_scalar_type(np.max(values, initial=0))).ravel()


def _mask_saves_space(grid: str, stages: list[Stage]) -> bool:
    size = 4 if grid == "float" else 1
    matrices = [stage.weights for stage in stages if stage.grid == grid]
    return sum(size * np.sum(each == 0) - each.size / 8 for each in matrices) > _MASK_CODE_BYTES


def _stage_arrays(stage: Stage, is_masked: bool) -> dict[str, np.ndarray]:
    arrays = {"pairs": _indices(stage.pairs), "biases": floats(stage.biases)}
    weights = stage.weights.T.ravel()
    present = weights != 0
    if stage.grid == "ternary":
        bits = np.column_stack((present, weights < 0))[np.column_stack((np.ones_like(present), present))]
        arrays["bits"] = np.packbits(bits, bitorder="little")
    else:
        if is_masked:
            arrays["bits"] = np.packbits(present, bitorder="little")
            weights = weights[present] if present.any() else weights[:1]
        arrays["weights"] = floats(weights) if stage.grid == "float" else weights.astype(np.int8)
    if stage.activation == "power_series" and stage.series is not None:
        arrays["series"] = floats(stage.series[::-1].T)
    return arrays
