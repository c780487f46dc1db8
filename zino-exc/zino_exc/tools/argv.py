"""Fills a tool's argument vector. No shell ever sees it, and a value is never more than a word."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from zino_common.errors import ZinoError, advise, brief

Template = list[list[str] | str]
"""Words, and groups of words that are left out together when one's argument is."""

_PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w-]*)\}")
_INTERPRETER = re.compile(r"(?:(?:ba|da|z|k)?sh|python|perl|ruby|node|php|lua|[gm]?awk|env)[\d.]*")
_MAX_BYTES = 100_000


def fill(template: Template, arguments: dict[str, Any]) -> list[str]:
    words: list[str] = []
    options_ended = False
    for group in _groups(template):
        values = [arguments.get(name) for name in filter(None, map(_name, group))]
        if any(value is None or value is False or value == [] for value in values):
            continue
        for word in group:
            if name := _name(word):
                words += _words(name, arguments[name], options_ended)
            else:
                words.append(word)
                options_ended |= word == "--"
    if sum(len(word.encode(errors="replace")) + 9 for word in words) > _MAX_BYTES:
        raise ZinoError("bad_request", f"the arguments are longer than {_MAX_BYTES:,} bytes")
    return words


def problem(template: Template, parameters: list[str]) -> str | None:
    if not template or not isinstance(template[0], str) or _name(template[0]):
        return "must begin with a program"
    for word in (word for group in _groups(template) for word in group):
        if (name := _name(word)) and name not in parameters:
            return f"no parameter is named {name!r}; {advise(name, parameters)}"
        if not name and set(_PLACEHOLDER.findall(word)) & set(parameters):
            return f"a placeholder must be a word of its own, not part of {brief(word)}"
    return None


def runs_an_argument(template: Template) -> bool:
    """Whether it plainly hands an interpreter the model's own code, as `sh -c {script}` does."""
    program, *rest = (word for group in _groups(template) for word in group)
    script = next((word for word in rest if not word.startswith("-")), "")
    return bool(_INTERPRETER.fullmatch(PurePath(program).name) and _name(script))


def _groups(template: Template) -> Iterator[list[str]]:
    return ([item] if isinstance(item, str) else item for item in template)


def _name(word: str) -> str | None:
    return match[1] if (match := _PLACEHOLDER.fullmatch(word)) else None


def _words(name: str, value: object, options_ended: bool) -> Iterator[str]:
    if value is True:
        return  # A switch: it only decides whether its group is there.
    for item in value if isinstance(value, list) else [value]:
        word = item if isinstance(item, str) else json.dumps(item)
        if "\0" in word:
            raise ZinoError("bad_request", f"{name} must not hold a NUL")
        if word.startswith("-") and not options_ended:
            raise ZinoError("bad_request", f"{name} must not begin with '-', as {brief(word)} does")
        yield word
