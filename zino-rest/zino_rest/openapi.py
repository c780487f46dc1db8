"""The OpenAPI description, made from the table of routes and the operations' types."""

from zino_common import __version__
from zino_common.typed import json_schema

from . import completions, events, sessions
from .errors import Failure
from .logins import CSRF_HEADER
from .route import Fields, Route, without_null

_TEXT = {"type": "string"}
_BYTES = {"type": "string", "format": "binary"}
_FAILURE = {"$ref": "#/components/responses/Failure"}


def describe(routes: list[Route]) -> Fields:
    paths: dict[str, Fields] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    failure = {"application/json": {"schema": json_schema(Failure)}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "ZINO", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Failure": {"description": "An error.", "content": failure}},
        },
    }


def _operation(route: Route) -> Fields:
    operation = {
        "operationId": ".".join([route.op.name, *map(str, route.fixed.values())]),
        "summary": route.op.summary,
        "tags": [route.path.split("/")[2]],
        "parameters": _parameters(route) + _headers(route),
        "responses": {str(route.style.status): _answer(route), "default": _FAILURE},
    }
    if body := _body(route):
        operation["requestBody"] = {"content": body}
    return operation | ({"security": []} if route.style.public else {})


def _parameters(route: Route) -> list[Fields]:
    return [
        {
            "name": name,
            "in": "path" if name in route.in_path else "query",
            "required": name in route.in_path or name in route.schema["required"],
            "schema": without_null(schema),
        }
        for name, schema in route.schema["properties"].items()
        if name in route.in_path or not route.has_json_body
    ]


def _headers(route: Route) -> list[Fields]:
    schemas: Fields = {}
    if route.style is completions.COMPLETE:
        schemas[completions.CHANNEL_HEADER] = _TEXT
        schemas[completions.APPROVALS_HEADER] = {"enum": ["none", "wait"]}
    elif route.style is events.EVENTS:
        schemas["Last-Event-ID"] = _TEXT
    elif route.style in (sessions.BEGIN, sessions.END):
        schemas[CSRF_HEADER] = {"enum": ["1"]}
    return [
        {"name": name, "in": "header", "required": name == CSRF_HEADER, "schema": schema}
        for name, schema in schemas.items()
    ]


def _body(route: Route) -> Fields:
    if route.style.takes == "bytes":
        return {"application/octet-stream": {"schema": _BYTES}}
    if not route.has_json_body:
        return {}
    properties = {k: v for k, v in route.schema["properties"].items() if k not in route.in_path}
    required = [name for name in route.schema["required"] if name in properties]
    schema = {"type": "object", "properties": properties, "required": required}
    content: Fields = {"application/json": {"schema": schema}}
    if route.style.takes == "form":
        parts = {"turn": schema, "file": {"type": "array", "items": _BYTES}}
        content["multipart/form-data"] = {
            "schema": {"type": "object", "properties": parts, "required": ["turn"]}
        }
    return content


def _answer(route: Route) -> Fields:
    gives, content = route.style.gives, {}
    if gives in ("json", "either"):
        content["application/json"] = {"schema": json_schema(route.op.result)}
    if gives in ("events", "either"):
        content["text/event-stream"] = {}
    if gives == "events":
        content["text/event-stream"] = {"x-events": json_schema(route.op.events)}
    if gives == "bytes":
        content["*/*"] = {"schema": _BYTES}
    return {"description": "Success.", "content": content}
