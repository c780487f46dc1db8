"""The files of a channel's workspace."""

from dataclasses import field
from typing import Annotated, Literal

from ..config.settings import Name
from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Op, Repeatable
from .events import Data
from .scope import InChannel

MAX_FILE_BYTES = 256 * 1024 * 1024

FilePath = Annotated[str, Shape(4096, r"\A[^\x00]+\Z", "a path in the workspace")]


@dataclass
class AtPath(InChannel):
    path: FilePath = "."


@dataclass
class FileEntry:
    path: str
    kind: Literal["file", "folder", "link", "other"]
    size: int
    modified: float


@dataclass
class Files:
    files: list[FileEntry]
    truncated: bool = False


@dataclass
class Transferred:
    path: str
    size: int


FILE_LIST = Repeatable("file.list", AtPath, Files, "The files under a folder of a workspace.")
FILE_GET = Repeatable(
    "file.get", AtPath, Transferred, "Stream a workspace file out.", events=Data, seconds=None
)
FILE_PUT = Op("file.put", AtPath, Transferred, "Stream a file into a workspace.", seconds=None)


@dataclass
class OfTurn(InChannel):
    turn_id: Name | None = None
    """By default the latest that changed the workspace."""


@dataclass
class Undo(OfTurn):
    force: bool = False
    """Also revert files that have changed again since."""


@dataclass
class Change:
    path: str
    change: Literal["added", "changed", "removed"]
    diff: str


@dataclass
class Changes:
    turn_id: str
    changes: list[Change]
    truncated: bool = False
    not_reverted: list[str] = field(default_factory=list)
    """After a forced undo: the files that stay changed, as they had not been saved."""
    kept: list[str] = field(default_factory=list)
    """After an undo: what it did not remove, as it may be the only copy of something."""


DIFF = Repeatable(
    "workspace.diff", OfTurn, Changes, "What a turn did to the workspace.", seconds=300
)
UNDO = Op("workspace.undo", Undo, Changes, "Revert what a turn did to it.", seconds=None)
