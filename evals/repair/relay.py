"""Brings one model's server to a guest's loopback. Its key stays outside."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx

from guests.guest import Guest
from zino_common.config.presets import presets

from ..model import Settings

_PORT = 18080
_STAND_IN_KEY = "the-relay-has-the-key"
_FOR_ONE_HOP = {"accept-encoding", "connection", "content-length", "host"}


@dataclass
class Relay:
    settings: Settings
    """The model's, for the guest's configuration."""
    requests: list[dict[str, Any]] = field(default_factory=list)
    """Those that asked for a reply."""
    unreachable: str | None = None


@contextmanager
def relaying(guest: Guest, settings: Settings) -> Iterator[Relay]:
    preset = presets()[settings.get("provider", "openai")]
    url = httpx.URL(settings.get("base_url") or preset.base_url)
    key = os.path.expandvars(settings.get("api_key") or "")
    added = {name: os.path.expandvars(text) for name, text in settings.get("headers", {}).items()}
    inside = {k: v for k, v in settings.items() if k not in ("ca_file", "headers", "proxy")}
    inside["base_url"] = str(url.copy_with(scheme="http", host="127.0.0.1", port=_PORT))
    relay = Relay(inside | ({"api_key": _STAND_IN_KEY} if key else {}))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with suppress(ValueError, TypeError):
                if {"messages", "input"} & set(request := json.loads(body)):
                    relay.requests.append(request)
            try:
                self._pass_on(body)
            except httpx.ConnectError as error:
                relay.unreachable = f"{url} can't be reached: {error}"
            except (httpx.HTTPError, OSError):
                pass  # One side has cut the stream, and now so has the other.

        do_POST = do_GET

        def _pass_on(self, body: bytes) -> None:
            headers = httpx.Headers({"Accept-Encoding": "identity"})
            for name, value in self.headers.items():
                if name.lower() not in _FOR_ONE_HOP:
                    headers[name] = value.replace(_STAND_IN_KEY, key)
            headers.update(added)
            target = url.copy_with(raw_path=self.path.encode())
            with client.stream(self.command, target, headers=headers, content=body) as reply:
                self.send_response_only(reply.status_code)
                for name in ("Content-Type", "Retry-After"):
                    if name in reply.headers:
                        self.send_header(name, reply.headers[name])
                self.send_header("Connection", "close")
                self.end_headers()
                for piece in reply.iter_bytes():
                    self.wfile.write(piece)

    server = guest.in_network(lambda: ThreadingHTTPServer(("127.0.0.1", _PORT), Handler))
    with server, httpx.Client(timeout=None, trust_env=url.scheme == "https") as client:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            server.shutdown()
