"""How much of the disk a folder takes."""

import os
import time
from functools import lru_cache
from pathlib import Path

from zino_common.errors import ZinoError

from . import nofollow

MB = 1024 * 1024

_ENTRY_BYTES = 4096
"""The least that anything counts for, so that empty files can't use up the inodes."""
_TRUSTED_SECONDS = 5


class Meter:
    """Walking is slow, so between walks it assumes that all the disk lost went to this folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._used = self._free = 0
        self._trusted_until = 0.0

    def surely_within(self, limit: int) -> bool:
        fresh = time.monotonic() < self._trusted_until
        return fresh and self._used + max(self._free - self._free_now(), 0) <= limit

    def measure(self) -> int:
        """Raises nofollow.TooDeep."""
        began, free, self._trusted_until = time.monotonic(), self._free_now(), 0
        used, linked = 0, set()
        for path, status in nofollow.walk(self._folder, unlock=True):
            if path.count("/") + 1 == nofollow.MAX_DEPTH:
                raise nofollow.TooDeep
            used += _ENTRY_BYTES if status.st_ino in linked else size_on_disk(status)
            if status.st_nlink > 1:
                linked.add(status.st_ino)
        ended = time.monotonic()
        self._used, self._free = used, free
        self._trusted_until = ended + max(_TRUSTED_SECONDS, 20 * (ended - began))
        return used

    def _free_now(self) -> int:
        disk = os.statvfs(self._folder)
        return disk.f_bfree * disk.f_frsize + disk.f_ffree * _ENTRY_BYTES


@lru_cache(maxsize=1024)
def meter(folder: Path) -> Meter:
    return Meter(folder)


def size_on_disk(status: os.stat_result) -> int:
    return max(status.st_blocks * 512, _ENTRY_BYTES)


def require_room(workspace: Path, size: int, limit_mb: int) -> None:
    room = limit_mb * MB - size
    if not meter(workspace).surely_within(room) and meter(workspace).measure() > room:
        problem = f"{size:,} more bytes would take the workspace past its {limit_mb} MB"
        raise ZinoError("too_large", f"{problem} (limits.workspace_mb); remove some files")
