"""What the user has typed in the chat, in a file that nobody else can read.

It has one JSON object a line.
"""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from zino_common.forgetting.phrase import Phrase

from .folders import state_folder

FORMAT = 1


def path() -> Path:
    return state_folder() / "chat-history.jsonl"


@contextlib.contextmanager
def opened() -> Iterator[BinaryIO]:
    path().parent.mkdir(0o700, parents=True, exist_ok=True)
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
    with open(os.open(path(), flags, 0o600), "r+b") as file:
        if os.fstat(file.fileno()).st_uid != os.geteuid():
            raise PermissionError(0, "it belongs to another user")
        os.fchmod(file.fileno(), 0o600)
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def line_for(text: str) -> bytes:
    return json.dumps({"format": FORMAT, "text": text}).encode() + b"\n"


def text_in(line: bytes) -> str | None:
    with contextlib.suppress(ValueError):
        match json.loads(line):
            case {"format": 1, "text": str(text)}:
                return text
    return None


def erase(phrase: Phrase, *, dry_run: bool) -> list[str]:
    """Returns the texts that hold it."""
    if not path().exists():
        return []
    with opened() as file:
        texts = [(line, text_in(line) or "") for line in file]
        gone = [text for _, text in texts if phrase.is_in(text)]
        if gone and not dry_run:
            file.truncate(0)
            file.writelines(line for line, text in texts if text not in gone)
    return gone
