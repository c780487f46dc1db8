"""{{step.field}} in a workflow's texts. They look values up, and compute nothing."""

import re
from collections.abc import Mapping
from typing import Any

from .node import as_text

_PLACEHOLDER = re.compile(r"\{\{\s*([\w-]+(?:\.[\w-]+)*)\s*\}\}")


def paths(template: str) -> list[str]:
    return _PLACEHOLDER.findall(template)


def fill(template: str, state: Mapping[str, Any]) -> str:
    # In one pass, so that braces inside a value stay as they are.
    return _PLACEHOLDER.sub(lambda match: look_up(match[1], state), template).strip()


def look_up(path: str, state: Mapping[str, Any]) -> str:
    """Empty for a step that was skipped, and for a field that is absent or null."""
    value: Any = state
    for key in path.split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(key) if isinstance(value, Mapping) else None
    return "" if value is None else as_text(value)
