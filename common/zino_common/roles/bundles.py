"""A user's or a folder's agents, skills and tools, packed as one value that its hash names.

The format is a line of JSON that lists the files, and then their contents in that order.
"""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Literal

from ..errors import ZinoError, brief

FORMAT = 1
KINDS = ("agents", "skills", "tools")
MAX_FILES = 10_000
MAX_BYTES = 32 * 1024 * 1024
MAX_PACKED_BYTES = MAX_BYTES + 4 * 1024 * 1024

OwnLayer = Literal["user", "folder"]

_MAX_PATH_BYTES = 255
_MAX_DEPTH = 16


@dataclass
class Bundle:
    layer: OwnLayer
    files: dict[str, bytes] = field(default_factory=dict)
    """By paths such as skills/pdf/SKILL.md, each of which is safe to join to a folder."""
    executable: set[str] = field(default_factory=set)


def pack(bundle: Bundle) -> bytes:
    paths = sorted(bundle.files)
    listed = [[path, len(bundle.files[path]), path in bundle.executable] for path in paths]
    head = json.dumps(
        {"format": FORMAT, "layer": bundle.layer, "files": listed}, ensure_ascii=False
    )
    return b"".join([head.encode(), b"\n", *(bundle.files[path] for path in paths)])


def unpack(packed: bytes) -> Bundle:
    head, _, contents = packed.partition(b"\n")
    try:
        described = json.loads(head) if len(head) <= MAX_PACKED_BYTES - MAX_BYTES else None
    except (ValueError, RecursionError):
        described = None
    match described:
        case {"format": 1, "layer": "user" | "folder" as layer, "files": list(listed)}:
            bundle, start = Bundle(layer), 0
        case _:
            raise _malformed(f"it doesn't begin as format {FORMAT} does")
    if len(listed) > MAX_FILES:
        raise _malformed(f"it has more than {MAX_FILES:,} files")
    for entry in listed:
        match entry:
            case [str(path), int(size), bool(executable)] if size >= 0 and fits(path):
                bundle.files[path] = contents[start : start + size]
                bundle.executable.update([path] if executable else [])
                start += size
            case _:
                raise _malformed(f"it lists {brief(entry)}")
    if start != len(contents):
        raise _malformed("its files' sizes don't add up")
    folders = {path[:end] for path in bundle.files for end, c in enumerate(path) if c == "/"}
    if both := folders & bundle.files.keys():
        raise _malformed(f"{brief(min(both))} is a file and a folder")
    return bundle


def fits(path: str) -> bool:
    """Whether a bundle may hold a file by this path."""
    parts = path.split("/")
    return (
        path.isprintable()
        and len(path.encode()) <= _MAX_PATH_BYTES
        and parts[0] in KINDS
        and 2 <= len(parts) <= _MAX_DEPTH
        and {"", ".", ".."}.isdisjoint(parts)
    )


def digest_of(packed: bytes) -> str:
    return hashlib.sha256(packed).hexdigest()


def _malformed(problem: str) -> ZinoError:
    return ZinoError("bad_request", f"this is no bundle: {problem}; see docs/protocol.md")
