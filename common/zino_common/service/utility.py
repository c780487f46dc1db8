"""How a service has the utility model read conversation for it."""

import json

from .. import ops
from ..prompt import tokens
from ..prompt.record import Call, Interjection, Result, Step, Text
from ..wire.peer import Request

_LONGEST_TOOL_TEXT = 600


async def room(request: Request) -> int:
    """How many tokens of text the model can be given at once."""
    facts = await request.call(ops.MODEL_FACTS, ops.ModelChoice("utility"))
    return min(facts.context_tokens * 6 // 10, 32_000)


async def complete(request: Request, instruction: str, text: str, longest: int) -> str:
    return (await request.call(ops.COMPLETE, ops.Complete(instruction, text, longest))).text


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
