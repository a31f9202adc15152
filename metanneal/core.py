"""The core's own parts, offered through the same hooks as any plugin's. Their names are bare."""

from typing import Any

from metanneal.parts import acceptance, anisotropy, schedules, visiting
from metanneal.registry import hookimpl


@hookimpl
def metanneal_schedules() -> dict[str, Any]:
    return {
        "auto": schedules.Auto,
        "constant": schedules.Constant,
        "geometric": schedules.Geometric,
        "linear": schedules.Linear,
        "logarithmic": schedules.Logarithmic,
        "fast": schedules.Fast,
        "generalized": schedules.Generalized,
        "oscillating": schedules.Oscillating,
    }


@hookimpl
def metanneal_acceptances() -> dict[str, Any]:
    return {
        "metropolis": acceptance.Metropolis,
        "barker": acceptance.Barker,
        "generalized_metropolis": acceptance.GeneralizedMetropolis,
        "threshold": acceptance.Threshold,
        "greedy": acceptance.Greedy,
    }


@hookimpl
def metanneal_visiting() -> dict[str, Any]:
    return {
        "gaussian": visiting.Gaussian,
        "cauchy": visiting.Cauchy,
        "tsallis": visiting.Tsallis,
        "uniform": visiting.Uniform,
    }


@hookimpl
def metanneal_anisotropies() -> dict[str, Any]:
    return {"isotropic": anisotropy.Isotropic, "weight_based": anisotropy.WeightBased}


def _c_header(arithmetic: str = "integer", inputs: str = "float") -> Any:
    """One C99 header that needs no library and allocates nothing."""
    from metanneal.learning.exporters.c import CHeader

    return CHeader(arithmetic, inputs)


def _onnx_model(arithmetic: str = "double") -> Any:
    """An ONNX model with the scaling, category codes and labels built in."""
    from metanneal.learning.exporters.onnx_model import OnnxModel

    return OnnxModel(arithmetic)


@hookimpl
def metanneal_exporters() -> dict[str, Any]:
    return {"c": _c_header, "onnx": _onnx_model}


@hookimpl
def metanneal_readers() -> dict[str, Any]:
    from metanneal.problem_files import read_problem

    return {"toml": read_problem}


@hookimpl
def metanneal_models() -> dict[str, Any]:
    from metanneal.learning.baselines import BASELINES
    from metanneal.learning.sized_baselines import SIZED_BASELINES

    return BASELINES | SIZED_BASELINES
