"""A standalone ZINO of any checkout, reached only through its public socket."""

import json
import os
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from zino_cli.local_model.processes import in_background, last_lines

from . import EvalError

START_SECONDS = 60

Event = dict[str, Any]


@dataclass(frozen=True)
class Daemon:
    python: Path
    address: Path
    environment: dict[str, str]

    @property
    def cli(self) -> list[str]:
        return [str(self.python), "-P", "-m", "zino_cli", "--socket", str(self.address)]

    def events(self, op: str, **arguments: object) -> list[Event]:
        """All of them, to `done`. What isn't there has none."""
        events: list[Event] = []
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(120)
            connection.connect(str(self.address))
            connection.sendall(json.dumps({"id": 1, "op": op, **arguments}).encode() + b"\n")
            with connection.makefile("rb") as lines:
                for event in map(json.loads, lines):
                    if event["type"] == "error":
                        if event["code"] == "not_found":
                            return []
                        raise EvalError(f"{op} failed: {event['message']}")
                    events.append(event)
                    if event["type"] == "done":
                        return events
        raise EvalError(f"zino-daemon left during {op}")

    def listed(self, op: str, key: str, **arguments: object) -> list[Any]:
        events = self.events(op, **arguments)
        return list(events[-1][key]) if events else []


@contextmanager
def running(python: Path, folder: Path, settings: Event) -> Iterator[Daemon]:
    """Its configuration, log and state stay in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    # The user's own rules, skills and instructions would change the prompt.
    homes = {
        f"XDG_{n.upper()}_HOME": str(folder / "home" / n) for n in ("config", "state", "cache")
    }
    config, log = folder / "zino.yaml", folder / "daemon.log"
    environment = {**os.environ, **homes, "ZINO_CONFIG": str(config)}
    environment.pop("PYTHONPATH", None)
    # A socket's path must be short, which the folder's may not be.
    with tempfile.TemporaryDirectory(prefix="zino-eval-") as name:
        address = Path(name, "daemon.sock")
        config.touch(0o600)
        config.write_text(
            yaml.safe_dump({**settings, "socket": str(address), "state_dir": "state"})
        )
        command = [str(python), "-P", "-m", "zino_daemon", "--standalone", "--config", str(config)]
        with in_background(command, log, environment) as process:
            deadline = time.monotonic() + START_SECONDS
            while not _listens(address):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise EvalError(f"zino-daemon didn't start:\n{last_lines(log)}")
                time.sleep(0.05)
            yield Daemon(python, address, environment)


def _listens(address: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(address)) == 0
