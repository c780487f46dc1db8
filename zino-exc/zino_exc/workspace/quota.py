"""How much of the disk a folder takes."""

import os
import time
from functools import lru_cache
from pathlib import Path

from zino_common.errors import ZinoError

from . import nofollow
from .inotify import Watch
from .scanning import ENTRY_BYTES, Scan

MB = 1024 * 1024

_TRUSTED_SECONDS = 5


class Meter:
    """A scan is slow, so between scans it assumes that all the disk lost went to this folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._used = self._free = 0
        self._trusted_until = 0.0

    def surely_within(self, limit: int) -> bool:
        fresh = time.monotonic() < self._trusted_until
        return fresh and self._used + max(self._free - self._free_now(), 0) <= limit

    def measure(self) -> int:
        """Raises nofollow.TooDeep."""
        if (scan := self.scan()).too_deep:
            raise nofollow.TooDeep
        return scan.used

    def scan(self, keep: int = 0, watch: Watch | None = None) -> Scan:
        """A snapshot's scan goes through here, so that the call after it needs none."""
        began, free, self._trusted_until = time.monotonic(), self._free_now(), 0
        scan = Scan(self._folder, keep, watch=watch)
        if not scan.too_deep:
            ended = time.monotonic()
            self._used, self._free = scan.used, free
            self._trusted_until = ended + max(_TRUSTED_SECONDS, 20 * (ended - began))
        return scan

    def _free_now(self) -> int:
        disk = os.statvfs(self._folder)
        return disk.f_bfree * disk.f_frsize + disk.f_ffree * ENTRY_BYTES


meter = lru_cache(maxsize=1024)(Meter)


def require_room(workspace: Path, size: int, limit_mb: int) -> None:
    room = limit_mb * MB - size
    if not meter(workspace).surely_within(room) and meter(workspace).measure() > room:
        problem = f"{size:,} more bytes would take the workspace past its {limit_mb} MB"
        raise ZinoError("too_large", f"{problem} (limits.workspace_mb); remove some files")
