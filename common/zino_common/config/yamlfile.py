"""Reads YAML so that a mistake can be reported with its file, line and key."""

import re
from dataclasses import field
from pathlib import Path
from typing import Any, TypeVar

import yaml

from ..errors import ZinoError
from ..files import read_text, shipped
from ..lazy import dataclass
from ..typed import Invalid, KeyPath, Source, decode, dotted

T = TypeVar("T")

MAX_DEPTH = 32
MAX_VALUES = 50_000

_LINE_START = re.compile(r"\A[\s-]*([\w.-]+:\s*)?")


@dataclass
class Document:
    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    origins: dict[KeyPath, str] = field(default_factory=dict)
    """FILE:LINE for every key."""

    @property
    def is_switched_off(self) -> bool:
        """Known before the rest is checked, since such a file needs no other key."""
        return str(self.data.get("enabled")).strip().lower() == "false"

    def decode(self, kind: type[T]) -> T:
        try:
            return decode(kind, self.data, Source.FILE)
        except Invalid as error:
            raise self.mistake(error) from None

    def mistake(self, error: Invalid) -> ZinoError:
        keys = error.path
        while keys and keys not in self.origins:
            keys = keys[:-1]
        return ZinoError("config", f"{self.origins.get(keys, self.path)}: {error}")


class _Constructor(yaml.constructor.SafeConstructor):
    def whole_number(self, node: yaml.ScalarNode) -> int | str:
        """YAML reads 0123 as 83. Such a spelling stays text, for the key's type to interpret."""
        number = self.construct_yaml_int(node)
        return number if str(number) == node.value else str(node.value)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.whole_number)  # type: ignore[type-var]


def read(path: Path) -> Document:
    # libyaml is ten times as fast, but explains less, and deep nesting overflows its stack.
    is_ours = yaml.__with_libyaml__ and path.is_relative_to(shipped())
    return parse(read_text(path), path, yaml.CSafeLoader if is_ours else yaml.SafeLoader)


def parse(text: str, path: Path, parser: Any = yaml.SafeLoader) -> Document:
    document = Document(path)
    try:
        # Editors and pasted pages leave these in lines that look empty or properly indented.
        lines = (line if line.strip() else "" for line in text.split("\n"))
        root = yaml.compose("\n".join(map(_plain_spaces, lines)), parser)
        if root is not None:
            _trace(root, (), document)
        data = None if root is None else _Constructor().construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, path) from None
    except (yaml.YAMLError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise ZinoError("config", f"{path}: not valid YAML: {reason}") from None
    except RecursionError:
        raise ZinoError("config", f"{path}: nested more than {MAX_DEPTH} levels deep") from None
    if not isinstance(data, dict | None):
        raise ZinoError("config", f"{path}: must hold `key: value` lines, with a space after ':'")
    document.data = data or {}
    return document


def _plain_spaces(line: str) -> str:
    """No-break spaces in the indentation and after the key become ordinary ones."""
    return _LINE_START.sub(lambda start: start[0].replace("\xa0", " "), line)


def _trace(node: yaml.Node, keys: KeyPath, document: Document) -> None:
    """Note where each key stands. Aliases are followed, so one that multiplies is caught here."""
    if len(keys) > MAX_DEPTH:
        raise RecursionError
    children: list[tuple[str | int, yaml.Node, yaml.Node]] = []
    if isinstance(node, yaml.MappingNode):
        children = [(str(key.value), key, value) for key, value in node.value]
    elif isinstance(node, yaml.SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]
    for key, start, child in children:
        here, origin = (*keys, key), f"{document.path}:{start.start_mark.line + 1}"
        if here in document.origins:
            problem = f"is also set at {document.origins[here]}; keep one of the two"
            raise ZinoError("config", f"{origin}: {dotted(here)}: {problem}")
        if len(document.origins) >= MAX_VALUES:
            raise ZinoError("config", f"{document.path}: holds more than {MAX_VALUES:,} values")
        document.origins[here] = origin
        _trace(child, here, document)


def _syntax_error(error: yaml.MarkedYAMLError, text: str, path: Path) -> ZinoError:
    # PyYAML's own message quotes the line, which may hold a key.
    number = error.problem_mark.line if error.problem_mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    advice = "check the indentation, and put quotes around a value that holds ': ', '#' or '{'"
    if "\t" in line:
        advice = "use spaces, not tabs"
    elif line.lstrip().startswith("```"):
        advice = "remove the lines with ```, which belong to the page that it was copied from"
    return ZinoError("config", f"{path}:{number + 1}: not valid YAML: {error.problem}; {advice}")
