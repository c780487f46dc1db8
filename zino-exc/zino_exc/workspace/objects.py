"""The content of files, each stored once under its SHA-256, in a folder of bounded size."""

import contextlib
import errno
import hashlib
import os
from collections.abc import Container
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from zino_common.storage import space

BLOCK = 4096

_PIECE = 1024 * 1024


class Objects:
    """Nothing else adds to the folder, so it never passes `capacity` or takes the last space."""

    def __init__(self, folder: Path, capacity: int) -> None:
        self.capacity = capacity
        self._folder = folder

    @cached_property
    def sizes(self) -> dict[str, int]:
        with contextlib.suppress(FileNotFoundError), os.scandir(self._folder) as found:
            return {each.name: each.stat().st_size for each in found}
        return {}

    @cached_property
    def _used(self) -> int:
        return sum(self.sizes.values())

    def path(self, digest: str) -> Path:
        return self._folder / digest

    def add(self, source: BinaryIO, size: int) -> str | None:
        """Its digest, or None at the capacity. Raises OSError if the disk has no room to spare."""
        if self._used + size > self.capacity:
            return None
        if not self.sizes:
            self._folder.mkdir(parents=True, exist_ok=True)
        hashed, draft, copied = hashlib.sha256(), self.path("draft"), 0
        try:
            with draft.open("wb") as copy:
                while data := source.read(min(size - copied, _PIECE)):
                    require_spare(self._folder, len(data))  # Each time, as others write too.
                    hashed.update(data)
                    copied += copy.write(data)
            draft.replace(self.path(digest := hashed.hexdigest()))
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
        self._used += copied - self.sizes.get(digest, 0)
        self.sizes[digest] = copied
        return digest

    def is_intact(self, digest: str) -> bool:
        """A power cut can leave one short."""
        with contextlib.suppress(FileNotFoundError), self.path(digest).open("rb") as file:
            return digest_of(file, os.fstat(file.fileno()).st_size) == digest
        return False

    def keep_only(self, digests: Container[str]) -> None:
        for name in [name for name in self.sizes if name not in digests]:
            self.path(name).unlink(missing_ok=True)
            del self.sizes[name]
        self._used = sum(self.sizes.values())


def digest_of(file: BinaryIO, size: int) -> str:
    """Of at most so many bytes, as a shell may be making it longer."""
    hashed = hashlib.sha256()
    while data := file.read(min(size - file.tell(), _PIECE)):
        hashed.update(data)
    return hashed.hexdigest()


def require_spare(folder: Path, size: int) -> None:
    if size + BLOCK > space.spare(folder):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
