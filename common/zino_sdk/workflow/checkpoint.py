"""What a run has done so far: in memory, and in a file if it is to outlive its process.

The file is JSON lines: a head, then one line for each event, on disk before the run goes on.
"""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from zino_common.errors import brief

from .errors import CheckpointError
from .plan import Plan
from .state import Changes

VERSION = 1
_OPENING = b'{"zino_checkpoint": '


@dataclass
class Progress:
    start: dict[str, Any]
    run_id: str | None
    file: BinaryIO | None = None
    attempts: dict[str, int] = field(default_factory=dict)
    """The latest that each node began."""
    changes: dict[str, Changes] = field(default_factory=dict)
    """Of the nodes that have finished, in that order."""
    routes: dict[str, list[str]] = field(default_factory=dict)

    def began(self, node: str, attempt: int) -> None:
        self._note({"node": node, "attempt": attempt})

    def finished(self, node: str, changes: Changes) -> None:
        if self.file:
            _check_storable(changes.written, f"node {node!r} wrote")
        self._note({"node": node, **vars(changes)})

    def routed(self, node: str, targets: list[str]) -> None:
        self._note({"node": node, "route": targets})

    def _note(self, event: dict[str, Any]) -> None:
        if self.file:
            _append(self.file, event)
        self.take(event)

    def take(self, event: dict[str, Any]) -> None:
        if "attempt" in event:
            self.attempts[event["node"]] = int(event["attempt"])
        elif "route" in event:
            self.routes[event["node"]] = list(event["route"])
        else:
            self.changes[event["node"]] = Changes(dict(event["written"]), list(event["removed"]))


@contextlib.contextmanager
def opened(
    path: Path, plan: Plan, start: dict[str, Any], run_id: str | None, *, given: bool
) -> Iterator[Progress]:
    """Begin the file, or take it up. A start state that was `given` must be the file's own."""
    _check_storable(start, "the run starts with")
    head = {
        "zino_checkpoint": VERSION,
        "edges": {name: sorted(targets) for name, targets in plan.after.items()},
        "run_id": run_id or os.urandom(12).hex(),
        "start": start,
    }
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
    except OSError as error:
        raise CheckpointError(f"cannot open the checkpoint {path}: {error.strerror}") from None
    with open(descriptor, "r+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CheckpointError(f"another run is using the checkpoint {path}") from None
        data = file.read(len(_OPENING))
        if not _OPENING.startswith(data):
            raise CheckpointError(f"{path} is not a checkpoint; name another file")
        *lines, torn = (data + file.read()).split(b"\n")
        if lines:
            progress = _resumed(path, lines, head, given)
        else:
            progress = Progress(start, str(head["run_id"]))
        file.truncate(file.tell() - len(torn))
        if not lines:
            _append(file, head)
        progress.file = file
        yield progress


def _resumed(path: Path, lines: list[bytes], wanted: dict[str, Any], given: bool) -> Progress:
    advice = "delete it to start again"
    try:
        head = json.loads(lines[0])
        if head["zino_checkpoint"] != VERSION:
            raise CheckpointError(f"the checkpoint {path} is from a newer release of ZINO")
        if head["edges"] != wanted["edges"]:
            raise CheckpointError(f"{path} is from a graph with other nodes or edges; {advice}")
        if given and head["start"] != wanted["start"]:
            raise CheckpointError(f"{path} is from a run that started with another state; {advice}")
        progress = Progress(dict(head["start"]), str(head["run_id"]))
        for event in map(json.loads, lines[1:]):
            if event["node"] not in head["edges"]:
                raise ValueError
            progress.take(event)
    except (ValueError, LookupError, TypeError):
        raise CheckpointError(f"the checkpoint {path} is damaged; {advice}") from None
    return progress


def _append(file: BinaryIO, event: Mapping[str, Any]) -> None:
    data = memoryview(json.dumps(event).encode() + b"\n")
    try:
        while data:
            data = data[file.write(data) :]
        os.fsync(file.fileno())
    except OSError as error:
        raise CheckpointError(f"cannot write the checkpoint: {error.strerror}") from None


def _check_storable(values: Mapping[str, Any], who: str) -> None:
    """A tuple, or a number as a key, would come back as something else."""
    for key, value in values.items():
        with contextlib.suppress(TypeError, ValueError):
            if json.loads(json.dumps({key: value})) == {key: value}:
                continue
        raise CheckpointError(f"{who} {key!r} = {brief(value)}, but a checkpoint holds only JSON")
