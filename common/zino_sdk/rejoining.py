"""A turn's events, across restarts of the daemon."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator

from zino_common.api.turns import ASK, START
from zino_common.rejoining import PAUSE_SECONDS, Outage, Unseen, identity

from .client import Client, Fields
from .errors import ZinoError


async def start_turn(client: Client, ask: Fields) -> Fields:
    """Sent again if the daemon leaves before it answers, but started only once."""
    ask = {"request_id": os.urandom(12).hex()} | {k: v for k, v in ask.items() if v is not None}
    outage, lost = Outage(), False
    while True:
        try:
            if lost:
                await client._reconnect()
            return await client.call(START.name, **ask)
        except ZinoError as error:
            if not outage.may_pass(error):
                raise
        lost = True
        await asyncio.sleep(PAUSE_SECONDS)


async def run_turn(client: Client, ask: Fields) -> AsyncGenerator[Fields, None]:
    """Each event once, and last `done`. Closing it early cancels the turn."""
    ask = ask | identity(ask.get("request_id"))
    unseen, outage, began = Unseen(), Outage(), time.monotonic()
    more: Fields = {}
    while True:
        try:
            if more:
                await client._reconnect()
            with client.open(ASK.name, **ask | more) as request:
                async for event in request:
                    outage.over()
                    for news in unseen.of(event):
                        yield news
                done = await request.result()
            break
        except ZinoError as error:
            if not (client._may_return and outage.may_pass(error)):
                raise
        await asyncio.sleep(PAUSE_SECONDS)
        more = {"rejoin": unseen.turn_id}
        if ask.get("timeout"):
            more["timeout"] = max(ask["timeout"] - (time.monotonic() - began), PAUSE_SECONDS)
    for news in unseen.of({**done, "type": "done"}):
        yield news
