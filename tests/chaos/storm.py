"""Sends turns, runs jobs and undoes turns through the SDK, and kills meanwhile."""

import asyncio
import contextlib
import getpass
import json
import os
import random
from dataclasses import dataclass

from support.mail import MailServer
from support.model import Model
from support.site import Site
from support.zino import Zino
from zino_sdk import Agent, Client, ZinoError

from . import processes, script
from .killer import Killer

AT_ONCE = 8
TURNS_A_CHANNEL = 5
TURNS_A_REPORT = 10
TURNS_AN_UNDO = 20
TURN_SECONDS = 300
JOBS = [f"report{n}" for n in range(AT_ONCE)]
MAILING = JOBS[::2]
"""All post their reports, and these mail them first."""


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


@dataclass
class Undo:
    """One request to undo the later of a channel's two turns."""

    earlier: Sent
    later: Sent
    before: list[str | None]
    """What each of the two had written."""
    error: str | None = None


class Storm:
    def __init__(self, seed, turns):
        processes.adopt_orphans()
        self.bystanders = set(processes.below(os.getpid()))
        draw = random.Random(seed)
        channels = [f"c{n}" for n in range(max(turns // TURNS_A_CHANNEL, 1))]
        self.sent = [
            Sent(n, draw.choice(script.KINDS), draw.choice(channels) if n % 7 else None)
            for n in range(1, turns + 1)
        ]
        self.script, self.model = script.Script(), Model()
        self.model.default = self._answer
        self.mail, self.site = MailServer(), Site()
        self.zino = self._make_zino()
        self.killer = Killer(self.zino, seed)
        self.mail.before_reply = self.killer.before_reply
        self.site.page("/", self.killer.before_reply)
        self.notes, self.undos = [], []
        self.run_ids = []
        """Of the jobs' runs that were acknowledged."""
        self._ended = 0

    def _make_zino(self):
        rules = [
            {"action": "ask", "tool": ["python"]},
            {"action": "allow", "mail": [script.ADDRESS]},
            {"action": "allow", "host": [self.site.target]},
        ]
        job = {"owner": getpass.getuser(), "message": "Report.", "webhook": f"{self.site.url}/"}
        files = {
            f"jobs/{name}.yaml": json.dumps(job | {"mail_to": [script.ADDRESS] * (name in MAILING)})
            for name in JOBS
        }
        tools = {"smtp": self.mail.settings}
        return Zino(self.model, files=files, policy={"rules": rules}, tools=tools)

    def close(self):
        """Its servers. ZINO's folder stays."""
        self.zino.stop()
        self.model.close()
        self.site.server_close()
        self.mail.__exit__()

    def _answer(self, body):
        self.model.requests.clear()
        return self.script(body)

    async def run(self, turns_a_kill=None):
        self.zino.start()
        waiting = iter(self.sent[:])

        async def client(job):
            for sent in waiting:
                await self.send(sent, f"request-{sent.number}")
                if sent.number % TURNS_A_REPORT == 1:
                    await self._report(job, sent.number)
                if sent.number % TURNS_AN_UNDO == 2:
                    await self._undo(f"u{sent.number}")

        killing = turns_a_kill and asyncio.create_task(
            self.killer.run(turns_a_kill, lambda: self._ended)
        )
        await asyncio.gather(*map(client, JOBS))
        if killing:
            killing.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await killing
        async with self._connected():  # The last kill may have been the daemon's.
            pass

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
        self._ended += 1

    async def _report(self, job, number):
        async with self._connected() as client:
            given = script.message(number, "report")
            try:
                run = await client.call("job.run", name=job, input=given, wait=False)
                self.run_ids.append(run["run_id"])
            except ZinoError as error:
                assert error.code == "daemon_unreachable", error

    async def _undo(self, channel):
        pair = [Sent(len(self.sent) + n, "shell", channel) for n in (1, 2)]
        self.sent += pair
        for sent in pair:
            await self.send(sent, f"request-{sent.number}")
        undo = Undo(*pair, [self.written(sent) for sent in pair])
        if undo.before[1] is None:  # Both of its calls were cut off, so there is nothing to undo.
            return
        async with self._connected() as client:
            self.killer.aim(within=0.03)
            try:
                await client.call("workspace.undo", channel_id=channel)
            except ZinoError as error:
                undo.error = error.message
        self.undos.append(undo)

    def written(self, sent):
        files = self.zino.state.glob(f"exc/workspaces/*/*/{sent.channel}.*/effects-{sent.number}")
        return next((file.read_text() for file in files), None)

    @contextlib.asynccontextmanager
    async def _connected(self):
        async with contextlib.AsyncExitStack() as stack:
            async with asyncio.timeout(TURN_SECONDS):
                while True:
                    try:
                        client = await stack.enter_async_context(Client(self.zino.socket))
                        break
                    except ZinoError:
                        await asyncio.sleep(0.1)
            yield client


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
