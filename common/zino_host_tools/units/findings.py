"""A fault that was found, and the steps of a `host_plan` that would mend it."""

from dataclasses import dataclass, field
from typing import Any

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
    path = f"/etc/systemd/system/{name}.d/{title}.conf"
    return {"do": "write", "path": path, "content": f"[{section}]\n{setting}\n"}
