"""A fault that was found, and the steps of a `host_plan` that would mend it."""

import itertools
import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .systemd import LOCAL

Step = dict[str, Any]


@dataclass(frozen=True)
class Line:
    path: str
    """With links resolved."""
    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.path} line {self.number}"

    @property
    def indent(self) -> str:
        return self.text[: len(self.text) - len(self.text.lstrip())]

    @cached_property
    def code(self) -> str:
        """Without its indentation and comment."""
        text = self.text.strip()
        if text.startswith(("#", ";", "//")):
            return ""
        return text.replace("\t#", " #").partition(" #")[0].rstrip()


@dataclass
class Finding:
    cause: str
    steps: list[Step] = field(default_factory=list)
    """None if the evidence doesn't settle what to do, or doing it could harm."""
    line: Line | None = None
    """The line to change, if there are no steps."""
    units: list[str] = field(default_factory=list)
    """Others on which the fault lies."""


def unit(name: str, action: str) -> Step:
    return {"do": "unit", "name": name, "action": action}


def chmod(path: str, *, mode: int | None = None, owner: str = "") -> Step:
    step: Step = {"do": "chmod", "path": path}
    step |= {} if mode is None else {"mode": f"{mode:03o}"}
    return step | ({"owner": owner} if owner else {})


def run(command: str, undo: str = "") -> Step:
    return {"do": "run", "command": command} | ({"undo": undo} if undo else {})


def through_sudo(step: Step) -> Step:
    return step | {key: f"sudo {step[key]}" for key in ("command", "undo") if key in step}


def drop_in(name: str, title: str, section: str, setting: str) -> Step:
    """In a new file, as one of that title may hold an earlier mend."""
    titles = (f"{title}-{number}" if number > 1 else title for number in itertools.count(1))
    paths = (f"{LOCAL}/{name}.d/{each}.conf" for each in titles)
    path = next(each for each in paths if not os.path.lexists(each))
    return {"do": "write", "path": path, "content": f"[{section}]\n{setting}\n"}
