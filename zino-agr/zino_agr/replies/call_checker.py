"""Makes what a model wrote a call to one of the turn's tools, or says why it is none."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from zino_common.errors import advise, brief
from zino_common.prompt.parts import Shortcut, Tool
from zino_common.prompt.record import Call
from zino_common.prompt.repairs import Suggestion
from zino_common.schemas import arguments

from ..hermes.json_calls import read_arguments


class CallChecker:
    def __init__(
        self, tools: list[Tool], shortcuts: list[Shortcut], suggested: Mapping[str, Suggestion] = {}
    ) -> None:
        self._suggested = dict(suggested)
        self.tools = {tool.name: tool for tool in tools}
        self._shortcuts = {shortcut.name: shortcut for shortcut in shortcuts}

    def checked(self, call: Call) -> Call:
        shortcut = self._shortcuts.get(call.name)
        tool = self.tools.get(shortcut.tool if shortcut else call.name)
        if tool is None:
            names = self._shortcuts or self.tools
            advice = advise(call.name, names) if names else "answer without tools"
            return replace(
                call, problem=as_error(f"There is no tool named {brief(call.name)}; {advice}")
            )
        given = _coerced(call.arguments, tool.parameters)
        if shortcut and shortcut.builds:
            from . import plan_forms

            if given.get("plan") == plan_forms.NONE:
                return replace(call, name=tool.name, problem=plan_forms.DECLINED)
            try:
                given = plan_forms.built(shortcut.builds, given, self._suggested)
            except ValueError as error:
                return replace(call, name=tool.name, problem=as_error(str(error)))
        elif shortcut:
            required = shortcut.parameters.get("required", [])
            given = shortcut.fixed | {k: v for k, v in given.items() if v != "" or k in required}
        if shortcut and tool.name == "python" and isinstance(code := given.get("code"), str):
            from . import python_fixes

            given["code"] = python_fixes.fixed(code)
        if shortcut and given.get("action") == "add" and isinstance(given.get("name"), str):
            given["name"] = re.sub(r"[^\w.-]+", "-", given["name"].strip())  # Of a job.
        # A lender checks for itself, since a client's schema must not be compiled here.
        problem = tool.service != "lender" and arguments.problem(tool.parameters, given)
        if problem:
            schema = json.dumps((shortcut or tool).parameters)
            problem = as_error(f"For {call.name}, {problem[:300]}. Its schema is {schema}")
        return replace(call, name=tool.name, arguments=given, problem=problem or None)


def as_error(problem: str) -> str:
    return f"Error: this call was not run. {problem}\nCorrect it and call again."


def _coerced(values: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """What has one clear reading: "3" where no text can stand, and null for what may be absent.

    The XML dialects give every value as text.
    """
    properties, required = schema.get("properties", {}), schema.get("required", [])
    coerced = {}
    for name, value in values.items():
        described = properties.get(name)
        if isinstance(value, str) and not _may_be("string", described):
            with contextlib.suppress(ValueError):
                spelled = value.lower() if value in ("True", "False") else value
                value = read_arguments(f'{{"value": {spelled}}}')["value"]
        if value is not None or name in required or _may_be("null", described):
            coerced[name] = value
    return coerced


def _may_be(kind: str, schema: object) -> bool:
    """A lender's schema is unchecked, so it may hold anything."""
    match schema:
        case {"type": str() as only}:
            return only == kind
        case {"type": [*kinds]}:
            return kind in kinds
        case {"enum": [*choices]}:
            return None in choices if kind == "null" else any(isinstance(c, str) for c in choices)
        case {"anyOf": [*options]} | {"oneOf": [*options]}:
            return any(_may_be(kind, option) for option in options)
    return True
