"""Runs a workflow's steps as turns, each on a connection and in a thread of its own."""

import asyncio
import sys
import threading
from dataclasses import asdict

from zino_common import api
from zino_common.ops import StepQuestion
from zino_common.typed import decode
from zino_sdk import threads
from zino_sdk.workflow import definition

from .. import approval_prompt, instructions, own_files, own_rules, terminal
from ..client import Client, Event
from ..output import faint, visible
from .workflow_runs import Run

_CANCEL_SECONDS = 5


class Steps:
    def __init__(self, run: Run, socket: str, *, mode: str | None, wait: bool) -> None:
        self._run = run
        self._socket = socket
        self._terminal = None if wait else terminal.find()
        self._screen = threading.Lock()
        """Held while a question is shown, so that no other step prints over it."""
        with Client(socket) as client:
            bundles = own_files.sent(client)
        self._fields = {
            "project": run.project,
            "approvals": "wait" if wait else "client" if self._terminal else "none",
            "mode": mode,
            "rules": own_rules.read(),
            "instructions": instructions.read(),
            "bundles": bundles,
        }

    async def ask(self, question: StepQuestion) -> api.Answer:
        run = self._run
        ask = definition.turn(run.workflow.steps[question.step], question, run.run_id)
        ask.channel_id, ask.model = ask.channel_id or run.channel, ask.model or run.model
        with Client(self._socket) as client:
            request = client.open("turn.run", **asdict(ask) | self._fields)
            attending = asyncio.create_task(threads.call(self._attend, client, request, question))
            try:
                return decode(api.Answer, await asyncio.shield(attending))
            except asyncio.CancelledError:
                client.send({"id": request, "signal": "cancel"})
                ending = asyncio.gather(attending, return_exceptions=True)
                await asyncio.wait([ending], timeout=_CANCEL_SECONDS)
                raise

    def _attend(self, client: Client, request: int, question: StepQuestion) -> Event:
        step = question.step
        self._say(step, "started" if question.attempt == 1 else f"try {question.attempt}")
        for event in client.events(request, seconds=None):
            match event["type"]:
                case "approval":
                    self._approve(event, client)
                case "tool_start":
                    self._say(step, f"[{event['name']}] {event['description']}")
                case "denied":
                    self._say(step, f"[{event['tool']}] {' '.join(event['message'].splitlines())}")
                case "done":
                    self._say(step, "done" if event["stop_reason"] == "answer" else "stopped")
        return event

    def _approve(self, approval: Event, client: Client) -> None:
        with self._screen:
            approval_prompt.attend(approval, client, self._terminal)

    def _say(self, step: str, news: str) -> None:
        with self._screen:
            print(faint(visible(f"{step}: {news}"), sys.stderr), file=sys.stderr, flush=True)
