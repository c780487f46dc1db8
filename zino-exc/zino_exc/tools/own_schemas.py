"""The part of JSON Schema that a user's tool may have.

The checker turns a schema into Python code and runs its patterns, both inside zino-exc. So it gets
only numbers and plain words from a user.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from zino_common.errors import advise, brief
from zino_common.typed import Invalid, KeyPath

_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_FOR_THE_MODEL = ("description", "title", "default", "examples", "format")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_WORDS = re.compile(r"[\w .:/+@=,*-]{0,200}")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(_NAME.fullmatch(value))


def _is_plain(value: object) -> bool:
    return _is_number(value) or (isinstance(value, str) and bool(_WORDS.fullmatch(value)))


_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
_KEYWORDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "type": (f"one of {', '.join(_TYPES)}", lambda v: v in _TYPES),
    "properties": ("a map by plain names", lambda v: isinstance(v, dict) and all(map(_is_name, v))),
    "items": ("a schema", lambda v: isinstance(v, dict)),
    "required": ("a list of names", lambda v: isinstance(v, list) and all(map(_is_name, v))),
    "enum": ("numbers or plain words", lambda v: isinstance(v, list) and all(map(_is_plain, v))),
    "additionalProperties": ("true or false", lambda v: isinstance(v, bool)),
    **dict.fromkeys(_BOUNDS, ("a number", _is_number)),
}


def checkable(schema: object, at: KeyPath = ("parameters",)) -> dict[str, Any]:
    """It, without the prose. Raises Invalid if it has anything else."""
    if not isinstance(schema, dict):
        raise Invalid("must be a schema, such as {type: string}", at)
    kept = {key: value for key, value in schema.items() if key not in _FOR_THE_MODEL}
    for key, value in kept.items():
        if key not in _KEYWORDS:
            advice = advise(str(key), _KEYWORDS)
            raise Invalid(f"is not for a user's tool; {advice}", (*at, key))
        form, fits = _KEYWORDS[key]
        if not fits(value):
            raise Invalid(f"must be {form}, not {brief(value)}", (*at, key))
    if "items" in kept:
        kept["items"] = checkable(kept["items"], (*at, "items"))
    if properties := kept.get("properties"):
        kept["properties"] = {
            name: checkable(each, (*at, "properties", name)) for name, each in properties.items()
        }
    return kept


def require_json(data: dict[str, Any]) -> None:
    """YAML also has dates, infinities and keys that aren't text, which no model can be sent."""
    try:
        same = json.loads(json.dumps(data, allow_nan=False, ensure_ascii=False).encode()) == data
    except (TypeError, ValueError):
        same = False
    if not same:
        raise Invalid("holds a value that JSON has no form for, such as a date; put it in quotes")
