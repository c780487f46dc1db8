"""Renders a prompt as chat messages that carry calls and results in Hermes tags."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from zino_common.prompt import Prompt
from zino_common.record import Call, Reasoning, Result, Step, Text

Role = Literal["system", "user", "assistant"]

# The tags that give a prompt its structure, and the opening of chat templates' own tokens.
_STRUCTURE = re.compile(
    r"<(?=\s*/?\s*(?:tool_call|tool_response|think|function\s*=|(?:start|end)_of_turn)|[|\uff5c])",
    re.IGNORECASE,
)


@dataclass
class ChatMessage:
    role: Role
    content: str


def render(prompt: Prompt, *, inline: bool) -> list[ChatMessage]:
    """Inline, a result stays in the assistant's message, which is then left unfinished."""
    pieces: list[tuple[Role, str]] = [("system", "\n\n".join(s.text for s in prompt.sections))]
    for exchange in prompt.exchanges:
        pieces.append(("user", exchange.message))
        pieces += _pieces(exchange.steps, inline, current=exchange is prompt.exchanges[-1])

    grouped: list[tuple[Role, list[str]]] = []
    for role, text in filter(lambda piece: piece[1], pieces):
        if not grouped or grouped[-1][0] != role:
            grouped.append((role, [text]))
        elif grouped[-1][1][-1].endswith("\n") or text.startswith("\n"):
            grouped[-1][1].append(text)
        else:
            grouped[-1][1].append("\n" + text)
    return [ChatMessage(role, "".join(texts)) for role, texts in grouped]


def _pieces(steps: list[Step], inline: bool, *, current: bool) -> Iterator[tuple[Role, str]]:
    for step in steps:
        match step:
            case Text():
                yield "assistant", step.text
            case Reasoning(tagged=True) if current:
                yield "assistant", f"<think>{step.text}</think>\n"
            case Call():
                yield "assistant", call_block(step)
            case Result() if inline:
                yield "assistant", response_block(step) + "\n"
            case Result():
                yield "user", response_block(step)


def call_block(call: Call) -> str:
    if call.raw is None:
        body = json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
        return f"<tool_call>\n{body}\n</tool_call>"
    if call.raw and not call.raw.rstrip().endswith("</tool_call>"):
        return call.raw.rstrip() + "\n</tool_call>"
    return call.raw


def response_block(result: Result) -> str:
    return f"<tool_response>\n{as_text(result.text)}\n</tool_response>"


def as_text(output: str) -> str:
    """A tool's output, unable to end its own block or to open another."""
    return _STRUCTURE.sub("&lt;", output)
