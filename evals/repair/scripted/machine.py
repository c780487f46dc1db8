"""The machine as a model knows it: the user's request, and the results of its calls so far."""

import json
import re
from dataclasses import dataclass
from typing import Any

OWN_UNITS = "/etc/systemd/system"


@dataclass
class Call(Exception):
    """Raised for a result that the conversation doesn't hold yet. Once it does, the rules start
    again from the top, so they need no memory."""

    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Line:
    path: str
    text: str


class Machine:
    def __init__(self, messages: list[dict[str, Any]]) -> None:
        self.request: str = next(each["content"] for each in messages if each["role"] == "user")
        results = {each.get("tool_call_id"): each["content"] for each in messages}
        self._results = [
            (
                call["function"]["name"],
                json.loads(call["function"]["arguments"]),
                results[call["id"]],
            )
            for message in messages
            for call in message.get("tool_calls") or []
        ]

    def call(self, tool: str, **arguments: object) -> str:
        for name, given, result in self._results:
            if (name, given) == (tool, arguments):
                return str(result)
        raise Call(tool, arguments)

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.request, re.IGNORECASE))

    def status(self, show: str, name: str = "") -> str:
        return self.call("host_status", show=show, **({"name": name} if name else {}))

    def log(self, unit: str) -> str:
        return self.call("journal", unit=unit, lines=40)

    def read(self, path: str) -> str:
        return self.call("host_read", path=path)

    def names_in(self, folder: str) -> list[str]:
        entry = r"^[-dl][-rwxsStT]{9}\S* .*?(\S+?)/?(?: -> \S+)?$"
        return re.findall(entry, self.read(folder), re.MULTILINE)

    def search(self, path: str, pattern: str) -> list[Line]:
        """In a file or a folder. Comments are left out."""
        found = self.call("host_read", path=path, pattern=pattern)
        lines = re.findall(r"^(?:(/[^:\s]+):)?\d+: +(.*)", found, re.MULTILINE)
        return [Line(file or path, text.strip()) for file, text in lines if text.strip()[0] != "#"]

    def along(self, path: str) -> list[tuple[str, str, str]]:
        """The mode, the owner and the name of each part of a path."""
        shown = self.call("host_read", path=path, permissions=True)
        return re.findall(r"^([-d][-rwxsStT]{9})\S* (\S+) .*?(/\S*)", shown, re.MULTILINE)

    def failed_units(self) -> list[str]:
        """Only their names. ZINO's diagnosis and the plans that it suggests are not used."""
        reports = re.split(r"^Id=", self.call("unit_status"), flags=re.MULTILINE)[1:]
        return [report.split()[0] for report in reports if "\nActiveState=failed" in report]

    def own_units(self, kind: str) -> list[str]:
        return [name for name in self.names_in(OWN_UNITS) if name.endswith(f".{kind}")]

    def setting(self, unit: str, key: str) -> str:
        """From the file of one of the administrator's own units."""
        return first(rf"^{key}=(.*)", self.read(f"{OWN_UNITS}/{unit}"))

    def sites(self) -> list[str]:
        """The files of nginx's enabled sites."""
        return re.findall(r"-> (/\S+)", self.read("/etc/nginx/sites-enabled"))


def first(pattern: str, text: str) -> str:
    """The pattern's group at its first match, or nothing."""
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""
