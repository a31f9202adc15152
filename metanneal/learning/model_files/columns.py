"""A model file's entries for its columns and outputs."""

from typing import Any

import attrs

from metanneal.learning.encoding import Categorical, Numeric
from metanneal.learning.limits import MAX_CATEGORIES, MAX_ROWS
from metanneal.learning.model_files.fields import Fields
from metanneal.learning.seen import SeenCategories, SeenNumbers

KEYS_OF_VERSION_3 = ("limit", "markers", "unit", "seen")
_MAX_MARKERS = 100


def column_document(column: Numeric | Categorical) -> dict[str, Any]:
    return attrs.asdict(
        column, filter=lambda field, value: field.name not in KEYS_OF_VERSION_3 or value != field.default
    )


def column_from(fields: Fields, version: int) -> Numeric | Categorical:
    if "categories" not in fields:
        return numeric_from(fields, version)
    fields.allow_only("name", "categories", *(["seen"] if version > 2 else []))
    categories = fields.distinct("categories", {str}, 0, MAX_CATEGORIES)
    seen = _seen_categories(fields.object("seen")) if "seen" in fields else None
    return Categorical(fields.get("name", str), tuple(categories), seen=seen)


def numeric_from(fields: Fields, version: int) -> Numeric:
    fields.allow_only("name", "fill", "center", "scale", *(KEYS_OF_VERSION_3 if version > 2 else ()))
    return Numeric(
        fields.get("name", str),
        fields.number("fill"),
        fields.number("center"),
        fields.positive("scale"),
        limit=fields.positive("limit") if "limit" in fields else float("inf"),
        markers=tuple(fields.vector("markers", _MAX_MARKERS).tolist()) if "markers" in fields else (),
        unit=fields.get("unit", str) if "unit" in fields else "",
        seen=_seen_numbers(fields.object("seen")) if "seen" in fields else None,
    )


def _seen_categories(fields: Fields) -> SeenCategories:
    fields.allow_only(*attrs.fields_dict(SeenCategories))
    return SeenCategories(has_gaps=fields.get("has_gaps", bool), is_open=fields.get("is_open", bool))


def _seen_numbers(fields: Fields) -> SeenNumbers:
    fields.allow_only(*attrs.fields_dict(SeenNumbers))
    return SeenNumbers(
        **{key: fields.number(key) for key in ("least", "most", "low", "high", "rounding")},
        has_gaps=fields.get("has_gaps", bool),
        is_whole=fields.get("is_whole", bool),
        glitches=fields.whole("glitches", MAX_ROWS, least=0),
    )
