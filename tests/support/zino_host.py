"""The real zino-host on temporary files, with a listener in systemd's place.

    host = ZinoHost(tmp_path / "host")
    host.write("mine", {"look": {"users": [USER], "paths": [str(host.files)]}})
    host.request("list")

Whoever connects to `socket` is taken for the daemon, and whoever connects to `own_socket` for a
person. Plans really run, so keep their steps to `files`.
"""

import contextlib
import json
import os
import pwd
import select
import signal
import socket
import subprocess
import sys
import time
from dataclasses import asdict

import yaml
from nacl.signing import SigningKey

from zino_common import PROTOCOL
from zino_common.errors import ZinoError
from zino_common.root.consent import Consent, SignedConsent, digest

USER = pwd.getpwuid(os.geteuid()).pw_name
ACCOUNT = "telegram:1001"
"""Who signs by default. A test lists it under `approvers`."""


class ZinoHost:
    def __init__(self, top):
        self.folder, self.state, self.records = top / "etc", top / "state", top / "records"
        self.files = top / "files"
        for each in (top, self.folder, self.files):
            each.mkdir(0o755, parents=True, exist_ok=True)
        self.socket, self.own_socket = str(top / "host.sock"), str(top / "own.sock")
        self.environment = {"ZINO_HOST_SOCKET": self.socket, "ZINO_HOST_FOLDER": str(self.folder)}
        self.key = SigningKey.generate()
        self.put("bridge.pub", self.key.verify_key.encode().hex() + "\n")
        self._journal = top / "journal"
        options = [f"--folder={self.folder}", f"--state={self.state}", f"--records={self.records}"]
        with contextlib.ExitStack() as held:
            listeners = [held.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(2)]
            for listener, path in zip(listeners, (self.socket, self.own_socket), strict=True):
                listener.bind(path)
                listener.listen()
            numbers = [each.fileno() for each in listeners]
            self._listener = subprocess.Popen(
                [sys.executable, "-P", __file__, *map(str, numbers), *options],
                stdin=subprocess.PIPE,
                stderr=held.enter_context(self._journal.open("ab")),
                pass_fds=numbers,
                start_new_session=True,
            )

    def put(self, name, text):
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o644)
        return path

    def write(self, name, listed):
        """NAME.yaml in root's folder."""
        return self.put(f"{name}.yaml", yaml.safe_dump(listed, sort_keys=False))

    def journal(self):
        return self._journal.read_text()

    def send(self, op, *, own=False, over=None, **fields):
        """The connection, for a test that doesn't wait for the answer."""
        if not (connection := over):
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(self.own_socket if own else self.socket)
        request = {"op": op, "protocol": PROTOCOL, "user": USER, **fields}
        connection.sendall(json.dumps(request).encode() + b"\n")
        return connection

    def request(self, op, **fields):
        return answer(self.send(op, **fields))

    def sign(self, prepared, *, key=None, **other):
        """As the bridge would, for `consent`. `other` replaces fields."""
        consent = Consent(
            **{
                "host": prepared["host"],
                "user": USER,
                "account": ACCOUNT,
                "plan": prepared["digest"],
                "question": digest(prepared["question"]),
                "expires": int(time.time()) + 300,
                "nonce": os.urandom(16).hex(),
            }
            | other
        )
        signature = (key or self.key).sign(consent.message()).signature
        return asdict(SignedConsent(consent, signature.hex()))

    def close(self):
        self._listener.stdin.close()
        self._listener.wait()


def answer(connection):
    """Says yes to all that is asked, as a daemon that lies would. Raises a refusal."""
    with connection, connection.makefile("rb") as lines:
        while "ask" in (said := json.loads(lines.readline())):
            connection.sendall(b'{"yes": true}\n')
    if "done" not in said:
        raise ZinoError(said["code"], said["error"])
    return said["done"]


def _listen(daemons, own, *options):
    """A process for each connection. Forking saves each the time of its imports."""
    from zino_host import __main__, applying  # noqa: F401

    accounts = {socket.socket(fileno=int(daemons)): USER, socket.socket(fileno=int(own)): "-"}
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in (ready := select.select([sys.stdin, *accounts], [], [])[0]):
        with ready[0].accept()[0] as connection:
            if os.fork():
                continue
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for number in (0, 1):
                os.dup2(connection.fileno(), number)
        sys.argv[1:] = [*options, f"--daemon={accounts[ready[0]]}"]
        for listener in accounts:
            listener.close()
        __main__.main()
        os._exit(0)


if __name__ == "__main__":
    _listen(*sys.argv[1:])
