"""How a service has the utility model read conversation for it."""

import json
from dataclasses import replace

from .. import ops
from ..prompt import tokens
from ..prompt.parts import Exchange, Prompt, Section
from ..prompt.record import Call, Interjection, Result, Step, Text
from ..wire.peer import Request

_LONGEST_TOOL_TEXT = 600


async def room(request: Request) -> int:
    """How many tokens of text the model can be given at once."""
    facts = await request.call(ops.MODEL_FACTS, ops.ModelChoice("utility"))
    return min(facts.context_tokens * 6 // 10, 32_000)


def prompt_for(task: "ops.Complete", front: Prompt | None, window: int) -> tuple[Prompt, int]:
    """With its size. A turn's `front` goes first if it fits, so the server keeps its cache."""
    size = tokens.estimate(task.instruction + task.text)
    if front:
        longer = size + sum(tokens.estimate(section.text) for section in front.sections)
        if longer + task.tokens < window:
            asking = Exchange(f"{task.instruction} Use no tool.\n\n{task.text}")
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
            case Interjection(text, sender):
                lines.append(f"Message from {sender}: {text}")
            case Result(text=text):
                lines.append(f"Result: {tokens.shorten(text, _LONGEST_TOOL_TEXT)}")
    return "\n".join(lines)
