"""A real standalone ZINO in a folder of its own, and plain clients for it."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

PATIENCE = 60


def eventually(condition):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Connection:
    """JSON lines over a socket."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(PATIENCE)
        self.file = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def __iter__(self):
        return map(json.loads, self.file)

    def close(self):
        self.file.close()
        self.socket.close()

    def send(self, **message):
        self.socket.sendall(json.dumps(message).encode() + b"\n")
        return self

    def until(self, *kinds):
        """The events up to and including the first of these kinds."""
        events = []
        for event in self:
            events.append(event)
            if event["type"] in kinds:
                return events
        raise AssertionError(f"closed before {kinds}: {events}")


class Zino:
    def __init__(self, model, *, files=None, env=None, model_settings=None, **settings):
        # Not pytest's tmp_path, which can be too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="zino-"))
        self.model = model
        self.socket = self.folder / "daemon.sock"
        self.config = self.folder / "zino.yaml"
        self.state = self.folder / "state"
        self.env = os.environ | (env or {})
        self.use(sys.executable)
        self.process = None
        default = {"base_url": model.url, "model": "scripted", **(model_settings or {})}
        self.settings = {"socket": str(self.socket), "state_dir": str(self.state)}
        self.configure(**{"models": {"default": default}, **settings})
        for name, text in (files or {}).items():
            self.write(name, text)

    def use(self, python):
        """From now on, run the programs of that interpreter's environment."""
        self.python = str(python)
        self.command = [self.python, "-m", "zino_daemon"]
        return self

    def configure(self, **settings):
        self.settings |= settings
        self.config.write_text(yaml.safe_dump(self.settings))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def launch(self):
        command = [*self.command, "--standalone", "--config", self.config]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stderr=log, env=self.env)
        return self.process

    def start(self):
        def listening():
            assert self.process.poll() is None, self.log
            with socket.socket(socket.AF_UNIX) as probe:
                return probe.connect_ex(str(self.socket)) == 0

        self.launch()
        eventually(listening)
        return self

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()  # One that hangs fails the test, and must not outlive it.

    def remove(self):
        if self.process:
            self.stop()
            log = self.log
            shutil.rmtree(self.folder)
            assert "Traceback" not in log, log

    @contextlib.contextmanager
    def running(self):
        """Started for the block, and then removed together with its model."""
        try:
            yield self.start()
        finally:
            self.model.close()
            self.remove()

    def connect(self):
        return Connection(self.socket)

    def events(self, message, **fields):
        """All the events of a short-form turn."""
        with self.connect() as connection:
            return list(connection.send(message=message, **fields))

    def ask(self, message, **fields):
        """The last event of a short-form turn."""
        return self.events(message, **fields)[-1]

    def op_events(self, op, **fields):
        with self.connect() as connection:
            return connection.send(id=1, op=op, **fields).until("done", "error")

    def op(self, op, **fields):
        return self.op_events(op, **fields)[-1]

    def run_tool(self, block, **fields):
        """Have the model make this call, and return what it is told."""
        self.model.script(block, "Done.")
        done = self.ask("Do it.", **fields)
        assert done["type"] == "done", done
        return self.model.last_result

    def pid(self, service):
        return next(s["pid"] for s in self.op("status")["services"] if s["name"] == service)

    def cli_command(self, *words):
        return [self.python, "-m", "zino_cli", "--socket", str(self.socket), *words]

    def cli(self, *words, stdin=b""):
        done = subprocess.run(self.cli_command(*words), input=stdin, capture_output=True)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done
