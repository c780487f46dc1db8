"""A job's calls of the looking tools, which are written such as `host_status show=disks`."""

import re
import shlex
from typing import Any

from ..errors import advise, brief
from ..policy.host_access import HOST_READ
from ..prompt.parts import Tool
from ..prompt.record import Call
from ..schemas import arguments
from ..typed import Invalid

MAX_LOOKS = 10

_UNSEEN = re.compile(
    r"^(?:The certificates? (?:in )?(/.+)|(/.+|Security upgrades)|The \w+)"
    r" (?:can't be checked|is damaged)",
    re.MULTILINE,
)


def parse(look: str) -> tuple[str, dict[str, str]]:
    """The tool and its arguments. Raises Invalid."""
    try:
        tool, *words = shlex.split(look) or [""]
    except ValueError as error:
        raise Invalid(f"{brief(look)} can't be split into words: {error}", ("look",)) from None
    if tool not in HOST_READ:
        raise Invalid(f"{brief(tool)} is no looking tool; {advise(tool, HOST_READ)}", ("look",))
    for word in words:
        if not word.partition("=")[0].isidentifier() or "=" not in word:
            raise Invalid(f"{brief(word)} must be NAME=VALUE, such as show=disks", ("look",))
    return tool, {name: value for name, _, value in (word.partition("=") for word in words)}


def call(look: str, tools: list[Tool]) -> Call:
    """With each value of the type that its tool wants. Raises Invalid."""
    name, given = parse(look)
    if not (tool := next((each for each in tools if each.name == name), None)):
        raise Invalid(f"the tool {name} is switched off here", ("look",))
    schemas = tool.parameters.get("properties", {})
    made = Call("look", name, {k: _typed(v, schemas.get(k, {})) for k, v in given.items()})
    if problem := arguments.problem(tool.parameters, made.arguments):
        raise Invalid(f"{brief(look)}: {problem}", ("look",))
    known = [*schemas, *(_OF_PROBLEMS if lists_problems(look) else ())]
    for key in given.keys() - known:
        raise Invalid(f"{name} has no argument {brief(key)}; {advise(key, known)}", ("look",))
    return made


_OF_PROBLEMS = ("percent", "days", "ignore", "unit")
"""The tool's schema leaves these out, as every prompt would pay for them."""


def lists_problems(look: str) -> bool:
    name, given = parse(look)
    return (name, given.get("show")) == ("host_status", "problems")


def unseen(problems: str) -> list[str]:
    """What `show=problems` says that it couldn't check. The empty string stands for anything."""
    return ["".join(found) for found in _UNSEEN.findall(problems)]


def of_problems(**given: object) -> str:
    words = (f"{name}={shlex.quote(str(value))}" for name, value in given.items() if value)
    return " ".join(["host_status show=problems", *words])


def _typed(value: str, schema: dict[str, Any]) -> object:
    if schema.get("type") in ("integer", "number") and value.isdecimal() and len(value) < 19:
        return int(value)
    if schema.get("type") == "boolean":
        return {"true": True, "false": False}.get(value, value)
    return value
