"""One layer's agents or skills, from an administrator's folder or from a user's bundle."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from zino_common.api import SkippedRole
from zino_common.errors import ZinoError
from zino_common.roles import rolefiles
from zino_common.roles.role import Layer, Role, RoleKind

log = logging.getLogger(__name__)

Entry = Role | SkippedRole
Entries = dict[str, Entry]

FEW = 20
RECHECK_SECONDS = 10
"""In a folder of more than a few, an edited description takes this long to be listed."""

_Stamp = list[tuple[str, int, int, int]]


class Folder:
    def __init__(self, folder: str, kind: RoleKind, layer: Layer) -> None:
        self._path, self._kind, self._layer = Path(folder, f"{kind}s"), kind, layer
        self._read: dict[str, tuple[_Stamp, Entry]] = {}
        self._entries: Entries = {}
        self._changed: int | None = None
        self._checked = 0.0

    @property
    def lags(self) -> bool:
        return self._layer != "shipped" and len(self._entries) > FEW

    def get(self, name: str) -> Entry | None:
        """As its files are now. No other's are looked at."""
        try:
            with os.scandir(self._path / name) as found:
                wanted = [file for file in found if rolefiles.is_read(self._kind, file.name)]
            stamp = sorted(map(_stamp, wanted))
            # An agent's folder may hold only prompts/.
            if not stamp:
                return None
            if name not in self._read or self._read[name][0] != stamp:
                files = {file.name: _head(file.path) for file in wanted}
                self._read[name] = stamp, _entry(self._kind, name, files, self._layer)
                if isinstance(skipped := self._read[name][1], SkippedRole):
                    log.warning("skipping %s/%s", self._path.parent, skipped.reason)
        except OSError as error:
            if not os.path.isdir(self._path / name) and not isinstance(error, PermissionError):
                return None
            return SkippedRole(name, f"cannot read {error.filename}: {error.strerror}", self._layer)
        return self._read[name][1]

    def entries(self) -> Entries:
        try:
            changed = self._path.stat().st_mtime_ns
            recent = time.monotonic() - self._checked < RECHECK_SECONDS
            # Only an upgrade changes what is shipped.
            settled = self._layer == "shipped" or (recent and self.lags)
            if changed == self._changed and settled:
                return self._entries
            names = [name for name in os.listdir(self._path) if not name.startswith(".")]
        except OSError:
            return {}
        self._entries = {name: entry for name in names if (entry := self.get(name))}
        self._read = {name: read for name, read in self._read.items() if name in self._entries}
        self._changed, self._checked = changed, time.monotonic()
        return self._entries


def of_bundle(files: Mapping[str, bytes], kind: RoleKind, layer: Layer) -> Entries:
    folders: dict[str, dict[str, bytes]] = defaultdict(dict)
    for path, data in files.items():
        match path.split("/"):
            case [top, name, file] if top == f"{kind}s" and rolefiles.is_read(kind, file):
                folders[name][file] = data
    return {name: _entry(kind, name, found, layer) for name, found in folders.items()}


def _entry(kind: RoleKind, name: str, files: Mapping[str, bytes], layer: Layer) -> Entry:
    try:
        return rolefiles.read(kind, name, files, layer)
    except ZinoError as error:
        return SkippedRole(name, error.message, layer)


def _stamp(file: os.DirEntry[str]) -> tuple[str, int, int, int]:
    status = file.stat()
    return file.name, status.st_ino, status.st_mtime_ns, status.st_size


def _head(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(rolefiles.MAX_FILE + 1)
