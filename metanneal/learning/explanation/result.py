"""The `Explanation` that `metanneal.explain` returns, and its text and HTML forms."""

import base64
import html
import os
import re
import textwrap
from itertools import compress
from typing import Any

import attrs
import numpy as np

from metanneal.errors import plural
from metanneal.files import write_atomically
from metanneal.learning.encoding import Categorical, Numeric
from metanneal.learning.explanation.formulas import display_name, number
from metanneal.learning.explanation.units import Unit
from metanneal.learning.explanation.wiring import Wiring

_MAX_SMOOTH_TERMS = 80
"""Longer formulas of smooth units are unreadable, so they appear only in `to_dict`."""
_WIDTH = 100
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_UNBREAKABLE = re.compile(rf"(?:{_QUOTED}|\[(?:{_QUOTED}|[^]'\"])*\]|\([^()'\"]{{,32}}\)|[-+] |[<>]= |\S)+")


@attrs.frozen(eq=False, repr=False)
class Explanation:
    """A description of a trained network. Print it, show it in a notebook, or use its fields."""

    features: list[str]
    """The columns that a prediction can depend on."""
    unused_features: list[str]
    parameters: int
    bytes: int | None
    """The size of the constants in a C export, or None if the network cannot be exported to C."""
    bytes_by_purpose: dict[str, float]
    """How those bytes divide among weights, biases, columns, scaling and products. Packed bits give fractions."""
    multiplications: int | None
    """The multiplications for one prediction in C, apart from those inside tanh and power-series units."""
    units: list[Unit]
    """The hidden units that reach an output."""
    outputs: list[Unit]
    rules: dict[Any, str]
    """For each label, the Boolean rule that predicts it. Only networks of a few threshold units have rules."""
    _wiring: Wiring
    _whole: Wiring
    _codes: np.ndarray | None
    _targets: np.ndarray | None

    def graph(self) -> Any:
        """A networkx DiGraph of ("column", name) and ("unit", name). An edge's `weight` is the largest in magnitude."""
        return self._wiring.graph()

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw the network, and the decision boundary if it has two features, to a file or on a new pyplot figure."""
        from metanneal.engine.plots import format_of, picture
        from metanneal.learning.explanation.figure import figure_of

        if path is None:
            from matplotlib import pyplot

            return figure_of(self._wiring, self._whole, self._codes, self._targets, pyplot.figure)
        format = format_of(path)
        return write_atomically(
            path, picture(figure_of(self._wiring, self._whole, self._codes, self._targets), format)
        )

    def to_dict(self) -> dict[str, Any]:
        network = self._wiring.network
        return {
            "task": "regression" if network.classes is None else "classification",
            "classes": None if network.classes is None else network.classes.tolist(),
            "features": self.features,
            "unused_features": self.unused_features,
            "fills": self._fills(),
            "clipped_to": self._ranges(),
            "hidden_units": network.n_hidden_units,
            "parameters": self.parameters,
            "bytes": self.bytes,
            "bytes_by_purpose": self.bytes_by_purpose,
            "multiplications": self.multiplications,
            "units": [unit.to_dict() for unit in self.units],
            "outputs": [unit.to_dict() for unit in self.outputs],
            "rules": [{"label": label, "when": rule} for label, rule in self.rules.items()],
        }

    def __repr__(self) -> str:
        blocks = [
            "\n".join([textwrap.fill(sentence, _WIDTH), *map(_wrapped, lines)])
            for sentence, lines in self._sections()
        ]
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        from metanneal.engine.plots import picture
        from metanneal.learning.explanation.figure import figure_of

        style = "font-family: monospace; margin: 0 0 .3em 4em; text-indent: -2em"
        parts = [
            f"<p>{html.escape(sentence)}</p>"
            + "".join(f'<div style="{style}">{html.escape(line)}</div>' for line in lines)
            for sentence, lines in self._sections()
        ]
        drawing = base64.b64encode(
            picture(figure_of(self._wiring, self._whole, self._codes, self._targets), "png", 100)
        )
        image = (
            f'<img alt="The network" style="max-width: 100%" src="data:image/png;base64,{drawing.decode()}">'
        )
        # The classes keep Jupyter from reading dollar signs in names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}{image}</div>'

    def _sections(self) -> list[tuple[str, list[str]]]:
        """Return pairs of a heading and its lines. Text from the user appears only in the lines."""
        total = len(self.features) + len(self.unused_features)
        sections = [
            (self._size_sentence(), []),
            (f"It uses {len(self.features):,} of {total:,} features:", _listed(self.features)),
        ]
        if self.unused_features:
            sections.append(("It ignores:", _listed(self.unused_features)))
        if notes := self._wiring.network.glitch_notes():
            sections.append(("Its training data had glitches:", notes))
        if not self.outputs:
            return [*sections, ("Its units form a graph, which the drawing shows.", [])]
        is_smooth = any(unit.activation != "step" for unit in self.units)
        if is_smooth and sum(len(unit.formula.terms) for unit in self.units) > _MAX_SMOOTH_TERMS:
            advice = (
                "Its formulas are too long to read: --json or to_dict() lists them. For short ones, fit a "
                "constructive model, or a compact one with fewer bytes."
            )
            return [*sections, (advice, [])]
        return sections + self._formulas(is_smooth)

    def _formulas(self, is_smooth: bool) -> list[tuple[str, list[str]]]:
        sections, classes = [], self._wiring.network.classes
        if self.units:
            meaning = (
                "Its units are:" if is_smooth else "Each unit is 1 when its condition holds, and else 0:"
            )
            sections.append((meaning, list(map(str, self.units))))
        if classes is None:
            heading = "It predicts:"
        elif len(self.outputs) == 1:
            heading = "A score decides:"
        else:
            heading = "The class with the highest score wins:"
        lines = list(map(str, self.outputs))
        if classes is not None and len(self.outputs) == 1:
            lines.append("above 0 gives {1!r}, and anything else {0!r}".format(*classes.tolist()))
        sections.append((heading, lines))
        if self.rules:
            sections.append(("That comes to:", [f"{label!r}: {rule}" for label, rule in self.rules.items()]))
        columns = compress(self._whole.network.encoding.columns, self._whole.used)
        if any(isinstance(column, Categorical) for column in columns):
            sections.append(("[column = value] is 1 in a row that holds that value, and else 0.", []))
        if fills := [f"{display_name(name)} {number(fill, 12)}" for name, fill in self._fills().items()]:
            sections.append(("A missing number counts as:", [", ".join(fills)]))
        if ranges := [
            f"{display_name(name)} {number(low, 12)} to {number(high, 12)}"
            for name, (low, high) in self._ranges().items()
        ]:
            sections.append(("A number is first clipped to:", [", ".join(ranges)]))
        return sections

    def _size_sentence(self) -> str:
        network = self._wiring.network
        task = (
            "A regression" if network.classes is None else f"A classifier of {len(network.classes):,} classes"
        )
        idle = network.n_hidden_units + network.layers[-1].width - sum(map(np.sum, self._wiring.live))
        return (
            f"{task}, with {network.n_hidden_units:,} hidden unit{'s' * (network.n_hidden_units != 1)}"
            + (f" ({idle:,} idle)" if idle else "")
            + f" and {self.parameters:,} parameter{'s' * (self.parameters != 1)}."
            + ("" if self.bytes is None else self._footprint_sentences(self.multiplications or 0))
        )

    def _footprint_sentences(self, multiplications: int) -> str:
        sizes = (f"{purpose} {round(size, 1):,.10g}" for purpose, size in self.bytes_by_purpose.items())
        layers = self._wiring.network.layers
        has_tanh = any(layer.activation in ("tanh", "power_series") for layer in layers)
        return (
            f" In C its constants take {self.bytes:,} bytes. Of those: {', '.join(sizes) or 'none'}."
            f" A prediction takes {plural(multiplications, 'multiplication')}{', besides tanh' * has_tanh}."
        )

    def _numbers(self) -> list[Numeric]:
        columns = compress(self._whole.network.encoding.columns, self._whole.used)
        return [each for each in columns if isinstance(each, Numeric)]

    def _fills(self) -> dict[str, float]:
        return {each.name: each.fill for each in self._numbers()}

    def _ranges(self) -> dict[str, list[float]]:
        limited = (each for each in self._numbers() if each.limit < np.inf)
        return {each.name: [each.fill - each.limit, each.fill + each.limit] for each in limited}


def _listed(names: list[str]) -> list[str]:
    return [", ".join(map(display_name, names)) or "none"]


def _wrapped(line: str) -> str:
    """Wrap a line between terms, and never inside a name."""
    lines, is_list = [" "], not re.match(r"\S*(:| =) ", line)
    for piece in _UNBREAKABLE.findall(line):
        if len(lines[-1]) + len(piece) >= _WIDTH and lines[-1].strip():
            lines.append(" " if is_list else " " * 5)
        lines[-1] += f" {piece}"
    return "\n".join(lines)
