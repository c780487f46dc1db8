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
BLANK = "<fill this in>"
"""For a line that is known to be wrong, though not how, or for a new file's content."""

_SUGGESTED = "Suggested host_plan"
_PLAN = re.compile(rf"^{_SUGGESTED} ([A-Z]): (\{{.*\}})$", re.MULTILINE)


@dataclass
class Suggestion:
    arguments: dict[str, Any]
    """For `host_plan`."""

    @property
    def blank(self) -> dict[str, Any] | None:
        """The step that is still to be filled in."""
        steps = self.arguments["steps"]
        return next((s for s in steps if BLANK in str(s.get("new", s.get("content")))), None)

    def is_same(self, steps: list[dict[str, Any]]) -> bool:
        """But for whether a unit is started or restarted, which goes by its state."""
        own, other = (json.dumps(each) for each in (self.arguments["steps"], steps))
        return own.replace('"restart"', '"start"') == other.replace('"restart"', '"start"')

    def after(self, failed: dict[str, Any]) -> "Suggestion":
        """With the mends and check of a plan for the same unit, which came upon another fault."""
        own, other = self.arguments["steps"], failed["steps"]
        units, paths = ({step.get(key) for step in own} - {None} for key in ("name", "path"))
        if all(step["do"] == "unit" for step in own) or all(
            s.get("name") not in units for s in other
        ):
            return self
        kept = [
            s for s in other if s not in own and s["do"] != "unit" and s.get("path") not in paths
        ]
        checks = dict.fromkeys(filter(None, (failed.get("check"), self.arguments.get("check"))))
        check = {"check": " && ".join(checks)} if checks else {}
        return Suggestion(self.arguments | {"steps": kept + own} | check)


def without_plans(text: str) -> str:
    """A log's line could pass for a plan, if a long result were cut just before its first word."""
    return text.replace(_SUGGESTED, _SUGGESTED.lower())


def lines(suggestions: list[Suggestion]) -> list[str]:
    texts = (json.dumps(each.arguments, separators=(",", ":")) for each in suggestions)
    return [f"{_SUGGESTED} {a}: {b}" for a, b in zip(ascii_uppercase, texts, strict=False)]


def suggestions_in(result: str) -> dict[str, Suggestion]:
    """By letter. One that was cut short is left out."""
    found = {}
    for letter, text in _PLAN.findall(result):
        try:
            arguments = json.loads(text)
        except (ValueError, RecursionError):
            continue
        steps = arguments.get("steps")
        if isinstance(steps, list) and all(
            isinstance(step, dict) and "do" in step for step in steps
        ):
            found[letter] = Suggestion(arguments)
    return found


def causes_in(result: str) -> list[str]:
    return re.findall(rf"^{CAUSE}(.*)", result, re.MULTILINE)


def evidence_in(result: str) -> list[str]:
    """The lines that it quotes of logs and of config tests."""
    blocks = re.findall(r"^(?:Log|`.*` says):\n((?:  .*\n?)+)", result, re.MULTILINE)
    return [line.strip() for block in blocks for line in block.splitlines()]
