"""What zino-cli tells the zino-exc that it starts for --here."""

from dataclasses import field

from ..lazy import dataclass
from ..wire.operation import Nothing, Op
from .service import Configuration


@dataclass
class Folder:
    path: str
    """Absolute and without links, as are the toolchains."""
    toolchains: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    git_user: dict[str, str] = field(default_factory=dict)
    """The `name` and `email` for commits."""
    git_hooks: str | None = None
    """Where Git looks for hooks, which configuration outside the folder may decide."""


@dataclass
class OpenFolder:
    folder: Folder
    settings: Configuration


OPEN_FOLDER = Op("folder.lend", OpenFolder, Nothing, "In place of `configure`.", seconds=120)
