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

from .. import EvalError
from ..model import Settings

Messages = list[dict[str, Any]]

_PORT = 18080
_STAND_IN_KEY = "the-relay-has-the-key"
_FOR_ONE_HOP = {"accept-encoding", "connection", "content-length", "host"}
# The key, the credit, the name, the rate or the server is at fault, whatever was asked.
_OUT_OF_SERVICE = {401, 402, 403, 404, 429, 502, 503, 504, 529}


class ModelError(EvalError):
    """The model's server or settings are wrong, which says nothing about the fault."""


@dataclass
class Relay:
    settings: Settings
    """The model's, for the guest's configuration."""
    requests: list[Messages] = field(default_factory=list)
    """Those that asked for a reply."""
    outage: str | None = None
    """Why the latest of them got none, if the server is to blame."""
    has_replied: bool = False

    def note(self, reply: httpx.Response) -> None:
        """Another error may be due to what was asked, but not if there have only been errors."""
        self.has_replied |= reply.is_success
        is_down = reply.status_code in _OUT_OF_SERVICE or not self.has_replied
        said = f"{reply.url} answers {reply.status_code} {reply.reason_phrase}"
        self.outage = said if is_down else None


@contextmanager
def relaying(guest: Guest, settings: Settings) -> Iterator[Relay]:
    preset = presets()[settings.get("provider", "openai")]
    url = httpx.URL(settings.get("base_url") or preset.base_url)
    key = os.path.expandvars(settings.get("api_key") or "")
    added = {name: os.path.expandvars(text) for name, text in settings.get("headers", {}).items()}
    inside = {k: v for k, v in settings.items() if k not in ("ca_file", "headers", "proxy")}
    relay = Relay(inside | ({"api_key": _STAND_IN_KEY} if key else {}))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if messages := _messages(body):
                relay.requests.append(messages)
            try:
                self._pass_on(body, asks_for_reply=bool(messages))
            except httpx.HTTPError as error:
                relay.outage = f"{url} can't be reached: {error}"
            except OSError:
                pass  # ZINO has hung up.

        do_POST = do_GET

        def _pass_on(self, body: bytes, *, asks_for_reply: bool) -> None:
            headers = httpx.Headers({"Accept-Encoding": "identity"})
            for name, value in self.headers.items():
                if name.lower() not in _FOR_ONE_HOP:
                    headers[name] = value.replace(_STAND_IN_KEY, key)
            headers.update(added)
            target = url.copy_with(raw_path=self.path.encode())
            with client.stream(self.command, target, headers=headers, content=body) as reply:
                if asks_for_reply:
                    relay.note(reply)
                self.send_response_only(reply.status_code)
                for name in ("Content-Type", "Retry-After"):
                    if name in reply.headers:
                        self.send_header(name, reply.headers[name])
                self.send_header("Connection", "close")
                self.end_headers()
                for piece in reply.iter_bytes():
                    self.wfile.write(piece)

    server = guest.in_network(lambda: ThreadingHTTPServer(("127.0.0.1", _PORT), Handler))
    address = url.copy_with(scheme="http", host="127.0.0.1", port=server.server_port)
    relay.settings["base_url"] = str(address)
    with server, httpx.Client(timeout=None, trust_env=url.scheme == "https") as client:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            server.shutdown()


def _messages(body: bytes) -> Messages:
    with suppress(ValueError, AttributeError):
        request = json.loads(body)
        if isinstance(found := request.get("messages") or request.get("input"), list):
            return [each for each in found if isinstance(each, dict)]
    return []
