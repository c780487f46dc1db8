"""A stand-in for Hugging Face, and other servers on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from zino_cli.local_model import hub


@pytest.fixture
def serve(monkeypatch):
    """Start a server whose `respond(request)` gives (status, body[, promised length])."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(respond):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, body, *promised = respond(self)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                self.send_header("Content-Length", promised[0] if promised else len(body))
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self):
                self.do_GET()

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


class FakeHub:
    def __init__(self):
        self.repositories = {}
        self.ranges = []  # The Range header of each download.
        self.honours_ranges = True
        self.cut_after = None
        self.download_status = {}  # By repository.
        self.tamper = lambda content: content

    def respond(self, request):
        if request.path.startswith("/api/models/"):
            return self.listing(request.path.removeprefix("/api/models/").split("/tree/")[0])
        repository, name = request.path[1:].split("/resolve/main/")
        self.ranges.append(wanted := request.headers["Range"])
        if repository in self.download_status:
            return self.download_status[repository], b""
        offset = int(wanted[len("bytes=") : -1]) if wanted and self.honours_ranges else 0
        rest = self.tamper(self.repositories[repository][name])[offset:]
        return 206 if offset else 200, rest[: self.cut_after], len(rest)

    def listing(self, repository):
        if repository not in self.repositories:
            return 403, b""
        entries = []
        for name, content in self.repositories[repository].items():
            blob_id = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
            entry = {"type": "file", "path": name, "size": len(content), "oid": blob_id}
            if not name.endswith(".json"):
                entry["lfs"] = {"size": len(content), "oid": hashlib.sha256(content).hexdigest()}
            entries.append(entry)
        return 200, entries


@pytest.fixture
def fake_hub(serve, monkeypatch):
    fake = FakeHub()
    monkeypatch.setenv("HF_ENDPOINT", serve(fake.respond) + "/")
    monkeypatch.setattr(hub, "RETRY_PAUSES", (0, 0))
    return fake


class Transcript(list):
    def say(self, sentence):
        self.append(sentence)

    def progress(self, done, total):
        assert 0 <= done <= total


@pytest.fixture
def report():
    return Transcript()
