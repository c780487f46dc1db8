"""Reads the JSON Schema that an answer must fit."""

import json
from pathlib import Path
from typing import Any, NoReturn

from zino_common.errors import ZinoError
from zino_common.files import read_text


def read(path: str) -> dict[str, Any]:
    try:
        schema = json.loads(read_text(Path(path)).lstrip("\ufeff"), parse_constant=_refuse)
    except ZinoError as error:
        raise ZinoError("usage", error.message) from None
    except RecursionError:
        raise ZinoError("usage", f"{path} is nested too deeply") from None
    except ValueError as error:
        raise ZinoError("usage", f"{path} is not JSON: {error}") from None
    if not isinstance(schema, dict):
        example = '{"type": "object"}'
        raise ZinoError("usage", f"{path} must hold one JSON Schema, such as {example}")
    return schema


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"it has no {word}")
