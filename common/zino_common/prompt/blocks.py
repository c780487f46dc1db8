"""Calls and results in Hermes form, as a model is shown them."""

import json
import re

from .record import Call, Result

# The tags that give a prompt its structure, and the opening of chat templates' own tokens.
_STRUCTURE = re.compile(
    r"<(?=\s*+/?\s*+(?:(?:seed:|minimax:)?(?:tool_?call|tool_response|think)|function\s*=|channel\|"
    r"|function_calls|(?:start|end)_(?:of_turn|function_))|/?[|\uff5c])",
    re.IGNORECASE,
)
_MISTRALS = re.compile(r"\[(?=/?(?:TOOL_(?:CALLS|RESULTS)|AVAILABLE_TOOLS|INST|SYSTEM_PROMPT)\])")


def call_block(call: Call) -> str:
    if call.raw is None:
        body = json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
        return f"<tool_call>\n{body}\n</tool_call>"
    if call.raw.startswith(("<tool_call>", "<function=")) and not call.raw.rstrip().endswith(
        "</tool_call>"
    ):
        return call.raw.rstrip() + "\n</tool_call>"
    return call.raw


def response_block(result: Result) -> str:
    return f"<tool_response>\n{as_text(result.text)}\n</tool_response>"


def as_text(output: str) -> str:
    """A tool's output, unable to end its own block or to open another."""
    return _MISTRALS.sub("&#91;", _STRUCTURE.sub("&lt;", output))
