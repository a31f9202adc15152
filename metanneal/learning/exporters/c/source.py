"""Renders the C source of the header, and of the program that verifies it."""

import hashlib
import re
import textwrap

import jinja2
import numpy as np

from metanneal.errors import InputError
from metanneal.learning.exporters.c.constants import constants_of, floats
from metanneal.learning.exporters.c.program import Program, program_of
from metanneal.learning.exporters.compatibility import check_resolution, tanh_saturation
from metanneal.learning.network import Network

_MAX_STRING_LENGTH = 4095
"""The longest string literal that C99 compilers must accept."""

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def header(network: Network, name: str, arithmetic: str) -> str:
    program = program_of(network)
    check_resolution(network)
    limit = _drop_last_tanh(network, program)
    tables = constants_of(network, program)
    labels = [] if network.classes is None else [str(label) for label in network.classes]
    if any(len(_utf8(label)) > _MAX_STRING_LENGTH for label in labels):
        raise InputError(
            f"C export does not support a label of over {_MAX_STRING_LENGTH:,} bytes. Shorten it."
        )
    widths = [len(stage.weights) for stage in program.stages] + [program.stages[-1].units]
    text = _TEMPLATES.get_template("header.h.jinja").render(
        name=name,
        arithmetic=arithmetic,
        network=network,
        labels=labels,
        stages=program.stages,
        kinds=[each.kind for each in program.inputs],
        read={each.position for each in program.inputs},
        tables=tables,
        limit=limit,
        buffers={"even": max(widths[::2]), "odd": max(widths[1::2])},
        quoted=quoted,
        literal=literal,
        declaration=declaration,
    )
    # The guard includes a hash, so two models of one name fail to compile instead of one being skipped.
    guard = f"{name}_H_{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    return f"#ifndef {guard}\n#define {guard}\n\n{text}\n#endif\n"


def driver(network: Network, name: str) -> str:
    return _TEMPLATES.get_template("driver.c.jinja").render(name=name, outputs=len(network.outputs))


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


def declaration(name: str, array: np.ndarray) -> str:
    is_float = array.dtype == np.float32
    values = ", ".join(f"{value!s}f" if is_float else str(value) for value in array)
    lines = textwrap.fill(
        values, 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
    return (
        f"static const {'float' if is_float else f'{array.dtype}_t'} {name}[{array.size}] = {{\n{lines}\n}};"
    )


def _utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _drop_last_tanh(network: Network, program: Program) -> float | None:
    """Remove a classifier's final tanh, which does not change the order of the scores.

    Return the sum at which tanh would saturate, if it matters: scores beyond it must still tie.
    """
    last = program.stages[-1]
    if network.classes is None or last.activation != "tanh":
        return None
    last.activation = "identity"
    return tanh_saturation() / last.gain if last.units > 1 else None
