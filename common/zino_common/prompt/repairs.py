"""The lines of a diagnosis that `unit_status` writes and zino-agr reads.

What it quotes from logs and files is indented, so only its own lines begin with these words.
"""

import json
import re
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

LONGEST_PROBLEM = 500
CAUSE = "Cause: "
BLANK = "<the corrected line>"
"""In an edit, for a line that is known to be wrong, though not how."""

_PLAN = re.compile(r"^Suggested host_plan ([A-Z]): (\{.*\})$", re.MULTILINE)


@dataclass
class Suggestion:
    arguments: dict[str, Any]
    """For `host_plan`."""

    @property
    def blank(self) -> dict[str, Any] | None:
        """The step that is still to be filled in."""
        return next((s for s in self.arguments["steps"] if BLANK in s.get("new", "")), None)


def lines(suggestions: list[Suggestion]) -> list[str]:
    texts = (json.dumps(each.arguments, separators=(",", ":")) for each in suggestions)
    return [f"Suggested host_plan {a}: {b}" for a, b in zip(ascii_uppercase, texts, strict=False)]


def suggestions_in(result: str) -> dict[str, Suggestion]:
    """By letter. One that was cut short is left out."""
    found = {}
    for letter, text in _PLAN.findall(result):
        try:
            arguments = json.loads(text)
        except (ValueError, RecursionError):
            continue
        steps = arguments.get("steps")
        if isinstance(steps, list) and all(isinstance(step, dict) for step in steps):
            found[letter] = Suggestion(arguments)
    return found


def causes_in(result: str) -> list[str]:
    return re.findall(rf"^{CAUSE}(.*)", result, re.MULTILINE)
