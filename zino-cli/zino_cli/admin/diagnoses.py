"""What zino-diagnose@.service found, a file each. They quote logs, so the folder is adm's alone."""

import contextlib
import fcntl
import json
import os
import re
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from zino_common import typed
from zino_common.errors import ZinoError

from .. import system

FOLDER = "/var/lib/zino-diagnose"
VERSION = 1
KEPT = 200

_WRITE = os.O_WRONLY | os.O_CREAT
_FILE = re.compile(r"\d+\.json")


@dataclass
class Diagnosis:
    number: int
    unit: str
    time: float
    text: str = ""
    error: str | None = None
    """Why there is no text, or why it is not to be relied on."""
    turn_id: str | None = None
    version: int = VERSION


class Diagnoses:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)

    def all(self) -> list[Diagnosis]:
        """The oldest first."""
        with self._explained():
            found = (_read(path) for path in self._paths())
            return [diagnosis for diagnosis in found if diagnosis]

    def begin(self, unit: str, unit_seconds: float, per_hour: int) -> Diagnosis:
        """Takes a place, or fails with `busy`. A try counts however it ends."""
        # The lock isn't on the folder itself, which any reader could hold.
        with self._explained(), open(os.open(self._folder / "lock", _WRITE, 0o600), "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            now, past, paths = time.time(), self.all(), self._paths()
            # abs(), or a clock that was once far ahead would block for good.
            if any(d.unit == unit and abs(now - d.time) < unit_seconds for d in past):
                raise ZinoError("busy", f"its last diagnosis is under {unit_seconds:g} seconds old")
            if sum(abs(now - d.time) < 3600 for d in past) >= per_hour:
                raise ZinoError("busy", f"the limit of {per_hour} an hour is reached")
            number = int(paths[-1].stem) + 1 if paths else 1
            diagnosis = Diagnosis(number, unit, now, error="it has not finished")
            self.save(diagnosis)
            for path in paths[: 1 - KEPT]:
                path.unlink()
            return diagnosis

    def save(self, diagnosis: Diagnosis) -> None:
        path = self._folder / f"{diagnosis.number}.json"
        system.write(path, json.dumps(asdict(diagnosis)), 0o640)

    def _paths(self) -> list[Path]:
        try:
            names = filter(_FILE.fullmatch, os.listdir(self._folder))
        except FileNotFoundError:
            return []
        return sorted((self._folder / name for name in names), key=lambda path: int(path.stem))

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            problem = f"you may not use {self._folder}; diagnoses quote logs"
            raise ZinoError("forbidden", f"{problem}, so are for root and the group adm") from None
        except OSError as error:
            raise ZinoError("storage", f"cannot use {self._folder}: {error.strerror}") from None


def _read(path: Path) -> Diagnosis | None:
    """None if it has just been pruned."""
    try:
        data = json.loads(path.read_bytes())
        if isinstance(data, dict) and data.get("version") != VERSION:
            raise ZinoError("storage", f"{path} is from another release of ZINO; move it away")
        return typed.decode(Diagnosis, data)
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError, typed.Invalid):
        raise ZinoError("storage", f"{path} is damaged; delete it") from None
