"""Renders the C source of the header, and of the program that verifies it."""

import hashlib
import math
import re
import textwrap
from typing import Any

import attrs
import jinja2
import numpy as np

from metanneal.errors import InputError
from metanneal.learning.encoding import MAX_INPUT, Categorical, Numeric
from metanneal.learning.exporters.c.constants import constants_of, floats
from metanneal.learning.exporters.c.features import guess_checks, marker_conditions, remarks
from metanneal.learning.exporters.c.fixed_source import fixed_body
from metanneal.learning.exporters.c.program import program_of
from metanneal.learning.exporters.c.windows import window_values
from metanneal.learning.exporters.compatibility import check_resolution, tanh_saturation
from metanneal.learning.fixed_point import FixedPointNetwork
from metanneal.learning.network import Network

_MAX_STRING_LENGTH = 4095
"""The longest string literal that C99 compilers must accept."""
_AVR_READS = {1: "byte", 2: "word", 4: "dword"}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def header(network: Network, name: str, arithmetic: str, feature_type: str) -> str:
    check_resolution(network)
    if arithmetic == "fixed" or isinstance(network, FixedPointNetwork):
        body = fixed_body(network)
    elif network.encoding.windows:
        raise InputError(
            "C export computes the features of a window only in fixed point. Fit a compact model, or export "
            "int8 or ternary weights with arithmetic='fixed'."
        )
    else:
        body = _real_body(network, arithmetic)
    labels = [] if network.classes is None else [str(label) for label in network.classes]
    if any(len(_utf8(label)) > _MAX_STRING_LENGTH for label in labels):
        raise InputError(
            f"C export does not support a label of over {_MAX_STRING_LENGTH:,} bytes. Shorten it."
        )
    body["read"] |= set(np.flatnonzero(network.used_columns).tolist())
    markers = marker_conditions(network, sorted(body["read"]), feature_type == "float")
    windows = network.encoding.windows
    body |= window_values(windows, labels) if windows else {"windows": None}

    def feature(at: Any) -> str:
        if windows:
            return "{}_feature(features, {}, {})".format(name, *body["words"][at])
        return f"{name}_feature(features, {at})" if markers else f"features[{at}]"

    text = _TEMPLATES.get_template("header.h.jinja").render(
        name=name,
        network=network,
        labels=labels,
        feature_type=feature_type,
        markers=markers,
        checks=guess_checks(network, feature_type == "float"),
        largest_table=max((array.nbytes for array in body["arrays"].values()), default=0),
        feature=feature,
        remarks=remarks,
        unit=_unit,
        storage=_storage,
        quoted=quoted,
        literal=literal,
        declaration=declaration,
        **body,
    )
    # The guard includes a hash, so two models of one name fail to compile instead of one being skipped.
    guard = f"{name}_H_{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    return f"#ifndef {guard}\n#define {guard}\n\n{text}\n#endif\n"


def _real_body(network: Network, arithmetic: str) -> dict[str, Any]:
    """The values that the template needs for an arithmetic with exponents."""
    program = program_of(network)
    last = program.stages[-1]
    # A classifier's final tanh does not change the order of its scores, so only NAME_scores computes it.
    final_tanh = attrs.evolve(last) if network.classes is not None and last.activation == "tanh" else None
    if final_tanh:
        last.activation = "identity"
    tables, (max_fraction, max_power) = constants_of(network, program), math.frexp(MAX_INPUT)
    widths = [len(stage.weights) for stage in program.stages] + [last.units]
    buffers = {"even": max(widths[::2]), "odd": max(widths[1::2])}
    return {
        "body": "real.h.jinja",
        "arrays": tables.arrays,
        "read": {each.position for each in program.inputs},
        "score_scale": network.sharpness * program.gain,
        "arithmetic": arithmetic,
        "stages": program.stages,
        "kinds": [each.kind for each in program.inputs],
        "tables": tables,
        "final_tanh": final_tanh,
        "limit": tanh_saturation() / last.gain if final_tanh and last.units > 1 else None,
        "buffers": buffers,
        "stack": (4 if arithmetic == "float" else 8) * sum(buffers.values()),
        "max_input": MAX_INPUT,
        "max_digits": round(max_fraction * 2**31),
        "max_power": max_power - 31,
    }


def driver(network: Network, name: str, feature_type: str, asks_for_guesses: bool) -> str:
    template = _TEMPLATES.get_template("driver.c.jinja")
    return template.render(
        windows=network.encoding.windows,
        name=name,
        outputs=len(network.outputs),
        feature_type=feature_type,
        asks_for_guesses=asks_for_guesses,
    )


def _unit(column: Numeric | Categorical) -> str:
    unit = getattr(column, "unit", "")
    return ' in "%" (45 for 45%)' if unit == "%" else f" in {quoted(unit, True)}" if unit else ""


def _storage(array: np.ndarray) -> str:
    """How an AVR reads an element, and its type."""
    return "float, float" if array.dtype == np.float32 else f"{_AVR_READS[array.itemsize]}, {array.dtype}_t"


def quoted(text: str, keep_accents: bool = False) -> str:
    """A C string that is also safe inside a comment, where accents can stay as they are."""

    def escape(character: str) -> str:
        if character in '"\\':
            return "\\" + character
        if character.isprintable() and (keep_accents or character.isascii()):
            return character
        return "".join(f"\\{byte:03o}" for byte in _utf8(character))

    escaped = re.sub(r"(?<=\?)\?", r"\\?", "".join(map(escape, text)))  # No trigraphs.
    return '"' + re.sub(r"(?<=/)\*|\*(?=/)", r"\\052", escaped) + '"'


def literal(value: float) -> str:
    return f"{floats([value])[0]!s}f"


def declaration(name: str, table: str, array: np.ndarray) -> str:
    is_float = array.dtype == np.float32
    values = ", ".join(f"{value!s}f" if is_float else str(value) for value in array)
    lines = textwrap.fill(
        values, 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
    element = "float" if is_float else f"{array.dtype}_t"
    return f"static const {element} {name}_{table}[{array.size}] {name}_FLASH = {{\n{lines}\n}};"


def _utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
