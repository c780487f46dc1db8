"""The status of many files in a folder, by statx(2), which also knows when a file was made.

os.lstat makes some twenty objects for each file. A scan by it takes a quarter longer.
"""

import contextlib
import ctypes
import os
from itertools import repeat
from typing import Any

_statx = ctypes.PyDLL(None).statx  # Giving up the GIL for each file would cost a twentieth more.

_SIZE = 256
_FLAGS = 0x100 | 0x800
"""AT_SYMLINK_NOFOLLOW and AT_NO_AUTOMOUNT."""
_WANTED = 0xFFF
"""STATX_BASIC_STATS and STATX_BTIME."""
_FIELDS: dict[str, tuple[Any, int]] = {
    "links": ("I", 16),
    "mode": ("H", 28),
    "inode": ("Q", 32),
    "size": ("Q", 40),
    "blocks": ("Q", 48),
    "btime": ("q", 80),
    "btime_ns": ("I", 88),
    "ctime": ("q", 96),
    "ctime_ns": ("I", 104),
    "mtime": ("q", 112),
    "mtime_ns": ("I", 120),
}
"""Each one's type and offset in `struct statx`, which are the same on every architecture."""


class Statuses:
    """`names` leaves out those that are gone, or that the folder's mode hides."""

    def __init__(self, folder: int, names: list[str]) -> None:
        self.names = names
        while failed := self._read(folder):
            for name in failed:
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    os.lstat(name, dir_fd=folder)  # To raise any other error.
            self.names = [name for name in self.names if name not in failed]

    def column(self, field: str) -> memoryview:
        """One number for each name."""
        kind, offset = _FIELDS[field]
        numbers: memoryview = self._records.cast(kind)
        return numbers[offset // numbers.itemsize :: _SIZE // numbers.itemsize]

    def _read(self, folder: int) -> set[str]:
        """Returns the names that failed."""
        records = bytearray(_SIZE * len(self.names) or _SIZE)
        self._records = memoryview(records)[: _SIZE * len(self.names)]
        first = ctypes.c_char.from_buffer(records)
        places = map(ctypes.byref, repeat(first), range(0, len(self._records), _SIZE))
        names = os.fsencode("/".join(self.names)).split(b"/")
        results = list(map(_statx, repeat(folder), names, repeat(_FLAGS), repeat(_WANTED), places))
        pairs = zip(self.names, results, strict=True)
        return {name for name, result in pairs if result} if any(results) else set()


def unpacked(field: str, data: bytes) -> memoryview:
    """A column, from its bytes."""
    numbers: memoryview = memoryview(data).cast(_FIELDS[field][0])
    return numbers
