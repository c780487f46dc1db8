"""Checks a call's arguments against its tool's JSON Schema."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import fastjsonschema

_OTHER_ARGUMENTS = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")


class _NoRemoteSchemas(dict[str, Callable[[str], Any]]):
    """Handlers for every URL scheme. Left alone, the library would fetch any `$ref`."""

    def __contains__(self, scheme: object) -> bool:
        return True

    def __missing__(self, scheme: str) -> Callable[[str], Any]:
        raise fastjsonschema.JsonSchemaDefinitionException("$ref must point inside the schema")


@lru_cache(maxsize=256)
def _compiled(schema: str) -> Callable[[Any], Any]:
    check: Callable[[Any], Any] = fastjsonschema.compile(
        json.loads(schema), handlers=_NoRemoteSchemas(), use_default=False
    )
    return check


def schema_problem(schema: dict[str, Any]) -> str | None:
    """Why this is no usable schema, if it isn't."""
    try:
        _compiled(json.dumps(schema))
    except Exception as error:  # The library lets many kinds out for a malformed schema.
        return str(error)
    return None


def problem(schema: dict[str, Any], arguments: dict[str, Any]) -> str | None:
    """Why the arguments don't fit the schema, if they don't."""
    try:
        _compiled(json.dumps(schema))(arguments)
    except fastjsonschema.JsonSchemaValueException as error:
        return "arguments" + str(error.message).removeprefix("data")
    return None


def unknown(schema: dict[str, Any], arguments: dict[str, Any]) -> list[str]:
    """The arguments that the schema lets through, but has no word for."""
    if "properties" not in schema or any(map(schema.get, _OTHER_ARGUMENTS)):
        return []
    return [name for name in arguments if name not in schema["properties"]]
