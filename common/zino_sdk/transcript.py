"""Gathers a turn's events into its result, and calls the program's hooks on the way."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from zino_common.api import Answer, Chunk, Retract, Thinking, ToolDone, ToolStart, TurnEvent
from zino_common.api.authority import Approval, Denied
from zino_common.typed import Invalid

from .errors import SchemaError
from .events import Result, ToolUse
from .hints import Form


@dataclass(frozen=True)
class Hooks:
    on_thought: Callable[[str], object] | None
    on_action: Callable[[str, dict[str, Any]], object] | None
    on_observation: Callable[[str, str], object] | None
    on_final: Callable[[str], object] | None


class Transcript:
    def __init__(self, hooks: Hooks, form: Form | None) -> None:
        self._hooks = hooks
        self._form = form
        self._reasoning: list[str] = []
        self._said: list[str] = []
        self._thoughts: list[str] = []
        self._denied: list[str] = []
        self._calls: list[ToolUse] = []
        self._running: dict[str, ToolUse] = {}

    async def add(self, event: TurnEvent) -> None:
        if isinstance(event, ToolStart | Approval | Denied):  # So what it said was no answer.
            await self._think(self._reasoning)
            await self._think(self._said)
        match event:
            case Thinking():
                self._reasoning.append(event.delta)
            case Chunk():
                if event.delta.strip():
                    await self._think(self._reasoning)
                self._said.append(event.delta)
            case Retract():
                said = "".join(self._said)
                self._said = [said[: max(len(said) - event.characters, 0)]]
            case Denied():
                self._denied.append(event.message)
            case ToolStart():
                self._running[event.call_id] = ToolUse(event.name, event.arguments)
                self._calls.append(self._running[event.call_id])
                await _tell(self._hooks.on_action, event.name, event.arguments)
            case ToolDone():
                if use := self._running.pop(event.call_id, None):
                    use.output, use.ok, use.seconds = event.output, event.ok, event.seconds
                await _tell(self._hooks.on_observation, event.name, event.output)

    async def end(self, answer: Answer) -> Result:
        await self._think(self._reasoning)
        value = None
        if answer.stop_reason == "answer":
            try:
                value = self._form.read(answer.value) if self._form else None
            except Invalid as error:
                raise SchemaError("schema", f"the answer doesn't fit its type: {error}") from None
            await _tell(self._hooks.on_final, answer.full_text)
        return Result(
            answer=answer.full_text,
            value=value,
            stop_reason=answer.stop_reason,
            limit=answer.limit,
            iterations=answer.iterations,
            tool_calls=self._calls,
            thoughts=self._thoughts,
            denied=self._denied,
            usage=answer.usage,
            turn_id=answer.turn_id,
            stored=answer.stored,
            memories=answer.memories,
        )

    async def _think(self, pieces: list[str]) -> None:
        thought = "".join(pieces).strip()
        pieces.clear()
        if thought:
            self._thoughts.append(thought)
            await _tell(self._hooks.on_thought, thought)


async def _tell(hook: Callable[..., object] | None, *arguments: object) -> None:
    if hook and inspect.isawaitable(outcome := hook(*arguments)):
        await outcome
