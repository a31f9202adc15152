"""The part of a model file that holds a fixed-point network, which came with version 2."""

from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning.encoding import Encoding
from metanneal.learning.fixed_point import FixedInputs, FixedLayer, FixedOutputs, FixedPointNetwork
from metanneal.learning.fixed_point.inputs import MULTIPLIER_BITS
from metanneal.learning.fixed_point.layers import FIXED_ACTIVATIONS
from metanneal.learning.fixed_point.packing import MAX_FIELD
from metanneal.learning.model_files.fields import Fields, FormatError

_MAX_LAYERS = 1_000
_MAX_UNITS = 100_000
_MAX_THRESHOLD_WEIGHTS = 2**26


def fixed_point_document(network: FixedPointNetwork) -> dict[str, Any]:
    scaling = network.fixed_outputs
    return {
        **({"score_scale": network.score_scale} if scaling is None else {"fixed_outputs": _plain(scaling)}),
        "fixed_inputs": _plain(network.inputs),
        "fixed_layers": [_plain(layer) for layer in network.fixed_layers],
    }


def _plain(part: Any) -> dict[str, Any]:
    fields = attrs.asdict(part, recurse=False, filter=lambda field, value: value is not None)
    return {
        name: np.asarray(value).tolist()
        for name, value in fields.items()
        if name != "encoding" and (name != "thresholds" or len(value))
    }


def fixed_point_from(document: Fields, encoding: Encoding, classes: np.ndarray | None) -> FixedPointNetwork:
    inputs = _inputs(document.object("fixed_inputs"), encoding)
    layers, width = [], inputs.term_count
    for fields in document.objects("fixed_layers", _MAX_LAYERS):
        layers.append(_layer(fields, width))
        width = len(layers[-1].biases)
    units, tests = len(layers[0].biases), len(inputs.thresholds)
    if tests and (len(encoding.input_columns) + units) * (units + tests) > _MAX_THRESHOLD_WEIGHTS:
        raise document.error("fixed_layers", "is too wide for a network with thresholds")
    if layers[-1].activation != "identity":
        raise document.error("fixed_layers", "should end with the activation identity")
    if classes is not None and len(classes) != max(width, 2):
        raise FormatError(f"there are {len(classes):,} classes, but the last layer gives {width:,} scores")
    try:
        if classes is None:
            return FixedPointNetwork.of(inputs, layers, _outputs(document.object("fixed_outputs"), width))
        if not 1e-30 < document.number("score_scale") < 1e30:
            raise document.error("score_scale", "should be from 1e-30 to 1e30")
        return FixedPointNetwork.of(inputs, layers, classes, document.number("score_scale"))
    except InputError as error:
        raise FormatError(str(error).partition(": ")[2].rstrip(".")) from None


def _inputs(fields: Fields, encoding: Encoding) -> FixedInputs:
    fields.allow_only(*(name for name in attrs.fields_dict(FixedInputs) if name != "encoding"))
    available = len(encoding.input_columns)
    count, products = (
        len(fields.entries("indices", 1, available)),
        len(fields.entries("pairs", 0, _MAX_UNITS)),
    )
    has_multipliers, thresholds = "multipliers" in fields, np.zeros((0, 2), np.int64)
    if "thresholds" in fields:
        tests = len(fields.entries("thresholds", 1, _MAX_UNITS))
        thresholds = fields.whole_matrix("thresholds", tests, 2, -MAX_FIELD, MAX_FIELD)
        if not np.isin(thresholds[:, 0], range(count)).all():
            raise fields.error("thresholds", "has one on an input that is not there")
    return FixedInputs(
        encoding=encoding,
        indices=fields.whole_vector("indices", count, 0, available - 1),
        shifts=fields.whole_vector("shifts", count, -128, 127),
        offsets=fields.whole_vector("offsets", count, -MAX_FIELD, MAX_FIELD),
        unit_bits=fields.whole("unit_bits", 14),
        offset_shift=fields.whole("offset_shift", 29, least=0),
        range_bits=fields.whole("range_bits", 28),
        thresholds=thresholds,
        pairs=fields.whole_matrix("pairs", products, 2, 0, count - 1),
        multipliers=fields.whole_vector("multipliers", count, 1, 2**MULTIPLIER_BITS)
        if has_multipliers
        else None,
    )


def _layer(fields: Fields, inputs: int) -> FixedLayer:
    fields.allow_only(*attrs.fields_dict(FixedLayer))
    units = len(fields.entries("biases", 1, _MAX_UNITS))
    return FixedLayer(
        fields.whole_matrix("weights", inputs, units, -MAX_FIELD, MAX_FIELD),
        fields.whole_vector("biases", units, -MAX_FIELD, MAX_FIELD),
        fields.choice("activation", FIXED_ACTIVATIONS),
        bias_shift=fields.whole("bias_shift", 30, least=0),
        shift=fields.whole("shift", 31, least=0),
    )


def _outputs(fields: Fields, width: int) -> FixedOutputs:
    fields.allow_only(*attrs.fields_dict(FixedOutputs))
    centers = fields.whole_vector("centers", width, -MAX_FIELD, MAX_FIELD)
    return FixedOutputs(centers, fields.whole_vector("exponents", width, -128, 127))
