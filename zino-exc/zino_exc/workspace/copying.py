"""Copies a folder that a shell may be changing meanwhile, following none of its links."""

import os
import shutil
import stat
from pathlib import Path

from zino_common.errors import ZinoError

from . import nofollow


def copy_tree(source: Path, target: Path, limit: int) -> None:
    """`target` is new, and no sandbox sees it. Sockets and pipes are left out."""
    target.mkdir(mode=0o700, parents=True)
    folders, room = [], limit
    for path, status in nofollow.walk(source, unlock=True):
        if stat.S_ISDIR(status.st_mode):
            if path.count("/") + 1 >= nofollow.MAX_DEPTH:
                raise nofollow.TooDeep
            (target / path).mkdir()
            folders.append((target / path, status.st_mode))
        elif stat.S_ISLNK(status.st_mode):
            (target / path).symlink_to(nofollow.link_target(source / path))
        elif stat.S_ISREG(status.st_mode):
            if (room := room - status.st_size) < 0:
                advice = "remove some files, or raise limits.workspace_mb"
                raise ZinoError("too_large", f"the workspace is too large to copy; {advice}")
            with nofollow.open_file(source / path) as old, (target / path).open("xb") as new:
                shutil.copyfileobj(old, new)
            (target / path).chmod(status.st_mode & 0o777)
            os.utime(target / path, ns=(status.st_atime_ns, status.st_mtime_ns))
    for folder, mode in reversed(folders):
        folder.chmod(mode & 0o777)
