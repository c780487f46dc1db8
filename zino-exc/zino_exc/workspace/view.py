"""The files that a sandbox sees, for tools that work on them from outside it."""

import errno
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from zino_common.policy.paths import WORKSPACE

from . import nofollow

_MAX_LINKS = 40
_MAX_LENGTH = 4096


@dataclass
class View:
    roots: dict[str, Path]
    """Each place in the sandbox, and the host's path for it."""
    hidden: list[str] = field(default_factory=list)

    def resolve(self, path: str) -> str:
        """Absolute, with links followed as the sandbox would follow them. It need not exist."""
        if "\0" in path or len(path) > _MAX_LENGTH:
            raise OSError(errno.EINVAL, "it is no path")
        if path == "~" or path.startswith("~/"):
            path = f".{path[1:]}"
        place, links = PurePosixPath("/"), 0
        pending = os.path.join(WORKSPACE, path).split("/")[::-1]
        while pending:
            name = pending.pop()
            place = place.parent if name == ".." else place / name
            if len(place.parts) > nofollow.MAX_DEPTH:
                raise nofollow.TooDeep
            outside = self._outside(place)
            status = nofollow.status(outside) if outside and name not in ("", ".", "..") else None
            if outside and status and stat.S_ISLNK(status.st_mode):
                if (links := links + 1) > _MAX_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                target = nofollow.link_target(outside)
                place = PurePosixPath("/") if target.startswith("/") else place.parent
                pending += target.split("/")[::-1]
        return str(place)

    def outside(self, resolved: str) -> Path:
        """The host's path, to be opened only by `nofollow`."""
        if path := self._outside(PurePosixPath(resolved)):
            return path
        raise OSError(errno.ENOENT, f"it lies outside {WORKSPACE} and what is granted")

    def writable(self, resolved: str) -> Path:
        if PurePosixPath(WORKSPACE) not in PurePosixPath(resolved).parents:
            raise OSError(errno.EROFS, f"only files in {WORKSPACE} can be written")
        return self.outside(resolved)

    def _outside(self, place: PurePosixPath) -> Path | None:
        for root in map(str, (place, *place.parents)):
            if root in self.hidden:
                return None
            if root in self.roots:
                return self.roots[root] / place.relative_to(root)
        return None
