"""What the user has typed, in a file that nobody else can read. One JSON object a line."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from typing import BinaryIO

from prompt_toolkit.history import History

from ..user_files.folders import state_folder

FORMAT = 1
KEPT = 1000
_MAX_CHARACTERS = 20_000


class PrivateHistory(History):
    def __init__(self) -> None:
        super().__init__()
        self._path = state_folder() / "chat-history.jsonl"
        self._lines: list[bytes] = []
        self.problem: str | None = None
        """Why nothing can be kept."""
        try:
            with self._opened() as file:
                self._lines = file.readlines()
                if len(self._lines) > 2 * KEPT:
                    file.truncate(0)
                    file.writelines(self._lines[-KEPT:])
        except OSError as error:
            self.problem = f"what you type can't be kept in {self._path}: {error.strerror}"

    def load_history_strings(self) -> Iterator[str]:
        for line in reversed(self._lines[-KEPT:]):
            with contextlib.suppress(ValueError):
                match json.loads(line):
                    case {"format": 1, "text": str(text)}:
                        yield text

    def store_string(self, string: str) -> None:
        if not string.startswith(" ") and len(string) <= _MAX_CHARACTERS:
            # A full disk must not cost the message.
            with contextlib.suppress(OSError), self._opened() as file:
                file.write(json.dumps({"format": FORMAT, "text": string}).encode() + b"\n")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
        with open(os.open(self._path, flags, 0o600), "r+b") as file:
            if os.fstat(file.fileno()).st_uid != os.geteuid():
                raise PermissionError(0, "it belongs to another user")
            os.fchmod(file.fileno(), 0o600)
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
