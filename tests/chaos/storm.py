"""Sends the turns through the SDK, and kills meanwhile."""

import asyncio
import contextlib
import os
import random
import signal
from collections import Counter
from dataclasses import dataclass

from support.model import Model
from support.zino import Zino
from zino_sdk import Agent, ZinoError

from . import processes, script

VICTIMS = ("daemon", "agr", "rtr", "exc", "mem", "ctx", "sys")
AT_ONCE = 8
TURNS_A_CHANNEL = 5
TURN_SECONDS = 300


@dataclass
class Sent:
    number: int
    kind: str
    channel: str | None
    turn_id: str | None = None
    """Once it is acknowledged."""
    shown: str = ""
    answer: str | None = None
    error: str | None = None


class Storm:
    def __init__(self, seed, turns):
        processes.adopt_orphans()
        self.bystanders = set(processes.below(os.getpid()))
        self.random = draw = random.Random(seed)
        channels = [f"c{n}" for n in range(max(turns // TURNS_A_CHANNEL, 1))]
        self.sent = [
            Sent(n, draw.choice(script.KINDS), draw.choice(channels) if n % 7 else None)
            for n in range(1, turns + 1)
        ]
        self.script, self.model = script.Script(), Model()
        self.model.default = self._answer
        self.zino = Zino(self.model, policy={"rules": [{"action": "ask", "tool": ["python"]}]})
        self.notes = []
        self.kills = Counter()
        self._ended = 0

    def _answer(self, body):
        self.model.requests.clear()
        return self.script(body)

    async def run(self, turns_a_kill=None):
        self.zino.start()
        waiting = iter(self.sent)

        async def client():
            for sent in waiting:
                await self.send(sent, f"request-{sent.number}")
                self._ended += 1

        killing = asyncio.create_task(self._kill(turns_a_kill)) if turns_a_kill else None
        await asyncio.gather(*(client() for _ in range(AT_ONCE)))
        if killing:
            killing.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await killing

    async def send(self, sent, request_id):
        def jot(text: str) -> str:
            """Keep a note."""
            self.notes.append(text)
            return text

        agent = Agent(socket=self.zino.socket, tools=[jot], on_approval=lambda _: True)
        text = script.message(sent.number, sent.kind)
        try:
            async with asyncio.timeout(TURN_SECONDS):
                while sent.answer is None:
                    try:
                        events = agent.astream(text, channel=sent.channel, request_id=request_id)
                        async for event in events:
                            _note(sent, event)
                    except ZinoError as error:
                        if sent.turn_id or error.code != "daemon_unreachable":
                            raise
                        await asyncio.sleep(0.1)  # It was down when this turn came.
        except (ZinoError, TimeoutError) as error:
            sent.error = repr(error)

    async def _kill(self, turns_a_kill):
        """Paced by the turns that end, so that a slow machine sees as many kills as a fast one."""
        due = 0
        while True:
            due += self.random.uniform(0, 2 * turns_a_kill)
            while self._ended < due:
                await asyncio.sleep(0.01)
            await asyncio.sleep(self.random.uniform(0, 0.3))
            name = self.random.choice(VICTIMS)
            if name == "daemon":
                self.zino.process.kill()
                self.zino.process.wait()
                self.zino.launch()
                self.kills[name] += 1
                continue
            for pid, command in processes.below(self.zino.process.pid).items():
                if f"-m zino_{name} " in command:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                        self.kills[name] += 1
                    break


def _note(sent, event):
    match getattr(event, "type", None):
        case "accepted":
            sent.turn_id = event.turn_id
        case "chunk":
            sent.shown += event.delta
        case "retract":
            sent.shown = sent.shown[: len(sent.shown) - event.characters]
        case _ if hasattr(event, "stop_reason"):
            sent.answer = event.answer
