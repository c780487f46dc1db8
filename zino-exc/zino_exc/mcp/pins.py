"""What a server was approved to say of its tools, and what it said last."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from zino_common import diffs, files
from zino_common.api import McpTool
from zino_common.errors import ZinoError
from zino_common.typed import Invalid, decode

from .listing import Listing

FORMAT = 1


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

    def described(self, name: str) -> McpTool:
        old, new = self.approved.get(name, ""), self.seen[name]
        if old == new:
            return McpTool(name, "approved", "")
        difference = diffs.unified(old and f"{old}\n", f"{new}\n").removesuffix("\n")
        return McpTool(name, "changed" if old else "new", difference)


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
        with files.replacing(path) as file:
            file.write(json.dumps(asdict(pins)).encode())
    except OSError as error:
        raise ZinoError("unavailable", f"cannot write {path}: {error.strerror}") from None
