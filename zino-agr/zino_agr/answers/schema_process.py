"""The program that `schema` runs: a schema and a text on stdin, a verdict on stdout."""

import itertools
import json
import math
import re
import signal
import sys
from typing import Any

import jsonschema

from zino_common.schemas.arguments import require_local_references

_FENCED = re.compile(r"^```[^\n]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_PROBLEMS_TOLD = 5
_MAX_DEPTH = 48
"""Less than a frame's, which must hold the value and what surrounds it."""


def verdict(schema: dict[str, Any], text: str | None) -> dict[str, Any]:
    try:
        validator = _validator(schema)
        if text is None:
            return {}
        try:
            value = _json_in(text)
        except ValueError as error:
            return {"problem": f"it is not JSON: {error}"}
        errors = itertools.islice(validator.iter_errors(value), _PROBLEMS_TOLD)
        problems = [f"{error.json_path}: {_short(error.message)}" for error in errors]
    except jsonschema.SchemaError as error:
        return {"unusable": f"{error.json_path}: {_short(error.message)}"}
    except Exception as error:  # Each version of the library has its own for a bad reference.
        return {"unusable": _short(str(error))}
    return {"problem": "; ".join(problems)} if problems else {"value": value}


def _validator(schema: dict[str, Any]) -> Any:
    require_local_references(schema)
    kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    kind.check_schema(schema)
    return kind(schema)


def _json_in(text: str) -> Any:
    """Models wrap it in a fence or a sentence, whatever they are told."""
    start = min((at for at in map(text.find, "{[") if at >= 0), default=0)
    end = max(map(text.rfind, "}]")) + 1 or len(text)
    problem = ""
    for candidate in (text, *_FENCED.findall(text)[::-1], text[start:end]):
        try:
            return _portable(json.loads(candidate), 0)
        except (ValueError, RecursionError) as error:
            problem = str(error)
    raise ValueError(problem)


def _portable(value: Any, depth: int) -> Any:
    """Refuses what Python reads as JSON, but a socket can't carry."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
    if isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            _portable(inner, depth + 1)
    elif isinstance(value, str):
        value.encode()
    elif value is not None and not abs(value) < (2**63 if isinstance(value, int) else math.inf):
        raise ValueError(f"the number {_short(str(value))} is out of range")
    return value


def _short(text: str) -> str:
    return text if len(text) <= 300 else f"{text[:150]} … {text[-150:]}"


def _fetch_nothing(event: str, _: object) -> None:
    """An `$id` can make even "#" point elsewhere, and the library would go there."""
    if event in ("urllib.Request", "socket.getaddrinfo", "socket.connect"):
        raise ValueError("a reference points outside the schema")


if __name__ == "__main__":
    sys.addaudithook(_fetch_nothing)
    signal.setitimer(signal.ITIMER_PROF, float(sys.argv[1]))
    json.dump(verdict(**json.load(sys.stdin)), sys.stdout)
