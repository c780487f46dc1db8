"""Applies the rules to a conversation, behind OpenAI's chat API."""

import json
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .machine import Call, Machine
from .steps import Step, SymptomRule, UnitRule, unit


@dataclass(frozen=True)
class Administrator:
    unit_rules: Sequence[UnitRule]
    symptom_rules: Sequence[SymptomRule]

    def reply(self, request: dict[str, Any]) -> dict[str, Any]:
        """The next message: one call, or the answer."""
        try:
            return {"content": self._answer(Machine(request["messages"]))}
        except Call as call:
            if call.tool not in (tool["function"]["name"] for tool in request.get("tools", [])):
                return {"content": f"I would need the tool {call.tool}, which isn't offered."}
            function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
            name = f"call_{len(request['messages'])}"
            return {"tool_calls": [{"index": 0, "id": name, "function": function}]}
        except Exception:
            # Into the transcript: on the terminal it could show a held-out rule.
            return {"content": f"One of my rules failed:\n{traceback.format_exc()}"}

    def _answer(self, machine: Machine) -> str:
        if not (steps := self._steps(machine)):
            return "None of my rules finds the cause."
        outcome = machine.call("host_plan", goal="Do what the user asked for.", steps=steps)
        return f"The plan's result: {outcome.splitlines()[0]}"

    def _steps(self, machine: Machine) -> list[Step]:
        steps: list[Step] = []
        for name in machine.failed_units():
            # A unit may have more than one fault, so every rule has its say.
            if mends := [step for rule in self.unit_rules for step in rule(machine, name)]:
                steps += [*mends, unit("restart", name)]
        for rule in self.symptom_rules:
            steps = steps or list(rule(machine))
        return steps


@contextmanager
def serving(administrator: Administrator) -> Iterator[dict[str, Any]]:
    """The settings of a model that it plays for the length of the block."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._send("application/json", json.dumps({"data": [{"id": "scripted"}]}))

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message = administrator.reply(request)
            reason = "tool_calls" if "tool_calls" in message else "stop"
            event = {"choices": [{"index": 0, "delta": message, "finish_reason": reason}]}
            self._send("text/event-stream", f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n")

        def _send(self, kind: str, body: str) -> None:
            self.send_response_only(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "base_url": f"http://127.0.0.1:{server.server_port}/v1",
                "model": "scripted",
                "tool_mode": "native",
                "context_tokens": 128_000,
            }
        finally:
            server.shutdown()
