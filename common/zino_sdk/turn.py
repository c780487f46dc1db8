"""One turn as its client has it: events come in, and tool results and decisions go out."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Coroutine, Mapping
from typing import Any, get_args

from zino_common.api import ASK, CANCEL, Accepted, Answer
from zino_common.api.authority import DECIDE, Approval, Decided
from zino_common.api.daemon import STATUS
from zino_common.api.tools import TOOL_RESULT, ToolCall, ToolCancel
from zino_common.rejoining import PAUSE_SECONDS, daemon_left
from zino_common.typed import decode

from . import approvals, tools
from .client import Client, Fields
from .errors import NotFound, ZinoError
from .events import Event
from .rejoining import run_turn
from .transcript import Transcript

_KINDS = {kind.type: kind for kind in get_args(ASK.events)}
_CANCEL_SECONDS = 10


class Turn:
    def __init__(
        self,
        client: Client,
        lent: Mapping[str, tools.Tool[..., Any]],
        approver: approvals.Approver | None,
    ) -> None:
        self._client = client
        self._lent = lent
        self._approver = approver
        self._loop = asyncio.get_running_loop()
        self._unwanted = asyncio.Event()
        self._turn_id: str | None = None
        self._errands: dict[str, asyncio.Task[None]] = {}
        self._failure: Exception | None = None

    def cancel(self) -> None:
        """From any thread."""
        with contextlib.suppress(RuntimeError):  # Its loop has closed, so it has ended.
            self._loop.call_soon_threadsafe(self._unwanted.set)

    async def events(self, ask: Fields, transcript: Transcript) -> AsyncGenerator[Event, None]:
        """The last is the Result. Leaving before that cancels the turn."""
        async with self._client:
            ended = False
            try:
                async with contextlib.aclosing(run_turn(self._client, ask)) as events:
                    async for fields in events:
                        if kind := _KINDS.get(fields["type"]):  # A later daemon may have more.
                            event = decode(kind, fields)
                            self._act_on(event)
                            if not isinstance(event, ToolCall | ToolCancel):
                                await transcript.add(event)
                                yield event
                    answer = decode(Answer, fields)
                    ended = True
            finally:
                await self._clear_up(ended)
        if self._failure:
            raise self._failure
        yield await transcript.end(answer)

    def _act_on(self, event: object) -> None:
        match event:
            case Accepted():
                self._turn_id = event.turn_id
                self._errands[event.turn_id] = asyncio.create_task(self._cancel_when_unwanted())
            case ToolCall():
                self._begin(event.handle, self._run_tool(event))
            case Approval() if self._approver and event.approval_id not in self._errands:
                self._begin(event.approval_id, self._approve(self._approver, event))
            case ToolCancel(handle=key) | Decided(approval_id=key) if key in self._errands:
                self._errands[key].cancel()

    def _begin(self, key: str, errand: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._errands.pop(key, None)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._failure = self._failure or error
                self._unwanted.set()

        self._errands[key] = asyncio.create_task(errand)
        self._errands[key].add_done_callback(ended)

    async def _run_tool(self, call: ToolCall) -> None:
        ok, text = False, f"This program lends no tool named {call.name}."
        if call.name in self._lent:
            ok, text = await tools.run(self._lent[call.name], call.arguments)
        # The daemon cuts it to size, but only what fits in a frame can reach it.
        if len(text) > 2 * call.output_bytes:
            text = f"{text[: call.output_bytes]}\n[…]\n{text[-call.output_bytes :]}"
        await self._tell(TOOL_RESULT.name, handle=call.handle, ok=ok, text=text)

    async def _approve(self, approver: approvals.Approver, approval: Approval) -> None:
        decision = await approvals.decide(approver, approval)
        await self._tell(DECIDE.name, approval_id=approval.approval_id, **vars(decision))

    async def _tell(self, op: str, /, **arguments: Any) -> None:
        """If the daemon is away, once `events` has got it back; or that gives up, and ends this."""
        while True:
            try:
                await self._client.call(op, **arguments)
            except NotFound:
                pass  # Nobody waits for it any more.
            except ZinoError as error:
                if not daemon_left(error):
                    raise
                await asyncio.sleep(PAUSE_SECONDS)
                continue
            return

    async def _cancel_when_unwanted(self) -> None:
        await self._unwanted.wait()
        with contextlib.suppress(ZinoError):
            await self._tell(CANCEL.name, turn_id=self._turn_id, timeout=_CANCEL_SECONDS)

    async def _cancel(self) -> None:
        with contextlib.suppress(ZinoError):
            if self._turn_id:
                await self._client.call(CANCEL.name, turn_id=self._turn_id, timeout=_CANCEL_SECONDS)
            else:  # Any reply shows that the daemon has read the signal that cancels the request.
                await self._client.call(STATUS.name, timeout=_CANCEL_SECONDS)

    async def _clear_up(self, ended: bool) -> None:
        errands = list(self._errands.values())
        for errand in errands:
            errand.cancel()
        if not ended:
            await self._cancel()
        if errands:
            await asyncio.wait(errands, timeout=_CANCEL_SECONDS)
