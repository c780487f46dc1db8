"""A real zino-rest on a free port, in front of a test's ZINO."""

import contextlib
import json
import re
import socket
import subprocess
import uuid

import httpx

from .zino import PATIENCE, eventually


class Rest:
    """For `with`. `http` is logged in with `token`. `prelude` is Python that runs first."""

    def __init__(self, zino, *flags, prelude=""):
        self.zino = zino
        self._log = zino.folder / f"rest-{uuid.uuid4().hex}.log"
        program = f"{prelude}\nfrom zino_rest.__main__ import main; main()"
        options = ["--listen", "127.0.0.1:0", "--socket", str(zino.socket), *flags]
        self._command = [zino.python, "-c", program, *options]

    def __enter__(self):
        def listening():
            assert self.process.poll() is None, self.log
            return re.search(r"listening on (http://\S+:(\d+))\n", self.log)

        self.token = self.new_token()
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._command, stderr=log)
        found = eventually(listening)
        self.url, self.port = found[1], int(found[2])
        self.http = self.client(self.token)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log
        assert "Traceback" not in self.log, self.log
        assert self.token not in self.log

    @property
    def log(self):
        return self._log.read_text()

    def new_token(self, name=None, **narrowing):
        made = self.zino.op("token.create", name=name or uuid.uuid4().hex, **narrowing)
        assert made["type"] == "done", made
        return made["token"]

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Plain HTTP, so loading the certificate store would only cost time.
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False
        )

    def raw(self, data):
        """A connection on which these bytes have been sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(data)
        return connection

    @contextlib.contextmanager
    def events(self, path, **headers):
        """A stream's events as they come, each with its `id`."""
        with self.http.stream("GET", path, headers=headers) as response:
            assert response.status_code == 200, response.read()
            yield _events(response.iter_lines())


def _events(lines):
    event_id = None
    for line in lines:
        name, _, value = line.rstrip("\n").partition(": ")
        if name == "id":
            event_id = value
        elif name == "data":
            yield {**json.loads(value), "id": event_id}
