"""Edits to root's files for zino-host. Whatever else root has written in them stays."""

import copy
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from zino_common import files
from zino_common.config import yamlfile
from zino_common.errors import ZinoError, advise, brief
from zino_common.root import location

APPROVERS = "approvers"
_ALIASES = {"plans": "any-plan"}
_SWITCHED_OFF = "# To switch it on, copy it to /etc/zino/host/. "

Keys = tuple[str, ...]


@dataclass
class Draft:
    """A file as it is, and as it will be."""

    path: Path
    new: str
    old: str | None = None

    @classmethod
    def of(cls, name: str, blank: str) -> "Draft":
        path = Path(location.folder(), f"{name}.yaml")
        old = files.read_text(path) if path.exists() else None
        return cls(path, blank if old is None else old, old)

    @property
    def data(self) -> dict[str, Any]:
        return yamlfile.parse(self.new, self.path).data

    def get(self, keys: Keys) -> Any:
        value: Any = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def names(self, keys: Keys) -> list[str]:
        value = self.get(keys) or []
        return list(map(str, value if isinstance(value, list) else [value]))

    def put(self, keys: Keys, value: object) -> None:
        if self.get(keys) == value:
            return
        try:
            expected = inner = copy.deepcopy(self.data)
            for key in keys[:-1]:
                inner = inner[key]
            inner[keys[-1]] = value
            text = _with_value(self.new, keys, json.dumps(value, ensure_ascii=False))
            if yamlfile.parse(text, self.path).data == expected:
                self.new = text
                return
        except (LookupError, TypeError, ZinoError, yaml.YAMLError):
            pass
        problem = f"{self.path} is laid out in a way that zino-cli can't edit"
        raise ZinoError("config", f"{problem}; set {'.'.join(keys)} to {json.dumps(value)} by hand")


def choices() -> list[str]:
    names = {path.stem for path in location.examples().glob("*.yaml")}
    return [*sorted(names - {*_ALIASES.values()} | _ALIASES.keys()), APPROVERS]


def of_example(given: str) -> tuple[Draft, Keys]:
    """With the keys that lead to what it lists. A new file lists nobody."""
    name = _ALIASES.get(given, given)
    if given not in (*choices(), *_ALIASES.values()):
        raise ZinoError("usage", f"{brief(given)} is not known; {advise(given, choices())}")
    example = location.examples() / f"{name}.yaml"
    blank = Draft(example, files.read_text(example).replace(_SWITCHED_OFF, "# "))
    kind, listed = next(iter(blank.data.items()))
    keys = (kind, next(iter(listed))) if kind == "actions" else (kind,)
    blank.put((*keys, "users"), [])
    return Draft.of(name, blank.new), keys


def of_approvers(user: str) -> tuple[Draft, Keys]:
    heading = "# The chat accounts whose yes counts for this user. See zino-host(8)."
    blank = f"{heading}\n{APPROVERS}:\n  {json.dumps(user)}: []\n"
    return Draft.of(f"{APPROVERS}-{user}", blank), (APPROVERS, user)


def _with_value(text: str, keys: Keys, value: str) -> str:
    """A key that is missing goes first in its map."""
    node: Any = yaml.compose(text, yaml.SafeLoader)
    for wanted in keys[:-1]:
        node = {key.value: inner for key, inner in node.value}[wanted]
    for key, inner in node.value:
        if key.value == keys[-1]:
            # A list of lines ends only where the next key begins, after any comment.
            is_lines = isinstance(inner, yaml.SequenceNode) and not inner.flow_style
            end = (inner.value[-1] if is_lines else inner).end_mark.index
            return f"{text[: key.end_mark.index]}: {value}{text[end:]}"
    first = node.value[0][0].start_mark
    between = ", " if node.flow_style else "\n" + " " * first.column
    return f"{text[: first.index]}{keys[-1]}: {value}{between}{text[first.index :]}"
