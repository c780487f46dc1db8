"""Writes server-sent events, with keep-alives."""

import asyncio
import contextlib
import json
from typing import Self

from aiohttp import web

KEEP_ALIVE_SECONDS = 15.0
HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}


class EventStream:
    """It begins with the first event, or after `grace` seconds. Till then errors have a status."""

    def __init__(self, request: web.Request, grace: float) -> None:
        self.response = web.StreamResponse(headers=HEADERS)
        self._request = request
        self._grace = grace
        self._writing = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._keeping = asyncio.create_task(self._keep_alive())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._keeping.cancel()

    async def send(self, event: object, event_id: str | None = None) -> None:
        head = f"id: {event_id}\n" if event_id else ""
        await self.write(f"{head}data: {json.dumps(event)}")

    async def write(self, lines: str) -> None:
        async with self._writing:
            await self.response.prepare(self._request)
            await self.response.write(f"{lines}\n\n".encode())

    async def _keep_alive(self) -> None:
        await asyncio.sleep(self._grace)
        with contextlib.suppress(ConnectionError):
            while True:
                await self.write(": keep-alive")
                await asyncio.sleep(KEEP_ALIVE_SECONDS)
