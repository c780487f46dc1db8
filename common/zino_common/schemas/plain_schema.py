"""The plain part of JSON Schema, which is all that users' tools and MCP servers get.

Arguments are checked inside the services, where a regular expression or an endless reference could
stall everyone. And providers refuse a whole request for one keyword that they don't know.
"""

import re
from collections.abc import Callable
from typing import Any

from ..errors import advise, brief
from ..typed import Invalid, KeyPath

ANNOTATIONS = ("description", "title", "default", "examples")

_MAX_NODES = 500
_MAX_DEPTH = 10
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_PROPERTY = re.compile(r"[\w.$@\[\] -]{1,128}", re.ASCII)
_NUMBERS = ("minimum", "maximum")
_BOUNDS = (*_NUMBERS, "minLength", "maxLength", "minItems", "maxItems")
_TOLD = ("format", "pattern", "maxLength", "maxItems")
"""The model should know of these, so they move into the description."""

Keywords = dict[str, tuple[str, Callable[[Any], bool]]]
KEYWORDS: Keywords = {
    "type": (f"one of {', '.join(_TYPES)}", lambda v: _is_type(v)),
    "properties": ("a map by plain names", lambda v: isinstance(v, dict) and _are_names([*v])),
    "items": ("a schema", lambda v: isinstance(v, dict)),
    "anyOf": ("a list of schemas", lambda v: bool(_listed(v))),
    "required": ("a list of names", lambda v: isinstance(v, list) and _are_names(v)),
    "enum": ("numbers or texts", lambda v: isinstance(v, list) and all(map(_is_scalar, v))),
    "additionalProperties": ("true or false", lambda v: isinstance(v, bool)),
    **dict.fromkeys(_BOUNDS, ("a number", lambda v: isinstance(v, int | float))),
}
"""For each, what its value must be, in words and as a test."""


def require(
    schema: object,
    at: KeyPath = (),
    keywords: Keywords = KEYWORDS,
    ignored: tuple[str, ...] = (*ANNOTATIONS, "format"),
) -> dict[str, Any]:
    """The schema without what is for the model alone. Raises Invalid unless it is plain."""
    if not isinstance(schema, dict):
        raise Invalid("must be a schema, such as {type: string}", at)

    def inner(part: object, *keys: str | int) -> dict[str, Any]:
        return require(part, (*at, *keys), keywords, ignored)

    kept = {key: value for key, value in schema.items() if key not in ignored}
    for key, value in kept.items():
        if key not in keywords:
            raise Invalid(f"is not for a user's tool; {advise(str(key), keywords)}", (*at, key))
        form, fits = keywords[key]
        if not fits(value):
            raise Invalid(f"must be {form}, not {brief(value)}", (*at, key))
        if key == "properties":
            kept[key] = {name: inner(each, key, name) for name, each in value.items()}
        elif key == "anyOf":
            kept[key] = [inner(each, key, number) for number, each in enumerate(value)]
        elif isinstance(value, dict):
            kept[key] = inner(value, key)
    return kept


def plain(schema: dict[str, Any], names: re.Pattern[str] = _PROPERTY) -> dict[str, Any]:
    """Reduces a stranger's schema. Its owner checks what is dropped, properties by `names` too."""
    room, following = _MAX_NODES, list[str]()

    def is_name(value: object) -> bool:
        return isinstance(value, str) and bool(names.fullmatch(value))

    def followed(reference: str, depth: int) -> dict[str, Any]:
        """One that leads back to itself is followed once, or it would use up all the room."""
        if reference in following:
            return {}
        following.append(reference)
        target = reduced(_target(schema, reference), depth)
        following.pop()
        return target

    def reduced(node: Any, depth: int) -> dict[str, Any]:
        nonlocal room
        room -= 1
        if not isinstance(node, dict) or depth > _MAX_DEPTH or room < 0:
            return {}
        kept = followed(str(node["$ref"]), depth + 1) if "$ref" in node else {}
        kept |= _own_keywords(node)
        if required := [*dict.fromkeys(filter(is_name, _listed(node.get("required"))))]:
            kept["required"] = required
        if isinstance(properties := node.get("properties"), dict):
            named = filter(is_name, properties)
            kept["properties"] = {name: reduced(properties[name], depth + 1) for name in named}
        if isinstance(node.get("items"), dict) and "prefixItems" not in node:
            kept["items"] = reduced(node["items"], depth + 1)
        if options := _listed(node.get("anyOf") or node.get("oneOf")):
            kept["anyOf"] = [reduced(option, depth + 1) for option in options]
        for part in _listed(node.get("allOf")):
            kept = _both(kept, reduced(part, depth + 1))
        return kept

    return {"properties": {}} | reduced(schema, 0) | {"type": "object"}


def _both(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    joined = {
        "properties": second.get("properties", {}) | first.get("properties", {}),
        "required": [*dict.fromkeys(first.get("required", []) + second.get("required", []))],
    }
    return second | first | {key: value for key, value in joined.items() if value}


def _own_keywords(node: dict[str, Any]) -> dict[str, Any]:
    kept = {key: node[key] for key in _NUMBERS if _is_number(node.get(key))}
    if _is_type(node.get("type")):
        kept["type"] = node["type"]
    if isinstance(node.get("description"), str):
        kept["description"] = node["description"]
    told = {key: node[key] for key in _TOLD if node.get(key) and _is_scalar(node[key])}
    if told.get("pattern") == r"\S":  # Not blank, which goes without saying.
        del told["pattern"]
    if told:
        limits = ", ".join(f"{key}: {value}" for key, value in told.items())
        kept["description"] = f"{kept.get('description', '')} ({limits})".lstrip()
    if "default" in node and _is_scalar(node["default"]):
        kept["default"] = node["default"]
    choices = [node["const"]] if "const" in node else _listed(node.get("enum"))
    if choices and all(map(_is_scalar, choices)):
        kept["enum"] = choices
    return kept


def _target(schema: Any, reference: str) -> Any:
    for key in reference.removeprefix("#/").split("/"):
        schema = schema.get(key) if isinstance(schema, dict) else None
    return schema


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _is_type(value: object) -> bool:
    return all(each in _TYPES for each in _listed(value) or [value])


def _are_names(values: list[Any]) -> bool:
    return all(isinstance(value, str) and _PROPERTY.fullmatch(value) for value in values)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**63


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | bool) or _is_number(value)
