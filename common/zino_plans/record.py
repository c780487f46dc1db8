"""A plan's record on disk: what was approved, how far it has got, and how to take it back.

Each is a folder with record.json, and saved/ for copies of files and packages. A plan that ran
through sudo is in a folder of root's, since root acts on it unasked, and since it may hold files
that its user can't read. That user gets a copy of record.json, which root never reads.
"""

import contextlib
import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from zino_common import files, typed
from zino_common.errors import ZinoError

from . import OPEN, REVERTED, SYSTEM_FOLDER
from .plan import Step

VERSION = 1
KEPT = 200
"""Of plans that can be taken back, and again of commands that can't."""

State = Literal["applying", "unconfirmed", "applied", "reverting", "reverted"]
_MARKERS = {"applied": "", "reverted": REVERTED}


@dataclass
class Saved:
    """How a path was before a step."""

    path: str
    copy: str | None = None
    """Its name in saved/. None if nothing was there, or if only its access is changed."""
    access: list[int] | None = None
    """Its mode, user and group."""
    capability: str | None = None
    """In hexadecimal. The kernel drops it when the owner changes."""
    content: str | None = None
    """In base64, in place of a copy, for a change that the first release made."""
    folders: list[str] = field(default_factory=list)
    """Made for it, the outermost first."""


@dataclass
class PackageChange:
    name: str
    """With its architecture."""
    old: str | None
    """Its version, if it was there."""
    new: str | None
    had_configuration: bool = False
    unfinished: bool = False
    """Whether it was there, and only not set up."""
    held: bool = False
    automatic: bool = False
    deb: str | None = None
    """The old version's name in saved/, if it could be had."""


@dataclass
class UnitState:
    up: bool
    enablement: str
    """As `systemctl is-enabled` has it."""


@dataclass
class Entry:
    step: Step
    diff: str = ""
    foreseen: list[str] | None = None
    """What the question said that apt would do, if it could tell."""
    stage: Literal["waiting", "begun", "done", "failed", "taken back"] = "waiting"
    saved: list[Saved] = field(default_factory=list)
    packages: list[PackageChange] = field(default_factory=list)
    in_etc: dict[str, str] = field(default_factory=dict)
    """The former fingerprints of the files there that the packages' scripts changed."""
    unowned: list[str] = field(default_factory=list)
    """The settings and data that were there before, and belonged to no package."""
    links: dict[str, str] | None = None
    """The targets of the links that enable and mask units, or "" where there was none. Once the
    step is done, only of those that it changed."""
    runs_once: bool = False
    """Whether its unit does a job and ends."""


@dataclass
class Record:
    """It is stored, with all that it holds: add, never reshape."""

    plan_id: str
    """The time in nanoseconds, so that ids sort by age."""
    goal: str
    entries: list[Entry]
    check: str = ""
    reload: str = ""
    channel: str | None = None
    turn_id: str = ""
    uid: int = 0
    folder: str = "/"
    """Where its commands run."""
    state: State = "applying"
    files: dict[str, str] = field(default_factory=dict)
    """By path, the fingerprint at the question, and from then on as the plan has left it."""
    units: dict[str, UnitState] = field(default_factory=dict)
    """As they were before. Once it is applied, only those that it has changed or restarted."""
    reloaded: bool = False
    """Whether `reload` has begun."""
    confirm_seconds: int | None = None
    confirm_by: float | None = None
    connection: str = ""
    """The SSH connection that it was applied over."""
    process: str = ""
    """Which is at work on it, by `job.identity`."""
    booted_since: bool = False
    """Whether the machine has started with it half done."""
    why: str = ""
    """It is taken back."""
    stays: list[str] = field(default_factory=list)
    """What taking it back has left, a sentence each."""
    allowed_as: str = ""
    """If zino-host made it: `any plan`, or `the action NAME`."""
    version: int = VERSION

    @property
    def revertible(self) -> bool:
        return not all(entry.step.stays for entry in self.entries)

    @property
    def name(self) -> str:
        return self.plan_id + "-commands" * (not self.revertible)


def decoded(data: object) -> Record:
    if isinstance(data, dict) and data.get("version") != VERSION:
        raise ValueError(f"it has version {data.get('version')}, and this release reads {VERSION}")
    try:
        return typed.decode(Record, data)
    except typed.Invalid as error:
        raise ValueError(str(error)) from None


def load(folder: Path) -> Record:
    """Raises OSError or ValueError."""
    own = folder.stat().st_uid == os.geteuid()
    return decoded(json.loads((folder / ("record.json" if own else "copy.json")).read_bytes()))


class Store:
    """The folder of one record."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.saved = folder / "saved"
        self.set_aside = folder.parent / "set-aside" / folder.name
        """For what someone else has put where the plan had been. It is never pruned."""

    def make(self) -> None:
        plans, umask = self.folder.parent, os.umask(0o022)
        try:
            shared = plans.is_relative_to(SYSTEM_FOLDER)
            plans.mkdir(0o755 if shared else 0o700, parents=True, exist_ok=True)
            if plans.stat().st_uid != os.geteuid():
                raise ZinoError("forbidden", f"{plans} is another user's; set XDG_STATE_HOME")
            self.folder.mkdir(0o755, exist_ok=True)
            self.saved.mkdir(0o700, exist_ok=True)
        finally:
            os.umask(umask)

    @contextlib.contextmanager
    def locked(self, *, wait: bool = False) -> Iterator[None]:
        with open(os.open(self.folder / "lock", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB * (not wait))
            except BlockingIOError:
                raise ZinoError("busy", "another process is at work on that plan") from None
            yield

    def save(self, record: Record) -> None:
        """The marker goes first, so that no record is open without one."""
        data = json.dumps(asdict(record)).encode()
        marker = _MARKERS.get(record.state, OPEN) if record.revertible else ""
        if marker and not self._marker(marker).exists():
            with files.replacing(self._marker(marker)):
                pass
        with files.replacing(self.folder / "record.json") as file:
            file.write(data)
        if record.uid != os.geteuid():
            with files.replacing(self.folder / "copy.json", 0o400) as file:
                file.write(data)
                os.fchown(file.fileno(), record.uid, -1)
        if marker != OPEN:
            self._marker(OPEN).unlink(missing_ok=True)
        if record.state == "reverted":
            shutil.rmtree(self.saved, ignore_errors=True)

    def drop(self) -> None:
        for marker in (OPEN, REVERTED):
            self._marker(marker).unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def prune_others(self) -> None:
        for pattern in ("[0-9]" * 20, "[0-9]" * 20 + "-commands"):
            for folder in sorted(self.folder.parent.glob(pattern))[:-KEPT]:
                if not (other := Store(folder))._marker(OPEN).exists():
                    other.drop()

    def _marker(self, suffix: str) -> Path:
        return self.folder.with_suffix(suffix)
