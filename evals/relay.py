"""Passes chat requests from a Unix socket to the model, and keeps what goes by."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from typing import Any

import httpx


@dataclass
class Exchange:
    request: dict[str, Any]
    text: str = ""
    calls_tool: bool = False
    usage: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    unreachable: bool = False

    def read(self, line: str) -> None:
        """One line of a stream, or a whole reply."""
        with suppress(ValueError):
            event = json.loads(line.removeprefix("data:"))
            self.usage = event.get("usage") or self.usage
            for choice in event.get("choices") or []:
                said = choice.get("delta") or choice.get("message") or {}
                self.text += said.get("content") or ""
                self.calls_tool |= bool(said.get("tool_calls"))


@contextmanager
def relaying(address: Path, base_url: str) -> Iterator[list[Exchange]]:
    exchanges: list[Exchange] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            exchange = Exchange(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            exchanges.append(exchange)
            try:
                self._pass_on(exchange)
            except (httpx.HTTPError, OSError) as error:
                exchange.error = repr(error)
                exchange.unreachable = isinstance(error, httpx.ConnectError)

        def _pass_on(self, exchange: Exchange) -> None:
            # Whatever path was asked for, so that nothing else on the server can be reached.
            url = f"{base_url}/chat/completions"
            with httpx.stream("POST", url, json=exchange.request, timeout=None) as reply:
                if reply.is_error:
                    exchange.error = f"HTTP status {reply.status_code}"
                self.send_response_only(reply.status_code)
                self.send_header("Content-Type", reply.headers.get("Content-Type", "text/plain"))
                self.end_headers()
                lines = reply.iter_lines() if exchange.request.get("stream") else None
                for line in lines or [reply.read().decode()]:
                    exchange.read(line)
                    self.wfile.write(line.rstrip("\n").encode() + b"\n")

    with ThreadingUnixStreamServer(str(address), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield exchanges
        finally:
            server.shutdown()
