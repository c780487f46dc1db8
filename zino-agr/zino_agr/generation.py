"""Gets the model's next reply, as steps for the record."""

import re
from dataclasses import replace

from zino_common import ops
from zino_common.api import Chunk, Thinking
from zino_common.prompt.blocks import call_block
from zino_common.prompt.record import Call, Step
from zino_common.wire.peer import Request

from .replies.call_checker import CallChecker
from .replies.repetition import RepeatDetector
from .replies.reply import Reply
from .task import Task, outcomes, suggested_plans

_KEPT = 2
"""A model call for when a begun reply comes to nothing, and one for the answer."""


class Generator:
    def __init__(self, request: Request, task: Task) -> None:
        self._request = request
        self._task = task
        suggested = suggested_plans(outcomes(task.steps)) if task.shortcuts else {}
        self._checker = CallChecker(task.tools, task.shortcuts, suggested)

    async def reply(self) -> tuple[list[Step], str]:
        """With why it ended: the server's reason, `cut` after its calls, or `loop`."""
        if not self._task.shortcuts or self._task.was_steered:
            return await self._streamed([])
        from .small_models import required_calls  # Only a small model has shortcuts.

        must_call = required_calls.calls(self._task)
        if call := await required_calls.single_call(self._task, must_call, self.complete):
            reply = self._new_reply()
            list(reply.feed(Chunk(call_block(call))))
            list(reply.finish("stop"))
            return reply.steps(), "cut"
        return await self._streamed(must_call)

    def _new_reply(self) -> Reply:
        return Reply(self._checker, sum(isinstance(step, Call) for step in self._task.steps))

    async def _streamed(self, must_call: list[ops.RequiredCall]) -> tuple[list[Step], str]:
        """To the client, cutting it off where its calls end."""
        request, reply, repeats = self._request, self._new_reply(), RepeatDetector()
        watched = self._task.profile == "small"
        self._task.iterations_left -= 1
        with request.peer.stream(ops.CONTINUE, ops.Continue(must_call), request.ticket) as stream:
            async for event in stream:
                if isinstance(event, ops.Begun):
                    reply, repeats = self._new_reply(), RepeatDetector()
                loops_at = None
                if watched and isinstance(event, Chunk | Thinking):
                    loops_at = repeats.feed(event.delta)
                    event = replace(event, delta=event.delta[:loops_at])
                for shown in reply.feed(event):
                    await request.emit(shown)
                if reply.ended:
                    return reply.steps(), "cut"
                if loops_at:
                    return [step for step in reply.steps() if not isinstance(step, Call)], "loop"
            finish = (await stream.result()).finish
        for shown in reply.finish(finish):
            await request.emit(shown)
        return reply.steps(), finish

    async def complete(self, beginning: str, end: re.Pattern[str]) -> str | None:
        request, text, repeats = self._request, None, RepeatDetector()
        if self._task.iterations_left <= _KEPT:
            return None
        wanted = ops.Continue(prefill=beginning)
        self._task.iterations_left -= 1
        with request.peer.stream(ops.CONTINUE, wanted, request.ticket) as stream:
            async for event in stream:
                match event:
                    case ops.Begun():
                        text = None
                    case Chunk(delta) if text is None:
                        if delta != beginning:  # The server wouldn't, so this is no code of ours.
                            return None
                        text = ""
                    case Chunk(delta):
                        text = f"{text}{delta}"
                        if found := end.search(text):
                            return text[: found.start()]
                        if repeats.feed(delta):
                            return ""
            return text if (await stream.result()).finish == "stop" else None
