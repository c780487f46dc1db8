"""What a server was approved to say of its tools, and what it said last."""

import difflib
import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from zino_common.api import McpTool
from zino_common.errors import ZinoError
from zino_common.typed import Invalid, decode

from .listing import Listing

FORMAT = 1

_MAX_COMPARED_LINES = 1000


@dataclass
class Pins:
    version: int
    source: str
    """A digest of the definition under which `seen` was listed."""
    approved: Listing
    seen: Listing

    @property
    def usable(self) -> Listing:
        return {name: text for name, text in self.seen.items() if self.approved.get(name) == text}

    def described(self) -> list[McpTool]:
        return [self._described(name) for name in sorted(self.seen)]

    def _described(self, name: str) -> McpTool:
        old, new = self.approved.get(name, ""), self.seen[name]
        if old == new:
            return McpTool(name, "approved", "")
        return McpTool(name, "changed" if old else "new", "\n".join(_difference(old, new)))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def read(path: Path) -> Pins | None:
    """A file that can't be read is an error: to start afresh would approve whatever comes."""
    try:
        pins = decode(Pins, json.loads(path.read_bytes()))
        if pins.version != FORMAT:
            raise ValueError(f"it has format {pins.version}, and this release reads {FORMAT}")
    except FileNotFoundError:
        return None
    except (OSError, ValueError, Invalid) as error:
        advice = "restore it, or remove it to accept the server's tools as they are now"
        raise ZinoError("unavailable", f"cannot read {path}: {error}; {advice}") from None
    return pins


def write(path: Path, pins: Pins) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (draft := path.with_suffix(".new")).open("w") as file:
            json.dump(asdict(pins), file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise ZinoError("unavailable", f"cannot write {path}: {error.strerror}") from None


def _difference(old: str, new: str) -> list[str]:
    before, after = old.split("\n") if old else [], new.split("\n")
    if len(before) + len(after) > _MAX_COMPARED_LINES:  # difflib takes quadratic time or worse.
        return [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    return list(difflib.unified_diff(before, after, lineterm=""))[2:]
