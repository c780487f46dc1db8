"""What the real chat servers of the tests share: a process on the loopback, and calls to it.

With a `prefix` such as ["nsenter", "--net=/proc/PID/ns/net"], the server runs in that network
namespace, and the calls are made from within it.
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

from guests.roots import cached

_HAND_OVER = """import socket, sys
made = socket.socket()
socket.send_fds(socket.socket(fileno=0), [b"."], [made.fileno()])"""


def installed(requirement, *options):
    """A folder with this package from PyPI, for PYTHONPATH. It is kept between runs."""

    def build(folder):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        pip += ["--no-compile", "--ignore-installed", "--target", folder, *options, requirement]
        done = subprocess.run(pip, capture_output=True, text=True)
        assert not done.returncode, done.stderr

    key = ((requirement, *options), sys.version_info[:2])
    return cached(requirement.partition("==")[0], key, build)


def until(found, described, seconds=30):
    end = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < end, described()
        time.sleep(0.1)
    return result


class Server:
    def __init__(self, prefix=()):
        self.prefix, self.process = [*prefix], None
        self.folder = Path(tempfile.mkdtemp(prefix="zino-chat-"))
        with self._socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def launch(self, command, health, env=None):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                [*self.prefix, *command], cwd=self.folder, env=env, stdout=output, stderr=output
            )

        def is_up():
            assert self.process.poll() is None, log.read_text()
            try:
                return self.request("GET", health)[0] == 200
            except OSError:
                return False

        try:
            until(is_up, log.read_text, 180)
        except BaseException:
            self.close()
            raise

    def request(self, method, path, body=None, token=None, headers=None):
        """The status and the body. A `body` that isn't bytes is sent as JSON."""
        headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        if not (body is None or isinstance(body, bytes)):
            body = json.dumps(body).encode()
        connection = HTTPConnection("127.0.0.1", self.port)
        with self._socket() as connection.sock:
            connection.sock.settimeout(60)
            connection.sock.connect(("127.0.0.1", self.port))
            connection.request(method, path, body, headers)
            with connection.getresponse() as response:
                return response.status, response.read()

    def _socket(self):
        """A socket stays in the namespace in which it was made."""
        if not self.prefix:
            return socket.socket()
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [*self.prefix, sys.executable, "-IS", "-c", _HAND_OVER]
            subprocess.run(command, stdin=theirs, check=True)
            return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
