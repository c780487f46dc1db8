"""What a model is told when its answer must fit a JSON Schema. zino-agr does the checking."""

import json
from typing import Any

from zino_common.errors import ZinoError
from zino_common.prompt.record import MISFIT, Interjection, Step

MAX_SCHEMA_CHARACTERS = 100_000
RETRIES = 3


def asking(message: str, schema: dict[str, Any]) -> str:
    text = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    if len(text) > MAX_SCHEMA_CHARACTERS:
        raise ZinoError("too_large", f"a schema may hold {MAX_SCHEMA_CHARACTERS:,} characters")
    return f"{message}\n\nAnswer with nothing but JSON that fits this JSON Schema:\n{text}"


def correction(steps: list[Step], problem: str) -> Interjection:
    tries = 1 + sum(isinstance(s, Interjection) and s.mail_id.startswith(MISFIT) for s in steps)
    if tries > RETRIES:
        raise ZinoError("schema", f"no answer fitted the schema in {tries} tries: {problem}")
    text = f"That doesn't fit the schema: {problem}\nAnswer again, with the JSON alone."
    return Interjection(text, "ZINO", f"{MISFIT}{tries}")
