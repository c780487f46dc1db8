"""How a service has the utility model read conversation for it."""

import json
from dataclasses import replace
from typing import NamedTuple

from .. import ops
from ..prompt import evidence, tokens
from ..prompt.parts import Exchange, Prompt, Section
from ..prompt.record import Call, Interjection, Result, Step, Text, Turn
from ..wire.peer import Request

_LONGEST_TOOL_TEXT = 600


class Reader(NamedTuple):
    room: int
    """How many tokens of text the model can be given at once."""
    is_small: bool


async def reader(request: Request) -> Reader:
    facts = await request.call(ops.MODEL_FACTS, ops.ModelChoice("utility"))
    return Reader(min(facts.context_tokens * 6 // 10, 32_000), facts.profile == "small")


def prompt_for(task: "ops.Complete", front: Prompt | None, window: int) -> tuple[Prompt, int]:
    """With its size. A turn's `front` goes first if it fits, so the server keeps its cache."""
    size = tokens.estimate(task.instruction + task.text)
    if front:
        longer = size + sum(tokens.estimate(section.text) for section in front.sections)
        if longer + task.tokens < window:
            # The instruction comes last, or a small model acts on the text with its tools.
            asking = Exchange(f"<text>\n{task.text}\n</text>\n\n{task.instruction} Use no tool.")
            return replace(front, exchanges=[asking]), longer
    return Prompt([Section("task", task.instruction)], [], [Exchange(task.text)]), size


def transcript(message: str, steps: list[Step]) -> str:
    lines = [f"User: {message}"] if message else []
    for step in steps:
        match step:
            case Text(text) if text.strip():
                lines.append(f"Assistant: {text.strip()}")
            case Call(name=name, arguments=arguments) if name:
                given = json.dumps(arguments, ensure_ascii=False)
                lines.append(f"Assistant ran {name}: {tokens.shorten(given, _LONGEST_TOOL_TEXT)}")
            case Interjection(text, sender) if sender != "ZINO":
                lines.append(f"Message from {sender}: {text}")
            case Result(text=text):
                lines.append(f"Result: {tokens.shorten(text, _LONGEST_TOOL_TEXT)}")
    return "\n".join(lines)


def without_guesses(turn: Turn) -> str:
    """For a small model, which takes whatever the assistant has said for a fact."""
    steers = [step for step in turn.steps if isinstance(step, Interjection)]
    said = transcript(turn.message, list(steers))
    found = " ".join(tokens.shorten(evidence.finding(turn), _LONGEST_TOOL_TEXT).split())
    return f"{said}\nFound: {found}" if found else said
