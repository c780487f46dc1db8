"""Has the server hold a small model to well-formed calls. zino-agr's parser still reads them."""

import json
from dataclasses import replace
from typing import Any

from zino_common.ops import RequiredCall
from zino_common.prompt.parts import Tool

FIELDS = ("grammar", "response_format")

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"
_JSON = r"""
ws ::= [ \n]?
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,17})
number ::= integer ("." [0-9]{1,17})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
array ::= "[" ws (value ("," ws value)* ws)? "]"
object ::= "{" ws (string ":" ws value ("," ws string ":" ws value)* ws)? "}"
value ::= string | number | boolean | "null" | array | object
"""
_TYPES = ("string", "integer", "number", "boolean", "array", "object")


def fields(way: str | None, tools: list[Tool], must_call: list[RequiredCall]) -> dict[str, Any]:
    """For a request's body. A schema binds the whole reply, so it serves only if a call is due."""
    by_name = {tool.name: tool for tool in tools}
    known = [each for each in must_call if each.name in by_name]
    described = [each for each in known if by_name[each.name].core]
    due = [_narrowed(by_name[each.name], each.choices) for each in described or known]
    if way == "grammar":
        return {"grammar": grammar(due or tools, must_call=bool(due))}
    if way == "schema" and due:
        named = {"name": "tool_call", "schema": schema(due)}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    return {}


def _narrowed(tool: Tool, choices: dict[str, list[str]]) -> Tool:
    properties = {
        name: {"enum": choices[name]} if name in choices else described
        for name, described in tool.parameters.get("properties", {}).items()
    }
    narrow = {"properties": properties} if properties else {}
    return replace(tool, parameters=tool.parameters | narrow, core=True)


def grammar(tools: list[Tool], *, must_call: bool) -> str:
    """In llama.cpp's GBNF: any text, but a line that opens a call ends the reply with a sound one.

    One call a reply, since a small model that makes several guesses what the first will return.
    """
    named = (
        f'{_literal(json.dumps(tool.name))} "," ws "\\"arguments\\":" ws '
        + (_arguments(tool.parameters) if tool.core else "object")
        for tool in tools
    )
    # A line that parts from the tag at some character, or ends before the tag does.
    others = (
        f"{_literal(_OPEN[:at])} ([^{_OPEN[at]}\\n] [^\\n]*)?".removeprefix('"" ')
        for at in range(len(_OPEN))
    )
    rules = [
        "root ::= call" if must_call else 'root ::= (line "\\n")* (line | call)',
        f"line ::= {' | '.join(others)}",
        f'call ::= "{_OPEN}" ws "{{" ws "\\"name\\":" ws tool ws "}}" ws "{_CLOSE}"',
        f"tool ::= {' | '.join(named)}",
    ]
    return "\n".join(rules) + _JSON


def _arguments(parameters: dict[str, Any]) -> str:
    """The required ones in their order, then any of the others."""
    properties, required = parameters.get("properties", {}), parameters.get("required", [])
    if not properties:
        return '"{" ws "}"' if "properties" in parameters else "object"
    pairs = {
        name: f'{_literal(json.dumps(name, ensure_ascii=False))} ":" ws {_value(described)}'
        for name, described in properties.items()
    }
    first = ' "," ws '.join(pair for name, pair in pairs.items() if name in required)
    rest = " | ".join(pair for name, pair in pairs.items() if name not in required)
    more = f'("," ws ({rest})){{0,{min(len(pairs), 20)}}}' if rest else ""
    return f'"{{" ws {first} {more} ws "}}"' if first else f'"{{" ws (({rest}) {more} ws)? "}}"'


def _value(described: Any) -> str:
    match described:
        case {"enum": [_, *_] as choices}:
            spelled = (_literal(json.dumps(choice, ensure_ascii=False)) for choice in choices)
            return f"({' | '.join(spelled)})"
        case {"type": str() as kind} if kind in _TYPES:
            return kind
    return "value"


def _literal(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def schema(tools: list[Tool]) -> dict[str, Any]:
    calls = [
        {
            "type": "object",
            "properties": {"name": {"enum": [tool.name]}, "arguments": tool.parameters},
            "required": ["name", "arguments"],
        }
        for tool in tools
    ]
    return {"anyOf": calls}


class BareCall:
    """Gives the call that a schema has forced its opening tag, unless the server ignored that."""

    def __init__(self) -> None:
        self._begun = False

    def feed(self, delta: str) -> str:
        if self._begun or not delta.strip():
            return delta
        self._begun = True
        return f"{_OPEN}\n{delta.lstrip()}" if delta.lstrip().startswith("{") else delta
