"""One ZINO for many tests of routing, each of which gives it new models."""

import json

from .model import Model, Native, Refuse


def native_bash(command, call_id="native_1"):
    return Native("bash", {"command": command}, call_id)


def refusal(message, status=400, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Refuse(status, {"error": {"message": message}}, headers)


def data(value):
    """A raw event for a Say."""
    return f"data: {json.dumps(value)}\n\n".encode()


def shown(events, kind="chunk"):
    """What a client is left with, once it has obeyed every `retract`."""
    text = ""
    for event in events:
        if event["type"] == kind:
            text += event["delta"]
        elif event["type"] == "retract" and kind == "chunk":
            text = text[: len(text) - event["characters"]]
    return text


class Routes:
    def __init__(self, zino):
        self.zino = zino
        self._models = {}
        self._servers = []

    def add(self, alias="default", *, tls=None, **settings):
        """Returns the alias's own new server. Add a fallback before the model that names it."""
        server = Model(tls)
        self._servers.append(server)
        # A name of its own, so that no route of an earlier test is kept.
        name = f"m{server.port}-{self.zino.config.stat().st_mtime_ns}"
        self._models[alias] = {"base_url": server.url, "model": name, "retries": 0, **settings}
        if "default" in self._models:
            self.zino.configure(models=self._models)
            reloaded = self.zino.op("config.reload")
            assert reloaded["type"] == "done", reloaded
        return server

    def events(self, message="Hello.", **fields):
        return self.zino.op_events("turn.run", message=message, **fields)

    def ask(self, message="Hello.", **fields):
        return self.events(message, **fields)[-1]

    def answer(self, message="Hello.", **fields):
        done = self.ask(message, **fields)
        assert done.get("stop_reason") == "answer", done
        return done["full_text"]

    def status(self, alias="default"):
        return next(m for m in self.zino.op("model.list")["models"] if m["alias"] == alias)

    def close(self):
        for server in self._servers:
            server.close()
        # Stepping down could hide a malformed request.
        assert [fault for server in self._servers for fault in server.faults] == []
