"""One turn of an Agent's: events come in, and tool results and decisions go out."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Coroutine, Mapping
from functools import partial
from typing import Any, get_args

from zino_common import api
from zino_common.typed import decode

from . import threads, tools
from .client.aio import CANCEL_SECONDS, Client, subscribe
from .client.reconnect import PAUSE_SECONDS, daemon_left
from .client.turn import Turn
from .errors import NotFound, ZinoError
from .events import Approver, Event, decision
from .transcript import Transcript

_KINDS = {kind.type: kind for kind in get_args(api.TurnEvent)}


class AgentTurn:
    def __init__(
        self,
        client: Client,
        turn: Turn,
        offered: Mapping[str, tools.Tool[..., Any]],
        approver: Approver | None,
    ) -> None:
        self._client = client
        self._turn = turn
        self._tools = offered
        self._loop = asyncio.get_running_loop()
        self._cancelled = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._failure: Exception | None = None
        turn.on_call = lambda call: self._begin(self._run_tool(call))
        if approver:
            approve = partial(self._approve, approver)
            turn.on_approval = lambda approval: self._begin(approve(approval))

    def cancel(self) -> None:
        """From any thread."""
        with contextlib.suppress(RuntimeError):  # Its loop has closed, so it has ended.
            self._loop.call_soon_threadsafe(self._cancelled.set)

    async def events(self, transcript: Transcript) -> AsyncGenerator[Event, None]:
        """The last is the Result. Leaving before that cancels the turn."""
        async with self._client, contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._wait_for_tasks)
            records = subscribe(self._client, self._turn)
            async for record in await stack.enter_async_context(contextlib.aclosing(records)):
                if record.type == "accepted":
                    stack.callback(self._begin(self._send_cancel()).cancel)
                if record.type in _KINDS:  # A later daemon may have more.
                    event = decode(_KINDS[record.type], record)
                    await transcript.add(event)
                    yield event
        if self._failure:
            raise self._failure
        yield await transcript.end(decode(api.Answer, self._turn.answer))

    def _begin(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.remove(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._failure = self._failure or error
                self._cancelled.set()

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)
        return task

    async def _wait_for_tasks(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=CANCEL_SECONDS)

    async def _run_tool(self, record: api.ToolCall) -> None:
        call = decode(api.ToolCall, record)
        ok, text = False, f"This program lends no tool named {call.name}."
        if call.name in self._tools:
            ok, text = await tools.run(self._tools[call.name], call.arguments)
        # The daemon cuts it to size, but only what fits in a frame can reach it.
        if len(text) > 2 * call.output_bytes:
            text = f"{text[: call.output_bytes]}\n[…]\n{text[-call.output_bytes :]}"
        await self._tell("tool.result", handle=call.handle, ok=ok, text=text)

    async def _approve(self, approver: Approver, record: api.Approval) -> None:
        approval = decode(api.Approval, record)
        decided = decision(await threads.call(approver, approval), approval)
        await self._tell("approval.answer", approval_id=approval.approval_id, **vars(decided))

    async def _send_cancel(self) -> None:
        await self._cancelled.wait()
        with contextlib.suppress(ZinoError):
            await self._tell("turn.cancel", turn_id=self._turn.turn_id, timeout=CANCEL_SECONDS)

    async def _tell(self, op: str, /, **arguments: Any) -> None:
        """If the daemon is away, once `subscribe` has it back; or that gives up, and ends this."""
        while True:
            try:
                with contextlib.suppress(NotFound):  # Nobody waits for it any more.
                    await self._client.call(op, **arguments)
                return
            except ZinoError as error:
                if not daemon_left(error):
                    raise
            await asyncio.sleep(PAUSE_SECONDS)
