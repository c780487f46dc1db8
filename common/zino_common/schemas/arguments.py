"""Checks a call's arguments against its tool's JSON Schema.

The library costs each process 6 MiB and 80 ms, so it is loaded only for a schema that has more than
the plain keywords and patterns. None of ZINO's own tools has.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from ..typed import Invalid
from . import plain_schema

_OTHER_ARGUMENTS = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")
_KEYWORDS = plain_schema.KEYWORDS | {
    "pattern": ("a regular expression", lambda v: _is_pattern(v)),
    "additionalProperties": ("a schema", lambda v: isinstance(v, bool | dict)),
}
_TYPES: dict[type, tuple[str, ...]] = {
    str: ("string",),
    int: ("integer", "number"),
    float: ("number",),
    bool: ("boolean",),
    list: ("array",),
    dict: ("object",),
    type(None): ("null",),
}
_BOUNDS = {
    "minimum": ("number", "be bigger than or equal to {}"),
    "maximum": ("number", "be smaller than or equal to {}"),
    "minLength": ("string", "be longer than or equal to {} characters"),
    "maxLength": ("string", "be shorter than or equal to {} characters"),
    "minItems": ("array", "contain at least {} items"),
    "maxItems": ("array", "contain less than or equal to {} items"),
}
_TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?([zZ]|[+-]\d\d:?\d\d)"
_LABEL = r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_FORMATS = {
    "hostname": rf"({_LABEL}\.)*{_LABEL}",
    "email": r"[^@.][^@]*@[^@]+\.[^@]+",
    "uri": r"\w+:\S+",
    "time": f"{_TIME}?",
    "date-time": rf"\d{{4}}-\d\d-\d\d[tT]{_TIME}",
}
"""The library lets anything pass for these, or nearly, unless further packages are installed."""


def schema_problem(schema: dict[str, Any]) -> str | None:
    """Why this is no usable schema, if it isn't."""
    if _is_plain(schema):
        return None
    try:
        require_local_references(schema)
        _library().check_schema(schema)
        for part in _maps(schema):
            if isinstance(pattern := part.get("pattern"), str):
                _pattern(pattern)
    except Exception as error:  # Each version of the library has its own.
        return str(error).partition("\n")[0]
    return None


def problem(schema: dict[str, Any], arguments: dict[str, Any]) -> str | None:
    """Why the arguments don't fit the schema, if they don't."""
    if _is_plain(schema):
        return next(_problems(schema, arguments, "arguments"), None)
    try:
        require_local_references(schema)
        validator = _library()(schema, format_checker=_library().FORMAT_CHECKER)
        error = next(validator.iter_errors(arguments), None)
    except Exception as cause:  # A reference that leads nowhere shows only once it is followed.
        return f"the tool's schema is unusable: {cause}"
    return error and f"arguments{error.json_path[1:]}: {error.message}"


def require_local_references(schema: dict[str, Any]) -> None:
    """Raises ValueError. Left alone, the library would fetch any other."""
    for part in _maps(schema):
        for key in ("$ref", "$dynamicRef", "$recursiveRef"):
            if isinstance(target := part.get(key), str) and not target.startswith("#"):
                raise ValueError(f"{key} must point inside the schema, not to {target!r}")


def unknown(schema: dict[str, Any], arguments: dict[str, Any]) -> list[str]:
    """The arguments that the schema lets through, but has no word for."""
    if "properties" not in schema or any(map(schema.get, _OTHER_ARGUMENTS)):
        return []
    return [name for name in arguments if name not in schema["properties"]]


def _is_plain(schema: dict[str, Any]) -> bool:
    try:
        plain_schema.require(schema, (), _KEYWORDS, plain_schema.ANNOTATIONS)
    except Invalid:
        return False
    return True


def _problems(schema: dict[str, Any], value: Any, name: str) -> Iterator[str]:
    """Against a plain schema."""
    is_whole = isinstance(value, float) and value.is_integer()
    types = _TYPES.get(int if is_whole else type(value), ())
    wanted = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type")
    if wanted and not {*wanted} & {*types}:
        yield f"{name} must be {' or '.join(wanted)}"
    if "enum" in schema and not any(
        choice == value and isinstance(choice, bool) == isinstance(value, bool)
        for choice in schema["enum"]
    ):
        yield f"{name} must be one of {schema['enum']}"
    if "anyOf" in schema and all(any(_problems(each, value, name)) for each in schema["anyOf"]):
        yield f"{name} cannot be validated by any definition"
    for key, (kind, rule) in _BOUNDS.items():
        if key in schema and kind in types:
            size = value if kind == "number" else len(value)
            if size < schema[key] if key.startswith("min") else size > schema[key]:
                yield f"{name} must {rule.format(schema[key])}"
    if "pattern" in schema and "string" in types and not _pattern(schema["pattern"]).search(value):
        yield f"{name} must match pattern {schema['pattern']}"
    if "items" in schema and "array" in types:
        for number, item in enumerate(value):
            yield from _problems(schema["items"], item, f"{name}[{number}]")
    if "object" in types:
        if missing := sorted({*schema.get("required", ())} - value.keys()):
            yield f"{name} must contain {missing} properties"
        properties, others = schema.get("properties", {}), schema.get("additionalProperties", True)
        if others is False and (extra := value.keys() - properties.keys()):
            yield f"{name} must not contain {extra} properties"
        for key, inner in value.items():
            if isinstance(part := properties.get(key, others), dict):
                yield from _problems(part, inner, f"{name}.{key}")


def _is_pattern(value: object) -> bool:
    try:
        return isinstance(value, str) and bool(_pattern(value))
    except re.error:
        return False


@cache
def _pattern(text: str) -> re.Pattern[str]:
    """In JSON Schema, `$` is the very end. Python's also matches before a last line end."""
    parts = re.findall(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.", text, re.DOTALL)
    return re.compile("".join(r"\Z" if part == "$" else part for part in parts))


@cache
def _library() -> Any:
    import jsonschema

    draft: Any = jsonschema.Draft7Validator

    def pattern(validator: Any, text: str, value: object, schema: object) -> Any:
        return draft.VALIDATORS["pattern"](validator, _pattern(text).pattern, value, schema)

    def form(validator: Any, name: str, value: object, schema: object) -> Any:
        if name in _FORMATS and isinstance(value, str) and not re.fullmatch(_FORMATS[name], value):
            return [jsonschema.ValidationError(f"{value!r} is not a {name!r}")]
        return draft.VALIDATORS["format"](validator, name, value, schema)

    extend: Any = jsonschema.validators.extend
    return extend(draft, {"pattern": pattern, "format": form})


def _maps(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _maps(inner)
