"""Reduces a stranger's JSON Schema to a plain one. Its owner checks whatever is dropped here.

Schemas are compiled to Python in the services, where a regular expression or an endless reference
could stall everyone. And providers refuse a whole request for one keyword that they don't know.
"""

import re
from typing import Any

_MAX_NODES = 500
_MAX_DEPTH = 10
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_PROPERTY = re.compile(r"[\w.$@\[\] -]{1,128}", re.ASCII)
_NUMBERS = ("minimum", "maximum")
_TOLD = ("format", "pattern", "maxLength", "maxItems")
"""The model should know of these, so they move into the description."""


def plain(schema: dict[str, Any], names: re.Pattern[str] = _PROPERTY) -> dict[str, Any]:
    """Properties whose names don't match are dropped. The default lets through what can compile."""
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
    types = node.get("type")
    if types in _TYPES or (_listed(types) and all(each in _TYPES for each in _listed(types))):
        kept["type"] = types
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


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**63


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | bool) or _is_number(value)
